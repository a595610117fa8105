#include "fuzz/check/record.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "fuzz/campaign/state.h"
#include "fuzz/check/inquiry.h"
#include "fuzz/check/pool.h"
#include "harness/base/json.h"
#include "harness/base/log.h"
#include "harness/vm/identity.h"

#define EARLIER_FOLDER "earlier"

static const char *const side_keys[NR_SIDES] = { "base", "kernel" };

static const struct {
	const char *key;
	size_t offset;
} counters[] = {
	{ "programs", offsetof(struct check_counts, programs) },
	{ "with_events", offsetof(struct check_counts, with_events) },
	{ "values", offsetof(struct check_counts, values) },
	{ "cut_short", offsetof(struct check_counts, cut_short) },
	{ "dismissed", offsetof(struct check_counts, dismissed) },
	{ "both", offsetof(struct check_counts, both) },
	{ "explained", offsetof(struct check_counts, explained) },
	{ "harness_faults", offsetof(struct check_counts, harness_faults) },
};

static uint64_t *counter_in(const struct check_counts *counts, size_t index)
{
	return (uint64_t *)((char *)counts + counters[index].offset);
}

static int lock(struct check_record *record, const char *folder)
{
	record->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (record->lock < 0)
		return log_error(EINVAL, "%s: %m", folder);
	/* NFS cannot lock a folder, which costs only this warning. */
	if (flock(record->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return log_error(EBUSY, "%s: another check is running in it", folder);
	return 0;
}

/* A new check's folder may hold the user's list of accepted changes, and nothing else. */
static int check_is_unused(const char *folder)
{
	struct path_list entries = { 0 };
	int error = folder_list(folder, "", &entries);

	for (size_t i = 0; !error && i < entries.count; i++) {
		const char *name = basename(entries.paths[i]);

		if (strcmp(name, ACCEPT_FILE) != 0 && strcmp(name, "lost+found") != 0)
			error = log_error(
				EINVAL, "%s: neither empty nor a check; name a new folder", folder);
	}
	path_list_free(&entries);
	return error;
}

static void recall(const json_t *earlier, struct check_request *request)
{
	for (int side = 0; side < NR_SIDES; side++)
		request->guests[side] = guest_from_json(json_object_get(earlier, side_keys[side]));
	request->diff = state_string(earlier, "diff");
	request->accept = state_string(earlier, "accept");
	request->tree = state_string(earlier, "tree");
	request->revision = state_string(earlier, "revision");
	request->flavor = state_string(earlier, "flavor");
	request->kconfig = state_string(earlier, "kconfig");
}

int record_open(struct check_record *record, struct check_request *request)
{
	AUTO_FREE char *path = xasprintf("%s/" CHECK_FILE, request->folder);
	int error;

	*record = (struct check_record){ .lock = -1 };
	if (!*request->folder)
		return log_error(EINVAL, "the check's folder has an empty name");
	if (!file_exists(request->folder))
		return 0;
	error = lock(record, request->folder);
	if (error || !file_exists(path))
		return error ?: check_is_unused(request->folder);
	error = state_read(path, &record->earlier);
	if (!error)
		recall(record->earlier, request);
	return error;
}

void totals_free(struct check_totals *totals)
{
	json_decref(totals->both);
	free(totals->line_runs);
}

void record_close(struct check_record *record)
{
	if (record->lock >= 0)
		close(record->lock);
	json_decref(record->earlier);
	totals_free(&record->before);
}

static bool is_same(const struct check_record *record, const char *key, const char *value)
{
	return !strcmp(state_string(record->earlier, key) ?: "", value ?: "");
}

static void read_totals(struct check_record *record, const struct check_plan *plan)
{
	const json_t *earlier = record->earlier, *counts = json_object_get(earlier, "counts");
	const json_t *lines = json_object_get(earlier, "line_runs");
	struct check_totals *totals = &record->before;

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		*counter_in(&totals->counts, i) = state_count(counts, counters[i].key);
	for (int rule = 0; rule < NR_RULES; rule++)
		totals->counts.judged[rule] = state_count(counts, rule_names[rule]);
	totals->seconds = state_real(earlier, "seconds");
	json_object_update(totals->both, json_object_get(earlier, "both"));
	for (size_t i = 0; is_same(record, "diff_hash", plan->patch.hash) && i < plan->patch.count;
	     i++)
		totals->line_runs[i] = json_integer_value(json_array_get(lines, i));
}

static int queue_folder(struct seeds *seeds, const char *parent, const char *name)
{
	AUTO_FREE char *folder = xasprintf("%s/%s", parent, name);
	struct path_list files = { 0 };
	int error = folder_make(folder) ?: folder_list(folder, PROGRAM_SUFFIX, &files);

	for (size_t i = 0; !error && i < files.count; i++)
		error = seeds_load(seeds, files.paths[i]);
	path_list_free(&files);
	return error;
}

/* A row that is not fully minimized gets another chance, and any row does on other kernels. */
static int queue_rows(struct seeds *seeds, const char *store, bool all)
{
	struct finding_list rows;
	int error = store_scan(store, &rows);

	for (size_t i = 0; i < rows.count; i++) {
		if (rows.items[i]->minimized && (all || !rows.items[i]->complete))
			*ARRAY_APPEND(seeds->texts, seeds->count) =
				xstrdup(example_text(&rows.items[i]->minimal));
	}
	finding_list_free(&rows);
	return error;
}

static char *unused_archive(const char *folder)
{
	for (int number = 1;; number++) {
		char *path = xasprintf("%s/" EARLIER_FOLDER "/%d", folder, number);

		if (!file_exists(path))
			return path;
		free(path);
	}
}

static int take_over_rows(struct seeds *seeds, const char *folder, bool is_same_pair)
{
	AUTO_FREE char *archive = unused_archive(folder);
	int error = 0;

	for (int list = 0; !error && list < NR_LISTS; list++) {
		AUTO_FREE char *store = xasprintf("%s/%s", folder, list_names[list]);
		AUTO_FREE char *moved = xasprintf("%s/%s", archive, list_names[list]);

		if (!file_exists(store))
			continue;
		error = queue_rows(seeds, store, !is_same_pair);
		if (!error && !is_same_pair && (folder_make(archive) || rename(store, moved)))
			error = log_errno(store);
	}
	if (!error && file_exists(archive))
		log_note("the kernels have changed, so the earlier rows are now in %s", archive);
	return error;
}

static void move_seeds(struct seeds *to, struct seeds *from)
{
	for (size_t i = 0; i < from->count; i++)
		*ARRAY_APPEND(to->texts, to->count) = from->texts[i];
	free(from->texts);
	*from = (struct seeds){ 0 };
}

/* Seeds that have run on this pair wait their turn, so that a short start gets to new programs. */
static int queue_programs(struct check_record *record, struct check_plan *plan, bool is_same_pair)
{
	const char *folder = plan->request->folder;
	bool have_run =
		!plan->request->seed_count && record->before.counts.programs >= plan->first.count;
	struct seeds urgent = { 0 };
	int error = queue_folder(&urgent, folder, PENDING_FOLDER) ?:
			    take_over_rows(&urgent, folder, is_same_pair);

	move_seeds(have_run ? &plan->later : &urgent, &plan->first);
	plan->first = urgent;
	return error ?: queue_folder(&plan->later, folder, CORPUS_FOLDER);
}

int record_begin(struct check_record *record, struct check_plan *plan)
{
	AUTO_FREE char *key = plan_key(plan);
	bool is_same_pair = is_same(record, "key", key);
	int error = folder_make(plan->request->folder);

	if (!error && record->lock < 0)
		error = lock(record, plan->request->folder);
	record->before.both = json_object();
	record->before.line_runs = xzalloc((plan->patch.count + 1) * sizeof(uint64_t));
	if (is_same_pair)
		read_totals(record, plan);
	/* A new folder must be known for a check's before anything else is in it. */
	if (!error && !record->earlier)
		error = record_save(plan, &record->before);
	error = error ?: queue_programs(record, plan, is_same_pair);
	return error ?: record_save(plan, &record->before);
}

static void add_desk(struct check_totals *totals, const struct desk *desk)
{
	for (size_t i = 0; i < sizeof(desk->counts) / sizeof(uint64_t); i++)
		((uint64_t *)&totals->counts)[i] += ((const uint64_t *)&desk->counts)[i];
	for (size_t i = 0; i < desk->both_count; i++) {
		json_t *title = json_from_text(desk->both[i].title);
		const char *key = json_string_value(title);
		uint64_t count = state_count(totals->both, key) + desk->both[i].count;

		json_object_set_new(totals->both, key, json_integer((json_int_t)count));
		json_decref(title);
	}
}

void record_total(const struct check_record *record, const struct check_plan *plan,
		  const struct board *board, double seconds, struct check_totals *totals)
{
	size_t lines = plan->patch.count;

	*totals = (struct check_totals){
		.counts = record->before.counts,
		.seconds = record->before.seconds + seconds,
		.both = json_copy(record->before.both),
		.line_runs = xmemdup(record->before.line_runs, lines * sizeof(uint64_t)),
	};
	for (size_t i = 0; i < plan->request->jobs; i++)
		add_desk(totals, &board->desks[i]);
	for (size_t i = 0; i < lines; i++)
		totals->line_runs[i] += board->line_runs[i];
}

static void set_path(json_t *document, const char *key, const char *path)
{
	AUTO_FREE char *absolute = absolute_path(path);

	json_object_set_new(document, key, json_from_text(absolute));
}

static json_t *request_to_json(const struct check_plan *plan)
{
	const struct check_request *request = plan->request;
	json_t *document = json_pack("{so so}", "revision", json_from_text(request->revision),
				     "flavor", json_from_text(request->flavor));

	for (int side = 0; side < NR_SIDES; side++) {
		struct vm_options guest = request->guests[side];

		guest.kernel = plan->kernels[side].path;
		guest.vmlinux = plan->kernels[side].vmlinux;
		json_object_set_new(document, side_keys[side], guest_to_json(&guest));
	}
	set_path(document, "diff", request->diff);
	set_path(document, "accept", request->accept);
	set_path(document, "tree", request->tree);
	set_path(document, "kconfig", request->kconfig);
	return document;
}

int record_save(const struct check_plan *plan, const struct check_totals *totals)
{
	AUTO_FREE char *path = xasprintf("%s/" CHECK_FILE, plan->request->folder);
	AUTO_FREE char *key = plan_key(plan);
	json_t *document = request_to_json(plan), *counts = json_object(), *lines = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		json_object_set_new(counts, counters[i].key,
				    json_integer((json_int_t)*counter_in(&totals->counts, i)));
	for (int rule = 0; rule < NR_RULES; rule++)
		json_object_set_new(counts, rule_names[rule],
				    json_integer((json_int_t)totals->counts.judged[rule]));
	for (size_t i = 0; i < plan->patch.count; i++)
		json_array_append_new(lines, json_integer((json_int_t)totals->line_runs[i]));
	json_object_update_new(document,
			       json_pack("{ss ss? sf so sO so}", "key", key, "diff_hash",
					 plan->patch.hash, "seconds", totals->seconds, "counts",
					 counts, "both", totals->both, "line_runs", lines));
	return state_write(path, document);
}
