/* The rules for hardware events, on recordings of a kernel of the "pmu" flavour. */
#include <errno.h>

#include "tests/support/cli.h"
#include "tests/support/damage.h"

#define COUNT "count: wrong counter value"
#define TIME "read: wrong time_running for the time that passed"

/* clang-format off */
static const struct damage damages[] = {
	/* The loop has a million instructions, in user mode. */
	{ "pmu/loop", 5, DATA, 0, 0, 0, -40000, COUNT },
	{ "pmu/loop", 5, DATA, 0, 0, 0, 40000, COUNT },
	{ "pmu/loop", 6, DATA, 0, 0, 0, 100000, COUNT },
	{ "pmu/loop", 5, DATA, 0, 0, 16, -1, "read: wrong time_running for an event that never waits" },
	{ "pmu/loop", 7, DATA, 0, 0, 0, -2000, "read: wrong count by rdpmc" },
	{ "pmu/loop", 7, DATA, 0, 0, 16, -1, "read: the control page forbids rdpmc" },
	{ "pmu/loop", 8, RESULT, 0, 0, 0, -ENOENT, "contract: valid open fails" },
	{ "pmu/loop", 9, RESULT, 0, 0, 0, EINVAL,
	  "contract: open accepts a group that needs more counters than there are" },
	{ "pmu/loop", 10, RESULT, 0, 0, 0, EINVAL, "contract: open accepts precise_ip without sampling" },

	/* Each of two events runs for about half of five milliseconds. */
	{ "pmu/rotation", 5, DATA, 0, 0, 0, -400000, "count: count does not fit time_running" },
	{ "pmu/rotation", 5, DATA, 0, 0, 0, 100000, "count: count does not fit time_running" },
	{ "pmu/rotation", 5, DATA, 0, 0, 16, -1500000, TIME },
	{ "pmu/rotation", 6, DATA, 0, 0, 16, 500000, "read: time_running overlaps that of an exclusive group" },

	{ "pmu/pinned", 4, DATA, 0, 0, 0, -30000, COUNT },
	{ "pmu/pinned", 5, RESULT, 0, 0, 0, 8, "read: a pinned event without a counter can be read" },
	{ "pmu/pinned", 9, DATA, 0, 0, 0, -30000, COUNT },
	{ "pmu/pinned", 16, BPF, 0, 0, STATE(plain_counter), EBUSY,
	  "bpf: program reads a pinned event that has no counter" },

	{ "pmu/samples", 3, DROP, 0, 4, 0, 0, "count: samples and losses do not add up to the count" },
	{ "pmu/samples", 3, RECORD, 0, 0, 5, -0x40, "record: wrong misc bits in a sample" },
	{ "pmu/samples", 3, RECORD, 0, 0, 4, -1, "scope: sample from an excluded CPU mode" },
	{ "pmu/samples", 3, RECORD, 0, 0, 20, -1, "scope: sample of one task's code under another's tid" },
	{ "pmu/samples", 3, RECORD, 0, 0, 24, 1, "record: wrong period" },

	{ "pmu/throttle", 4, DROP, 0, 3, 0, 0, "count: samples from a throttled event" },
};
/* clang-format on */

static void recordings_pass_and_damage_fails(void **state)
{
	(void)state;
	assert_int_equal(damages_missed(damages, ARRAY_SIZE(damages)), 0);
}

static bool fails_without(const char *name, int step, int first, int count, const char *title)
{
	struct recording *recording = recording_load(name);

	assert_null(verdict_first_new(recording_judge(recording, NULL)));
	while (count--)
		recording_drop_record(recording, step, 0, first);
	return has_new_title(recording_judge(recording, NULL), title);
}

static void sampling_must_go_on(void **state)
{
	(void)state;
	assert_true(fails_without("pmu/throttle", 4, 4, 11,
				  "count: sampling does not resume after an UNTHROTTLE"));
	assert_true(fails_without("pmu/frequency", 3, 0, 8,
				  "count: samples do not come at the frequency"));
}

static void a_loop_is_sampled_where_it_runs(void **state)
{
	struct recording *recording = recording_load("pmu/samples");

	(void)state;
	for (int i = 0; i < 8; i++)
		add_at(recording_record(recording, 3, 0, i), 8, GUEST_PAGE);
	assert_true(has_new_title(recording_judge(recording, NULL),
				  "scope: samples of a loop lie elsewhere"));
}

static void a_precise_sample_names_its_own_instruction(void **state)
{
	struct recording *recording = recording_load("pmu/precise");

	(void)state;
	assert_null(verdict_first_new(recording_judge(recording, NULL)));
	/* The loop's two instructions differ in this bit of their address. */
	for (int i = 0; i < 4; i++)
		recording_record(recording, 3, 0, i)[8] ^= 2;
	assert_true(has_new_title(recording_judge(recording, NULL),
				  "scope: precise samples name the wrong instruction"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recordings_pass_and_damage_fails),
		cmocka_unit_test(sampling_must_go_on),
		cmocka_unit_test(a_loop_is_sampled_where_it_runs),
		cmocka_unit_test(a_precise_sample_names_its_own_instruction),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
