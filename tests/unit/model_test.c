/* What the model does not know, and what it excuses, hides no other fault in the same events. */
#include <errno.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/oracle/model/variants.h"
#include "harness/oracle/pass.h"
#include "tests/support/cli.h"
#include "tests/support/damage.h"

#define SECOND 1000000000LL
#define COUNT "count: wrong counter value"
#define RUNS "bpf: program ran a wrong number of times"
#define TIME "read: wrong time_enabled"

/* Adds @by to word @word of what step @at read. */
#define READ(name, at, word, by, finding)                                                       \
	{                                                                                       \
		.recording = (name), .step = (at), .place = DATA, .offset = 8 * (size_t)(word), \
		.change = (by), .title = (finding)                                              \
	}
#define IN_RECORD(name, at, ring, byte, by, finding)                                  \
	{                                                                             \
		.recording = (name), .step = (at), .place = RECORD, .object = (ring), \
		.offset = (byte), .change = (by), .title = (finding)                  \
	}
#define IN_PROG(name, at, member, by, finding)                                            \
	{                                                                                 \
		.recording = (name), .step = (at), .place = BPF, .offset = STATE(member), \
		.change = (by), .title = (finding)                                        \
	}

/* Each recording meets the defect's preconditions, and each damage is to the events it affects. */
/* clang-format off */
static const struct {
	enum variant variant;
	struct damage damage;
} beyond_defects[] = {
	{ SHARED_SAMPLE_DATA, READ("defect-shared-sample-data", 5, 0, 1 << 20, COUNT) },
	{ EMPTY_STACK_DUMP_OVERRUNS, IN_RECORD("defect-empty-stack-dump", 3, 0, 8, 1, "record: wrong ip") },
	{ EMPTY_STACK_DUMP_OVERRUNS, { .recording = "defect-empty-stack-dump", .step = 3, .place = DROP,
				       .title = "count: wrong number of samples" } },
	{ EXITING_STACK_DUMP_OVERRUNS, READ("defect-exiting-stack-dump", 4, 0, 1 << 20, COUNT) },
	{ DONTNEED_DROPS_UPROBE, READ("defect-dontneed", 5, 0, 2, COUNT) },
	{ STACK_DUMP_IS_UNALIGNED, READ("defect-unaligned-dump", 4, 0, 1, COUNT) },
	{ HUGE_STACK_DUMP_WRAPS, READ("defect-huge-stack-dump", 4, 0, 1, COUNT) },
	{ OUTPUT_REUSES_CALLCHAIN, READ("defect-output-callchain", 8, 0, 1, COUNT) },
	{ OUTPUT_REUSES_HELPERS_CALLCHAIN, IN_PROG("defect-output-callchain", 7, runs, 1, RUNS) },
	{ UPROBE_WAITS_FOR_EXEC, READ("defect-uprobe-waits", 3, 0, 2, COUNT) },
	{ TWO_SAMPLES_AFTER_PERIOD, READ("defect-two-samples", 5, 0, 1, COUNT) },
	{ TWO_SAMPLES_AFTER_PERIOD, READ("defect-two-samples", 5, 0, -1, COUNT) },
	{ KPROBE_UNWINDS_FROM_NEXT,
	  IN_RECORD("defect-kprobe-unwinds", 7, 2, 24, 4096, "callchain: wrong kernel frame") },
	{ SWAPPED_UPROBE_MISSES, READ("defect-swapped-uprobe", 4, 0, 2, COUNT) },
	{ FOREIGN_SIBLING_WAITS, READ("defect-foreign-sibling", 4, 0, 2, COUNT) },
	{ CPU_CONTEXT_STAYS_OFF, READ("defect-cpu-context", 5, 0, 2, COUNT) },
	{ ORPHAN_IGNORES_ENABLE, READ("defect-orphan", 6, 0, 2, COUNT) },
	{ ORPHAN_TIME_PREDATES_OPEN, READ("defect-orphan-time", 6, 1, SECOND, TIME) },
	{ SWAP_FREES_BREAKPOINT_SLOT, READ("defect-slots", 8, 0, 2, COUNT) },
	{ CGROUP_TIME_INCLUDES_GAP, READ("defect-cgroup-gap", 6, 1, 100 * SECOND, TIME) },
	{ CGROUP_TIME_INCLUDES_GAP, READ("defect-cgroup-gap", 7, 1, SECOND / 10, TIME) },
	{ TASK_REWINDS_CGROUP_TIME, READ("defect-cgroup-rewind", 6, 1, 100 * SECOND, TIME) },
	{ CGROUP_CLOCK_STAYS_OFF, READ("defect-cgroup-clock", 4, 1, 1000, TIME) },
	{ INHERIT_STAT_MIXES_EVENTS, READ("defect-inherit-stat", 6, 0, 2, COUNT) },
	{ CHILD_EXIT_DETACHES_PROG, READ("defect-child-detaches", 7, 0, -1, COUNT) },
	{ THROTTLED_TASK_CLOCK_GAINS, READ("defect-task-clock", 4, 0, SECOND, COUNT) },
	{ REMAP_UNBALANCES_SEMAPHORE, READ("defect-semaphore", 3, 1, 1, "restore: wrong semaphore value") },
	{ REMAP_UNBALANCES_SEMAPHORE,
	  READ("defect-semaphore", 3, 1, 1 << 16, "restore: semaphore is not restored") },
	{ WAKEUPS_IGNORE_STATE, READ("defect-wakeups", 3, 0, 1 << 20, COUNT) },
	{ WAKEUPS_IGNORE_STATE, READ("defect-wakeups", 3, 1, 1, TIME) },
	{ CGROUP_SWITCH_STALLS_PMU, READ("defect-stalled-pmu", 7, 0, 1 << 20, COUNT) },
	{ CGROUP_SWITCH_STALLS_PMU, READ("defect-stalled-pmu", 10, 0, -1, COUNT) },
	{ MODIFY_STOPS_HALFWAY, READ("defect-modify-halfway", 7, 0, 1, COUNT) },
	{ CHILDREN_KEEP_PERIOD, READ("defect-child-period", 7, 0, -1, COUNT) },
	{ CHILD_PROBE_IGNORES_PROG, READ("defect-child-probe", 7, 0, 6, COUNT) },
	{ CHILD_LOSES_COOKIE, IN_PROG("defect-child-cookie", 6, cookie, 1, "bpf: program sees a wrong cookie") },
	{ MULTI_UPROBE_NEEDS_LEADER, IN_PROG("defect-multi-uprobe", 8, runs, 6, RUNS) },
	{ PREEMPTED_PROG_IS_SKIPPED, IN_PROG("defect-preempted-prog", 6, runs, 1, RUNS) },
	{ PREEMPTED_PROG_IS_SKIPPED, IN_PROG("defect-preempted-prog", 7, runs, -1, RUNS) },
};
/* clang-format on */

/* Judges with exactly these variants, whether or not the recorded kernel has their defects. */
static variant_set judge_imitating(struct recording *recording, const struct facts *facts,
				   variant_set variants)
{
	static struct observations observations;
	const struct evidence evidence = recording_evidence(recording);

	observations_parse(&observations, recording->reply, recording->size,
			   recording->program.count);
	return pass_judge(&(struct pass){ .evidence = &evidence,
					  .observations = &observations,
					  .facts = facts },
			  variants, &recording->verdict);
}

static void damage_beyond_a_defect_is_new(void **state)
{
	unsigned int wrong = 0;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(beyond_defects); i++) {
		const struct damage *damage = &beyond_defects[i].damage;
		struct recording *recording = recording_load(damage->recording);
		variant_set variant = VARIANT(beyond_defects[i].variant);
		const char *problem = NULL;

		if (verdict_first_new(recording_judge(recording, NULL)))
			problem = "it fails undamaged";
		if (!(judge_imitating(recording, recording_facts(), variant) & variant))
			problem = "it does not meet the defect";
		damage_inflict(recording, damage);
		if (!has_new_title(recording_judge(recording, NULL), damage->title))
			problem = "the damage is excused";
		judge_imitating(recording, recording_facts(), variant);
		if (!has_new_title(&recording->verdict, damage->title))
			problem = "the variant hides the damage";
		if (problem)
			print_error("%s, step %d: %s\n", damage->recording, damage->step, problem);
		wrong += !!problem;
	}
	assert_int_equal(wrong, 0);
}

/* Whether a hang in this step of "timers", on a kernel with lockdep, is put down to sampling. */
static bool hang_is_excused(int step, const char *console)
{
	struct recording *recording = recording_load("timers");
	struct facts checked = *recording_facts();

	checked.is_checked = true;
	recording->size = (char *)recording_result(recording, step) - recording->reply;
	recording->end = RUN_HUNG;
	recording->console = console;
	judge_imitating(recording, &checked, VARIANT(SAMPLING_TAKES_THE_CPU));
	return !recording->verdict.count;
}

static void only_heavy_sampling_excuses_a_hang(void **state)
{
	static const char blocked[] = "[ 31.0] task:init state:D stack:0 pid:70 ppid:1 flags:0x2\n";

	(void)state;
	assert_false(hang_is_excused(2, "")); /* perf's default rate */
	assert_false(hang_is_excused(4, "")); /* the fast timer is disabled */
	assert_true(hang_is_excused(5, ""));
	assert_true(hang_is_excused(6, ""));
	assert_false(hang_is_excused(6, blocked));
	assert_false(hang_is_excused(8, "")); /* it is closed */
}

/* Step 11 fetches from a symbol that the kernel lacks. */
static void only_a_kernel_with_modules_must_refuse_a_missing_symbol(void **state)
{
	static const struct damage accepted = { "fetch", 11, RESULT, .change = ENOENT };
	struct recording *recording = recording_load(accepted.recording);
	AUTO_FREE char *text = NULL;
	struct facts *monolithic;

	(void)state;
	assert_int_equal(file_read(RECORDINGS "/kernel.txt", 1 << 20, &text, NULL), 0);
	*strstr(text, "find_module") = '_';
	monolithic = facts_parse(text, text);
	damage_inflict(recording, &accepted);
	judge_imitating(recording, recording_facts(), 0);
	assert_int_equal(recording->verdict.count, 1);
	judge_imitating(recording, monolithic, 0);
	assert_int_equal(recording->verdict.count, 0);
	facts_free(monolithic);
}

static void a_fetched_string_adds_lines_to_the_trace_and_hides_none(void **state)
{
	(void)state;
	for (int change = -1; change <= 1; change += 2) {
		const struct damage damage = READ("ftrace", 6, 0, change, NULL);
		struct recording *recording = recording_load(damage.recording);

		strcpy(recording->program.steps[0].fetch,
		       "f1=$who:u32 s=+0($who):string if who < 5");
		damage_inflict(recording, &damage);
		assert_int_equal(recording_judge(recording, NULL)->count, change < 0);
	}
}

/* In "unknowns", steps 7 and 8 race to enable and disable e0, and step 15 spoils the ring. */
static void an_unknown_is_narrow_and_ends(void **state)
{
	static const struct damage damages[] = {
		/* The other event in its ring, and the BPF program, are held to every hit. */
		{ .recording = "unknowns",
		  .step = 9,
		  .place = DROP,
		  .title = "count: wrong number of samples" },
		IN_PROG("unknowns", 9, runs, 1, RUNS),
		/* Its count is still bounded, and exact again after a read and an enable. */
		READ("unknowns", 11, 0, 3, COUNT),
		READ("unknowns", 14, 0, -1, COUNT),
		/* A spoilt ring does not spoil the counters. */
		READ("unknowns", 17, 0, -1, COUNT),
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(damages); i++) {
		struct recording *recording = recording_load(damages[i].recording);

		assert_int_equal(recording_judge(recording, NULL)->count, 0);
		damage_inflict(recording, &damages[i]);
		assert_true(has_new_title(recording_judge(recording, NULL), damages[i].title));
	}
}

static void an_event_may_run_between_the_calls_of_a_race(void **state)
{
	const struct damage damage =
		READ("open-races-exit", 3, 1, SECOND, "read: wrong time_running");
	struct recording *recording = recording_load(damage.recording);

	(void)state;
	assert_int_equal(recording_judge(recording, NULL)->count, 0);
	damage_inflict(recording, &damage);
	assert_true(has_new_title(recording_judge(recording, NULL), damage.title));
}

static void each_skipped_check_has_a_cause(void **state)
{
	const struct verdict *verdict = recording_judge(recording_load("unknowns"), NULL);

	(void)state;
	assert_int_equal(verdict->skipped.count[RULE_RECORD][CAUSE_CONTROL_PAGE], 1);
	for (int rule = 0; rule < NR_RULES; rule++) {
		uint64_t sum = 0;

		for (int cause = CAUSE_NONE + 1; cause < NR_CAUSES; cause++)
			sum += verdict->skipped.count[rule][cause];
		assert_int_equal(sum, verdict->tally.not_judged[rule]);
	}
	for (int cause = CAUSE_NONE + 1; cause < NR_CAUSES; cause++)
		assert_true(causes[cause].name && causes[cause].text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damage_beyond_a_defect_is_new),
		cmocka_unit_test(only_heavy_sampling_excuses_a_hang),
		cmocka_unit_test(only_a_kernel_with_modules_must_refuse_a_missing_symbol),
		cmocka_unit_test(a_fetched_string_adds_lines_to_the_trace_and_hides_none),
		cmocka_unit_test(an_unknown_is_narrow_and_ends),
		cmocka_unit_test(an_event_may_run_between_the_calls_of_a_race),
		cmocka_unit_test(each_skipped_check_has_a_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
