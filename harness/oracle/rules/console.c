/* console: the kernel's own complaints. */
#include "harness/oracle/console/console.h"

#include <stdio.h>
#include <string.h>

#include "harness/oracle/rules/rules.h"

static const struct promise QUIET = {
	.rule = RULE_CONSOLE,
	.text = "No sequence of system calls makes the kernel warn, oops or stall "
		"(Documentation/process/coding-style.rst, Do not crash the kernel)."
};

static bool injects_failures(const struct judge *judge, const struct program *program)
{
	for_each_step(step, program) {
		if (injects_failure(judge->model, step))
			return true;
	}
	return false;
}

static bool remaps_semaphore(const struct program *program)
{
	bool remaps = false, has_semaphore = false;

	for_each_step(step, program) {
		remaps |= step->op == OP_MAP;
		has_semaphore |= step->semaphore != SEMAPHORE_NONE;
	}
	return remaps && has_semaphore;
}

static bool is_excused(struct judge *judge, const struct program *program, enum console_kind kind)
{
	if (kind == CONSOLE_UPROBE_FAILED && injects_failures(judge, program))
		return skipped(judge, RULE_CONSOLE, CAUSE_INJECTED_FAILURE);
	return (kind == CONSOLE_UPROBE || kind == CONSOLE_UPROBE_FAILED) &&
	       remaps_semaphore(program) && judge_imitates(judge, REMAP_UNBALANCES_SEMAPHORE);
}

void check_console(struct judge *judge, const struct program *program, const char *console)
{
	struct console_reports reports = { 0 };

	if (*console)
		console_parse(console, strlen(console), &reports);
	/* With interrupts off, any bad pointer gives this warning before its oops, which says more.
	 */
	if (reports.count > 1 && !strcmp(reports.list[0].title, "WARNING in do_user_addr_fault")) {
		struct console_report prelude = reports.list[0];

		reports.list[0] = reports.list[1];
		reports.list[1] = prelude;
	}
	judged(judge, check_of(&QUIET, "", NULL, NO_MEASURE), true);
	for (const struct console_report *report = reports.list;
	     reports.count && report < reports.list + reports.count; report++) {
		struct violation *violation;

		if (is_excused(judge, program, report->kind))
			continue;
		violation = judged(judge, check_of(&QUIET, report->title, NULL, NO_MEASURE), false);
		if (!violation)
			continue;
		violation->step = NONE;
		violation->memory_safety = report->memory_safety;
		snprintf(violation->expected, sizeof(violation->expected), "a clean kernel log");
		snprintf(violation->seen, sizeof(violation->seen), "%.*s",
			 (int)strcspn(report->text, "\n"), report->text);
	}
	console_reports_free(&reports);
}
