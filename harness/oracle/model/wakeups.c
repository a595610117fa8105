#include "harness/oracle/model/wakeups.h"

#include "harness/oracle/model/sideband.h"

/* Follows perf_output_wakeup(). */
static void output_wakeup(struct ring *ring, struct event *event, uint64_t advance)
{
	ring->wakeup += advance;
	ring->poll = YES;
	range_add(&event->now.wakeups, exactly(1));
}

/* Follows the end of perf_output_sample(). */
static void count_sample(struct model *model, struct ring *ring, struct event *event)
{
	int64_t wakeup_events = event->attr.wakeup_events;

	if (event->attr.watermark || !wakeup_events)
		return;
	if (wakeup_events > INT32_MAX && model_imitates(model, WAKEUP_EVENTS_IS_SIGNED))
		wakeup_events = (int32_t)wakeup_events;
	ring->events = (int32_t)(ring->events + 1LL);
	if (ring->events < wakeup_events)
		return;
	ring->events = (int32_t)(ring->events - wakeup_events);
	output_wakeup(ring, event, 1);
}

static uint64_t written_since(const struct ring *ring, uint64_t start)
{
	return ring->now.wrote && !ring->now.undecodable ?
		       (ring->backward ? -ring->head : ring->head) - start :
		       0;
}

void follow_wakeups(struct model *model, int index, uint64_t position)
{
	struct ring *ring = &model->rings[index];
	const uint64_t start = position;

	ring->wakeups_unknown = ring->wakeups_unknown ?: ring->now.incomplete;
	for_each_record(record, model) {
		struct event *event = &model->events[MAX(record->event, 0)];

		if (record->ring != index || ring->wakeups_unknown)
			continue;
		/* Records that interrupt one another are counted in another order. */
		if (event->source.kind >= SOURCE_CLOCK && event->now.async &&
		    !ring_has_lone_timer(model, ring))
			ring->wakeups_unknown = CAUSE_ASYNCHRONOUS;
		position += record->size;
		if (record->type == PERF_RECORD_LOST)
			continue;
		/* Follows __perf_output_begin(). */
		if (position - ring->wakeup > ring->watermark)
			output_wakeup(ring, event, ring->watermark);
		if (record->type == PERF_RECORD_SAMPLE)
			count_sample(model, ring, event);
	}
	/* In whatever order, twice the watermark cannot be written without a wake-up. */
	if (ring->wakeups_unknown)
		ring->poll = MAX(ring->poll,
				 written_since(ring, start) > 2 * ring->watermark ? YES : MAYBE);
}
