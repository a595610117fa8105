/* The campaign folder, with made-up coverage in place of a guest. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "fuzz/campaign/budget.h"
#include "fuzz/campaign/corpus.h"
#include "fuzz/campaign/edges.h"
#include "fuzz/campaign/history.h"
#include "fuzz/campaign/journal.h"
#include "fuzz/campaign/memory.h"
#include "fuzz/campaign/name.h"
#include "fuzz/campaign/state.h"
#include "fuzz/campaign/sweep.h"
#include "harness/base/rng.h"
#include "harness/vm/image.h"
#include "tests/support/cli.h"
#include "triage/kept.h"

#define FEATURES 300

static struct campaign *campaign;
static struct program program;

static void put(const char *name, const char *text)
{
	AUTO_FREE char *path = campaign_path(campaign, "%s", name);
	AUTO_FREE char *folder = xmemdup(path, strrchr(path, '/') - path);

	assert_int_equal(folder_make(folder), 0);
	assert_int_equal(file_write(path, text, strlen(text)), 0);
}

static bool has(const char *name)
{
	AUTO_FREE char *path = campaign_path(campaign, "%s", name);

	return file_exists(path);
}

static int make_campaign(void **state)
{
	char *path = (char *)scratch_folder();

	(void)state;
	campaign = &(struct campaign){ path };
	put("campaign.json", "{\"format\": 1, \"coverage\": \"c0\", \"release\": \"6\\u001b[1m\"}");
	put("corpus/.keep", "");
	put("starts/.keep", "");
	put("coverage/c0/edges/.keep", "");
	return campaign_open(path, &campaign);
}

static int close_campaign(void **state)
{
	(void)state;
	campaign_close(campaign);
	return 0;
}

/* Offers a program, told apart by @id, that reaches @count features from @first on. */
static int offer(struct corpus *corpus, int id, uint32_t first, uint32_t count, uint64_t cost,
		 bool may_mutate)
{
	AUTO_FREE struct coverage *coverage = xzalloc(sizeof(*coverage) + 4 * count);
	AUTO_FREE char *empty = program_text(&(struct program){ 0 });
	AUTO_FREE char *text = xasprintf("%s# %d\n", empty, id);

	*coverage = (struct coverage){ cost, may_mutate, count };
	for (uint32_t i = 0; i < count; i++)
		coverage->features[i] = first + i;
	return corpus_offer(corpus, NULL, text, coverage);
}

/* The cost of the next queued input; 0 if it must run, and -1 if there is none. */
static int next_cost(struct corpus *corpus)
{
	struct queued_input input;
	int cost;

	if (!corpus_next(corpus, &program, &input))
		return -1;
	cost = input.coverage ? input.coverage->cost : 0;
	free(input.name);
	free(input.coverage);
	return cost;
}

static void only_a_gain_is_saved(void **state)
{
	struct corpus *corpus = corpus_open(campaign);

	(void)state;
	assert_int_equal(offer(corpus, 1, 10, 5, 1, true), 1);
	assert_int_equal(offer(corpus, 2, 11, 3, 1, true), 0);
	assert_int_equal(offer(corpus, 3, VM_EDGE_LIMIT, 1, 1, true), 1); /* a combination */
	assert_int_equal(offer(corpus, 4, 20, 1, 99, false), 1);
	assert_int_equal(offer(corpus, 5, 20, 1, 98, false), 0);
	assert_int_equal(offer(corpus, 6, 20, 1, 1, true), 1); /* now there is a parent for it */
	assert_int_equal(offer(corpus, 1, 30, 1, 1, true), 0); /* saved coverage never changes */
	assert_int_equal(corpus_reach(corpus)->edges, 6);
	assert_int_equal(corpus_size(corpus), 4);
	corpus_close(corpus);
}

static void a_peer_imports_without_running(void **state)
{
	struct corpus *corpus = corpus_open(campaign), *peer = corpus_open(campaign);
	AUTO_FREE char *seed = program_text(&(struct program){ 0 });

	(void)state;
	offer(corpus, 1, 0, 5, 7, true);
	offer(corpus, 2, 5, 5, 3, true);
	offer(corpus, 3, 10, 5, 99, false);
	assert_int_equal(corpus_plant(campaign, seed), 0);
	put("corpus/malformed.prog", "not a program\n");
	assert_int_equal(corpus_scan(peer, 1), 2);
	assert_int_equal(corpus_reach(peer)->edges, 15);
	assert_int_equal(next_cost(peer), 3);
	assert_int_equal(next_cost(peer), 7);
	assert_int_equal(next_cost(peer), 0);
	assert_int_equal(next_cost(peer), -1);
	assert_int_equal(corpus_scan(peer, 0), 0);
	assert_int_equal(next_cost(peer), -1);
	assert_true(has("corpus/malformed.prog"));
	corpus_close(corpus);
	corpus_close(peer);
}

static void damaged_coverage_runs_again(void **state)
{
	struct corpus *corpus = corpus_open(campaign), *resumed = corpus_open(campaign);
	AUTO_FREE char *folder = campaign_path(campaign, "coverage/c0");
	struct path_list files = { 0 };

	(void)state;
	offer(corpus, 1, 0, 5, 7, true);
	folder_list(folder, ".marks", &files);
	assert_int_equal(truncate(files.paths[0], 40), 0);
	assert_int_equal(corpus_scan(resumed, 0), 0);
	assert_int_equal(next_cost(resumed), 0);
	path_list_free(&files);
	corpus_close(corpus);
	corpus_close(resumed);
}

static void distilling_by_several_workers_loses_no_feature(void **state)
{
	struct corpus *workers[3], *fresh = corpus_open(campaign);
	uint8_t expected[FEATURES] = { 0 };
	struct rng rng = { 1 };
	size_t saved = 0;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		workers[i] = corpus_open(campaign);
	for (int id = 0; id < 600; id++) {
		struct corpus *worker = RNG_PICK(&rng, workers);
		uint32_t count = 1 + rng_below(&rng, 12), first = rng_below(&rng, FEATURES - count);
		bool may_mutate = rng_percent(&rng, 70);

		saved += offer(worker, id, first, count, rng_below(&rng, 20), may_mutate);
		for (uint32_t feature = first; feature < first + count; feature++)
			expected[feature] = MAX(expected[feature], 1 + may_mutate);
		if (rng_percent(&rng, 3))
			assert_int_equal(corpus_distill(worker), 0);
		if (rng_percent(&rng, 1))
			corpus_scan(worker, 0);
	}
	corpus_scan(fresh, 0);
	assert_memory_equal(corpus_reach(fresh)->levels, expected, FEATURES);
	assert_true(corpus_size(fresh) < saved * 3 / 4);
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		corpus_close(workers[i]);
	corpus_close(fresh);
}

static void distilling_neither_trusts_nor_touches_the_users_inputs(void **state)
{
	struct corpus *corpus = corpus_open(campaign);
	AUTO_FREE struct coverage *coverage = xzalloc(sizeof(*coverage) + 4);
	AUTO_FREE char *path = campaign_path(campaign, "corpus/cheap.prog"), *text = NULL;

	(void)state;
	offer(corpus, 1, 0, 1, 5, true);
	put("corpus/cheap.prog", "perfidy 1\n# my notes\n");
	put("corpus/costly.prog", "perfidy 1\n");
	corpus_close(corpus);
	corpus = corpus_open(campaign);
	*coverage = (struct coverage){ .cost = 1, .may_mutate = true, .count = 1 };
	assert_int_equal(corpus_offer(corpus, "cheap.prog", "perfidy 1\n", coverage), 1);
	coverage->cost = 9;
	assert_int_equal(corpus_offer(corpus, "costly.prog", "perfidy 1\n", coverage), 0);
	assert_int_equal(corpus_distill(corpus), 0);
	assert_int_equal(corpus_size(corpus), 3);
	assert_int_equal(file_read(path, 100, &text, NULL), 0);
	assert_contains(text, "my notes");
	corpus_close(corpus);
}

static void coverage_under_another_key_removes_no_input(void **state)
{
	struct corpus *corpus = corpus_open(campaign);

	(void)state;
	offer(corpus, 1, 0, 1, 9, true);
	offer(corpus, 2, 0, 2, 1, true);
	campaign->coverage_key = "c1";
	assert_int_equal(corpus_distill(corpus), 0);
	assert_int_equal(corpus_size(corpus), 2);
	campaign->coverage_key = "c0";
	assert_int_equal(corpus_distill(corpus), 0);
	assert_int_equal(corpus_size(corpus), 1);
	corpus_close(corpus);
}

static void the_budget_follows_fresh_programs(void **state)
{
	struct budget budget = { 0 };

	(void)state;
	assert_true(budget_allows(&budget, UINT64_MAX));
	for (int i = 0; i < 100; i++)
		budget_sample(&budget, i % 10 ? 1000 : 500000000);
	assert_true(budget_allows(&budget, 1000));
	assert_false(budget_allows(&budget, 20000));
}

static void a_month_of_history_is_thinned(void **state)
{
	AUTO_FREE struct history_point *points = NULL;
	struct summary summary = { .seconds = 1 };
	size_t count;

	(void)state;
	for (int i = 0; i <= HISTORY_LIMIT + 10; i++) {
		summary.seconds *= 1.015;
		summary.edges = i;
		assert_int_equal(history_add(campaign, &summary, false), 0);
	}
	summary.seconds += 1;
	summary.edges = 0;
	history_add(campaign, &summary, false); /* too soon */
	campaign_history(campaign, &points, &count);
	assert_in_range(count, HISTORY_LIMIT / 2, HISTORY_LIMIT);
	assert_int_equal(points[0].edges, 0);
	assert_int_equal(points[count - 1].edges, HISTORY_LIMIT + 10);
}

static void logs_rotate(void **state)
{
	struct journal journal = { campaign_path(campaign, "log") };
	static char block[50000];
	struct stat status;

	(void)state;
	for (int i = 0; i < 100; i++)
		journal_add(&journal, block, sizeof(block));
	assert_int_equal(stat(journal.path, &status), 0);
	assert_true(status.st_size < JOURNAL_LIMIT && has("log.1") && !has("log.2"));
	free(journal.path);
}

static void put_aged(const char *name, time_t age)
{
	AUTO_FREE char *path = campaign_path(campaign, "%s", name);
	struct timespec then = { time(NULL) - age };

	put(name, "");
	assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){ then, then }, 0), 0);
}

#define OLD_KEY "coverage/0123456789abcdef"

static void only_stale_leftovers_are_swept(void **state)
{
	(void)state;
	put_aged("corpus/.dead.prog.0123abcd.tmp", 2 * STALE_DRAFT_SECONDS);
	put_aged("corpus/.live.prog.0123abcd.tmp", 0);
	put_aged("corpus/old.prog", 2 * STALE_SCRATCH_SECONDS);
	put_aged("afl-gone-0/fuzzer_stats", 2 * STALE_SCRATCH_SECONDS);
	put_aged("afl-here-0/fuzzer_stats", 0);
	put("afl-gone-0/queue/id:000000", "");
	put("workers/gone-0/" AFL_START_FOLDER "/empty", "");
	put("workers/here-0/" AFL_START_FOLDER "/empty", "");
	put(OLD_KEY "/kallsyms", "");
	put(OLD_KEY "/old.prog.marks", "");
	put(OLD_KEY "/edges/.gone-0.0123abcd.tmp", "");
	campaign->coverage_key = basename(OLD_KEY);
	assert_int_equal(edges_save(campaign, "gone-0", NULL, 0), 0);
	campaign->coverage_key = "c0";
	campaign_sweep(campaign);
	sweep_old_coverage(campaign);
	assert_false(has("corpus/.dead.prog.0123abcd.tmp") || has("afl-gone-0") || has(OLD_KEY));
	assert_true(has("corpus/.live.prog.0123abcd.tmp") && has("corpus/old.prog"));
	assert_true(has("afl-here-0") && has("coverage/c0"));
}

static void the_users_files_are_never_swept(void **state)
{
	static const char *const files[] = {
		"afl-notes.txt",
		"afl-mine-0/fuzzer_stats",
		"afl-gone-0/plots/index.html",
		"coverage/lcov-html/index.html",
		"coverage/notes.txt",
		"coverage/backup/kallsyms",
		"coverage/0123456789abcdef/notes.txt",
		"coverage/0123456789abcdef/edges/notes.txt",
		".notes.tmp",
		".draft-mail",
		"corpus/.editor.tmp",
		"findings/.draft-mail",
		"mine/.a.0123abcd.tmp",
	};

	(void)state;
	put("workers/gone-0/" AFL_START_FOLDER "/empty", "");
	put_aged("afl-gone-0/fuzzer_stats", 2 * STALE_SCRATCH_SECONDS);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		put_aged(files[i], 2 * STALE_SCRATCH_SECONDS);
	campaign_sweep(campaign);
	sweep_old_coverage(campaign);
	assert_false(has("afl-gone-0/fuzzer_stats"));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (!has(files[i]))
			fail_msg("%s was removed", files[i]);
	}
}

static void a_name_is_free_once_its_holder_is_gone(void **state)
{
	char first[WORKER_NAME_LIMIT], second[WORKER_NAME_LIMIT], third[WORKER_NAME_LIMIT];
	int claim = name_claim(campaign->path, first), other = name_claim(campaign->path, second);

	(void)state;
	assert_int_equal(name_number(first), 0);
	assert_int_equal(name_number(second), 1);
	close(claim);
	close(name_claim(campaign->path, third));
	assert_string_equal(third, first);
	close(other);
}

static void names_fit_the_oldest_afl(void **state)
{
	AUTO_FREE char *plain = name_for_afl("eighteen-letters-x-0");
	AUTO_FREE char *one = name_for_afl("a-host-of-22-letters-x-9998");
	AUTO_FREE char *other = name_for_afl("a-host-of-22-letters-x-9999");

	(void)state;
	assert_string_equal(plain, "afl-eighteen-letters-x-0");
	assert_in_range(strlen(one), 1, 24);
	assert_string_not_equal(one, other);
}

static void add_worker(const char *name, const struct worker_stats *stats, uint64_t own_edge)
{
	AUTO_FREE char *folder = campaign_path(campaign, "workers/%s", name);

	folder_make(folder);
	assert_int_equal(stats_save(folder, stats), 0);
	edges_save(campaign, name, (struct saved_edge[]){ { 1 }, { own_edge } }, 2);
}

static void status_adds_up_the_workers(void **state)
{
	struct worker_stats stats = {
		.counts = { .runs = 100, .tally = { .opens = 10, .opens_succeeded = 7 } },
		.seconds = 20,
	};
	json_int_t runs, edges;
	struct cli_result result;
	double seconds;
	json_t *status;

	(void)state;
	add_worker("a-0", &stats, 2);
	stats.seconds = 125;
	stats.counts.tally.tight[RULE_SCOPE] = 3;
	stats.counts.tally.loose[RULE_SCOPE] = 1;
	add_worker("b-0", &stats, 3);
	put("workers/c-0/stats.json", "{");
	result = PERFIDY("status", campaign->path);
	assert_status(result, 0);
	assert_contains(result.out, "2m05s; not running");
	assert_contains(result.out, "20; 70% succeed");
	assert_contains(result.out, "scope        75% exact or tight, of 4");
	assert_lacks(result.out, "\033");
	assert_contains(result.err, "c-0/stats.json:1: damaged");
	status = cli_json(PERFIDY("status", "--json", campaign->path));
	assert_int_equal(json_unpack(status, "{s:I, s:I, s:F}", "runs", &runs, "edges", &edges,
				     "seconds", &seconds),
			 0);
	assert_true(runs == 200 && edges == 3 && seconds == 125);
	json_decref(status);
}

static json_t *status_json(void)
{
	struct cli_result result = PERFIDY("status", "--json", campaign->path);

	assert_status(result, 0);
	return cli_json(result);
}

static void assert_state(const char *state, const char *reason, unsigned int running)
{
	json_t *status = status_json();

	assert_string_equal(state_string(status, "state"), state);
	assert_contains(state_string(status, "reason") ?: "", reason);
	assert_int_equal(state_count(status, "running"), running);
	json_decref(status);
}

/* Gives the record's path, which the caller frees. */
static char *begin_start(struct start *start)
{
	struct worker_stats stats = { .running = true };

	start_begin(start, "a-0");
	SET_TEXT(stats.start, start->name);
	add_worker("a-0", &stats, 2);
	assert_int_equal(start_save(campaign->path, start), 0);
	return campaign_path(campaign, "starts/%s.json", start->name);
}

static void change_record(const char *path, const char *key, json_t *value)
{
	json_t *record, *process;

	assert_int_equal(state_read(path, &record), 0);
	process = json_object_get(record, "process");
	json_object_set_new(json_object_get(process, key) ? process : record, key, value);
	assert_int_equal(state_write(path, record), 0);
}

static void status_tells_how_a_start_ended(void **state)
{
	struct start start = { .seconds = 62,
			       .planned_seconds = 600,
			       .runs = 31,
			       .deaths = 2,
			       .last_death = "worker a-0 (signal BUS)",
			       .inexact = "\033[1mwhy" };
	AUTO_FREE char *path = begin_start(&start);
	const char *text = PERFIDY("status", campaign->path).out;

	(void)state;
	assert_state("running", "", 1);
	assert_contains(text, "1m02s of 10m00s (10%), 31 programs");
	assert_contains(text, "2 worker deaths: worker a-0 (signal BUS)");
	assert_contains(text, "runs may not repeat: \\x1b[1mwhy");
	start.state = START_STOPPED;
	SET_TEXT(start.reason, "it got SIGTERM");
	assert_int_equal(start_save(campaign->path, &start), 0);
	assert_state("stopped", "SIGTERM", 0);
	assert_int_equal(truncate(path, 0), 0);
	assert_state("died", "unreadable", 0);
}

static void a_start_whose_process_is_gone_has_died(void **state)
{
	AUTO_FREE char *path = begin_start(&(struct start){ 0 });
	pid_t child = fork();

	(void)state;
	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
	change_record(path, "start_time", json_integer(1)); /* its id was reused */
	assert_state("died", "killed", 0);
	change_record(path, "pid", json_integer(child));
	assert_state("died", "killed", 0);
	change_record(path, "boot_id", json_string("another"));
	assert_state("died", "lost power", 0);
	change_record(path, "host", json_string("another"));
	change_record(path, "ended", json_integer(time(NULL) - 61)); /* NFS may lag so far */
	assert_state("running", "", 1);
	change_record(path, "ended", json_integer(time(NULL) - SILENCE_SECONDS - 1));
	assert_state("died", "silent", 0);
}

static void only_old_starts_that_ended_are_pruned(void **state)
{
	AUTO_FREE struct start *starts = NULL;
	size_t count;

	(void)state;
	put("starts/1-notes.json", "");
	for (int i = 0; i < STARTS_KEPT + 5; i++) {
		struct start start = { .state = i ? START_FINISHED : START_RUNNING, .runs = i };

		snprintf(start.name, sizeof(start.name), "%010d.000000-a-0", i);
		assert_int_equal(start_save(campaign->path, &start), 0);
	}
	campaign_sweep(campaign);
	assert_int_equal(starts_load(campaign->path, &starts, &count), 0);
	assert_int_equal(count, STARTS_KEPT + 1);
	assert_true(starts[0].runs == 0 && starts[1].runs == 5 && has("starts/1-notes.json"));
}

static void a_damaged_finding_is_no_pass(void **state)
{
	struct cli_result result;
	json_t *status;

	(void)state;
	put("findings/count-0123456789/finding.json", "{\"version\": 1, \"i");
	result = PERFIDY("status", campaign->path);
	assert_status(result, 2);
	assert_contains(result.out, "0 new, 0 known, 1 damaged");
	assert_contains(result.out, "count-0123456789/finding.json");
	result = PERFIDY("status", "--json", campaign->path);
	assert_status(result, 2);
	status = cli_json(result);
	assert_int_equal(state_count(status, "damaged_findings"), 1);
	json_decref(status);
}

static void assert_room(uint64_t mib, bool in_cgroup)
{
	struct memory_room room = memory_room(campaign->path);

	assert_int_equal(room.bytes >> 20, mib);
	assert_int_equal(room.in_cgroup, in_cgroup);
}

static void memory_is_the_least_that_any_limit_leaves(void **state)
{
	(void)state;
	put("proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable:    8388608 kB\n");
	put("proc/self/cgroup", "5:cpu:/other\n4:blkio,memory:/docker/id/job\n0::/slice/job\n");
	put("proc/self/mountinfo", "1 0 0:1 / /v2 rw shared:9 - cgroup2 cgroup2 rw\n"
				   "2 0 0:2 / /cpu rw - cgroup cgroup rw,cpu\n"
				   "3 0 0:3 /docker/id /v1 rw - cgroup cgroup rw,blkio,memory\n");
	put("cpu/memory.limit_in_bytes", "1\n");
	put("v1/memory.limit_in_bytes", "9223372036854771712\n");
	put("v2/slice/job/memory.max", "max\n");
	assert_room(8192, false);
	put("v2/slice/memory.max", "4294967296\n");
	put("v2/slice/memory.current", "3221225472\n");
	put("v2/slice/memory.stat", "inactive_file 1073741824\nactive_file 1073741824\n");
	assert_room(3072, true);
	put("v2/slice/job/memory.high", "2147483648\n");
	assert_room(2048, true);
	put("v1/job/memory.limit_in_bytes", "1610612736\n");
	put("v1/job/memory.usage_in_bytes", "1073741824\n");
	put("v1/job/memory.stat", "inactive_file 1\ntotal_inactive_file 536870912\n");
	assert_room(1024, true);
	assert_int_equal(memory_check(memory_room(campaign->path), 2, 1), 0);
	assert_int_equal(memory_check(memory_room(campaign->path), 3, 1), -ENOMEM);
	assert_int_equal(memory_check(memory_room(campaign->path), 2, 2), -ENOMEM);
	assert_int_equal(memory_check((struct memory_room){ 0 }, 1, 1), 0);
}

/* Were the check to fail, this QEMU would still start no guest. */
static void too_many_jobs_are_refused_before_any_guest(void **state)
{
	const char *path = scratch_path("crowded");
	struct cli_result result = PERFIDY("fuzz", "-o", path, "--jobs=999", "--qemu=/bin/false");

	(void)state;
	assert_status(result, 125);
	if (memory_room("").bytes < 999ULL << 29)
		assert_contains(result.err, "MiB available; use --jobs");
	assert_false(file_exists(path));
}

/* The least that passes for a bzImage. Gives its hash, which the caller frees. */
static char *write_kernel(const char *path, char filler)
{
	char image[4096] = { [0x202] = 'H', 'd', 'r', 'S', [0x236] = 1, [4095] = filler };

	assert_int_equal(file_write(path, image, sizeof(image)), 0);
	return hash_text(image, sizeof(image));
}

static void kernels_are_kept_while_they_are_used(void **state)
{
	const char *kernel = scratch_path("bzImage");
	AUTO_FREE char *first = write_kernel(kernel, 1), *second = NULL, *copy = NULL,
		       *vmlinux = NULL;
	int lock;

	(void)state;
	setenv("XDG_CACHE_HOME", scratch_folder(), true);
	lock = kept_add_kernel(first, kernel);
	assert_true(lock >= 0);
	assert_int_equal(kept_add_vmlinux(first, kernel), 0);
	assert_int_equal(kept_add_kernel("00000000000000000000000000000000", kernel), -EAGAIN);
	second = write_kernel(kernel, 2);
	assert_int_equal(close(kept_add_kernel(second, kernel)), 0);
	kept_prune(0);
	assert_null(kept_kernel(second));
	copy = kept_kernel(first);
	vmlinux = kept_vmlinux(first);
	assert_true(copy && vmlinux);
	close(lock);
	kept_prune(8192);
	assert_true(file_exists(copy));
	kept_prune(8191);
	assert_false(file_exists(copy) || file_exists(vmlinux));
	unsetenv("XDG_CACHE_HOME");
}

static void assert_refused(struct cli_result result, const char *cause)
{
	assert_status(result, 2);
	assert_contains(result.err, cause);
}

static void other_folders_are_refused_untouched(void **state)
{
	const char *other = scratch_folder();
	AUTO_FREE char *notes = xasprintf("%s/notes", other);
	struct path_list files = { 0 };

	(void)state;
	put("campaign.json", "{\"format\": 2}");
	assert_refused(PERFIDY("fuzz", "-o", campaign->path), "format 2 is newer");
	assert_refused(PERFIDY("status", campaign->path), "format 2 is newer");
	assert_false(has("workers"));
	file_write(notes, "", 0);
	assert_refused(PERFIDY("fuzz", "-o", other), "neither empty nor a campaign");
	assert_refused(PERFIDY("fuzz", "-o", notes), "Not a directory");
	assert_refused(PERFIDY("status", other), "not a campaign folder");
	folder_list(other, "", &files);
	assert_int_equal(files.count, 1);
	path_list_free(&files);
}

static void bad_flags_make_no_folder(void **state)
{
	const char *path = scratch_path("unmade"), *seed = scratch_file("bad.prog", "what\n");

	(void)state;
	assert_refused(PERFIDY("fuzz"), "missing --output");
	assert_refused(PERFIDY("fuzz", "-o", path, "--engine", "afl,honggfuzz"), "--engine:");
	assert_refused(PERFIDY("fuzz", "-o", path, "--engine=libfuzzer,afl", "-j1"), "--jobs 2");
	assert_refused(PERFIDY("fuzz", "-o", path, "--afl-flag=-D"), "needs --engine afl");
	assert_refused(PERFIDY("fuzz", "-o", path, "--focus", "uprobe,nothing"), "nothing");
	assert_refused(PERFIDY("fuzz", "-o", path, "--seeds", seed), "bad.prog:1:1:");
	assert_refused(PERFIDY("fuzz", "-o", path, "--seeds", scratch_folder()), "no .prog files");
	assert_refused(PERFIDY("fuzz", "-o", path, "--seeds", seed, "--no-seeds"), "--no-seeds");
	assert_false(file_exists(path));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_campaign, close_campaign)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_a_gain_is_saved),
		TEST(a_peer_imports_without_running),
		TEST(damaged_coverage_runs_again),
		TEST(distilling_by_several_workers_loses_no_feature),
		TEST(distilling_neither_trusts_nor_touches_the_users_inputs),
		TEST(coverage_under_another_key_removes_no_input),
		TEST(the_budget_follows_fresh_programs),
		TEST(a_month_of_history_is_thinned),
		TEST(logs_rotate),
		TEST(only_stale_leftovers_are_swept),
		TEST(the_users_files_are_never_swept),
		TEST(a_name_is_free_once_its_holder_is_gone),
		TEST(names_fit_the_oldest_afl),
		TEST(status_adds_up_the_workers),
		TEST(status_tells_how_a_start_ended),
		TEST(a_start_whose_process_is_gone_has_died),
		TEST(only_old_starts_that_ended_are_pruned),
		TEST(a_damaged_finding_is_no_pass),
		TEST(memory_is_the_least_that_any_limit_leaves),
		TEST(too_many_jobs_are_refused_before_any_guest),
		TEST(kernels_are_kept_while_they_are_used),
		TEST(other_folders_are_refused_untouched),
		TEST(bad_flags_make_no_folder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
