/* Switch points, on real races of Debian's kernels. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/campaign/race_search.h"
#include "tests/support/cli.h"

#define SEARCHES 5

static const char reset_race[] =
	"perfidy 1\n"
	"a0: migrate cpu=1\n"
	"open e0 pid=a0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY\n"
	"mmap e0\n"
	"race\n"
	"reset e0\n"
	"a0: hit push at=300000\n"
	"end\n";

static const char remap_race[] =
	"perfidy 1\n"
	"a0: migrate cpu=1\n"
	"open e0 pid=a0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY "
	"read_format=PERF_FORMAT_TOTAL_TIME_ENABLED|PERF_FORMAT_TOTAL_TIME_RUNNING\n"
	"mmap e0\n"
	"race\n"
	"munmap e0 over=ring\n"
	"a0: hit push at=400000\n"
	"end\n"
	"read e0\n";

#define UNLINK_RACE                                                                     \
	"perfidy 1\n"                                                                   \
	"a0: migrate cpu=1\n"                                                           \
	"open e0 pid=all cpu=1 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_CPU_CLOCK " \
	"sample_period=20000 sample_type=PERF_SAMPLE_CALLCHAIN\n"                       \
	"bpf b0 type=BPF_PROG_TYPE_PERF_EVENT\n"                                        \
	"link e0 b0\n"                                                                  \
	"race\n"                                                                        \
	"unlink b0 at=1000000\n"                                                        \
	"a0: id e0 at=%d switch=perf_callchain\n"                                       \
	"end\n"                                                                         \
	"a0: hit spin\n"

static struct program plain, aimed;
static struct outcome outcome;

static bool shows(const char *title)
{
	return outcome.verdict.count && outcome.verdict.violations->known &&
	       strstr(outcome.verdict.violations->known->title, title);
}

/* Leaves the program that shows the known defect in "aimed". */
static void search(const char *kernel, const char *text, const char *title)
{
	struct race_search *races = race_search_new(1);
	struct parse_error error;
	struct harness *harness;

	outcome.verdict.count = 0; /* an earlier search's refers to its own harness */
	assert_true(program_parse(text, strlen(text), &plain, &error));
	assert_int_equal(
		harness_open(&(struct vm_options){ .kernel = kernel, .cpus = 2 }, &harness), 0);
	for (int i = 0; i < SEARCHES && !shows(title); i++) {
		assert_int_equal(harness_run(harness, &plain, NULL, &outcome), 0);
		assert_int_equal(outcome.verdict.count, 0);
		race_search_observe(races, &plain, &outcome, true);
		while (!shows(title) && race_search_next(races, harness, &aimed)) {
			assert_int_equal(harness_run(harness, &aimed, NULL, &outcome), 0);
			race_search_observe(races, &aimed, &outcome, true);
		}
	}
	race_search_free(races);
	assert_true(shows(title));
	assert_true(vm_can_switch(harness_vm(harness)));
	harness_close(harness);
}

static void a_race_is_found_minimized_and_replayed(void **state)
{
	const char *folder = scratch_folder(), *path;
	AUTO_FREE char *found = NULL;
	struct cli_result result;
	json_t *json;

	(void)state;
	search(NULL, reset_race, "IOC_RESET tears the control page");
	found = program_text(&aimed);
	result = PERFIDY("minimize", "--cpus", "2", "--json", "--save", folder,
			 scratch_file("race.prog", found));
	assert_status(result, 1);
	json = cli_json(result);
	assert_contains(json_string_value(json_object_get(json, "program")), "switch=");
	path = json_string_value(json_object_get(json, "path"));

	result = PERFIDY("replay", path, "--times", "3");
	assert_contains(result.out, "It showed in 3 of 3 runs");
	assert_contains(result.out, "The replay is exact");
	assert_contains(PERFIDY("mail", path).out, "mdelay");

	/* Another build has the instruction elsewhere, and a guest that cannot hold a step cannot
	 * tell. */
	assert_status(PERFIDY("replay", path, "--kernel", "7.3"), 1);
	result = PERFIDY("replay", path, "--cpus", "1");
	assert_status(result, 125);
	json_decref(json);
}

static void a_mapping_over_the_ring_races_like_the_first(void **state)
{
	(void)state;
	search("7.3", remap_race, "mmap() tears the times");
}

/* Only some offsets put the timer's interrupt after a0's step, where the hold outlasts the race. */
static void a_program_may_end_its_run_after_its_link_has_gone(void **state)
{
	struct parse_error error;
	struct harness *harness;
	int late_runs = 0;

	(void)state;
	assert_int_equal(harness_open(&(struct vm_options){ .kernel = "7.3", .cpus = 2 }, &harness),
			 0);
	for (int at = 0; at < 20000; at += 1000) {
		AUTO_FREE char *text = xasprintf(UNLINK_RACE, at), *trace = NULL;
		size_t size;
		FILE *out = open_memstream(&trace, &size);

		assert_true(program_parse(text, strlen(text), &plain, &error));
		assert_int_equal(harness_run(harness, &plain, &(struct run_options){ .trace = out },
					     &outcome),
				 0);
		fclose(out);
		assert_int_equal(outcome.verdict.count, 0);
		late_runs += !!strstr(strstr(trace, "hit spin"), "b0 ran 1 times");
	}
	assert_int_not_equal(late_runs, 0);
	harness_close(harness);
}

/* The executor's call sends an IPI to the CPU on which a0 runs. */
static void an_ipi_is_logged_as_its_senders(void **state)
{
	static const char text[] =
		"perfidy 1\na0: migrate cpu=1\n"
		"open e0 pid=a0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY\n"
		"race\ndisable e0 at=200000\na0: hit spin count=20\nend\n";
	struct parse_error error;
	struct harness *harness;
	unsigned int remote = 0;

	(void)state;
	assert_int_equal(harness_open(&(struct vm_options){ .cpus = 2 }, &harness), 0);
	assert_true(program_parse(text, strlen(text), &plain, &error));
	assert_int_equal(harness_run(harness, &plain, NULL, &outcome), 0);
	for (uint32_t i = 0; i < outcome.race->count; i++) {
		const struct race_access *access = &outcome.race->accesses[i];

		if (!access->is_remote || access->is_aside || access->cpu)
			continue;
		assert_int_equal(plain.steps[access->step].op, OP_DISABLE);
		remote++;
	}
	assert_in_range(remote, 20, 2000);
	harness_close(harness);
}

static void a_point_that_is_not_reached_is_named(void **state)
{
	struct cli_result result = PERFIDY(
		"run", "-q",
		scratch_file("missed.prog",
			     "perfidy 1\nopen e0 pid=a0 type=uprobe target=push\nrace\n"
			     "read e0 switch=perf_mmap\na0: read e0 switch=perf_read\nend\n"));

	(void)state;
	assert_status(result, 0);
	assert_contains(result.out, "step 2 (read) was not held at its switch point, perf_mmap");
	assert_lacks(result.out, "step 3");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_race_is_found_minimized_and_replayed),
		cmocka_unit_test(a_mapping_over_the_ring_races_like_the_first),
		cmocka_unit_test(a_program_may_end_its_run_after_its_link_has_gone),
		cmocka_unit_test(an_ipi_is_logged_as_its_senders),
		cmocka_unit_test(a_point_that_is_not_reached_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
