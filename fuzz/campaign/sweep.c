#include "fuzz/campaign/sweep.h"

#include <dirent.h>
#include <sys/stat.h>
#include <time.h>

static bool is_older(const char *path, time_t seconds)
{
	struct stat status;

	return !lstat(path, &status) && status.st_mtime + seconds < time(NULL);
}

static bool is_draft(const char *hidden_name)
{
	return ends_with(hidden_name, ".tmp") || starts_with(hidden_name, ".draft-");
}

static void sweep_scratch(const char *path)
{
	AUTO_FREE char *stats = xasprintf("%s/fuzzer_stats", path);

	if (is_older(file_exists(stats) ? stats : path, STALE_SCRATCH_SECONDS))
		folder_remove(path);
}

static void sweep_folder(const char *folder, bool top)
{
	DIR *entries = opendir(folder);

	if (!entries)
		return;
	for (struct dirent *entry; (entry = readdir(entries));) {
		const char *name = entry->d_name;
		AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

		if (*name == '.') {
			if (is_draft(name) && is_older(path, STALE_DRAFT_SECONDS))
				folder_remove(path);
		} else if (top && starts_with(name, "afl-")) {
			sweep_scratch(path);
		} else if (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) {
			sweep_folder(path, false);
		}
	}
	closedir(entries);
}

void campaign_sweep(const struct campaign *campaign)
{
	sweep_folder(campaign->path, true);
}
