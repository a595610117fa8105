/* The one real boot behind a snapshot, and what to say when it fails. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/program/insns.h"
#include "harness/vm/snapshot.h"

#define REPORT_LIMIT (128 << 20)
#define START_KERNEL_MAP 0xffffffff80000000
#define CONSOLE_TAIL_LINES 15

#define CONFIG_REMEDY "check it against kernel/required.config"

static const struct qemu_budget exact_budget = { .work = 8000000000, .seconds = 15 };
static const struct qemu_budget free_budget = { .seconds = 45 };

static const char *last_lines(const char *text, size_t size)
{
	for (int lines = 0; size; size--) {
		if (text[size - 1] == '\n' && ++lines > CONSOLE_TAIL_LINES)
			break;
	}
	return text + size;
}

static int explain(struct qemu *qemu, enum qemu_event event)
{
	const struct vm_options *options = qemu->options;
	size_t size;
	AUTO_FREE char *console = qemu_take_console(qemu, &size);
	const char *complaint = strstr(console, LINK_COMPLAINT);
	const char *panic = strstr(console, "Kernel panic - ");
	const char *how = event == QEMU_OVERRAN ? "hangs" : "stops";

	if (event == QEMU_GONE)
		return qemu_failure(qemu, "boot the kernel");
	if (complaint) {
		complaint += strlen(LINK_COMPLAINT);
		return log_error(ENOTSUP, "%s: %.*s", options->kernel,
				 (int)strcspn(complaint, "\n"), complaint);
	}
	if (!size)
		return log_error(EIO,
				 "%s does not boot: it %s with nothing on the serial "
				 "console; " CONFIG_REMEDY,
				 options->kernel, how);
	return log_error(EIO, "%s does not boot: %.*s; %s. Its last words:\n%s", options->kernel,
			 (int)strcspn(panic ?: how, "\n"), panic ?: how,
			 options->cpus > 1 && !panic ? "try --cpus 1" : CONFIG_REMEDY,
			 last_lines(console, size));
}

static bool take_part(struct blob *report, const struct link *link)
{
	size_t size = *(const volatile uint32_t *)&link->reply_size;

	if (size > LINK_REPLY_LIMIT || report->size + size > REPORT_LIMIT)
		return false;
	report->data = xreallocarray(report->data, report->size + size, 1);
	memcpy(report->data + report->size, link->reply, size);
	report->size += size;
	return true;
}

static int take_reports(struct qemu *qemu, struct blob *kallsyms, struct blob *facts)
{
	bool exact = qemu->options->accel == ACCEL_EXACT;

	for (;;) {
		enum qemu_event event = qemu_wait(qemu, exact ? exact_budget : free_budget);
		uint32_t message = qemu->link->message;

		if (event == QEMU_PAUSED && message == LINK_BOOTED)
			return 0;
		if (event != QEMU_RANG || (message != LINK_KALLSYMS && message != LINK_FACTS) ||
		    !take_part(message == LINK_FACTS ? facts : kallsyms, qemu->link))
			return explain(qemu, event);
		qemu_answer(qemu);
	}
}

/* The boot arguments keep the kernel where it was linked, so its text lies at a known
 * place in RAM. */
static void add_instructions(const struct qemu *qemu, const struct blob *kallsyms,
			     struct blob *facts)
{
	AUTO_FREE char *names = xmemdup(kallsyms->data, kallsyms->size);
	AUTO_FREE void *before = facts->data;
	size_t size = facts->size;
	FILE *out = open_memstream((char **)&facts->data, &facts->size);
	struct symbols symbols;

	fwrite(before, 1, size, out);
	symbols_parse(&symbols, names);
	for (const char *const *function = insn_functions; *function; function++) {
		uint8_t code[INSN_REACH];
		ssize_t length = pread(qemu->ram_fd, code,
				       MIN(symbols_size(&symbols, *function), sizeof(code)),
				       symbols_address(&symbols, *function) - START_KERNEL_MAP);

		if (length > 0)
			insns_survey(out, *function, code, length);
	}
	symbols_free(&symbols);
	fclose(out);
}

static int save_report(const char *folder, const char *name, const struct blob *report)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	return file_write(path, report->data, report->size);
}

int boot_guest(struct qemu *qemu, const char *folder)
{
	AUTO_FREE char *boot_arguments = machine_boot_arguments(qemu->options);
	struct blob kallsyms = { 0 }, facts = { 0 };
	struct arguments extra = { 0 };
	int error;

	arguments_add(&extra, "-kernel", "%s", qemu->options->kernel);
	arguments_add(&extra, "-initrd", "%s/initramfs", folder);
	arguments_add(&extra, "-append", "tsc_early_khz=%lu %s",
		      machine_tsc_khz(qemu->options->accel), boot_arguments);
	arguments_add(&extra, "-action", "panic=pause");
	error = qemu_start(qemu, &extra);
	error = error ?: qemu_connect(qemu);
	error = error ?: qemu_continue(qemu);
	error = error ?: take_reports(qemu, &kallsyms, &facts);
	if (!error && kallsyms.size)
		add_instructions(qemu, &kallsyms, &facts);
	error = error ?: save_report(folder, "kallsyms", &kallsyms);
	error = error ?: save_report(folder, "facts", &facts);
	arguments_free(&extra);
	free(kallsyms.data);
	free(facts.data);
	return error;
}
