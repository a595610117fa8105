/* The rules for times, for sources whose hits cannot be foreseen, and for each kind of field. */
#include <errno.h>

#include "harness/base/rng.h"
#include "harness/program/bpf.h"
#include "tests/support/cli.h"
#include "tests/support/damage.h"

#define COUNT "count: wrong counter value"
#define RAW "record: wrong raw data"

/* Each task spins for 5 ms, so this is 4% of that. */
#define LITTLE 200000

/* clang-format off */
static const struct damage damages[] = {
	{ "times", 6, DATA, 0, 0, 0, -LITTLE, COUNT },
	{ "times", 6, DATA, 0, 0, 0, LITTLE, COUNT },
	{ "times", 6, DATA, 0, 0, 0, 1, "count: task-clock differs from time_running" },
	{ "times", 6, DATA, 0, 0, 16, -1, "read: wrong time_running for an event that never waits" },
	{ "times", 7, DATA, 0, 0, 0, -2 * LITTLE, COUNT },
	{ "times", 8, DATA, 0, 0, 0, -1, COUNT },
	{ "times", 8, DATA, 0, 0, 0, 3, COUNT },
	{ "times", 12, DATA, 0, 0, 8, -5 * LITTLE, "read: wrong time_enabled for the time that passed" },
	{ "times", 12, DATA, 0, 0, 8, 5 * LITTLE, "read: wrong time_enabled for the time that passed" },

	{ "timer", 3, RECORD, 0, 0, 16, -37000000000, "record: time is not that of the chosen clock" },
	{ "timer", 3, RECORD, 0, 1, 16, -600000, "record: samples are out of order" },
	{ "timer", 3, RECORD, 0, 1, 24, 1, "record: wrong period" },
	{ "timer", 3, RECORD, 0, 1, 32, 1, "record: wrong weight" },
	{ "timer", 3, RECORD, 0, 1, 48, 1, "record: ip and registers differ" },
	{ "timer", 3, RECORD, 0, 1, 5, 0x40, "record: wrong misc bits in a sample" },

	{ "page", 3, PAGE, 0, 0, 16, 1, "read: wrong count in the control page" },
	{ "page", 3, PAGE, 0, 0, 12, 1, "read: wrong layout in the control page" },
	{ "page", 5, PAGE, 0, 0, 8, 1, "read: the control page stays locked" },
	{ "page", 5, PAGE, 0, 0, 16, 3, "read: wrong count in the control page" },
	{ "page", 5, PAGE, 0, 0, 32, -1, "read: wrong time_running in the control page" },

	{ "twins", 5, DATA, 0, 0, 0, 3, "count: samples and losses do not add up to the count" },
	{ "twins", 4, DROP, 0, 0, 0, 0, "count: samples and losses do not add up to the count" },
	{ "twins", 6, DATA, 0, 0, 0, 1, "count: two identical events differ" },
	{ "witness", 10, DATA, 0, 0, 0, -1, COUNT },
	{ "witness", 10, DATA, 0, 0, 0, 1, COUNT },
	{ "witness", 8, RECORD, 0, 0, 12, 1, RAW },

	{ "throttle", 4, DROP, 0, 3, 0, 0, "count: UNTHROTTLE of an event that is not throttled" },
	{ "throttle", 4, DROP, 0, 5, 0, 0, "count: samples from a throttled event" },
	{ "throttle", 4, DROP, 0, 6, 0, 0, "count: wrong number of samples before a THROTTLE" },
	{ "throttle", 4, RECORD, 0, 3, 16, 1, "sideband: wrong id in a THROTTLE record" },

	{ "switches", 5, DROP, 0, 0, 0, 0, "sideband: SWITCH records do not alternate" },
	{ "switches", 5, DROP, 0, 1, 0, 0, "sideband: wrong number of SWITCH records" },
	{ "switches", 5, RECORD, 0, 0, 12, 1, "sideband: wrong task in a SWITCH record" },
	{ "switches", 5, RECORD, 1, 0, 12, 1, "sideband: wrong task in a SWITCH_CPU_WIDE record" },

	{ "mappings", 3, RECORD, 0, 0, 48, 1, "sideband: wrong inode in a MMAP2 record" },
	{ "mappings", 3, RECORD, 0, 0, 64, 2, "sideband: wrong protection in a MMAP2 record" },
	{ "mappings", 4, RECORD, 0, 0, 32, 1, "sideband: wrong namespace in a NAMESPACES record" },

	{ "fetch", 7, RECORD, 0, 0, 28, 1, RAW },
	{ "fetch", 7, RECORD, 0, 0, 30, 1, RAW },
	{ "fetch", 7, RECORD, 0, 0, 36, 1, RAW },
	{ "fetch", 8, RECORD, 1, 0, 28, 1, RAW },
	{ "fetch", 8, RECORD, 1, 0, 36, 1, "record: two fetches from one place differ" },
	{ "fetch", 9, DATA, 0, 0, 0, 1, "contract: wrong number of probes in a list" },
	{ "fetch", 10, RESULT, 0, 0, 0, EINVAL, "contract: command accepts a bad fetch argument" },
	{ "fetch", 11, RESULT, 0, 0, 0, ENOENT, "contract: command accepts fetching from no symbol" },
	{ "fetch", 12, RESULT, 0, 0, 0, -ENOENT, "contract: valid command fails" },
	{ "fetch", 13, RESULT, 0, 0, 0, -100, "contract: command gives an error that it does not have" },
	{ "fetch", 14, RESULT, 0, 0, 0, EINVAL, "contract: set_filter accepts an incomplete filter" },

	{ "helpers", 4, BPF, 0, 0, STATE(wrong_helper), HELPER_READ_KERNEL,
	  "bpf: wrong result of bpf_probe_read_kernel" },
	{ "helpers", 4, BPF, 0, 0, STATE(helper_result), 1, "bpf: wrong result of bpf_get_func_ip" },
	{ "helpers", 4, BPF, 0, 0, STATE(stack_top), 1, "bpf: wrong result of bpf_get_stack" },
	{ "helpers", 5, DATA, 0, 0, 16, 1, "contract: wrong kind of event in a link's info" },
	{ "helpers", 5, DATA, 0, 0, 36, 1, "contract: wrong site in a link's info" },
	{ "helpers", 5, DATA, 0, 0, 40, 1, "contract: wrong cookie in a link's info" },
	{ "helpers", 5, DATA, 0, 0, 64, 1, "contract: wrong name in a link's info" },
};
/* clang-format on */

static void recordings_pass_and_damage_fails(void **state)
{
	(void)state;
	assert_int_equal(damages_missed(damages, ARRAY_SIZE(damages)), 0);
}

static bool fails_with(struct recording *recording, const char *title)
{
	return has_new_title(recording_judge(recording, NULL), title);
}

static void a_timer_may_not_miss_a_fifth_of_its_samples(void **state)
{
	struct recording *recording = recording_load("timer");

	(void)state;
	for (int i = 0; i < 2; i++)
		recording_drop_record(recording, 3, 0, 0);
	assert_true(fails_with(recording, "count: wrong number of samples"));
}

/* With a count of two, the second switch is sampled too. Its program is then changed to one. */
static void a_busy_event_stops_when_its_refresh_count_is_spent(void **state)
{
	struct recording *recording = recording_load("witness");

	(void)state;
	assert_null(verdict_first_new(recording_judge(recording, NULL)));
	recording->program.steps[6].refresh = 1;
	assert_true(fails_with(recording, "notify: samples after the REFRESH count has run out"));
}

static void a_race_gives_the_results_of_some_order(void **state)
{
	static const struct {
		int first, second;
		const char *title;
	} cases[] = {
		{ 0, -EEXIST, NULL },
		{ -EEXIST, 0, NULL },
		{ 0, 0, "contract: no order of the race gives its results" },
		{ 0, -EINVAL, "contract: valid set_bpf fails" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct recording *recording = recording_load("race-order");

		recording_result(recording, 5)->result = cases[i].first;
		recording_result(recording, 6)->result = cases[i].second;
		if (cases[i].title)
			assert_true(fails_with(recording, cases[i].title));
		else
			assert_int_equal(recording_judge(recording, NULL)->count, 0);
	}
}

/* The sanitizers are the check here: a corrupted kernel writes anything. */
static void garbage_is_survived(void **state)
{
	struct rng rng = { 1 };
	unsigned int noticed = 0, tries = 2000;

	(void)state;
	for (unsigned int i = 0; i < tries; i++) {
		struct recording *recording = recording_load(RNG_PICK(&rng, damages).recording);

		for (int n = rng_between(&rng, 1, 12); n; n--)
			recording->reply[rng_below(&rng, recording->size)] = rng_next(&rng);
		noticed += !!verdict_first_new(recording_judge(recording, NULL));
	}
	assert_in_range(noticed, tries / 2, tries);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recordings_pass_and_damage_fails),
		cmocka_unit_test(a_timer_may_not_miss_a_fifth_of_its_samples),
		cmocka_unit_test(a_busy_event_stops_when_its_refresh_count_is_spent),
		cmocka_unit_test(a_race_gives_the_results_of_some_order),
		cmocka_unit_test(garbage_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
