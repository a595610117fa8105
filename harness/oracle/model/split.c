#include "harness/oracle/model/split.h"

#include <string.h>

#include "harness/oracle/model/garbling.h"
#include "harness/oracle/model/sideband.h"

/* Where a known defect shifts the last fields of a sample, only those before them are found. */
static void decode(struct record *record, const struct event *event)
{
	struct event_attr attr;

	if (!event->now.late_fields || record->type != PERF_RECORD_SAMPLE) {
		record_decode(record, &event->attr);
		return;
	}
	attr = event->attr;
	attr.sample_type &= ~AFTER_STACK_DUMP;
	record_decode(record, &attr);
	record->layout_size = MAX(record->layout_size, record->size);
	record->well_formed = record->layout_size == record->size;
}

static bool carries_id(const struct event *event, uint32_t type)
{
	return event->attr.sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER) &&
	       (type == PERF_RECORD_SAMPLE || event->attr.sample_id_all);
}

static bool has_own_id(struct record *record, const struct event *event)
{
	decode(record, event);
	if (record->type == PERF_RECORD_LOST)
		return record_get(record, 8, 8) == event->id;
	return record->well_formed &&
	       record_part(record, record->parts[PART_IDENTIFIER] ? PART_IDENTIFIER : PART_ID) ==
		       event->id;
}

/* A leader that does not sample may still tell of its group's throttling. */
static bool may_write(const struct model *model, const struct event *event, uint32_t type)
{
	return attr_asks_for(&event->attr, type) ||
	       ((type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE) &&
		kernel_has(model->facts, THROTTLES_WHOLE_GROUPS) != NO);
}

/* With no writer that fits, the first is blamed, and the rules say what is wrong. */
/* BPF output ignores exclude_kernel, but newer kernels then leave the kernel's registers empty. */
static void drop_hidden_parts(const struct model *model, const struct event *event,
			      struct record *record)
{
	static const enum part hidden[] = { PART_IP, PART_REGS_INTR };

	if (!event->attr.exclude_kernel || !(record->misc & PERF_RECORD_MISC_KERNEL) ||
	    kernel_has(model->facts, GUARDS_KERNEL_ADDRESSES) == NO)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(hidden); i++) {
		if (!record_part(record, hidden[i]))
			record->parts[hidden[i]] = 0;
	}
}

static void attribute(const struct model *model, const struct ring *ring, struct record *record)
{
	const struct event *first = NULL, *asker = NULL, *match = NULL;
	unsigned int askers = 0, matches = 0;
	bool all_carry_ids = true, some_may_sample = false;

	/* A sample's id may be what is wrong, so look first at who had cause to write one. */
	for_each_event(event, model)
		some_may_sample |= record->type == PERF_RECORD_SAMPLE &&
				   ring->now.writers & BIT(event->index) && event->now.samples.high;

	for_each_event(event, model) {
		if (!(ring->now.writers & BIT(event->index)))
			continue;
		first = first ?: event;
		if (!may_write(model, event, record->type) ||
		    (some_may_sample && !event->now.samples.high))
			continue;
		askers++;
		asker = asker ?: event;
		all_carry_ids &=
			record->type == PERF_RECORD_LOST || carries_id(event, record->type);
		if (has_own_id(record, event)) {
			match = event;
			matches++;
		}
	}
	if (askers > 1 && (!all_carry_ids || matches > 1))
		return;
	match = match ?: asker ?: first;
	if (match) {
		record->event = match->index;
		decode(record, match);
		drop_hidden_parts(model, match, record);
	}
}

static void reverse(struct record *records, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		struct record other = records[count - 1 - i];

		records[count - 1 - i] = records[i];
		records[i] = other;
	}
}

/* A backward ring has the newest record first, but a LOST still lies ahead of its record. */
static void order_by_age(struct record *records, size_t count)
{
	reverse(records, count);
	for (size_t i = 1; i < count; i++) {
		if (records[i].type == PERF_RECORD_LOST)
			reverse(&records[i - 1], 2);
	}
}

void split_records(struct model *model, int index, const struct ring_look *look, bool whole)
{
	struct ring *ring = &model->rings[index];
	unsigned int seen[PERF_RECORD_MAX] = { 0 }, samples[MAX_EVENTS] = { 0 };
	size_t first = model->record_count;

	for (size_t at = 0; at < look->size;) {
		struct record record = { .bytes = look->bytes + at, .ring = index, .event = NONE };

		memcpy(&record.type, record.bytes, RECORD_HEADER_SIZE);
		if (record.size < RECORD_HEADER_SIZE || record.size % 8 ||
		    record.size > look->size - at) {
			ring->now.malformed = whole;
			ring->now.incomplete = whole ? CAUSE_EARLIER_FAILURE : CAUSE_OVERWRITTEN;
			break;
		}
		record.index = record.type < PERF_RECORD_MAX ? seen[record.type]++ : 0;
		if (record_is_newer(&record)) {
			ring->has_newer_records = true;
			ring->wakeups_unknown = CAUSE_NEWER_RECORD;
		} else {
			attribute(model, ring, &record);
			ring->now.incomplete =
				record.event == NONE ? CAUSE_WHICH_WRITER : ring->now.incomplete;
		}
		*ARRAY_APPEND(model->records, model->record_count) = record;
		at += record.size;
	}
	if (ring->backward && model->record_count > first)
		order_by_age(model->records + first, model->record_count - first);
	for (size_t i = first; i < model->record_count; i++) {
		struct record *record = &model->records[i];

		if (record->type == PERF_RECORD_SAMPLE && record->event != NONE)
			record->position = samples[record->event]++;
	}
}
