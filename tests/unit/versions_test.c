/* What the model makes of a kernel's version and of its answers to the guest's probes. */
#include "harness/oracle/model/versions.h"

#include "tests/support/cli.h"

#define BUILD_ID BIT(34)
#define DEFER_CALLCHAIN BIT(38)

static void answers_add_to_what_the_version_has(void **state)
{
	static const struct {
		const char *facts;
		uint64_t bit;
		enum maybe is_known;
	} cases[] = {
		{ "release 5.10.0\nprobe attr_flags 0x3ffffffff\n", BUILD_ID, NO },
		{ "release 5.10.0\nprobe attr_flags 0x7ffffffff\n", BUILD_ID, YES },
		/* To refuse this is a regression, not a missing feature. */
		{ "release 6.12.0\nprobe attr_flags 0x3ffffffff\n", BUILD_ID, YES },
		{ "release 6.12.0\nprobe attr_flags 0x3fffffffff\n", DEFER_CALLCHAIN, NO },
		{ "release 7.3.0\nprobe attr_flags 0xffffffffff\n", DEFER_CALLCHAIN, YES },
		/* A kernel that checks no bit has no excuse. */
		{ "release 7.3.0\nprobe attr_flags 0xffffffffffffffff\n", BIT(50), NO },
		/* A stored guest may be older than the probes. */
		{ "release 5.10.0\n", BUILD_ID, MAYBE },
		{ "release 6.12.0\n", BUILD_ID, YES },
		{ "release 6.12.0\n", DEFER_CALLCHAIN, NO },
		{ "release 6.18.0\n", DEFER_CALLCHAIN, MAYBE },
		{ "release 7.3.0\n", DEFER_CALLCHAIN, YES },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct facts *facts = facts_parse(cases[i].facts, "");

		assert_int_equal(kernel_knows(facts, PROBE_ATTR_FLAGS, cases[i].bit),
				 cases[i].is_known);
		facts_free(facts);
	}
}

static void a_backported_change_is_taken_from_its_probe(void **state)
{
	static const struct {
		const char *facts;
		enum maybe has;
	} cases[] = {
		{ "release 6.1.0\nprobe inherited_read 0\n", NO },
		{ "release 6.1.0\nprobe inherited_read 0x1\n", YES },
		{ "release 6.1.0\n", MAYBE },
		{ "release 6.12.0\nprobe inherited_read 0\n", YES },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct facts *facts = facts_parse(cases[i].facts, "");

		assert_int_equal(kernel_has(facts, ALLOWS_INHERITED_SAMPLE_READ), cases[i].has);
		facts_free(facts);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(answers_add_to_what_the_version_has),
		cmocka_unit_test(a_backported_change_is_taken_from_its_probe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
