/* PERF_SAMPLE_RAW. The holes between a tracepoint's fields hold whatever was there before. */
#include <string.h>

#include "harness/differ/parts.h"

#define COMMON_SIZE 8 /* struct trace_entry */
#define WORD_LIMIT 16

static void note_field(struct scribe *scribe, const struct view *view, size_t start,
		       const struct traced_field *field, const char *tracepoint)
{
	const char *what = scribe_keep(scribe, xasprintf("%s's %s", tracepoint, field->name));
	struct slice slice = { what, start + field->offset, field->size };
	uint32_t location = view_get(view, slice);

	if (field->kind == TRACED_DATA_LOC)
		note_string(scribe, view,
			    (struct slice){ what, start + (location & 0xffff), location >> 16 });
	else if (field->kind == TRACED_CHARS)
		note_string(scribe, view, slice);
	else if (strstr(field->name, "pid") || strstr(field->name, "tgid"))
		note_task(scribe, view, slice);
	else if (field->size == 8)
		note_address(scribe, view, slice);
	else if (field->size < 8)
		note_number(scribe, view, slice, NATURE_EXACT);
}

static void note_words(struct scribe *scribe, const struct view *view, size_t start, size_t size)
{
	for (size_t at = 0; at < MIN(size, 8UL * WORD_LIMIT); at += 8) {
		const struct view word = view_nth(view, at);

		note_address(scribe, &word,
			     (struct slice){ "the raw data", start + at, MIN(size - at, 8) });
	}
}

static void note_common(struct scribe *scribe, const struct view *view, size_t start)
{
	const struct opened_event *event = &scribe->events[view->event];
	const struct slice type = { "common_type", start, 2 };

	if (!event->source.is_local)
		note_name(scribe, view, type,
			  view_get(view, type) == event->source.key ? "its own" : "another");
	note_number(scribe, view, (struct slice){ "common_flags", start + 2, 1 }, NATURE_EXACT);
	note_number(scribe, view, (struct slice){ "common_preempt_count", start + 3, 1 },
		    NATURE_EXACT);
	note_task(scribe, view, (struct slice){ "common_pid", start + 4, 4 });
}

void note_raw(struct scribe *scribe, const struct view *view, size_t offset)
{
	const struct opened_event *event = &scribe->events[view->event];
	const struct slice length = { "the size of the raw data", offset, 4 };
	const struct named_source *tracepoint = NULL;
	int probe = scribe->program->steps[event->step].probe;
	size_t size = view_get(view, length), start = offset + length.size;
	struct traced_field field;

	if (probe != NONE && fetch_depends_on_build(scribe, scribe->state.probes[probe])) {
		/* A string's length may differ too. */
		note_build(scribe, view, length.what, scribe->step, size);
		size = MIN(size, COMMON_SIZE);
	}
	note_number(scribe, view, length, NATURE_EXACT);
	if (!source_is_tracing(&event->source) || size < COMMON_SIZE) {
		note_words(scribe, view, start, size & ~7UL);
		return;
	}
	note_common(scribe, view, start);
	if (event->source.prog_type == PROG_TRACEPOINT) {
		tracepoint = source_with_id(&scribe->facts->layouts, event->source.key);
		for (const char *layout = tracepoint ? tracepoint->fields : "";
		     tracepoint && next_traced_field(&layout, &field);)
			note_field(scribe, view, start, &field, tracepoint->name);
	} else {
		note_words(scribe, view, start + COMMON_SIZE, size - COMMON_SIZE);
	}
}
