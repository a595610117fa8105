#include "harness/oracle/model/ftrace.h"

#include <string.h>

#include "harness/oracle/model/trace_event.h"

/* So many lines of the largest entry fit in the guest's buffer, with a page to spare. */
#define SURE_LINES 24

const char *eprobe_filter(const struct step *definition)
{
	const char *text = definition->fetch, *word = strstr(text, " if ");

	return starts_with(text, "if ") ? text + strlen("if ") :
	       word			? word + strlen(" if ") :
					  NULL;
}

bool eprobe_field(const struct source *under, const char *argument, struct traced_field *field)
{
	const char *name = argument + strcspn(argument, "$ "), *layout = under->layout ?: "";
	size_t length = strcspn(name, ": ");

	while (*name == '$' && next_traced_field(&layout, field)) {
		if (strlen(field->name) + 1 == length &&
		    !strncmp(field->name, name + 1, length - 1))
			return name == argument || name[-1] == '=';
	}
	return false;
}

/* Follows get_event_field(). A number below 128 prints alike as any type of integer. */
static enum maybe eprobe_hit(struct model *model, int probe, const struct hit *hit)
{
	const struct step *definition = model->probes[probe].definition;
	struct traced_probe *traced = &model->ftrace[probe];
	const char *type = definition->fetch + strcspn(definition->fetch, ": ");
	struct filter_result result = { .passes = YES };
	struct traced_field field;
	struct entry entry;

	entry_of_hit(model, &traced->source, hit, &entry);
	if (eprobe_filter(definition))
		result = source_filter(
			model, &traced->source, eprobe_filter(definition),
			(struct filter_subject){ .entry = &entry,
						 .comm = model->tasks[hit->actor].comm,
						 .cpu = model->state.actors[hit->actor].cpu });
	model->variants_met |= result.variants_met;
	if (result.passes != NO)
		traced->value_is_known =
			result.passes == YES && !traced->has_filter && !in_race(model) &&
			eprobe_field(&traced->source, definition->fetch, &field) &&
			entry_get(&entry, field.offset, field.size, &traced->value) &&
			(*type != ':' ||
			 (traced->value < 128 && strchr("usx", type[1]) && type[2] <= '9'));
	return result.passes;
}

void ftrace_hit(struct model *model, const struct hit *hit)
{
	for_each_member(probe, model->traced) {
		struct traced_probe *traced = &model->ftrace[probe];
		enum maybe recorded = source_matches(&traced->source, hit);

		if (recorded != NO && model->probes[probe].is_eprobe)
			recorded = eprobe_hit(model, probe, hit);
		range_add(&traced->lines,
			  times(1, MIN(recorded, traced->has_filter ? MAYBE : YES)));
	}
}

static void forget(struct traced_probe *traced, enum cause cause)
{
	range_add(&traced->lines, any_number(cause));
	traced->value_is_known = false;
}

void ftrace_runs(struct model *model)
{
	for_each_member(probe, model->traced) {
		if (source_is_async(&model->ftrace[probe].source))
			forget(&model->ftrace[probe], CAUSE_ASYNCHRONOUS);
	}
}

void ftrace_forget(struct model *model, enum cause cause)
{
	for_each_member(probe, model->state.defined)
		forget(&model->ftrace[probe], cause);
}

void ftrace_may_be_cleared(struct model *model)
{
	for (int probe = 0; probe < MAX_PROBES; probe++)
		model->ftrace[probe].lines.low = 0;
}

/*
 * A string behind a stray pointer can be the text of an earlier read. The kernel escapes neither
 * its quotes nor its newlines, so the guest cannot tell those lines from real ones.
 */
static bool may_quote_lines(const struct model *model)
{
	for_each_member(probe, model->state.defined) {
		if (model->ftrace[probe].lines.high &&
		    strstr(model->probes[probe].definition->fetch, "):string"))
			return true;
	}
	return false;
}

/* A full buffer overwrites its oldest lines, whichever probe they are of. */
struct range ftrace_lines(const struct model *model, int probe)
{
	struct range all = range_sum(model->ftrace[0].lines, model->ftrace[1].lines);
	struct range lines = model->ftrace[probe].lines;

	if (may_quote_lines(model))
		range_add(&lines, any_number(CAUSE_UNMODELLED_ARGUMENT));
	return all.high <= SURE_LINES ? lines : up_to(lines);
}
