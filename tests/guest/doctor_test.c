/* What a user is told about a host or kernel that will not do. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/vm/image.h"
#include "tests/support/cli.h"

static void assert_untested(struct cli_result result, const char *cause)
{
	assert_status(result, EXIT_UNTESTED);
	assert_contains(result.err, cause);
}

static const json_t *kernel_check(const json_t *document, const char *name, const char *key)
{
	const json_t *check;
	size_t i;

	json_array_foreach(json_object_get(document, "kernel"), i, check) {
		if (!strcmp(json_string_value(json_object_get(check, "name")), name))
			return json_object_get(check, key);
	}
	fail_msg("doctor has no line for %s", name);
	return NULL;
}

static void the_default_kernel_is_healthy(void **state)
{
	struct cli_result result = PERFIDY("doctor", "--json");
	json_t *document = cli_json(result);

	(void)state;
	assert_status(result, EXIT_CLEAN);
	assert_true(json_is_true(kernel_check(document, "uprobe", "ok")));
	assert_contains(json_string_value(kernel_check(document, "smp", "remedy")), "--cpus 2");
	assert_contains(json_string_value(kernel_check(document, "exact", "detail")), "ran twice");
	assert_true(json_is_true(kernel_check(document, "speed-up", "ok")));
	json_decref(document);
}

static struct cli_result doctor_with_qemu_script(const char *script)
{
	const char *path = scratch_file("qemu", script);

	assert_int_equal(chmod(path, 0755), 0);
	return PERFIDY("doctor", "--qemu", path);
}

static void a_qemu_that_the_plugin_cannot_schedule_is_inexact(void **state)
{
	struct cli_result result = doctor_with_qemu_script(
		"#!/bin/sh\nexec qemu-system-x86_64 -enable-sync-profile \"$@\"\n");

	(void)state;
	assert_status(result, EXIT_UNTESTED);
	assert_contains(result.out, "MISSING  exact");
	assert_contains(result.out, "its big lock is being profiled");
}

/* The plugin finds nothing wrong with this one, whose clock is slower from its third guest on. */
static void a_qemu_that_does_not_repeat_is_caught(void **state)
{
	struct cli_result result;

	(void)state;
	result = doctor_with_qemu_script(
		"#!/bin/sh\n"
		"case $* in *-incoming*) echo >>\"$0.guests\" ;; *) exec qemu-system-x86_64 \"$@\" "
		";; esac\n"
		"exec qemu-system-x86_64 \"$@\" -icount shift=$(($(wc -l <\"$0.guests\") > 2))\n");
	assert_status(result, EXIT_UNTESTED);
	assert_contains(result.out, "ran in two different ways");
}

static void a_missing_qemu_is_named(void **state)
{
	(void)state;
	assert_untested(PERFIDY("doctor", "--qemu", scratch_path("none")),
			"install qemu-system-x86");
	assert_untested(PERFIDY("doctor", "--qemu", "true"), "cannot run QEMU as true");
}

static void other_files_are_not_kernels(void **state)
{
	const char *const paths[] = { scratch_file("empty", ""),
				      scratch_file("text", "CONFIG_BPF=y\n"), scratch_folder(),
				      "/dev/zero", "/proc/self/exe" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		assert_untested(PERFIDY("doctor", "--kernel", paths[i]),
				"not an x86-64 Linux kernel");
	assert_untested(PERFIDY("doctor", "--kernel", scratch_path("none")), "No such file");
}

static void a_truncated_kernel_is_refused(void **state)
{
	AUTO_FREE char *path = kernel_fetched_path(DEFAULT_KERNEL), *image = NULL;
	size_t size;

	(void)state;
	assert_int_equal(file_read(path, 1 << 30, &image, &size), 0);
	assert_int_equal(file_write(scratch_path("half"), image, size / 2), 0);
	assert_untested(PERFIDY("doctor", "--kernel", scratch_path("half")), "cut short");
}

static void a_panic_at_boot_is_quoted(void **state)
{
	struct cli_result result = PERFIDY("doctor", "--append", "rdinit=/none");

	(void)state;
	assert_untested(result, "does not boot");
	assert_contains(result.err, "Kernel panic");
}

static void a_lacking_kernel_gets_the_option(void **state)
{
	(void)state;
	assert_untested(PERFIDY("doctor", "--append", "lockdown=integrity"),
			"CONFIG_DEVMEM=y and no lockdown");
}

static void a_setting_is_written_after_the_restore(void **state)
{
	const char *program = scratch_file(
		"deep.prog",
		"perfidy 1\nopen e0 type=uprobe\n"
		"open e1 type=uprobe sample_type=PERF_SAMPLE_CALLCHAIN sample_max_stack=9\n");

	(void)state;
	assert_lacks(PERFIDY("run", program).out, "EOVERFLOW");
	assert_contains(PERFIDY("run", "--append",
				"perfidy_write=/proc/sys/kernel/perf_event_max_stack:8", program)
				.out,
			"failed: EOVERFLOW");
	assert_untested(PERFIDY("run", "--append", "perfidy_write=/missing:1", program),
			"cannot write to /missing");
}

static void the_guest_binary_refuses_this_host(void **state)
{
	AUTO_FREE char *guest = runtime_path("perfidy-guest");
	AUTO_FREE char *command = xasprintf("'%s' actor 2>&1", guest);
	FILE *output = popen(command, "r");
	char line[256] = "";

	(void)state;
	assert_non_null(fgets(line, sizeof(line), output));
	assert_int_equal(pclose(output), EXIT_UNTESTED << 8);
	assert_contains(line, "runs only inside a guest");
}

/* Last, as it takes away the cache and every tool. */
static void a_bare_host_gets_remedies(void **state)
{
	(void)state;
	setenv("XDG_CACHE_HOME", scratch_folder(), 1);
	setenv("PATH", scratch_folder(), 1);
	assert_untested(PERFIDY("doctor"), "run \"perfidy fetch 6.12\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_kernel_is_healthy),
		cmocka_unit_test(a_qemu_that_the_plugin_cannot_schedule_is_inexact),
		cmocka_unit_test(a_qemu_that_does_not_repeat_is_caught),
		cmocka_unit_test(a_missing_qemu_is_named),
		cmocka_unit_test(other_files_are_not_kernels),
		cmocka_unit_test(a_truncated_kernel_is_refused),
		cmocka_unit_test(a_panic_at_boot_is_quoted),
		cmocka_unit_test(a_lacking_kernel_gets_the_option),
		cmocka_unit_test(a_setting_is_written_after_the_restore),
		cmocka_unit_test(the_guest_binary_refuses_this_host),
		cmocka_unit_test(a_bare_host_gets_remedies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
