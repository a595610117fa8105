#include "harness/program/features.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/cli.h"

static void check_features(const char *steps, const char *expected)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	AUTO_FREE char *text = xasprintf("perfidy 1\n%s", steps);
	AUTO_FREE char *features = NULL;
	struct parse_error error;

	if (!program_parse(text, strlen(text), program, &error))
		fail_msg("line %u: %s", error.line, error.message);
	features = program_features(program);
	assert_string_equal(features, expected);
}

static void plumbing_has_no_words(void **state)
{
	(void)state;
	check_features("open e0 pid=a0 cpu=0 type=PERF_TYPE_BREAKPOINT bp_type=HW_BREAKPOINT_X "
		       "bp_addr=watched bp_len=8 sample_period=1\n"
		       "mmap e0 pages=2\na0: fork a1\na1: hit watched count=7\na1: exit\n"
		       "poll e0\ndrain e0\nread e0\n",
		       "");
}

static void order_does_not_follow_the_program(void **state)
{
	static const char first[] = "open e0 type=uprobe retprobe inherit\n";
	static const char second[] = "open e1 type=kprobe name=\"f\" inherit sample_period=3 "
				     "sample_type=PERF_SAMPLE_READ\nreset e1\n";
	static const char expected[] =
		"kprobe, uretprobe, PERF_SAMPLE_READ, inherit, sample_period, IOC_RESET";
	AUTO_FREE char *forwards = xasprintf("%s%s", first, second);
	AUTO_FREE char *backwards = xasprintf("%s%s", second, first);

	(void)state;
	check_features(forwards, expected);
	check_features(backwards, expected);
}

static void an_attr_bit_differs_from_its_namesake_step(void **state)
{
	(void)state;
	check_features("open e0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY comm\n", "comm");
	check_features("a0: comm name=\"x\"\n", "PR_SET_NAME");
}

static void inclusion_goes_by_whole_words(void **state)
{
	(void)state;
	assert_true(features_include("uprobe, inherit, BPF", "BPF,inherit"));
	assert_true(features_include("inherit", ""));
	assert_true(features_include("uretprobe", "uprobe"));
	assert_false(features_include("uprobe", "uretprobe"));
	assert_false(features_include("inherit_stat", "inherit"));
	assert_false(features_include("BPF link", "BPF"));
	assert_false(features_include("", "inherit"));
	assert_int_equal(features_count("BPF link, inherit"), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plumbing_has_no_words),
		cmocka_unit_test(order_does_not_follow_the_program),
		cmocka_unit_test(an_attr_bit_differs_from_its_namesake_step),
		cmocka_unit_test(inclusion_goes_by_whole_words),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
