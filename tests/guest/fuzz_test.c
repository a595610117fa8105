/* Short campaigns with the real engines on the real guest. tests/campaign has the long ones. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz/campaign/campaign.h"
#include "harness/vm/image.h"
#include "tests/support/cli.h"
#include "triage/document.h"

#define START(folder, ...) \
	cli_start((struct cli_streams){ 0 }, CLI_ARGS("fuzz", "--json", "-o", folder, __VA_ARGS__))
#define FUZZ(...) totals_of(cli_wait(START(__VA_ARGS__)))

#define AWAIT(condition)                                                           \
	for (double deadline = clock_seconds() + 180; !(condition); usleep(50000)) \
	assert_true(clock_seconds() < deadline)

#define LEAK_TITLE "bpf: program ran for a process outside its scope (uretprobe)"

struct totals {
	json_int_t runs, edges, corpus, findings, new_findings, saved, imported, deaths,
		harness_faults;
};

static struct totals parse_totals(struct cli_result result)
{
	json_t *document = cli_json(result);
	struct totals totals;

	assert_int_equal(json_unpack(document, "{sI sI sI sI sI sI sI sI sI}", "runs", &totals.runs,
				     "edges", &totals.edges, "corpus", &totals.corpus, "findings",
				     &totals.findings, "new_findings", &totals.new_findings,
				     "saved", &totals.saved, "imported", &totals.imported, "deaths",
				     &totals.deaths, "harness_faults", &totals.harness_faults),
			 0);
	json_decref(document);
	return totals;
}

/* All that these campaigns can find in the stock kernel is known, so anything new is
 * a false alarm. */
static struct totals totals_of(struct cli_result result)
{
	struct totals totals;

	assert_status(result, 0);
	totals = parse_totals(result);
	assert_int_equal(totals.new_findings, 0);
	return totals;
}

static struct totals status_of(const char *folder)
{
	return is_campaign(folder) ? parse_totals(PERFIDY("status", "--json", folder)) :
				     (struct totals){ 0 };
}

static bool same_files(const char *a, const char *b, const char *part)
{
	AUTO_FREE char *command = xasprintf("diff -rq '%s/%s' '%s/%s' >&2", a, part, b, part);

	return !system(command);
}

static size_t count_files(const char *folder, const char *part, const char *suffix)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, part);
	struct path_list list = { 0 };
	size_t count;

	assert_int_equal(folder_list(path, suffix, &list), 0);
	count = list.count;
	path_list_free(&list);
	return count;
}

/* The first process below @parent whose name starts with @name, or 0. */
static pid_t descendant(pid_t parent, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/children", parent, parent);
	AUTO_FREE char *children = NULL;
	pid_t found = 0;

	if (file_read(path, 4096, &children, NULL))
		return 0;
	for (char *at = children; !found && *at; at++) {
		pid_t child = (pid_t)strtol(at, &at, 10);
		AUTO_FREE char *comm_path = xasprintf("/proc/%d/comm", child), *comm = NULL;

		if (!file_read(comm_path, 64, &comm, NULL))
			found = starts_with(comm, name) ? child : descendant(child, name);
	}
	return found;
}

static void assert_state(const char *folder, const char *state, const char *reason)
{
	json_t *document = cli_json(PERFIDY("status", "--json", folder));

	assert_string_equal(json_string_value(json_object_get(document, "state")), state);
	assert_contains(json_string_value(json_object_get(document, "reason")) ?: "", reason);
	json_decref(document);
}

static const char *whatsup(const char *folder)
{
	AUTO_FREE char *command = xasprintf("afl-whatsup -s -d '%s' 2>&1", folder);
	FILE *in = popen(command, "r");
	static char text[4096];

	assert_true(fread(text, 1, sizeof(text) - 1, in) > 0);
	pclose(in);
	return text;
}

static void both_engines_grow_one_corpus(void **state)
{
	static const char *const engines[] = { "libfuzzer", "afl", "libfuzzer" };
	const char *folder = scratch_folder();
	struct totals before = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		struct totals after = FUZZ(folder, "--engine", engines[i], "--seed=1", "--runs=100",
					   "--no-seeds", "--no-minimize");

		assert_int_equal(after.runs, before.runs + 100);
		assert_true(after.edges > before.edges && after.corpus > before.corpus);
		assert_int_equal(after.corpus, count_files(folder, "corpus", ".prog"));
		assert_int_equal(after.deaths, 0);
		before = after;
	}
	assert_state(folder, "finished", "--runs");
	assert_int_equal(count_files(folder, "starts", ".json"), ARRAY_SIZE(engines));
	assert_int_equal(count_files(folder, "report", "index.html"), 1);
	assert_contains(whatsup(folder), "Dead or remote : 1");
}

static void a_seed_decides_the_whole_campaign(void **state)
{
	const char *folders[] = { scratch_folder(), scratch_folder(), scratch_folder() };
	AUTO_FREE char *known = runtime_path("corpus/known");
	struct cli_process processes[2];

	(void)state;
	for (int i = 0; i < 2; i++)
		processes[i] = START(folders[i], "--seed=7", "--runs=100", "--seeds", known);
	for (int i = 0; i < 2; i++)
		assert_true(totals_of(cli_wait(processes[i])).findings > 0);
	assert_true(same_files(folders[0], folders[1], "corpus"));
	assert_true(same_files(folders[0], folders[1], "findings"));
	FUZZ(folders[2], "--seed=8", "--runs=100", "--seeds", known, "--no-minimize");
	assert_false(same_files(folders[0], folders[2], "corpus"));
}

/* The folder of the return-probe leak, or NULL. The caller frees it. */
static char *find_leak(const char *folder)
{
	struct finding_list findings;
	char *path = NULL;

	assert_int_equal(store_list(folder, &findings), 0);
	for (size_t i = 0; i < findings.count && !path; i++) {
		if (!strcmp(findings.items[i]->title, LEAK_TITLE))
			path = xstrdup(findings.items[i]->path);
	}
	finding_list_free(&findings);
	return path;
}

static void an_empty_corpus_leads_to_the_return_probe_leak(void **state)
{
	const char *folder = scratch_folder();
	AUTO_FREE char *known = runtime_path("corpus/known/uretprobe-bpf-leak.prog");
	AUTO_FREE char *leak = NULL;
	struct cli_result result;

	(void)state;
	assert_contains(PERFIDY("run", known).out, LEAK_TITLE);
	for (int round = 0; round < 20 && !leak; round++) {
		FUZZ(folder, "--seed=1", "--runs=250", "--no-seeds", "--focus=uprobe,bpf",
		     "--no-minimize");
		leak = find_leak(folder);
	}
	assert_non_null(leak);
	result = PERFIDY("replay", "--times=20", leak);
	assert_status(result, 1);
	assert_contains(result.out, "20 of 20");
}

/* An input that has run has its coverage stored under its name. */
static void a_focus_holds_for_seeds_and_old_inputs(void **state)
{
	static const char *const engines[] = { "--engine=libfuzzer", "--engine=afl" };
	const char *kprobe = "perfidy 1\nopen e0 type=kprobe name=__x64_sys_getpid\nread e0\n";
	const char *seed = scratch_file("software.prog", "perfidy 1\nopen e0 type=1 config=2\n");

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		const char *folder = scratch_folder();
		AUTO_FREE char *old = xasprintf("%s/corpus/old.prog", folder);
		AUTO_FREE char *search = xasprintf(
			"cd '%s' && ! find coverage -name 'old.*' | grep . && ! grep -rE --exclude="
			"old.prog 'type=(kprobe|PERF_TYPE_BREAKPOINT)|SW_PAGE_FAULTS' corpus",
			folder);
		struct cli_result first =
			PERFIDY("fuzz", "-o", folder, engines[i], "--runs=1", "--focus=uprobe",
				"--seeds", seed, "--no-minimize");

		assert_contains(first.err, "leaves out 1 of 1 seeds");
		assert_int_equal(file_write(old, kprobe, strlen(kprobe)), 0);
		assert_true(FUZZ(folder, engines[i], "--seed=1", "--runs=40", "--focus=uprobe",
				 "--no-minimize")
				    .corpus > 5);
		assert_true(file_exists(old));
		assert_int_equal(system(search), 0);
	}
}

static void kills_lose_nothing_and_leave_nothing(void **state)
{
	const char *folder = scratch_folder();
	struct cli_process process = START(folder, "--engine=afl", "--seed=1", "--no-minimize");
	struct totals killed, resumed;
	pid_t qemu;

	(void)state;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	AWAIT(status_of(folder).edges);
	assert_state(folder, "running", "");
	AWAIT((qemu = descendant(process.pid, "qemu")) && !kill(qemu, SIGKILL));
	AWAIT(status_of(folder).harness_faults);
	assert_int_equal(status_of(folder).deaths, 0);
	assert_int_equal(kill(descendant(process.pid, "afl-fuzz") ?: process.pid, SIGKILL), 0);
	AWAIT((killed = status_of(folder)).deaths);
	AWAIT(status_of(folder).runs > killed.runs + 20);
	kill(process.pid, SIGKILL);
	assert_status(cli_wait(process), 128 + SIGKILL);
	AWAIT(waitpid(-1, NULL, WNOHANG) < 0); /* its orphans came to us, and have all ended */

	assert_state(folder, "died", "killed");
	killed = status_of(folder);
	process = START(folder, "--engine=libfuzzer,afl", "--seed=1", "--no-minimize");
	AWAIT(status_of(folder).imported);
	kill(process.pid, SIGINT);
	resumed = totals_of(cli_wait(process));
	assert_true(resumed.edges >= killed.edges && resumed.runs > killed.runs);
	assert_int_equal(resumed.deaths, 1);
	assert_state(folder, "stopped", "SIGINT");
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void a_worker_that_keeps_dying_gives_its_cause(void **state)
{
	const char *folder = scratch_folder();
	struct cli_result result = cli_wait(START(folder, "--engine=afl", "--afl-flag=-pnonsense"));

	(void)state;
	assert_status(result, 125);
	assert_contains(result.err, "keeps dying");
	assert_contains(result.err, "power schedule");
	assert_state(folder, "died", "keeps dying");
	assert_contains(PERFIDY("status", folder).out, "power schedule");
}

static void the_users_seeds_run_first(void **state)
{
	AUTO_FREE char *seed = runtime_path("corpus/known/no-read-at-exit.prog");
	struct totals totals = FUZZ(scratch_folder(), "--runs=1", "--seeds", seed);

	(void)state;
	assert_int_equal(totals.corpus, 1);
	assert_int_equal(totals.findings, 1);
}

static void a_start_that_runs_nothing_is_no_pass(void **state)
{
	const char *folder = scratch_folder();

	(void)state;
	FUZZ(folder, "--seed=1", "--runs=1", "--no-seeds");
	assert_status(cli_wait(START(folder, "--no-seeds", "--time=0.001s")), 125);
	assert_state(folder, "died", "nothing was tested");
	assert_status(cli_wait(START(folder, "--no-seeds", "--libfuzzer-flag=-help=1")), 125);
	assert_state(folder, "died", "before it ran a program");
}

/* The same kernel with a byte at its end boots alike, but has another hash. */
static const char *another_kernel(void)
{
	AUTO_FREE char *stock = kernel_fetched_path("6.12"), *image = NULL;
	const char *path = scratch_path("other-kernel");
	size_t size;

	assert_int_equal(file_read(stock, 1 << 30, &image, &size), 0);
	assert_int_equal(file_write(path, image, size + 1), 0);
	return path;
}

static void another_kernel_reruns_corpus_and_findings(void **state)
{
	const char *folder = scratch_folder();
	AUTO_FREE char *seed = runtime_path("corpus/known/no-read-at-exit.prog");
	AUTO_FREE char *coverage = NULL, *recheck = NULL;
	struct totals old = FUZZ(folder, "--seed=1", "--runs=33", "--seeds", seed);
	struct totals new =
		FUZZ(folder, "--seed=1", "--runs=1", "--no-seeds", "--kernel", another_kernel());
	struct finding_list findings;
	struct campaign *campaign;

	(void)state;
	assert_true(new.edges < old.edges &&new.corpus >= old.corpus);
	assert_int_equal(store_list(folder, &findings), 0);
	assert_true(findings.count > 0);
	recheck = finding_file(findings.items[0], DOCUMENT_RECHECK);
	assert_true(file_exists(recheck));
	finding_list_free(&findings);

	new = FUZZ(folder, "--seed=1", "--runs=70", "--no-seeds", "--no-minimize");
	assert_int_equal(campaign_open(folder, &campaign), 0);
	assert_contains(campaign->guest.kernel, "other-kernel");
	coverage = xasprintf("coverage/%s", campaign->coverage_key);
	assert_int_equal(count_files(folder, "coverage", ""), 1);
	assert_int_equal(count_files(folder, coverage, ".marks"), new.corpus);
	campaign_close(campaign);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_engines_grow_one_corpus),
		cmocka_unit_test(a_seed_decides_the_whole_campaign),
		cmocka_unit_test(an_empty_corpus_leads_to_the_return_probe_leak),
		cmocka_unit_test(a_focus_holds_for_seeds_and_old_inputs),
		cmocka_unit_test(kills_lose_nothing_and_leave_nothing),
		cmocka_unit_test(a_worker_that_keeps_dying_gives_its_cause),
		cmocka_unit_test(the_users_seeds_run_first),
		cmocka_unit_test(a_start_that_runs_nothing_is_no_pass),
		cmocka_unit_test(another_kernel_reruns_corpus_and_findings),
	};

	setenv("PERFIDY_KNOWN", "tests/data/programs/wrong-run-context.prog", true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
