/* "perfidy check" on Debian's kernels. 6.1 refuses the fetch type "char", and 6.12.122 a helper. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "tests/support/cli.h"

#define FETCH_TYPE "tests/data/programs/fetch-type-refused.prog"
#define READ_VALUE "corpus/known/read-value-refused.prog"
#define ON_BOTH "corpus/known/swapped-uprobe-misses.prog"
#define CHANGE "change: define ends in EINVAL instead of success"
#define DEFECT "contract: valid bpf fails (BPF read_value)"

/* The allocator checks every object, which lengthens most steps and shifts every timer. */
#define SLOWER "slub_debug=FZP"

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "null";
}

static size_t size_of(const json_t *verdict, const char *list)
{
	assert_true(json_is_array(json_object_get(verdict, list)));
	return json_array_size(json_object_get(verdict, list));
}

static const json_t *only_row(const json_t *verdict, const char *list)
{
	assert_int_equal(size_of(verdict, list), 1);
	return json_array_get(json_object_get(verdict, list), 0);
}

static json_t *verdict_of(struct cli_result result, int status)
{
	assert_status(result, status);
	return cli_json(result);
}

static char *contents(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	char *text;

	assert_int_equal(file_read(path, 1 << 20, &text, NULL), 0);
	return text;
}

static void a_slower_kernel_is_clean(void **state)
{
	const char *folder = scratch_folder(), *junit = scratch_path("clean.xml");
	json_t *verdict =
		verdict_of(PERFIDY("check", "-o", folder, "--base", "6.12", "--kernel", "6.12",
				   "--append", SLOWER, "--focus", "timer", "--runs", "200",
				   "--seed", "1", "--json", "--junit", junit),
			   EXIT_CLEAN);
	AUTO_FREE char *cases = contents(scratch_path(""), "clean.xml");

	(void)state;
	assert_int_equal(size_of(verdict, "regressions") + size_of(verdict, "changes") +
				 size_of(verdict, "fixed") + size_of(verdict, "lines"),
			 0);
	assert_int_equal(json_integer_value(json_object_get(verdict, "runs")), 200);
	assert_contains(cases, "failures=\"0\" errors=\"0\"");
	assert_contains(cases, "name=\"behaviour is unchanged\">\n      <system-out>");
	json_decref(verdict);

	/* Too short a time proves nothing, whatever ran before. */
	assert_status(PERFIDY("check", "-o", folder, "--time", "0.001s"), EXIT_UNTESTED);
}

static void a_timer_may_crowd_other_records_out(void **state)
{
	(void)state;
	assert_status(PERFIDY("check", "-o", scratch_folder(), "--base", "6.12", "--kernel", "6.12",
			      "--append", SLOWER, "--runs", "1", "--seeds",
			      "tests/data/programs/timer-fills-ring.prog"),
		      EXIT_CLEAN);
}

static void check_change_row(const json_t *row)
{
	const json_t *line = json_array_get(json_object_get(row, "table"), 0);
	const char *path = text_of(row, "path");
	struct cli_result result = PERFIDY("replay", path);
	AUTO_FREE char *reproducer = contents(path, "repro.c");

	assert_contains(text_of(row, "title"), CHANGE);
	assert_lacks(text_of(row, "program"), "open");
	assert_string_equal(text_of(line, "before"), "success");
	assert_string_equal(text_of(line, "after"), "EINVAL");
	assert_contains(reproducer, "return seen != 0;");
	assert_status(result, EXIT_FINDING);
	assert_contains(result.out, "The replay is exact.");
	assert_status(PERFIDY("replay", path, "--kernel", "6.12.122"), EXIT_CLEAN);
}

static void rows_are_sorted_accepted_and_set_aside_for_other_kernels(void **state)
{
	const char *folder = scratch_folder();
	json_t *verdict =
		verdict_of(PERFIDY("check", "-o", folder, "--base", "6.12.122", "--kernel", "6.1",
				   "--seeds", FETCH_TYPE, "--seeds", READ_VALUE, "--seeds", ON_BOTH,
				   "--runs", "3", "--json"),
			   EXIT_FINDING);
	AUTO_FREE char *page = contents(folder, "index.html"), *old_row = NULL;
	struct cli_result result;

	(void)state;
	assert_int_equal(size_of(verdict, "regressions"), 0);
	assert_string_equal(text_of(only_row(verdict, "fixed"), "title"), DEFECT);
	assert_contains(text_of(only_row(verdict, "both"), "title"), "uprobe");
	check_change_row(only_row(verdict, "changes"));
	assert_contains(page, CHANGE);
	assert_contains(page, ":char&");
	old_row = xasprintf("%s/earlier/1%s", folder,
			    text_of(only_row(verdict, "changes"), "path") + strlen(folder));

	result = PERFIDY("check", "-o", folder, "--seeds", ON_BOTH, "--runs", "1", "--accept",
			 scratch_file("accept", text_of(only_row(verdict, "changes"), "title")));
	assert_status(result, EXIT_CLEAN);
	assert_contains(result.out, "4 programs on each");
	assert_contains(result.out, "# accepted\n");
	json_decref(verdict);

	/* The earlier rows' programs run first, and now tell the opposite. */
	verdict = verdict_of(PERFIDY("check", "-o", folder, "--base", "6.1", "--kernel", "6.12.122",
				     "--runs", "2", "--json"),
			     EXIT_FINDING);
	assert_string_equal(text_of(only_row(verdict, "regressions"), "title"), DEFECT);
	assert_contains(text_of(only_row(verdict, "changes"), "title"),
			"success instead of EINVAL");
	assert_int_equal(size_of(verdict, "fixed"), 0);
	assert_true(is_folder(old_row));
	assert_status(PERFIDY("replay", text_of(only_row(verdict, "regressions"), "path")),
		      EXIT_FINDING);
	json_decref(verdict);
}

static void an_interrupted_check_is_not_clean(void **state)
{
	const char *folder = scratch_folder();
	AUTO_FREE char *corpus = xasprintf("%s/corpus", folder);
	struct cli_process check = cli_start((struct cli_streams){ 0 },
					     CLI_ARGS("check", "-o", folder, "--base", "6.12",
						      "--kernel", "6.12", "--time", "10m"));
	struct path_list saved = { 0 };
	struct cli_result result;

	(void)state;
	for (int i = 0; i < 3000 && !saved.count; i++) {
		usleep(100000);
		if (is_folder(corpus))
			folder_list(corpus, "", &saved);
	}
	path_list_free(&saved);
	result = PERFIDY("check", "-o", folder);
	assert_status(result, EXIT_UNTESTED);
	assert_contains(result.err, "another check is running");
	kill(check.pid, SIGINT);
	result = cli_wait(check);
	assert_status(result, EXIT_UNTESTED);
	assert_contains(result.out, "Not tested: it was interrupted.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slower_kernel_is_clean),
		cmocka_unit_test(a_timer_may_crowd_other_records_out),
		cmocka_unit_test(rows_are_sorted_accepted_and_set_aside_for_other_kernels),
		cmocka_unit_test(an_interrupted_check_is_not_clean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
