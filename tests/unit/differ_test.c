/* The differential oracle, on recordings: each is held against a damaged copy of itself. */
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/rng.h"
#include "harness/differ/builds.h"
#include "harness/differ/divergence.h"
#include "harness/oracle/reply/record.h"
#include "tests/support/cli.h"
#include "tests/support/damage.h"

/* In the samples of the recording "samples". */
#define SAMPLE_IP 16
#define SAMPLE_PID 24
#define SAMPLE_COUNT 64

#define POKE_OLD_TEXT 20

/* In the reads of the recording "reads". */
#define TIME_ENABLED 8
#define LEADER_COUNT 24
#define LEADER_ID 32

static struct trials trials;
static struct divergences found;
static struct recording *current;

static void add_run(enum side side, const struct facts *facts, const struct facts *other)
{
	const struct evidence evidence = recording_evidence(current);

	trials.runs[side][trials.count] = transcribe(&evidence, facts, other);
	trials.count += side == SIDE_NEW;
}

/* The recording is the old kernel's run, and whatever is then done to it the new one's. */
static struct recording *begin(const char *name)
{
	trials_free(&trials);
	current = recording_load(name);
	add_run(SIDE_OLD, recording_facts(), NULL);
	return current;
}

static const char *first_check(void)
{
	add_run(SIDE_NEW, recording_facts(), NULL);
	divergences_find(&trials, &found);
	return found.count ? found.list[0].check : "none";
}

static int free_trials(void **state)
{
	(void)state;
	trials_free(&trials);
	return 0;
}

static void for_each_recording(void (*test)(const char *name))
{
	struct path_list paths = { 0 };

	assert_int_equal(folder_list(RECORDINGS, PROGRAM_SUFFIX, &paths), 0);
	assert_true(paths.count > 30);
	for (size_t i = 0; i < paths.count; i++) {
		*strrchr(paths.paths[i], '.') = '\0';
		test(basename(paths.paths[i]));
	}
	path_list_free(&paths);
}

static void check_equals_itself(const char *name)
{
	const struct transcript *run;

	begin(name);
	assert_string_equal(first_check(), "none");
	run = trials.runs[SIDE_OLD][0];
	assert_true(found.compared > current->program.count);
	for (size_t i = 0; i < run->count; i++) {
		if (transcript_find(run, run->list[i].key) != &run->list[i])
			fail_msg("%s: two of \"%s of %s\" share a key", name, run->list[i].what,
				 run->list[i].of);
	}
}

static void a_run_equals_itself_and_its_keys_are_distinct(void **state)
{
	(void)state;
	for_each_recording(check_equals_itself);
}

static void each_kind_of_damage_shows(void **state)
{
	static const struct damage damages[] = {
		{ "reads", 3, RESULT, .change = -22,
		  .title = "set_filter ends in EINVAL instead of success" },
		{ "reads", 7, DATA, .offset = LEADER_COUNT, .change = 1,
		  .title = "the count of read is higher" },
		{ "reads", 7, DATA, .offset = LEADER_ID, .change = 1,
		  .title = "the counter's id of read differs" },
		{ "samples", 4, DROP, .title = "the number of samples is lower" },
		{ "samples", 4, RECORD, .index = 2, .offset = SAMPLE_IP, .change = 1,
		  .title = "the ip of a sample differs" },
		{ "samples", 4, RECORD, .offset = SAMPLE_PID, .change = 1,
		  .title = "the pid of a sample differs" },
		{ "samples", 4, RECORD, .offset = SAMPLE_COUNT, .change = 1,
		  .title = "the count of a sample is higher" },
		{ "pokes", 4, RECORD, .offset = POKE_OLD_TEXT, .change = 1,
		  .title = "the old opcode of PERF_RECORD_TEXT_POKE differs" },
		{ "pokes", 4, DROP, .title = "the number of PERF_RECORD_TEXT_POKE is lower" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(damages); i++) {
		damage_inflict(begin(damages[i].recording), &damages[i]);
		assert_string_equal(first_check(), damages[i].title);
	}
}

static void nothing_is_compared_after_a_result_that_differs(void **state)
{
	(void)state;
	recording_result(begin("reads"), 3)->result = -22;
	add_at(recording_note(current, 7, NOTE_DATA, 0), LEADER_COUNT, 1);
	first_check();
	assert_int_equal(found.count, 1);
}

static void ids_stand_for_what_they_name(void **state)
{
	(void)state;
	recording_result(begin("reads"), 1)->id += 1000;
	add_at(recording_note(current, 7, NOTE_DATA, 0), LEADER_ID, 1000);
	add_at(recording_note(current, 10, NOTE_DATA, 0), LEADER_ID, 1000);
	add_at(recording_note(current, 11, NOTE_DATA, 0), LEADER_ID, 1000);
	assert_string_equal(first_check(), "none");
}

static uint64_t *time_enabled(void)
{
	return (uint64_t *)recording_note(current, 7, NOTE_DATA, 0) + TIME_ENABLED / 8;
}

static void delay_from(int step, uint64_t ns)
{
	while (step <= (int)current->program.count)
		recording_result(current, step++)->end_ns += ns;
}

static void another_pmu_counts_time(void **state)
{
	(void)state;
	trials_free(&trials);
	current = recording_load("reads");
	current->program.steps[0].attr.type = PERF_TYPE_HARDWARE;
	add_run(SIDE_OLD, recording_facts(), NULL);
	add_at(recording_note(current, 7, NOTE_DATA, 0), LEADER_COUNT, 150);
	assert_string_equal(first_check(), "none");
}

static void a_frequency_may_sample_another_hit(void **state)
{
	(void)state;
	trials_free(&trials);
	current = recording_load("samples");
	current->program.steps[1].attr.freq = 1;
	add_run(SIDE_OLD, recording_facts(), NULL);
	add_at(recording_record(current, 4, 0, 1), SAMPLE_COUNT, 2);
	assert_string_equal(first_check(), "none");
}

static void a_kernel_thread_may_run_on_the_other_cpu(void **state)
{
	static const struct damage damages[] = {
		{ "pokes", 4, DROP },
		{ "samples", 4, RECORD, .offset = SAMPLE_PID, .change = 1000 },
	};
	struct facts two_cpus = *recording_facts();

	(void)state;
	two_cpus.cpus = 2;
	for (size_t i = 0; i < ARRAY_SIZE(damages); i++) {
		trials_free(&trials);
		current = recording_load(damages[i].recording);
		delay_from(4, 50000000);
		add_run(SIDE_OLD, &two_cpus, NULL);
		damage_inflict(current, &damages[i]);
		add_run(SIDE_NEW, &two_cpus, NULL);
		divergences_find(&trials, &found);
		assert_int_equal(found.count, 0);
		assert_true(found.is_cut_short);
	}
}

static void a_time_may_differ_by_the_drift_and_little_more(void **state)
{
	(void)state;
	begin("reads");
	*time_enabled() /= 2;
	assert_string_equal(first_check(), "time_enabled of read is lower");

	begin("reads");
	*time_enabled() += *time_enabled() / 20;
	assert_string_equal(first_check(), "none");

	begin("reads");
	*time_enabled() *= 2;
	assert_string_equal(first_check(), "time_enabled of read is higher");

	begin("reads");
	delay_from(5, *time_enabled());
	*time_enabled() *= 2;
	assert_string_equal(first_check(), "none");
}

static void a_base_that_counts_time_again_counts_the_drift_again(void **state)
{
	uint64_t time;

	(void)state;
	trials_free(&trials);
	current = recording_load("reads");
	time = *time_enabled();
	*time_enabled() = 5 * time;
	add_run(SIDE_OLD, recording_facts(), NULL);
	delay_from(5, time);
	*time_enabled() = 10 * time;
	assert_string_equal(first_check(), "none");
}

static void a_clock_takes_a_period_even_in_frequency_mode(void **state)
{
	struct step *steps;

	(void)state;
	trials_free(&trials);
	current = recording_load("timers");
	steps = current->program.steps;
	steps[1] = step_new(OP_PERIOD, EXECUTOR);
	steps[1].event = 0;
	steps[1].period = 12000;
	add_run(SIDE_OLD, recording_facts(), NULL);
	assert_int_equal(trials.runs[SIDE_OLD][0]->shortest_period, 12000);
}

static void drop_throttle(void)
{
	int index = 0;

	begin("throttle-once");
	while (*recording_record(current, 4, 0, index) != PERF_RECORD_THROTTLE)
		index++;
	recording_drop_record(current, 4, 0, index);
}

static void a_shorter_step_may_end_before_a_timer_is_throttled(void **state)
{
	(void)state;
	drop_throttle();
	assert_string_equal(first_check(), "the number of PERF_RECORD_THROTTLE is lower");

	drop_throttle();
	delay_from(4, -current->program.steps[1].attr.sample_period);
	assert_string_equal(first_check(), "none");
}

static void what_varies_on_the_old_kernel_is_tolerated(void **state)
{
	(void)state;
	add_at(recording_note(begin("reads"), 7, NOTE_DATA, 0), LEADER_COUNT, 2);
	assert_string_equal(first_check(), "the count of read is higher");

	add_at(recording_note(current, 7, NOTE_DATA, 0), LEADER_COUNT, -1);
	add_run(SIDE_OLD, recording_facts(), NULL);
	add_at(recording_note(current, 7, NOTE_DATA, 0), LEADER_COUNT, 1);
	assert_string_equal(first_check(), "none");
}

static void the_log_is_compared_without_its_numbers(void **state)
{
	(void)state;
	begin("reads")->console = "[    3.100000][  T130] perf: limit 0x2f of 100 reached\n";
	assert_string_equal(first_check(), LOG_GAINS "perf: limit N of N reached");

	trials_free(&trials);
	add_run(SIDE_OLD, recording_facts(), NULL);
	current->console = "[   77.000000][  T901] perf: limit 0x10 of 7 reached\n";
	assert_string_equal(first_check(), "none");
}

static void a_change_keeps_room_for_another_machine(void **state)
{
	struct violation violation;
	int64_t before;

	(void)state;
	begin("reads");
	before = (int64_t)*time_enabled();
	*time_enabled() /= 4;
	first_check();
	divergence_to_violation(&found.list[0], &violation);
	assert_int_equal(violation.claim.seen.kind, MEASURE_DATA);
	assert_int_equal(violation.claim.seen.offset, TIME_ENABLED);
	assert_in_range(violation.precedent.low, before / 2 - 2, before / 2 + 2);
	assert_int_equal(violation.precedent.high, INT64_MAX);
}

/* The recordings' kernel, with the function after @grown, and all above it, 16 bytes further on. */
static struct facts *rebuilt(const char *grown)
{
	const struct symbols *symbols = &recording_facts()->symbols;
	AUTO_FREE char *text = NULL, *kallsyms = NULL;
	size_t size;
	FILE *out = open_memstream(&kallsyms, &size);

	for (size_t i = 0; i < symbols->count; i++)
		fprintf(out, "%lx T %s\n",
			symbols->list[i].address +
				(symbols->list[i].address > symbols_address(symbols, grown) ? 16 :
											      0),
			symbols->list[i].name);
	fclose(out);
	assert_int_equal(file_read(RECORDINGS "/kernel.txt", 1 << 20, &text, NULL), 0);
	return facts_parse(text, kallsyms);
}

/* Runs "kernel-chain" on a rebuild, with its frames where that has them. */
static void compare_with_rebuild(const char *grown, bool repeats_first)
{
	struct facts *other = rebuilt(grown);
	uint64_t *chain;

	trials_free(&trials);
	current = recording_load("kernel-chain");
	add_run(SIDE_OLD, recording_facts(), other);
	chain = (uint64_t *)recording_record(current, 3, 0, 0) + 1;
	for (uint64_t i = 2; i <= chain[0]; i++)
		chain[i] +=
			chain[i] >= symbols_address(&recording_facts()->symbols, grown) +
						symbols_size(&recording_facts()->symbols, grown) ?
				16 :
				0;
	chain[3] = repeats_first ? chain[2] : chain[3];
	add_run(SIDE_NEW, other, recording_facts());
	divergences_find(&trials, &found);
	facts_free(other);
}

static void kernel_frames_go_by_their_functions(void **state)
{
	(void)state;
	compare_with_rebuild("__x64_sys_getpriority", false);
	assert_int_equal(found.count, 0);
	assert_false(found.is_cut_short);

	compare_with_rebuild("__x64_sys_getpriority", true);
	assert_string_equal(found.list[0].check,
			    "the first kernel frame's repeat of a sample differs");

	/* A probe in a function that has changed is another test. */
	compare_with_rebuild("__x64_sys_getppid", true);
	assert_int_equal(found.count, 0);
	assert_true(found.is_cut_short);
}

static void a_breakpoint_follows_its_function(void **state)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	const struct facts *facts = recording_facts();
	struct facts *other = rebuilt(facts->symbols.list[0].name);
	struct step open = step_new(OP_OPEN, EXECUTOR);

	(void)state;
	open.attr.type = PERF_TYPE_BREAKPOINT;
	open.attr.bp_addr = symbols_address(&facts->symbols, "do_syscall_64") + 5;
	program_insert(program, 0, &open);
	program_relocate(program, facts, other);
	assert_int_equal(program->steps[0].attr.bp_addr, open.attr.bp_addr + 16);
	facts_free(other);
}

static void check_survives_noise(const char *name)
{
	static struct rng rng = { 14 };

	for (int round = 0; round < 40; round++) {
		begin(name);
		for (int i = 0; i < 6; i++)
			current->reply[rng_below(&rng, current->size)] = (char)rng_next(&rng);
		first_check();
		for (size_t i = 0; i < found.count; i++) {
			struct violation violation;

			divergence_to_violation(&found.list[i], &violation);
			assert_in_range(violation.step, 0, current->program.count);
			assert_true(violation.check[0]);
		}
	}
}

static void any_reply_is_safe(void **state)
{
	(void)state;
	for_each_recording(check_survives_noise);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_run_equals_itself_and_its_keys_are_distinct),
		cmocka_unit_test(each_kind_of_damage_shows),
		cmocka_unit_test(nothing_is_compared_after_a_result_that_differs),
		cmocka_unit_test(ids_stand_for_what_they_name),
		cmocka_unit_test(another_pmu_counts_time),
		cmocka_unit_test(a_frequency_may_sample_another_hit),
		cmocka_unit_test(a_kernel_thread_may_run_on_the_other_cpu),
		cmocka_unit_test(a_time_may_differ_by_the_drift_and_little_more),
		cmocka_unit_test(a_base_that_counts_time_again_counts_the_drift_again),
		cmocka_unit_test(a_clock_takes_a_period_even_in_frequency_mode),
		cmocka_unit_test(a_shorter_step_may_end_before_a_timer_is_throttled),
		cmocka_unit_test(what_varies_on_the_old_kernel_is_tolerated),
		cmocka_unit_test(the_log_is_compared_without_its_numbers),
		cmocka_unit_test(a_change_keeps_room_for_another_machine),
		cmocka_unit_test(kernel_frames_go_by_their_functions),
		cmocka_unit_test(a_breakpoint_follows_its_function),
		cmocka_unit_test(any_reply_is_safe),
	};

	return cmocka_run_group_tests(tests, NULL, free_trials);
}
