#include "cli/archive.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/deb.h"
#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/vm/image.h"

#define FLAVOR "-cloud-amd64"
#define IMAGE_PREFIX "linux-image-"
/* Three numbers, as a series' metapackage has two. */
#define PACKAGES \
	"^linux-((image|binary|base)-[0-9]+[.][0-9]+[.][0-9].*" FLAVOR "(-dbg)?|source-[0-9.]+)$"
#define CONFIG_FILE "*/@(boot/config-*|modules/*/config)"

/* The lock keeps other processes from the work folder and the links. */
int archive_open(struct archive *archive)
{
	AUTO_FREE char *work = xasprintf("%s/.work-%u", archive->folder, getuid());

	if (archive->apt.folder)
		return 0;
	if (folder_make(archive->folder))
		return -EIO;
	archive->lock = open(archive->folder, O_RDONLY | O_CLOEXEC);
	if (archive->lock < 0 || flock(archive->lock, LOCK_EX))
		return log_errno(archive->folder);
	log_note("reading Debian's package lists");
	return apt_open(&archive->apt, work, PACKAGES);
}

const char *archive_release(const struct apt_package *package)
{
	bool is_image =
		starts_with(package->name, IMAGE_PREFIX) && ends_with(package->name, FLAVOR);

	return is_image ? package->name + strlen(IMAGE_PREFIX) : NULL;
}

const struct apt_package *archive_sibling(const struct archive *archive,
					  const struct apt_package *image, const char *word,
					  const char *end)
{
	AUTO_FREE char *name = xasprintf("linux-%s-%s%s", word, archive_release(image), end);

	return apt_find(&archive->apt, name, image->version);
}

bool archive_answers_to(const struct archive *archive, const struct apt_package *package,
			const char *name)
{
	AUTO_FREE char *flavored = xasprintf("%s" FLAVOR, name);
	const char *release = archive_release(package);

	if (archive->source ? !starts_with(package->name, "linux-source-") : !release)
		return false;
	return !strcmp(name, LATEST_KERNEL) || version_is_within(package->version, name) ||
	       (release && (!strcmp(release, name) || !strcmp(release, flavored)));
}

static int not_offered(const struct archive *archive, const char *name)
{
	if (archive->apt.trouble)
		return log_error(ENOENT, "no suite that apt could read has Linux %s:\n%s", name,
				 archive->apt.trouble);
	return log_error(EINVAL,
			 "Debian's archive has no %s of Linux %s; \"perfidy fetch --list%s\" shows "
			 "what it has",
			 archive->source ? "source" : "image", name,
			 archive->source ? " --source" : "");
}

int archive_find_newest(const struct archive *archive, const char *name,
			const struct apt_package **package)
{
	for (size_t i = archive->apt.count; i--;) {
		*package = &archive->apt.packages[i];
		if (archive_answers_to(archive, *package, name))
			return 0;
	}
	return not_offered(archive, name);
}

/* As deb_extract(), but @name appears in @folder whole or not at all. */
static int extract(const struct archive *archive, const char *deb, const char *pattern,
		   const char *folder, const char *name)
{
	AUTO_FREE char *draft = xasprintf("%s/%s", archive->apt.folder, name);
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	int found = deb_extract(deb, pattern, draft);

	if (found <= 0)
		return found;
	return folder_make(folder) ?: rename(draft, path) ? log_errno(path) : 1;
}

/* Takes the kernel's configuration too, if the package has it, and takes it first. */
static int unpack(const struct archive *archive, const struct apt_package *package,
		  const char *pattern, const char *folder, const char *name)
{
	AUTO_FREE char *deb = NULL;
	int found = apt_download(&archive->apt, package, &deb);

	if (!found && !strcmp(name, "vmlinuz"))
		found = extract(archive, deb, CONFIG_FILE, folder, "config");
	if (found >= 0)
		found = extract(archive, deb, pattern, folder, name);
	return found ? MIN(found, 0) : log_error(ENOENT, "%s holds no %s", package->name, name);
}

/* From 6.19 on, the image package only depends on packages that hold the files. */
static int unpack_image(const struct archive *archive, const struct apt_package *image,
			const char *folder)
{
	const struct apt_package *base = archive_sibling(archive, image, "base", "");
	int error = base ? unpack(archive, base, CONFIG_FILE, folder, "config") : 0;

	return error ?:
		       unpack(archive, archive_sibling(archive, image, "binary", "") ?: image,
			      "*/vmlinuz?(-*)", folder, "vmlinuz");
}

char *archive_main_file(const struct archive *archive, const char *name)
{
	return xasprintf("%s/%s/%s", archive->folder, name,
			 archive->source ? "linux.tar.xz" : "vmlinuz");
}

bool archive_has_fetched(const struct archive *archive, const char *name)
{
	AUTO_FREE char *path = archive_main_file(archive, name);

	return file_exists(path);
}

static int link_name(const struct archive *archive, const char *name, const char *version)
{
	AUTO_FREE char *link = xasprintf("%s/%s", archive->folder, name);

	if (!strcmp(name, version))
		return 0;
	return folder_remove(link) ?: symlink(version, link) ? log_errno(link) : 0;
}

int archive_fetch(struct archive *archive, const char *name)
{
	bool is_settled = strcmp(name, LATEST_KERNEL);
	const struct apt_package *package;
	AUTO_FREE char *folder = NULL;
	int error;

	if (is_settled && archive_has_fetched(archive, name))
		return 0;
	error = archive_open(archive);
	/* Another perfidy may have done the work while this one waited for the lock. */
	if (error || (is_settled && archive_has_fetched(archive, name)))
		return error;
	error = archive_find_newest(archive, name, &package);
	if (error)
		return error;
	folder = xasprintf("%s/%s", archive->folder, package->version);
	if (!archive_has_fetched(archive, package->version))
		error = archive->source ? unpack(archive, package, "*/linux-source-*.tar.xz",
						 folder, "linux.tar.xz") :
					  unpack_image(archive, package, folder);
	return error ?: link_name(archive, name, package->version);
}

/* The image says which build it is, as in "6.1.0-59-cloud-amd64 (...) #1 SMP Debian 6.1.195-1". */
int archive_fetch_vmlinux(struct archive *archive, const char *name)
{
	AUTO_FREE char *folder = xasprintf("%s/%s", archive->folder, name);
	AUTO_FREE char *path = xasprintf("%s/vmlinux", folder),
		       *image = archive_main_file(archive, name);
	AUTO_FREE char *banner = NULL, *wanted = NULL;
	const struct apt_package *package;
	char version[128];
	int error;

	if (file_exists(path))
		return 0;
	error = bzimage_banner(image, &banner) ?: archive_open(archive);
	if (error)
		return error;
	if (sscanf(strstr(banner, " Debian ") ?: "", " Debian %127s", version) != 1)
		return log_error(ENOEXEC, "%s: not one of Debian's kernels; delete it", image);
	wanted = xasprintf(IMAGE_PREFIX "%.*s-dbg", (int)strcspn(banner, " "), banner);
	package = apt_find(&archive->apt, wanted, version);
	if (!package)
		return log_error(ENOENT,
				 "the image is at %s, but Debian's archive has no vmlinux for %s; "
				 "\"perfidy fetch --list\" shows the releases that have one",
				 image, version);
	return unpack(archive, package, "*/vmlinux?(-*)", folder, "vmlinux");
}

void archive_init(struct archive *archive, bool source)
{
	*archive = (struct archive){ source, cache_path(source ? "sources" : "kernels"), -1 };
}

void archive_close(struct archive *archive)
{
	apt_close(&archive->apt);
	if (archive->lock >= 0)
		close(archive->lock);
	free(archive->folder);
}
