/*
 * Records what a kernel, by default the stock one, does for each program of a folder, as NAME.reply
 *beside it, with the few facts and symbols that the oracle needs to judge them: "make recordings".
 *
 *	build/record FOLDER [KERNEL]
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/harness.h"

static int record(struct harness *harness, const char *path)
{
	static struct program program;
	static struct outcome outcome;
	AUTO_FREE char *reply =
		xasprintf("%.*s.reply", (int)(strlen(path) - strlen(PROGRAM_SUFFIX)), path);

	harness_end_epoch(harness);
	return program_load(path, &program)			      ?:
		       harness_run(harness, &program, NULL, &outcome) ?:
		       file_write(reply, outcome.reply, outcome.reply_size);
}

static void write_facts(FILE *out, const char *facts)
{
	AUTO_FREE char *text = xstrdup(facts);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (*line &&
		    (!(starts_with(line, "tracepoint") || starts_with(line, "layout")) ||
		     strstr(line, "_getp") || strstr(line, "raw_syscalls:") ||
		     strstr(line, "task_rename") || strstr(line, "sched:sched_switch ") ||
		     strstr(line, "kmem:kmem_cache_alloc ") || strstr(line, "sched:sched_wakeup ")))
			fprintf(out, "%s\n", line);
	}
}

/* Each with its neighbour, which marks its end. */
static void write_symbols(FILE *out, const struct symbols *symbols)
{
	static const char *const names[] = {
		"__x64_sys_getppid",
		"__x64_sys_getpriority",
		"x64_sys_call",
		"do_syscall_64",
		"entry_SYSCALL_64_after_hwframe",
		"kprobe_ftrace_handler",
		"handle_mm_fault",
		"ibt_save",
		"btf_find_func_proto",
		"__x64_sys_ppoll",
		"__ia32_compat_sys_execve",
		"bpf_kprobe_multi_link_release",
		"eprobe_register",
		"fentry_dispatcher",
		"pmu_model_nmi",
		"find_module",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct symbol *symbol =
			symbols_at(symbols, symbols_address(symbols, names[i]));

		if (symbols_address(symbols, names[i]))
			fprintf(out, "%" PRIx64 " T %s\n%" PRIx64 " T %s\n", symbol->address,
				names[i], symbol[1].address, symbol[1].name);
	}
}

int main(int argc, char **argv)
{
	struct path_list programs = { 0 };
	struct harness *harness;
	AUTO_FREE char *path = xasprintf("%s/kernel.txt", argv[1]);
	FILE *out = fopen(path, "w");
	int error = 0;

	if (!out || folder_list(argv[1], PROGRAM_SUFFIX, &programs) ||
	    harness_open(&(struct vm_options){ .kernel = argc > 2 ? argv[2] : NULL }, &harness))
		return EXIT_FAILURE;
	write_facts(out, vm_facts(harness_vm(harness)));
	write_symbols(out, &harness_facts(harness)->symbols);
	for (size_t i = 0; i < programs.count && !error; i++)
		error = record(harness, programs.paths[i]);
	harness_close(harness);
	path_list_free(&programs);
	return fclose(out) || error ? EXIT_FAILURE : EXIT_SUCCESS;
}
