/* Timers that take longer than their period, on a kernel that then gives them a rest. */
#include <stdlib.h>
#include <string.h>

#include "harness/harness.h"
#include "harness/oracle/oracle.h"
#include "tests/support/cli.h"

#define FEW_CLOCKS 1
#define TOO_MANY_CLOCKS 7

static struct harness *harness;
static struct program program;
static struct outcome outcome;

static void run_clocks(int clocks, const char *hold)
{
	AUTO_FREE char *text = NULL;
	struct parse_error error;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fputs("perfidy 1\na0: migrate cpu=1\n", out);
	for (int i = 0; i < clocks; i++)
		fprintf(out,
			"open e%d pid=a0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_TASK_CLOCK "
			"sample_period=12000 sample_type=PERF_SAMPLE_CALLCHAIN\n",
			i);
	fprintf(out,
		"mmap e0 pages=8\nrace\na0: hit fault count=9 %s\nread e0 at=70000\nend\n"
		"a0: hit spin count=11\n",
		hold);
	fclose(out);
	assert_true(program_parse(text, size, &program, &error));
	assert_int_equal(harness_run(harness, &program, NULL, &outcome), 0);
	assert_int_equal(outcome.verdict.count, 0);
}

static void a_storm_accounts_for_missing_samples(void **state)
{
	static struct verdict verdict;
	struct evidence evidence;

	(void)state;
	run_clocks(TOO_MANY_CLOCKS, "");
	assert_true(outcome.evidence.had_timer_storm);
	assert_false(outcome.ends_epoch);

	evidence = outcome.evidence;
	evidence.had_timer_storm = false;
	oracle_judge(&evidence, harness_facts(harness), harness_known(harness), &verdict, NULL);
	assert_int_not_equal(verdict.count, 0);
	assert_int_equal(verdict.violations->rule, RULE_COUNT);

	run_clocks(FEW_CLOCKS, "");
	assert_false(outcome.evidence.had_timer_storm);
}

static void a_hold_costs_the_guest_only_with_a_storm(void **state)
{
	(void)state;
	run_clocks(TOO_MANY_CLOCKS, "switch=perf_callchain");
	assert_true(outcome.ends_epoch);

	run_clocks(FEW_CLOCKS, "switch=perf_callchain");
	assert_false(outcome.evidence.had_timer_storm);
	assert_int_not_equal(outcome.switches[3].outcome, SWITCH_MISSED);
	assert_false(outcome.ends_epoch);
}

static int open_guest(void **state)
{
	(void)state;
	return harness_open(&(struct vm_options){ .kernel = "7.3", .cpus = 2 }, &harness);
}

static int close_guest(void **state)
{
	(void)state;
	harness_close(harness);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_storm_accounts_for_missing_samples),
		cmocka_unit_test(a_hold_costs_the_guest_only_with_a_storm),
	};

	return cmocka_run_group_tests(tests, open_guest, close_guest);
}
