/*
 * A worker's intake on the stock kernel. The tests run from a copy of this program that has no
 * known defects beside it, so that the kernel's real ones count as new.
 */
#include "triage/intake.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "tests/support/cli.h"
#include "triage/replay.h"
#include "triage/save.h"
#include "triage/store.h"

#define TITLE "sideband: no READ record at child exit (inherit, inherit_stat)"
#define BYSTANDER "open e7 pid=a0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY\n"
#define CHILD_EXITS "mmap e2\na0: fork a3 as=thread\na3: exit\n"

static const char *const discoveries[] = {
	BYSTANDER "open e2 pid=a0 cpu=0 type=uprobe inherit inherit_stat exclude_hv\n" CHILD_EXITS,
	BYSTANDER "open e2 pid=a0 cpu=0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_PAGE_FAULTS "
		  "inherit inherit_stat read_format=PERF_FORMAT_ID\n" CHILD_EXITS,
};

static struct harness *harness;

struct worker {
	struct intake *intake;
	unsigned int announced;
	bool stopping;
};

static bool is_stopping(void *context)
{
	return ((struct worker *)context)->stopping;
}

static void announce(const char *title, const char *path, bool known, void *context)
{
	(void)path;
	assert_string_equal(title, TITLE);
	assert_false(known);
	((struct worker *)context)->announced++;
}

static void start(struct worker *worker, const char *campaign, const char *name)
{
	const struct intake_options options = { .campaign = campaign,
						.worker = name,
						.should_stop = is_stopping,
						.on_finding = announce,
						.context = worker };

	*worker = (struct worker){ 0 };
	assert_int_equal(intake_open(&options, &worker->intake), 0);
	harness_end_epoch(harness);
}

static void run(const char *steps, struct program *program, struct outcome *outcome)
{
	AUTO_FREE char *text = xasprintf("perfidy 1\n%s", steps);
	struct parse_error error;

	assert_true(program_parse(text, strlen(text), program, &error));
	assert_int_equal(harness_run(harness, program, NULL, outcome), 0);
}

static void discover(struct worker *worker, const char *steps)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	struct outcome outcome;

	run(BYSTANDER, program, &outcome);
	run(steps, program, &outcome);
	assert_int_not_equal(outcome.verdict.count, 0);
	assert_int_equal(intake_record(worker->intake, harness, program, &outcome), 0);
}

static struct finding *load_only_finding(const char *campaign, uint64_t count)
{
	struct finding_list list;
	struct finding *finding;

	assert_int_equal(store_list(campaign, &list), 0);
	assert_int_equal(list.count, 1);
	assert_int_equal(list.items[0]->count, count);
	assert_int_equal(finding_load(list.items[0]->path, &finding), 0);
	finding_list_free(&list);
	return finding;
}

static int shell(char *command)
{
	int status = system(command); /* NOLINT(cert-env33-c) */

	free(command);
	return status;
}

static void equal_runs_give_equal_folders(void **state)
{
	const char *campaigns[] = { scratch_folder(), scratch_folder() };
	struct finding *finding;
	struct replay replay;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(campaigns); i++) {
		struct worker worker;
		size_t epoch_count;

		start(&worker, campaigns[i], "0");
		discover(&worker, discoveries[0]);
		discover(&worker, discoveries[1]);
		/* A repeat is not minimized, so the epoch goes on. */
		harness_epoch(harness, &epoch_count);
		assert_int_equal(epoch_count, 2);
		assert_int_equal(worker.announced, 1);
		intake_close(worker.intake);
	}
	assert_int_equal(shell(xasprintf("diff -r '%s' '%s'", campaigns[0], campaigns[1])), 0);

	finding = load_only_finding(campaigns[0], 2);
	assert_int_equal(finding->original.epoch_count, 2);
	assert_int_equal(finding->minimal.epoch_count, 1);
	assert_int_equal(example_replay(&finding->original, harness, NULL, &replay), 0);
	assert_int_equal(replay.result, REPLAY_SHOWS);
	assert_true(replay.outcome.digest == finding->original.digest);
	finding_free(finding);
}

static void resuming_finishes_and_merges_what_stopped_workers_left(void **state)
{
	const char *campaign = scratch_folder();
	struct finding *finding;
	struct worker worker;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(discoveries); i++) {
		start(&worker, campaign, i ? "1" : "0");
		worker.stopping = true;
		discover(&worker, discoveries[i]);
		intake_close(worker.intake);
	}
	start(&worker, campaign, "0");
	assert_int_equal(intake_resume(worker.intake, harness), 0);
	assert_int_equal(worker.announced, 1);
	finding = load_only_finding(campaign, 2);
	assert_string_equal(finding->title, TITLE);

	assert_int_equal(finding_save_recheck(finding, "another kernel", true), 0);
	finding_free(finding);
	assert_int_equal(intake_resume(worker.intake, harness), 0);
	finding = load_only_finding(campaign, 2);
	assert_false(finding->fixed);
	intake_close(worker.intake);

	for (int added = 0; added < 2; added++) {
		AUTO_FREE char *minimal = finding_file(finding, FINDING_MINIMAL);
		struct finding_list list;

		setenv("PERFIDY_KNOWN", added ? minimal : "", 1);
		assert_int_equal(store_list(campaign, &list), 0);
		assert_int_equal(list.items[0]->known, added);
		finding_list_free(&list);
	}
	finding_free(finding);
}

/* Resumes the campaign on @guest; with @stopping, the time is up before anything runs. */
static bool is_fixed_on(struct harness *guest, const char *campaign, bool stopping)
{
	struct finding_list list;
	struct worker worker;
	bool fixed;

	start(&worker, campaign, "0");
	worker.stopping = stopping;
	assert_int_equal(intake_resume(worker.intake, guest), 0);
	intake_close(worker.intake);
	assert_int_equal(store_list(campaign, &list), 0);
	assert_int_equal(list.count, 1);
	fixed = list.items[0]->fixed;
	finding_list_free(&list);
	return fixed;
}

/* A new campaign, whose one finding is that of the program at @path on the stock kernel. */
static const char *campaign_of(const char *path)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	AUTO_FREE struct gaps *gaps = xzalloc(sizeof(*gaps));
	const char *campaign = scratch_folder();
	struct finding *finding;

	assert_int_equal(program_load(path, program), 0);
	assert_int_equal(finding_provoke(harness, program, &finding, gaps), 0);
	assert_non_null(finding);
	assert_int_equal(finding_create(finding, campaign, "0"), 0);
	finding_free(finding);
	return campaign;
}

static void fixed_holds_only_where_it_was_seen_to_be_gone(void **state)
{
	const char *gone = campaign_of("corpus/known/shared-sample-data.prog");
	const char *refused = campaign_of("tests/data/programs/refused-open-looks-fixed.prog");
	struct harness *older;

	(void)state;
	assert_int_equal(harness_open(&(struct vm_options){ .kernel = "6.1" }, &older), 0);
	assert_true(is_fixed_on(older, gone, false));
	assert_false(is_fixed_on(harness, gone, true));
	assert_false(is_fixed_on(older, refused, false));
	harness_close(older);
}

static int run_without_known_defects(void)
{
	AUTO_FREE char *home = runtime_path("");

	return !!shell(xasprintf("to='%s' from='%s' && mkdir -p \"$to/corpus/known\" && "
				 "cp \"$from/intake_test\" \"$to\" && "
				 "ln -s \"$from\"/perfidy-* \"$to\" && "
				 "PERFIDY_KNOWN= \"$to/intake_test\" copy",
				 scratch_folder(), home));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_runs_give_equal_folders),
		cmocka_unit_test(resuming_finishes_and_merges_what_stopped_workers_left),
		cmocka_unit_test(fixed_holds_only_where_it_was_seen_to_be_gone),
	};
	int failed;

	(void)argv;
	if (argc < 2)
		return run_without_known_defects();
	if (harness_open(&(struct vm_options){ .kernel = "6.12.122" }, &harness))
		return 1;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	harness_close(harness);
	return failed;
}
