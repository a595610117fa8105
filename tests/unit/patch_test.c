/* The files that "perfidy check" reads, and where a patch's lines are in a
 * small stand-in kernel. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/check/accept.h"
#include "fuzz/check/aim.h"
#include "harness/base/file.h"
#include "harness/base/log.h"
#include "tests/support/cli.h"

#define HUNK "@@ -10,3 +10,4 @@ int f(void)\n one\n-two\n+2\n+-- 2.5\n\n"
#define GIT_DIFF "diff --git a/kernel/x.c b/kernel/x.c\n--- a/kernel/x.c\n+++ b/kernel/x.c\n" HUNK

static void check_parses(const char *text)
{
	struct patch patch;

	assert_int_equal(patch_load(&patch, scratch_file("diff", text)), 0);
	assert_int_equal(patch.count, 6);
	assert_string_equal(patch.lines[2].files[SIDE_OLD], "kernel/x.c");
	assert_string_equal(patch.lines[2].text, "two");
	assert_int_equal(patch.lines[2].numbers[SIDE_OLD], 11);
	assert_string_equal(patch.lines[4].files[SIDE_NEW], "kernel/x.c");
	assert_int_equal(patch.lines[4].sign, '+');
	assert_int_equal(patch.lines[4].numbers[SIDE_NEW], 12);
	patch_free(&patch);
}

static void a_diff_is_read_as_people_save_it(void **state)
{
	(void)state;
	check_parses(GIT_DIFF);
	check_parses("From: A\nSubject: [PATCH] x\n\nWhy.\n--- aside\n---\n x.c | 3\n\n" GIT_DIFF
		     "-- \n2.39.5\n");
	check_parses(
		"\ufeff--- kernel/x.c\r\n+++ kernel/x.c\r\n@@ -10,3 +10,4 @@\r\n one\r\n-two\r\n"
		"+2\r\n+3\r\n\r\n");
	check_parses(
		"--- /src/old/kernel/x.c\t2026-01-01\n+++ /src/new/kernel/x.c\t2026-01-02\n" HUNK);
	check_parses("--- kernel/x.c.orig\n+++ kernel/x.c\n" HUNK);
}

static void check_refused(const char *text, const char *cause)
{
	struct cli_result result =
		PERFIDY("check", "-o", scratch_path("out"), "--base", "6.12", "--kernel", "6.12",
			"--diff", scratch_file("diff", text));

	assert_status(result, EXIT_USAGE);
	assert_contains(result.err, cause);
	assert_false(file_exists(scratch_path("out")));
}

static void a_bad_diff_is_refused_with_its_line(void **state)
{
	(void)state;
	check_refused("", "changes no line");
	check_refused("> --- a/x.c\n> +++ b/x.c\n> @@ -1 +1 @@\n> -a\n> +b\n", "changes no line");
	check_refused("--- a/x.c\n+++ b/x.c\n@@ -1,2 +1,2 @@\n-a\n", "diff:4: the diff ends");
	check_refused("--- a/x.c\n+++ b/x.c\n@@ -1,2 +1,2 @@\n-a=\nb\n", "diff:5: this line");
	check_refused("--- a/x.c\n+++ b/x.c\n@@ -1 +99999999999 @@\n", "diff:3: expected");
	check_refused("--- a/x.c\n+++ b/x.c\n@@@ -1 -1 +1 @@@\n", "diff:3: the diff of a merge");
	check_refused(GIT_DIFF GIT_DIFF, "diff:12: a second diff of this file");
}

static void an_acceptance_covers_its_check_with_at_least_its_features(void **state)
{
	struct accepted accepted = { 0 };
	const char *path = scratch_file(
		"accept",
		"Perfidy-Accept 1\r\n\r\n# intended\r\n"
		"  Change:  open ends in EACCES instead of success (setuid,inherit) # why\r\n"
		"change: the ip of a sample differs\r\n");

	(void)state;
	assert_int_equal(accepted_load(&accepted, path), 0);
	assert_true(is_accepted(&accepted, "open ends in EACCES instead of success",
				"uprobe, inherit, setuid"));
	assert_false(is_accepted(&accepted, "open ends in EACCES instead of success", "setuid"));
	assert_false(is_accepted(&accepted, "open ends in EINVAL instead of success",
				 "inherit, setuid"));
	assert_true(is_accepted(&accepted, "the ip of a sample differs", "kprobe"));
	assert_false(is_accepted(&accepted, "the ip of a sample", ""));
	accepted_free(&accepted);
}

static void check_usage(struct cli_result result, const char *cause)
{
	assert_status(result, EXIT_USAGE);
	assert_contains(result.err, cause);
}

#define CHECK(...) PERFIDY("check", "-o", scratch_path("out"), __VA_ARGS__)
#define CHECK_ACCEPTING(text) \
	CHECK("--base", "6.12", "--kernel", "6.12", "--accept", scratch_file("accept", text))

static void bad_usage_is_refused_before_any_guest_boots(void **state)
{
	const char *used = scratch_folder();
	AUTO_FREE char *notes = xasprintf("%s/notes", used);

	(void)state;
	check_usage(CHECK("--kernel", "6.12"), "missing --base");
	check_usage(CHECK("--base", "6.12"), "missing --kernel");
	check_usage(CHECK("--base", "HEAD", "--tree", ".", "--kernel", "6.12"), "--tree builds");
	check_usage(CHECK("--base", "HEAD", "--tree", used), "not a git working tree");
	check_usage(CHECK("--base", "6.12", "--kernel", "6.12", "--accel", "tcg"), "exact");
	check_usage(CHECK_ACCEPTING("\ncount: wrong counter value\n"),
		    "accept:2: expected the title");
	check_usage(CHECK_ACCEPTING("perfidy-accept 2\n"), "accept:1: this perfidy reads only");
	assert_int_equal(file_write(notes, "mine", 4), 0);
	check_usage(PERFIDY("check", "-o", used, "--base", "6.12", "--kernel", "6.12"),
		    "neither empty nor a check");
}

static const char header[] = "static inline __attribute__((always_inline)) void bump(int n)\n"
			     "{\n"
			     "	sink += n;\n"
			     "}\n";

static const char source[] =
	"const char linux_banner[] = \"Linux version 9.1.0 (a@b) (cc) #7\\n\";\n"
	"volatile int sink;\n"
	"#include \"../kernel/bump.h\"\n"
	"void one(int a, int b)\n"
	"{\n"
	"	/* a comment */\n"
	"	bump(a);\n"
	"#ifdef NEVER\n"
	"	sink = 0;\n"
	"#endif\n"
	"	sink = b;\n"
	"}\n"
	"int main(void) { bump(2); }\n";

static const char diff[] = "--- a/kernel/bump.h\n+++ b/kernel/bump.h\n@@ -2,0 +3 @@\n"
			   "+	sink += n;\n" /* 1 */
			   "--- a/bump.h\n+++ b/bump.h\n@@ -2,0 +3 @@\n"
			   "+	sink += n;\n" /* 3: only the name's end is the same */
			   "--- a/init/main.c\n+++ b/init/main.c\n@@ -6,3 +6,7 @@\n"
			   "+	/* a comment */\n" /* 5 */
			   "+	bump(a);\n"
			   "+#ifdef NEVER\n"
			   "+	sink = 0;\n" /* 8 */
			   "+#endif\n"
			   "-	sink = a;\n" /* 10 */
			   " 	sink = b;\n"
			   " }\n";

static void lines_are_found_wherever_they_are_inlined(void **state)
{
	AUTO_FREE char *command = xasprintf(
		"cd '%s' && cc -no-pie -O2 -g \"$PWD/init/main.c\" -o vmlinux", scratch_path(""));
	struct symbolizer *symbolizer;
	struct source_place places[2];
	struct patch patch;

	(void)state;
	folder_make(scratch_path("init"));
	folder_make(scratch_path("kernel"));
	scratch_file("init/main.c", source);
	scratch_file("kernel/bump.h", header);
	assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
	assert_int_equal(symbolizer_open(scratch_path("vmlinux"), &symbolizer), 0);
	assert_int_equal(patch_load(&patch, scratch_file("diff", diff)), 0);
	aim_at_lines(&patch, SIDE_NEW, symbolizer);
	aim_at_gaps(&patch, symbolizer);

	assert_int_equal(patch.lines[1].address_count, 2);
	assert_int_equal(patch.lines[3].address_count, 0);
	assert_int_equal(patch.lines[5].address_count, 0);
	assert_int_equal(patch.lines[6].address_count, 1);
	assert_int_equal(patch.lines[8].address_count, 0);
	assert_int_equal(patch.lines[10].address_count, 1);
	assert_int_equal(symbolizer_locate(symbolizer, patch.lines[10].addresses[0], places, 2), 1);
	assert_int_equal(places[0].line, 11);
	patch_free(&patch);
	symbolizer_close(symbolizer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_diff_is_read_as_people_save_it),
		cmocka_unit_test(a_bad_diff_is_refused_with_its_line),
		cmocka_unit_test(an_acceptance_covers_its_check_with_at_least_its_features),
		cmocka_unit_test(bad_usage_is_refused_before_any_guest_boots),
		cmocka_unit_test(lines_are_found_wherever_they_are_inlined),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
