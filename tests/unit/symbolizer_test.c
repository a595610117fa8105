/*
 * The "kernel" here is a small program with a banner, which prints a report about itself as the
 * kernel would. The compiler and libdw are the real ones.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "tests/support/cli.h"
#include "triage/symbolizer.h"

static const char source[] =
	"#include <stdio.h>\n"
	"const char linux_banner[] = \"Linux version 9.1.0 (a@b) (cc (x)) #7 SMP today\\n\";\n"
	"char *returned;\n"
	"__attribute__((noinline)) void leaf(void) { returned = __builtin_return_address(0); }\n"
	"static inline __attribute__((always_inline)) void inlined(void) {\n"
	"	leaf();\n" /* line 6 */
	"}\n"
	"__attribute__((noinline)) void outer(void) {\n"
	"	inlined();\n" /* line 9 */
	"	__asm__ volatile(\".skip \" PADDING \", 0x90\");\n"
	"}\n"
	"int main(void) {\n"
	"	outer();\n"
	"	puts(\"BUG: scheduling while atomic: init/1/0x2\");\n"
	"	puts(\"CPU: 0 PID: 1 Comm: init Not tainted 9.1.0 #7\\nCall Trace:\\n <TASK>\");\n"
	"	printf(\" outer+%#tx/%#tx\\n\", returned - (char *)outer, (char *)main - (char "
	"*)outer);\n"
	"	puts(\" outer+0x1/0x999 [module]\\n </TASK>\");\n"
	"	printf(\"%016lx t outer\\n%016lx T main\\n\", (long)outer, (long)main);\n"
	"}\n";

static const char *build(const char *name, const char *flags)
{
	AUTO_FREE char *command =
		xasprintf("cd '%s' && cc -no-pie -O0 %s \"$PWD/init/main.c\" -o %s",
			  scratch_path(""), flags, name);

	assert_int_equal(system(command), 0);
	return scratch_path(name);
}

static const char *vmlinux, *other_build, *log_path;
static char *log_text;

static int build_kernels(void **state)
{
	AUTO_FREE char *command = NULL;

	(void)state;
	folder_make(scratch_path("init"));
	scratch_file("init/main.c", source);
	vmlinux = build("vmlinux", "-g -DPADDING='\"4\"'");
	other_build = build("other", "-g -DPADDING='\"400\"'");
	log_path = scratch_path("log");
	command = xasprintf("'%s' >'%s'", vmlinux, log_path);
	return system(command) ?: file_read(log_path, 4096, &log_text, NULL);
}

static void frames_get_files_lines_and_inlined_callers(void **state)
{
	struct cli_result result = PERFIDY("triage", "--vmlinux", vmlinux, log_path);

	(void)state;
	assert_status(result, EXIT_FINDING);
	assert_contains(result.out, " <TASK>\n inlined init/main.c:6 [inline]\n outer+0x");
	assert_contains(result.out, " init/main.c:9\n outer+0x1/0x999 [module]\n </TASK>\n");
}

static void assert_refused(const char *kernel, const char *log, const char *cause)
{
	struct cli_result result = PERFIDY("triage", "--vmlinux", kernel, log);

	assert_status(result, EXIT_USAGE);
	assert_contains(result.err, kernel);
	assert_contains(result.err, cause);
	assert_string_equal(result.out, "");
}

static const char *log_from(const char *kernel_line)
{
	AUTO_FREE char *text = xasprintf("%s\n%s", kernel_line, strstr(log_text, "Call Trace:"));

	return scratch_file("changed", text);
}

#define BUG "BUG: scheduling while atomic: init/1/0x2\n"
#define CPU "CPU: 0 PID: 1 Comm: init Not tainted "

static void another_kernel_is_refused(void **state)
{
	(void)state;
	assert_refused(other_build, log_path, "its outer is not 0x");
	assert_refused(vmlinux, log_from(BUG CPU "9.1.1 #7"), "not \"9.1.1 #7\"");
	assert_refused(vmlinux, log_from(BUG CPU "9.1.0 #70"), "not \"9.1.0 #70\"");
	assert_refused(vmlinux, log_from("Linux version 9.1.0 (a@b) (cc) #7 SMP later\n" BUG),
		       "#7 SMP later");
	assert_refused(vmlinux,
		       log_from(BUG CPU "9.1.0 #7 0123456789012345678901234567890123456789"),
		       "build id");
	assert_refused(vmlinux, log_from(BUG " alien+0x1/0x2\n foreign+0x1/0x2"),
		       "no function alien");
}

static void a_file_that_is_no_vmlinux_is_refused(void **state)
{
	(void)state;
	assert_refused(log_path, log_path, "not an ELF file");
	assert_refused(scratch_path("missing"), log_path, "No such file");
	assert_refused(build("bare", "-DPADDING='\"4\"'"), log_path, "CONFIG_DEBUG_INFO");
	assert_refused(build("stripped", "-s -DPADDING='\"4\"'"), log_path, "stripped");
}

static void addresses_are_located_after_a_check_of_kallsyms(void **state)
{
	struct symbolizer *right, *wrong;
	struct source_place places[2];
	struct symbols symbols;

	(void)state;
	symbols_parse(&symbols, log_text);
	assert_int_equal(symbolizer_open(vmlinux, &right), 0);
	assert_int_equal(symbolizer_open(other_build, &wrong), 0);
	assert_int_equal(symbolizer_check_symbols(right, &symbols, "the guest"), 0);
	assert_int_equal(symbolizer_check_symbols(wrong, &symbols, "the guest"), -EINVAL);

	assert_int_equal(symbolizer_locate(right, symbols_address(&symbols, "outer"), places, 2),
			 1);
	assert_string_equal(places[0].function, "outer");
	assert_string_equal(places[0].file, "init/main.c");
	assert_int_equal(places[0].line, 8);
	assert_int_equal(symbolizer_locate(right, 0, places, 2), 0);
	assert_int_equal(symbolizer_locate(right, UINT64_MAX, places, 2), 0);
	symbolizer_close(right);
	symbolizer_close(wrong);
	symbols_free(&symbols);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_get_files_lines_and_inlined_callers),
		cmocka_unit_test(another_kernel_is_refused),
		cmocka_unit_test(a_file_that_is_no_vmlinux_is_refused),
		cmocka_unit_test(addresses_are_located_after_a_check_of_kallsyms),
	};

	return cmocka_run_group_tests(tests, build_kernels, NULL);
}
