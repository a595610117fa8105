/* Cuts a ring's new bytes into records, and pairs each with its like in another run. */
#include <string.h>

#include "harness/differ/parts.h"
#include "harness/oracle/model/sideband.h"
#include "harness/program/attr.h"

/* How many records of one writer and type, in one step, are compared field by field. */
static const unsigned int compared[] = { [PACE_HITS] = 64, [PACE_TASKS] = 4, [PACE_TIMER] = 3 };

/* Stands for the writer of a record that fits none, or several. */
#define ANY_WRITER MAX_EVENTS

/* The longest side-band record about a guest's files and tasks, with a LOST record ahead of it. */
#define LONGEST_SIDEBAND 256

struct cut {
	struct record record; /* its event has its layout, if any has */
	int writer; /* or ANY_WRITER */
};

struct cutter {
	struct scribe *scribe;
	int ring;
	struct cut *cuts;
	size_t count;
	unsigned int of_type[PERF_RECORD_MAX]; /* [0] is for those of no known type */
	unsigned int samples[ANY_WRITER + 1];
	bool is_crowded; /* a timer's samples may have taken the room of other records */
};

static bool has_other_id(const struct record *record, const struct opened_event *event)
{
	enum part part = record->parts[PART_IDENTIFIER] ? PART_IDENTIFIER : PART_ID;

	return record->parts[part] && record_part(record, part) != event->id;
}

/* The events that could have written @record, as bits. */
static unsigned int fitting_writers(const struct cutter *cutter, struct record *record, bool by_id)
{
	unsigned int fitting = 0;

	for_each_member(writer, cutter->scribe->rings[cutter->ring].writers) {
		const struct opened_event *event = &cutter->scribe->events[writer];

		record_decode(record, &event->attr);
		set_put(&fitting, writer,
			record->well_formed && attr_asks_for(&event->attr, record->type) &&
				!(by_id && has_other_id(record, event)));
	}
	return fitting;
}

static bool have_same_layout(const struct event_attr *a, const struct event_attr *b)
{
	return a->sample_type == b->sample_type && a->sample_id_all == b->sample_id_all &&
	       a->sample_regs_user == b->sample_regs_user &&
	       a->sample_regs_intr == b->sample_regs_intr;
}

/* Of several writers, the least predictable stands for all. */
static void attribute(const struct cutter *cutter, struct cut *cut)
{
	const struct scribe *scribe = cutter->scribe;
	struct record *record = &cut->record;
	unsigned int fitting =
		fitting_writers(cutter, record, true) ?: fitting_writers(cutter, record, false);
	const struct opened_event *chosen = NULL;

	cut->writer = __builtin_popcount(fitting) == 1 ? __builtin_ctz(fitting) : ANY_WRITER;
	for_each_member(writer, fitting) {
		const struct opened_event *event = &scribe->events[writer];

		if (chosen && !have_same_layout(&chosen->attr, &event->attr))
			return;
		if (!chosen || pace_of(scribe, event) > pace_of(scribe, chosen))
			chosen = event;
	}
	if (!chosen)
		return;
	record->event = chosen - scribe->events;
	record_decode(record, &chosen->attr);
}

/* Gives whether the records add up to the bytes. */
static bool cut_records(struct cutter *cutter, const struct ring_look *look)
{
	for (size_t at = 0; at < look->size;) {
		struct cut cut = { { .bytes = look->bytes + at, .event = NONE } };
		struct record *record = &cut.record;

		memcpy(&record->type, record->bytes, RECORD_HEADER_SIZE);
		if (record->size < RECORD_HEADER_SIZE || record->size % 8 ||
		    record->size > look->size - at)
			return false;
		at += record->size;
		record->type = record->type < PERF_RECORD_MAX ? record->type : 0;
		record->index = cutter->of_type[record->type]++;
		if (!record->type)
			continue;
		attribute(cutter, &cut);
		cutter->samples[cut.writer] += record->type == PERF_RECORD_SAMPLE;
		*ARRAY_APPEND(cutter->cuts, cutter->count) = cut;
	}
	return true;
}

static enum pace ring_pace(const struct cutter *cutter, uint32_t type)
{
	enum pace pace = PACE_HITS;

	for_each_member(writer, cutter->scribe->rings[cutter->ring].writers)
		pace = MAX(pace,
			   record_pace(cutter->scribe, &cutter->scribe->events[writer], type));
	return pace;
}

static bool is_crowded(const struct cutter *cutter, const struct wire_page *page)
{
	const struct scribe *scribe = cutter->scribe;
	uint64_t longest = LONGEST_SIDEBAND, used;
	struct {
		uint64_t data_head, data_tail, data_offset, data_size;
	} control;

	if (!page || ring_pace(cutter, PERF_RECORD_SAMPLE) != PACE_TIMER)
		return false;
	memcpy(&control, page->positions, sizeof(control));
	used = scribe->events[cutter->ring].attr.write_backward ?
		       control.data_tail - control.data_head :
		       control.data_head - control.data_tail;
	for (size_t i = 0; i < cutter->count; i++)
		longest = MAX(longest, cutter->cuts[i].record.size);
	return control.data_size - used <= longest;
}

static const char *record_name(uint32_t type)
{
	return type == PERF_RECORD_SAMPLE  ? "a sample" :
	       name_of(record_names, type) ?:
					     "an unknown record";
}

static struct view ring_view(const struct cutter *cutter, enum measure_kind kind, uint32_t type)
{
	struct view view = view_of(cutter->scribe, record_name(type), kind, cutter->ring);

	view.event = cutter->ring;
	view.measure.type = type;
	return view;
}

static bool is_asked_for(const struct cutter *cutter, uint32_t type)
{
	for_each_member(writer, cutter->scribe->rings[cutter->ring].writers) {
		if (attr_asks_for(&cutter->scribe->events[writer].attr, type))
			return true;
	}
	return false;
}

/* A kernel worker writes some of these, on a CPU of its own choice that the event may not watch. */
static void note_workers(const struct cutter *cutter)
{
	struct scribe *scribe = cutter->scribe;
	const struct view view = ring_view(cutter, MEASURE_NONE, 0);

	if (scribe->facts->cpus > 1 &&
	    scribe->transcript->durations[scribe->step] >= SHORTEST_TICK &&
	    (is_asked_for(cutter, PERF_RECORD_TEXT_POKE) ||
	     is_asked_for(cutter, PERF_RECORD_KSYMBOL) ||
	     is_asked_for(cutter, PERF_RECORD_BPF_EVENT)))
		note_build(scribe, &view, "workers", scribe->step,
			   cutter->of_type[PERF_RECORD_TEXT_POKE] +
				   cutter->of_type[PERF_RECORD_KSYMBOL] +
				   cutter->of_type[PERF_RECORD_BPF_EVENT]);
}

static enum nature number_nature(const struct cutter *cutter, enum pace pace)
{
	return nature_at(cutter->scribe, cutter->is_crowded ? PACE_TIMER : pace);
}

/* A timer may fit in one sample more or less, but that it is throttled at all says more. */
static void note_numbers(const struct cutter *cutter)
{
	struct scribe *scribe = cutter->scribe;
	unsigned int writers = scribe->rings[cutter->ring].writers, unasked = 0;
	struct view view;

	for (uint32_t type = 0; type < PERF_RECORD_MAX; type++) {
		enum nature nature = number_nature(cutter, ring_pace(cutter, type));
		unsigned int count = cutter->of_type[type];
		bool is_few = type != PERF_RECORD_SAMPLE && count <= 2 && !cutter->is_crowded;
		struct observable *number;

		view = ring_view(cutter, MEASURE_RECORDS, type);
		view.of = type == PERF_RECORD_SAMPLE ? "samples" : view.of;
		if (!is_asked_for(cutter, type) || type == PERF_RECORD_AUX_OUTPUT_HW_ID || !type) {
			unasked += count;
			continue;
		}
		number = note_value(scribe, &view, (struct slice){ "the number" },
				    is_few ? NATURE_COUNT : nature, count);
		number->is_timed = nature == NATURE_TICKS;
	}
	view = ring_view(cutter, MEASURE_NONE, 0);
	view.of = "records that nobody asked for";
	note_value(scribe, &view, (struct slice){ "the number" }, NATURE_COUNT, unasked);
	view.of = "one writer's samples";
	for_each_member(writer, writers & (writers - 1) ? writers : 0) {
		view.event = writer;
		note_value(scribe, &view, (struct slice){ "the number" },
			   number_nature(cutter, pace_of(scribe, &scribe->events[writer])),
			   cutter->samples[writer]);
	}
}

static const struct symbol *poked_function(const struct cutter *cutter, const struct cut *cut)
{
	if (cut->record.type != PERF_RECORD_TEXT_POKE)
		return NULL;
	return symbols_at(&cutter->scribe->facts->symbols, record_get(&cut->record, 8, 8));
}

/* The order of a static key's sites is the linker's, so pokes are paired within each function. */
static unsigned int count_earlier_likes(const struct cutter *cutter, const struct cut *cut)
{
	const struct symbol *function = poked_function(cutter, cut);
	unsigned int count = 0;

	for (const struct cut *other = cutter->cuts; other < cut; other++)
		count += other->writer == cut->writer && other->record.type == cut->record.type &&
			 poked_function(cutter, other) == function;
	return count;
}

static void note_record(const struct cutter *cutter, const struct cut *cut, unsigned int nth)
{
	struct scribe *scribe = cutter->scribe;
	const struct record *record = &cut->record;
	const struct symbol *function = poked_function(cutter, cut);
	struct view view = ring_view(cutter, MEASURE_RECORD, record->type);
	bool is_timed = ring_pace(cutter, record->type) == PACE_TIMER;

	view.measure.index = record->index;
	view.bytes = record->bytes;
	view.size = record->size;
	view.event = record->event;
	view = view_nth(&view, nth << 8 | cut->writer);
	for (const char *letter = function ? function->name : ""; *letter; letter++)
		view = view_nth(&view, *letter);
	if (record->event != NONE)
		is_timed = record_pace(scribe, &scribe->events[record->event], record->type) ==
			   PACE_TIMER;
	if (record->type != PERF_RECORD_SAMPLE)
		note_body(scribe, &view, record);
	if (record->event != NONE)
		note_parts(scribe, &view, record, cut->writer != ANY_WRITER);
	if (is_timed)
		return;
	/* Timing decides whether a CPU's task is preempted, or goes to sleep first. */
	note_number(scribe, &view,
		    (struct slice){ "header.misc", 4,
				    record->type == PERF_RECORD_SWITCH_CPU_WIDE ? 1 : 2 },
		    NATURE_EXACT);
	note_number(scribe, &view, (struct slice){ "header.size", 6, 2 }, NATURE_EXACT);
}

static void note_records(const struct cutter *cutter)
{
	struct scribe *scribe = cutter->scribe;
	unsigned int taken[ANY_WRITER + 1][PERF_RECORD_MAX] = { 0 }, foreign_pokes = 0;
	struct view view = ring_view(cutter, MEASURE_NONE, PERF_RECORD_TEXT_POKE);

	for (const struct cut *cut = cutter->cuts; cut < cutter->cuts + cutter->count; cut++) {
		const struct symbol *function = poked_function(cutter, cut);
		uint32_t type = cut->record.type;
		enum pace pace = cut->writer == ANY_WRITER ?
					 ring_pace(cutter, type) :
					 record_pace(scribe, &scribe->events[cut->writer], type);

		if (function && function_differs(scribe, function))
			foreign_pokes++;
		else if (taken[cut->writer][type]++ < compared[pace])
			note_record(cutter, cut, count_earlier_likes(cutter, cut));
	}
	if (foreign_pokes)
		note_build(scribe, &view, "sites", scribe->step, foreign_pokes);
}

void note_ring(struct scribe *scribe, int ring, const struct ring_look *look,
	       const struct wire_page *page)
{
	struct cutter cutter = { scribe, ring };
	const struct wire_ring *positions = look->positions;
	bool backward = scribe->events[ring].attr.write_backward;
	uint64_t written = !positions ? 0 :
			   backward   ? positions->old_head - positions->head :
					positions->head - positions->old_head;
	struct view view = ring_view(&cutter, MEASURE_MALFORMED, 0);
	bool adds_up;

	/* A forward ring that has been overwritten starts in the middle of a record. */
	if (written != look->size && !backward)
		return;
	adds_up = cut_records(&cutter, look);
	cutter.is_crowded = is_crowded(&cutter, page ?: scribe->rings[ring].page);
	note_workers(&cutter);
	if (written == look->size) {
		view.of = "the ring";
		note_value(scribe, &view, (struct slice){ "the damage" }, NATURE_EXACT, !adds_up);
		note_numbers(&cutter);
	}
	if (cutter.count)
		note_records(&cutter);
	free_indirect(&cutter.cuts);
}
