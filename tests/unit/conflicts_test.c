/* Which accesses of two racing steps are worth a switch point. */
#include <stdlib.h>
#include <string.h>

#include "harness/conflicts.h"
#include "tests/support/cli.h"

enum {
	FIRST = 1,
	SECOND,
	LATER
};

#define WORD 0xffff888000001000
#define OTHER_WORD (WORD + 8)
#define LOCK (WORD + 64)

static struct race_log race_log;
static struct program program;

static void load(unsigned int step, uint32_t place, uint64_t address)
{
	race_log.accesses[race_log.count] =
		(struct race_access){ address, .by_ns = 100 * race_log.count, .place = place,
				      .step = step };
	race_log.count++;
}

static struct race_access *latest(void)
{
	return &race_log.accesses[race_log.count - 1];
}

static void store(unsigned int step, uint32_t place, uint64_t address)
{
	load(step, place, address);
	latest()->is_write = true;
}

static void lock(unsigned int step, uint32_t call)
{
	load(step, call, 0);
	store(step, PLACE_LOCK, LOCK);
}

static void unlock(unsigned int step, uint32_t call)
{
	load(step, call, 0);
	store(step, PLACE_UNLOCK, LOCK);
}

/* Each conflict is "STEP:PLACE+SKIP/RIVAL", with "!" if it splits a pair. */
static void assert_conflicts(const char *expected)
{
	size_t count;
	AUTO_FREE struct outcome *outcome = xzalloc(sizeof(*outcome));
	AUTO_FREE struct conflict *conflicts = NULL;
	char text[256] = "";

	outcome->race = &race_log;
	conflicts = conflicts_find(&program, outcome, &count);
	for (size_t i = 0; i < count; i++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s%u:%u+%u/%u%s",
			 i ? " " : "", conflicts[i].step, conflicts[i].place, conflicts[i].skip,
			 conflicts[i].rival_place, conflicts[i].splits_a_pair ? "!" : "");
	race_log.count = 0;
	assert_string_equal(text, expected);
}

static void two_reads_and_two_words_do_not_conflict(void **state)
{
	(void)state;
	load(FIRST, 10, WORD);
	load(SECOND, 20, WORD);
	store(SECOND, 21, OTHER_WORD);
	assert_conflicts("");
}

static void a_write_conflicts_before_and_after_itself(void **state)
{
	(void)state;
	load(FIRST, 10, WORD);
	store(FIRST, 10, WORD);
	load(FIRST, 11, OTHER_WORD);
	load(FIRST, 12, OTHER_WORD);
	load(SECOND, 20, WORD + 4);
	assert_conflicts("1:10+0/20 1:11+0/20 2:20+0/10");
}

static void a_loop_is_told_by_how_often_it_has_run(void **state)
{
	(void)state;
	load(FIRST, 10, OTHER_WORD);
	load(FIRST, 11, OTHER_WORD);
	load(FIRST, 10, WORD);
	load(FIRST, 11, OTHER_WORD);
	load(FIRST, 10, WORD);
	store(SECOND, 20, WORD);
	assert_conflicts("1:10+1/20 2:20+0/10");
}

static void a_common_lock_leaves_only_its_calls(void **state)
{
	(void)state;
	for (int unprotected = 0; unprotected < 2; unprotected++) {
		lock(FIRST, 10);
		load(FIRST, 11, WORD);
		unlock(FIRST, 12);
		if (unprotected)
			load(FIRST, 13, WORD);
		lock(SECOND, 20);
		store(SECOND, 21, WORD);
		assert_conflicts(unprotected ? "1:10+0/20 1:13+0/21! 2:20+0/10 2:21+0/11" :
					       "1:10+0/20 2:20+0/10");
	}
}

static void a_lock_that_is_taken_again_splits_a_pair(void **state)
{
	(void)state;
	lock(FIRST, 10);
	unlock(FIRST, 11);
	lock(FIRST, 12);
	lock(SECOND, 20);
	assert_conflicts("1:10+0/20 1:12+0/20! 2:20+0/10");
}

static void an_ipi_counts_for_the_call_that_sent_it(void **state)
{
	(void)state;
	store(FIRST, 10, OTHER_WORD);
	load(FIRST, 11, 0);
	load(FIRST, 12, OTHER_WORD);
	latest()->is_remote = true;
	store(FIRST, 13, WORD);
	latest()->is_remote = true;
	load(SECOND, 20, WORD);
	assert_conflicts("1:11+0/20 2:20+0/13");
}

static void what_runs_aside_is_a_rival_on_the_other_cpu_only(void **state)
{
	(void)state;
	race_log.ended_at[FIRST] = UINT32_MAX;
	for (int cpu = 0; cpu < 2; cpu++) {
		load(FIRST, 10, WORD);
		store(FIRST, 20, WORD);
		latest()->is_aside = true;
		latest()->cpu = cpu;
		assert_conflicts(cpu ? "1:10+0/20 1:20+0/10" : "");
	}
}

static void only_the_steps_of_one_race_are_rivals(void **state)
{
	(void)state;
	store(FIRST, 10, WORD);
	store(LATER, 30, WORD);
	store(0, 40, WORD);
	store(MAX_STEPS - 1, 50, WORD);
	assert_conflicts("");
}

static void a_switch_point_is_a_function_and_an_offset(void **state)
{
	static const char *const bad[][2] = {
		{ "read e0 switch=perf_read", "belongs inside a race" },
		{ "race\nread e0 switch=\"+4\"\na0: exit\nend", "function and an offset" },
		{ "race\nread e0 switch=\"perf_read+4x\"\na0: exit\nend",
		  "function and an offset" },
		{ "race\nread e0 switch=\"*/ f+4\"\na0: exit\nend", "function and an offset" },
		{ "race\nread e0 switch_skip=2\na0: exit\nend", "belongs with switch=" },
	};
	AUTO_FREE struct program *scratch = xzalloc(sizeof(*scratch));
	struct symbols symbols;
	char name[MAX_TEXT];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		AUTO_FREE char *text = xasprintf("perfidy 1\n%s\n", bad[i][0]);
		struct parse_error error;

		assert_false(program_parse(text, strlen(text), scratch, &error));
		assert_contains(error.message, bad[i][1]);
	}
	symbols_parse(&symbols, "1000 t twin\n1100 T f.part.0\n1200 t twin\n1300 T _etext\n");
	assert_int_equal(symbols_locate(&symbols, "f.part.0+0x1A"), 0x111a);
	assert_int_equal(symbols_locate(&symbols, "f.part.0+010"), 0x110a);
	assert_int_equal(symbols_locate(&symbols, "f.part.0+0x100"), 0);
	assert_int_equal(symbols_locate(&symbols, "g"), 0);
	assert_true(symbols_name_location(&symbols, 0x1104, name, sizeof(name)));
	assert_string_equal(name, "f.part.0+0x4");
	assert_int_equal(symbols_name_location(&symbols, 0x1004, name, sizeof(name)) +
				 symbols_name_location(&symbols, 0x1204, name, sizeof(name)),
			 1);
	symbols_free(&symbols);
}

int main(void)
{
	static const char text[] = "perfidy 1\na0: fork a1\nrace\na0: hit push\na1: hit push\nend\n"
				   "race\na0: hit push\na1: hit push\nend\n";
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_reads_and_two_words_do_not_conflict),
		cmocka_unit_test(a_write_conflicts_before_and_after_itself),
		cmocka_unit_test(a_loop_is_told_by_how_often_it_has_run),
		cmocka_unit_test(a_common_lock_leaves_only_its_calls),
		cmocka_unit_test(a_lock_that_is_taken_again_splits_a_pair),
		cmocka_unit_test(an_ipi_counts_for_the_call_that_sent_it),
		cmocka_unit_test(what_runs_aside_is_a_rival_on_the_other_cpu_only),
		cmocka_unit_test(only_the_steps_of_one_race_are_rivals),
		cmocka_unit_test(a_switch_point_is_a_function_and_an_offset),
	};
	struct parse_error error;

	return !program_parse(text, strlen(text), &program, &error) ||
	       cmocka_run_group_tests(tests, NULL, NULL);
}
