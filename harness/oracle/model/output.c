#include "harness/oracle/model/output.h"

#include <stdlib.h>

#include "harness/oracle/model/garbling.h"
#include "harness/oracle/model/sideband.h"
#include "harness/oracle/model/split.h"
#include "harness/oracle/model/usage.h"
#include "harness/oracle/model/wakeups.h"

/* Limits on a LOST record with its trailer, a side-band record, and raw data. */
#define LOST_SIZE 72
#define SIDEBAND_SIZE 768
#define PLAIN_RAW_SIZE 64

/* More than the C library and the kernel map for a task by themselves. */
#define MAPPINGS_OF_AN_EXEC 48
#define MAPPINGS_OF_A_STEP 2

/* No CPU writes records faster than this. */
#define RECORD_PACE_NS 200

static uint64_t block_pace(const struct model *model)
{
	return model->facts->cpus *
	       (MIN(model->block.end_ns - model->block.look_ns, UNBOUNDED) / RECORD_PACE_NS + 1);
}

void rings_redirected(struct model *model, unsigned int rings)
{
	for (int index = 0; index < MAX_EVENTS; index++)
		model->rings[index].now.redirected |= rings & BIT(index);
}

void ring_buffer_attach(struct model *model, struct event *event, int ring)
{
	event->rb = ring;
	event->other_rings = 0;
	event->unknown[EVENT_RING] = CAUSE_NONE;
	event->now.rings |= event_rings(event);
	step_changes(model, event, EVENT_RING);
}

void share_output(struct model *model, struct event *event, const struct event *owner)
{
	ring_buffer_attach(model, event, owner->rb);
	event->other_rings = owner->other_rings;
	event->unknown[EVENT_RING] = owner->unknown[EVENT_RING];
	/* The owner may be redirected itself, before or after. */
	if (races_with(model, OP_SET_OUTPUT) && !set_has(model->state.mapped, owner->index)) {
		for (int index = 0; index < MAX_EVENTS; index++)
			event->other_rings |= model->rings[index].mapped ? BIT(index) : 0;
		event_forget(event, EVENT_RING, CAUSE_RACE);
	}
}

void rings_may_be_one(struct model *model, unsigned int rings)
{
	for (int index = 0; index < MAX_EVENTS; index++) {
		if (rings & BIT(index))
			model->rings[index].contents_unknown = CAUSE_SECOND_MAPPING;
	}
	for_each_event(writer, model) {
		if (!(event_rings(writer) & rings))
			continue;
		writer->other_rings |= rings;
		writer->unknown[EVENT_RING] = CAUSE_SECOND_MAPPING;
	}
}

static size_t largest_record(const struct event *event)
{
	bool is_plain = event->source.kind != SOURCE_OTHER && !event->source.has_fetch;
	struct event_attr attr = event->attr;
	size_t size = 0;

	/* No hit has a long callchain. */
	if (!source_is_async(&event->source) && event->source.kind != SOURCE_OUTPUT &&
	    !event->now.disturbed)
		attr.sample_max_stack = MIN(attr.sample_max_stack, 16);
	if (event->now.samples.high)
		size = sample_size_limit(&attr, is_plain ? PLAIN_RAW_SIZE : ANY_RAW_SIZE);
	return MAX(size, attr_has_sideband(&attr) || event->now.async ? SIDEBAND_SIZE : 0);
}

/* Follows __perf_output_begin(): why a record of this block may have been dropped. */
static enum cause may_lose(const struct model *model, const struct ring *ring)
{
	uint64_t used = ring->backward ? ring->tail - ring->head : ring->head - ring->tail;
	uint64_t least_room = ring->size - MIN(used + 1, ring->size);

	if (ring->now.undecodable)
		return ring->now.undecodable;
	if (ring->now.redirected)
		return CAUSE_SAME_STEP;
	for_each_event(event, model) {
		if (ring->now.writers & BIT(event->index) && !ring->overwrite &&
		    least_room < largest_record(event) + LOST_SIZE)
			return CAUSE_RING_FULL;
	}
	return cause_if(ring->paused != NO, CAUSE_RING_FULL);
}

static uint64_t fewest_other_records(const struct event *event)
{
	uint64_t due = 0;

	for (unsigned int i = 0; i < event->now.sideband_count; i++)
		due += event->now.sideband[i].due == YES;
	return due;
}

/* The side-band records of a task that the model does not list. */
static uint64_t most_incidental_records(const struct model *model, const struct event *event,
					int actor)
{
	struct range switches = task_switches(model, actor);
	uint64_t most = 0;

	if (!task_may_run(&model->tasks[actor]) || event->children[actor].most == STATE_ABSENT)
		return 0;
	for (int i = 0;
	     i < model->block.count &&
	     attr_asks_for(&event->attr, event->attr.mmap2 ? PERF_RECORD_MMAP2 : PERF_RECORD_MMAP);
	     i++)
		most += model->block.steps[i].op == OP_EXEC ? MAPPINGS_OF_AN_EXEC :
							      MAPPINGS_OF_A_STEP;
	return most + (event->attr.context_switch ? MIN(2 * switches.high, block_pace(model)) : 0);
}

/* Of the records other than samples. */
static uint64_t most_other_records(const struct model *model, const struct event *event)
{
	const struct event_attr *attr = &event->attr;
	uint64_t most = event->now.sideband_count;

	if (event->source.is_hardware || event->now.disturbed)
		return UNBOUNDED;
	if (!event->now.may_be_enabled)
		return most;
	if (group_may_be_throttled(model, event))
		most += block_pace(model);
	if (!attr_has_sideband(attr))
		return most;
	if (is_cpu_event(event) || attr->ksymbol || attr->text_poke || attr->bpf_event ||
	    attr->defer_output || most == MAX_SIDEBAND)
		return most + block_pace(model);
	for (int actor = 0; actor < MAX_ACTORS; actor++)
		most += most_incidental_records(model, event, actor);
	return most;
}

/* The records of @event that were due in a ring, and are not there. */
static struct range missing_records(const struct model *model, int index, const struct event *event)
{
	const struct ring *ring = &model->rings[index];
	const struct prediction *now = &event->now;
	struct range missing = range_minus(
		now->samples, count_records(model, index, event->index, PERF_RECORD_SAMPLE));

	if (ring->now.incomplete || ring->now.redirected || now->racing ||
	    event->unknown[EVENT_RING])
		missing = up_to(now->samples);
	else if (ring->paused == YES)
		missing.low += model->block.steps->fail ? 0 : fewest_other_records(event);
	range_add(&missing, between(0, most_other_records(model, event)));
	missing.cause = missing.cause ?: ring->now.may_lose;
	return missing;
}

/*
 * A full ring that refuses a record may still take a smaller one after it. The samples that follow
 * such a LOST record are of later hits, by as many as it tells of if all those were @event's
 * samples.
 */
static void pass_over_losses(struct model *model, int index, struct event *event)
{
	const struct ring *ring = &model->rings[index];
	bool is_alone = ring->now.writers == BIT(event->index) && !attr_has_sideband(&event->attr);
	struct range earlier = ring->lost;
	unsigned int passed = 0;

	for (size_t i = 0; i < model->record_count; i++) {
		struct record *record = &model->records[i];

		if (record->ring != index)
			continue;
		if (record->type == PERF_RECORD_LOST &&
		    record_get(record, 16, 8) > (uint64_t)earlier.low) {
			event->now.in_order &= is_alone && range_is_exact(earlier);
			passed += record_get(record, 16, 8) - earlier.low;
		} else if (record->type == PERF_RECORD_SAMPLE && record->event == event->index) {
			record->position += passed;
		}
		earlier = exactly(0);
	}
}

static void weigh_losses(struct model *model, int index)
{
	struct ring *ring = &model->rings[index];

	ring->now.may_lose = may_lose(model, ring);
	if (!ring->now.may_lose || !ring->size)
		return;
	if (ring->has_newer_records)
		range_add(&ring->now.lost, any_number(CAUSE_NEWER_RECORD));
	for_each_event(event, model) {
		struct range missing;

		if (!(ring->now.writers & BIT(event->index)))
			continue;
		pass_over_losses(model, index, event);
		missing = missing_records(model, index, event);
		range_add(&ring->now.lost, missing);
		range_add(&missing,
			  ring->has_newer_records ? any_number(CAUSE_NEWER_RECORD) : exactly(0));
		range_add(&event->now.lost, missing);
		range_add(&event->lost_samples, missing);
	}
}

static void read_ring(struct model *model, int index, const struct ring_look *look)
{
	struct ring *ring = &model->rings[index];
	const struct wire_ring *positions = look->positions;
	uint64_t old = ring->backward ? -positions->old_head : positions->old_head;
	uint64_t fresh = (ring->backward ? -positions->head : positions->head) - old;
	bool whole = fresh == look->size;

	ring->head = positions->head;
	ring->now.wrote = true;
	if (!ring->now.undecodable) {
		ring->now.incomplete = cause_if(!whole, CAUSE_OVERWRITTEN);
		ring->now.malformed = !ring->overwrite && !whole;
		if (whole || ring->backward)
			split_records(model, index, look, whole);
	}
	follow_wakeups(model, index, old);
	for_each_event(event, model) {
		if (ring->now.writers & BIT(event->index))
			event->now.in_order &= !ring->now.incomplete;
	}
}

static enum cause find_writers(struct model *model, int index)
{
	struct ring *ring = &model->rings[index];
	enum cause undecodable = ring->contents_unknown;

	for_each_event(event, model) {
		if (!(event->now.rings & BIT(index)))
			continue;
		ring->now.writers |= BIT(event->index);
		undecodable = undecodable ?: event->unknown[EVENT_ATTR];
	}
	if (!undecodable && ring_may_stall(model, ring))
		undecodable = ring->contents_unknown = CAUSE_KNOWN_DEFECT;
	return undecodable ?: cause_if(ring_is_garbled(model, ring), CAUSE_KNOWN_DEFECT);
}

void read_rings(struct model *model)
{
	const struct observed_step *seen = model->block.last;
	unsigned int in_use = 0;

	free(model->records);
	model->records = NULL;
	model->record_count = 0;
	meet_warning_defects(model);
	for_each_event(event, model)
		in_use |= event->now.rings;
	for (int index = 0; index < MAX_EVENTS; index++) {
		struct ring *ring = &model->rings[index];

		if (!ring->mapped && !(in_use & BIT(index)))
			continue;
		/* A full reply may have left out records, and with them where the head is. */
		if (seen->flooded)
			ring->contents_unknown = CAUSE_FLOOD;
		ring->now.incomplete = ring->now.undecodable = find_writers(model, index);
		if (ring->mapped && seen->rings[index].positions)
			read_ring(model, index, &seen->rings[index]);
		else if (ring->now.undecodable) /* a size that wraps to 0 still wakes the reader */
			follow_wakeups(model, index, ring->head);
		weigh_losses(model, index);
	}
}

void commit_rings(struct model *model)
{
	for (struct ring *ring = model->rings; ring < model->rings + MAX_EVENTS; ring++) {
		ring->was_mapped = ring->mapped;
		range_add(&ring->lost, ring->now.lost);
		/* A LOST record may be among what could not be read. */
		if (ring->now.incomplete && ring->now.wrote)
			ring->lost.low = 0;
	}
	for_each_record(record, model) {
		struct ring *ring = &model->rings[record->ring];

		if (record->type == PERF_RECORD_LOST)
			ring->lost = range_minus(ring->lost, record_get(record, 16, 8));
	}
}
