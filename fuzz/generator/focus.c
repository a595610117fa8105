#include "fuzz/generator/focus.h"

#include <string.h>

/* They count nothing: one carries side-band records, and the other what BPF programs write. */
static bool is_carrier(const struct step *step)
{
	return step->op == OP_OPEN && step->attr.type == PERF_TYPE_SOFTWARE &&
	       (step->attr.config == PERF_COUNT_SW_DUMMY ||
		step->attr.config == PERF_COUNT_SW_BPF_OUTPUT);
}

static unsigned int sources_of_open(const struct step *open)
{
	if (open->attr.type == PERF_TYPE_TRACEPOINT && open->probe != NONE)
		return PROBE_THEMES; /* its "define" says which */
	if (open->attr.type == TYPE_PMU) /* the other sources are in sysfs too, by the same names */
		return (theme_named(open->text) & SOURCE_THEMES) ?: THEME_PMU;
	return theme_of_source(open);
}

/* dynamic_events takes both kinds of probe, and knows a uprobe by its path. */
static enum theme source_of_command(const struct step *command)
{
	const char *file = name_of(command_files, command->command_file);

	if (!strcmp(file, "dynamic_events"))
		return strstr(command->text, " /") ? THEME_UPROBE : THEME_KPROBE;
	return strcmp(file, "uprobe_events") ? THEME_KPROBE : THEME_UPROBE;
}

/* The step uses one of these, or none if the set is empty. */
static unsigned int sources_of_step(const struct step *step)
{
	switch (step->op) {
	case OP_OPEN:
		return sources_of_open(step);
	case OP_DEFINE:
		return step->probe_type == TYPE_UPROBE ? THEME_UPROBE : THEME_KPROBE;
	case OP_COMMAND:
		return source_of_command(step);
	case OP_BPF:
		if (!step->multi)
			return 0;
		return multi_is_uprobe(step->multi) ? THEME_UPROBE : THEME_KPROBE;
	case OP_LINK_MULTI:
		return links_uprobes(step) ? THEME_UPROBE : THEME_KPROBE;
	case OP_LINK_RAW:
		return THEME_TRACEPOINT;
	case OP_DEBUGREG:
		return THEME_BREAKPOINT;
	default:
		return 0;
	}
}

bool step_in_focus(const struct step *step, unsigned int focus)
{
	unsigned int sources = sources_of_step(step);

	return !(focus & SOURCE_THEMES) || !sources || (sources & focus) || is_carrier(step);
}

bool program_in_focus(const struct program *program, unsigned int focus)
{
	unsigned int used = 0;

	for_each_step(step, program) {
		if (!step_in_focus(step, focus))
			return false;
		used |= sources_of_step(step);
	}
	return !(focus & SOURCE_THEMES) || (used & focus);
}
