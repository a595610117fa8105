/* Standalone guests, and through them every way in which a request can end. */
#include "harness/vm/standalone.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/program/link.h"
#include "tests/support/cli.h"

static struct standalone_result result;

static const struct standalone_run *run_job(struct standalone_job job)
{
	AUTO_FREE char *mischief = runtime_path("mischief");

	standalone_result_free(&result);
	job.executable = job.executable ?: mischief;
	assert_int_equal(standalone_run(&(struct vm_options){ 0 }, &job, &result), 0);
	assert_int_equal(result.count, job.runs ?: 1);
	return result.runs;
}

#define RUN(...) \
	run_job((struct standalone_job){ .arguments = CLI_ARGS(__VA_ARGS__), .seconds = 1 })

static void each_run_gets_a_fresh_ordinary_system(void **state)
{
	const struct standalone_run *runs =
		run_job((struct standalone_job){ .arguments = CLI_ARGS("look"), .runs = 2 });

	(void)state;
	for (int i = 0; i < 2; i++) {
		assert_int_equal(runs[i].end, VM_DONE);
		assert_false(runs[i].timed_out);
		assert_int_equal(runs[i].status, 0);
		assert_string_equal(runs[i].output, "uid 0, mounted 11111\n");
		assert_contains(runs[i].console, "] a line for the console\n");
	}
	assert_string_equal(runs[0].console, runs[1].console);
}

static void runs_can_share_a_guest(void **state)
{
	const struct standalone_run *runs = run_job((struct standalone_job){
		.arguments = CLI_ARGS("look"), .runs = 3, .same_guest = true });

	(void)state;
	assert_int_equal(runs[2].status, 2);
}

static void signals_and_time_outs_are_told_apart(void **state)
{
	const struct standalone_run *run = RUN("abort");

	(void)state;
	assert_int_equal(run->status, 128 + SIGABRT);
	assert_false(run->timed_out);
	run = RUN("sleep");
	assert_int_equal(run->end, VM_DONE);
	assert_true(run->timed_out);
	assert_string_equal(run->output, "about to sleep\n");
}

static void long_output_keeps_both_ends(void **state)
{
	const struct standalone_run *run =
		run_job((struct standalone_job){ .arguments = CLI_ARGS("chatter") });

	(void)state;
	assert_true(starts_with(run->output, "about to chatter\nline 0\n"));
	assert_true(ends_with(run->output, "line 299999\n"));
}

static void a_panic_is_reported_and_the_next_run_works(void **state)
{
	const struct standalone_run *runs = run_job((struct standalone_job){
		.arguments = CLI_ARGS("panic"), .runs = 2, .same_guest = true });

	(void)state;
	for (int i = 0; i < 2; i++) {
		assert_int_equal(runs[i].end, VM_PANIC);
		assert_contains(runs[i].console,
				"Kernel panic - not syncing: sysrq triggered crash");
	}
}

static void the_watchdog_sees_a_stuck_or_dead_server(void **state)
{
	const struct standalone_run *run = RUN("freeze-server");

	(void)state;
	assert_int_equal(run->end, VM_STUCK);
	assert_contains(run->console, "Show Blocked State");
	assert_int_equal(RUN("kill-server")->end, VM_DIED);
}

static void the_work_budget_stops_what_the_watchdog_cannot(void **state)
{
	const struct standalone_run *run = RUN("hog");

	(void)state;
	assert_int_equal(run->end, VM_STUCK);
	assert_lacks(run->console, "Show Blocked State");
}

static void garbage_in_the_link_is_harmless(void **state)
{
	const struct standalone_run *run = RUN("scribble", "1");

	(void)state;
	assert_int_equal(run->end, VM_DONE);
	assert_true(strlen(run->output) < LINK_REPLY_LIMIT);
	assert_int_equal(RUN("scribble", "2")->end, VM_DIED);
}

static void a_file_that_cannot_run_says_so(void **state)
{
	const struct standalone_run *run =
		run_job((struct standalone_job){ .executable = scratch_file("text", "hello\n") });

	(void)state;
	assert_int_equal(run->status, 125);
	assert_contains(run->output, "must be a static x86-64 executable");
}

static int free_result(void **state)
{
	(void)state;
	standalone_result_free(&result);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_run_gets_a_fresh_ordinary_system),
		cmocka_unit_test(runs_can_share_a_guest),
		cmocka_unit_test(signals_and_time_outs_are_told_apart),
		cmocka_unit_test(long_output_keeps_both_ends),
		cmocka_unit_test(a_panic_is_reported_and_the_next_run_works),
		cmocka_unit_test(the_watchdog_sees_a_stuck_or_dead_server),
		cmocka_unit_test(the_work_budget_stops_what_the_watchdog_cannot),
		cmocka_unit_test(garbage_in_the_link_is_harmless),
		cmocka_unit_test(a_file_that_cannot_run_says_so),
	};

	return cmocka_run_group_tests(tests, NULL, free_result);
}
