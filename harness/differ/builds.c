/*
 * Some steps name what only the compiler or the linker decides: the 37th byte of a function, its
 * third allocation, a scratch register. From such a step on, two builds run different tests.
 */
#include "harness/differ/builds.h"

#include <ctype.h>
#include <string.h>
#include <xxhash.h>

#include "harness/program/insns.h"

#include "harness/differ/parts.h"

void program_relocate(struct program *program, const struct facts *from, const struct facts *to)
{
	for_each_step(step, program) {
		const struct symbol *function = symbols_at(&from->symbols, step->attr.bp_addr);
		uint64_t moved = function ? symbols_address(&to->symbols, function->name) : 0;

		if (moved && step->attr.type == PERF_TYPE_BREAKPOINT)
			step->attr.bp_addr += moved - function->address;
	}
}

/* Any value that two builds are sure to disagree on. */
static uint64_t this_build(const struct scribe *scribe)
{
	return scribe->other ? (uintptr_t)scribe->facts : 0;
}

static uint64_t mix(uint64_t sum, uint64_t more)
{
	return XXH3_64bits_withSeed(&more, sizeof(more), sum);
}

static uint64_t named_source(const struct source_list *list, uint64_t id)
{
	const struct named_source *source = source_with_id(list, id);

	return source ? XXH3_64bits(source->name, strlen(source->name)) : 0;
}

/* The sizes of the functions that @text names, and whether it has a kernel address. */
static uint64_t named_functions(const struct scribe *scribe, const char *text)
{
	uint64_t sum = strstr(text, "0xffff") ? this_build(scribe) : 0;

	for (size_t length; *text; text += length + !length) {
		char name[MAX_TEXT];

		for (length = 0; isalnum((unsigned char)text[length]) || text[length] == '_' ||
				 text[length] == '.';)
			length++;
		snprintf(name, sizeof(name), "%.*s", (int)length, text);
		sum = mix(sum, symbols_size(&scribe->facts->symbols, name));
	}
	return sum;
}

static uint64_t kprobe_site(const struct scribe *scribe, const struct step *step, uint64_t offset)
{
	uint64_t prologue = scribe->facts->has_ftrace |
			    !!symbols_address(&scribe->facts->symbols, "ibt_save") << 1;

	if (offset >= KERNEL_HALF)
		return this_build(scribe);
	return mix(named_functions(scribe, step->text), offset ? prologue : 0);
}

static uint64_t breakpoint_site(const struct scribe *scribe, uint64_t address)
{
	const struct symbol *function = symbols_at(&scribe->facts->symbols, address);

	if (!function)
		return address >= KERNEL_HALF ? this_build(scribe) : 0;
	return address == function->address ? 0 : named_functions(scribe, function->name);
}

static uint64_t event_site(const struct scribe *scribe, const struct step *step)
{
	switch (step->attr.type) {
	case TYPE_KPROBE:
		return kprobe_site(scribe, step, step->attr.probe_offset);
	case PERF_TYPE_BREAKPOINT:
		return breakpoint_site(scribe, step->attr.bp_addr);
	case PERF_TYPE_TRACEPOINT:
		return *step->text || step->probe != NONE ?
			       0 :
			       named_source(&scribe->facts->tracepoints, step->attr.config);
	case TYPE_PMU:
		return strcmp(step->text, "tracepoint") ?
			       0 :
			       named_source(&scribe->facts->tracepoints, step->attr.config);
	default:
		return named_source(&scribe->facts->pmus, step->attr.type);
	}
}

static uint64_t site_of(const struct scribe *scribe, const struct step *step)
{
	if (((step->fail && scribe->facts->has[FEATURE_FAIL_NTH]) || *step->switch_point) &&
	    scribe->other)
		return this_build(scribe);
	if (step->insn) {
		const struct insn_site *site = insn_site_of(step, scribe->facts);

		return site ? mix(named_functions(scribe, site->function), site->offset) : 0;
	}
	if (ops[step->op].has_attr)
		return event_site(scribe, step);
	if (step->op == OP_DEFINE &&
	    (step->probe_type == TYPE_KPROBE || step->probe_type == TYPE_FPROBE))
		return kprobe_site(scribe, step, step->offset);
	return step->op == OP_COMMAND || step->op == OP_LINK_MULTI ?
		       named_functions(scribe, step->text) :
		       0;
}

bool fetch_depends_on_build(const struct scribe *scribe, const struct step *define)
{
	const char *fetch = define->fetch;

	/* The first argument is a whole pointer, or a number; a part of a pointer is neither. */
	return scribe->other && define->probe_type != TYPE_UPROBE &&
	       strcmp(fetch, "arg=%di:u64") != 0 &&
	       (strpbrk(fetch, "%@") || strstr(fetch, "$stack") || strstr(fetch, "$arg") ||
		strstr(fetch, "regs"));
}

static bool filters_by_pointer(const struct scribe *scribe, const struct step *step)
{
	const struct opened_event *event = &scribe->events[step->event];
	const struct named_source *tracepoint =
		source_with_id(&scribe->facts->layouts, event->source.key);
	int probe = scribe->program->steps[event->step].probe;
	struct traced_field field;

	if (probe != NONE)
		return fetch_depends_on_build(scribe, scribe->state.probes[probe]);
	for (const char *layout =
		     tracepoint && event->source.kind == SOURCE_OTHER ? tracepoint->fields : "";
	     next_traced_field(&layout, &field);) {
		if (field.size == sizeof(void *) && strstr(step->text, field.name))
			return true;
	}
	return false;
}

/* What a filter compares with its constants, where that is no fact of the program. */
static uint64_t filtered_values(const struct scribe *scribe, const struct step *step)
{
	uint64_t sum = filters_by_pointer(scribe, step) ? this_build(scribe) : 0;

	if (strstr(step->text, "common_type"))
		sum = mix(sum, scribe->events[step->event].source.key);
	if (strstr(step->text, "pid") || strstr(step->text, "gid"))
		sum = mix(sum, scribe->observations->header.first_actor_pid);
	return sum;
}

/* Whether a probe is accepted on a function's first byte does not depend on the function's code. */
static bool probes_common_entry(const struct scribe *scribe, const struct step *step)
{
	bool is_at_entry = step->op == OP_DEFINE ?
				   step->probe_type == TYPE_KPROBE && !step->offset :
				   step->op == OP_OPEN && step->attr.type == TYPE_KPROBE &&
					   !step->attr.probe_offset;

	return is_at_entry && !step->insn && !step->fail &&
	       symbols_address(&scribe->facts->symbols, step->text) &&
	       symbols_address(&scribe->other->symbols, step->text);
}

void note_builds(struct scribe *scribe, const struct step *step)
{
	const struct view view = view_of(scribe, "the step", MEASURE_NONE, 0);
	uint64_t site = scribe->other ? site_of(scribe, step) : 0;

	if (site)
		note_build(scribe, &view, "site", scribe->step + probes_common_entry(scribe, step),
			   site);
	if (step->op == OP_SET_FILTER && set_has(scribe->state.open, step->event) &&
	    step_succeeded(&scribe->observations->steps[scribe->step]))
		note_build(scribe, &view, "filter", scribe->step + 1,
			   filtered_values(scribe, step));
}
