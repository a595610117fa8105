/* When a ring wakes its readers. */
#include "harness/oracle/model/internal.h"

static void wake(struct ring *ring, struct event *event, uint64_t advance)
{
	ring->wakeup_position += advance;
	ring->readable = YES;
	range_add(&event->now.wakeups, exactly(1));
	event->traits |= BIT(TRAIT_WOKE);
}

/* perf_event_open(2): wakeup_events counts samples, wakeup_watermark bytes. */
void follow_wakeups(struct model *model, int index, uint64_t position)
{
	struct ring *ring = &model->rings[index];

	ring->wakeups_unknown |= ring->now.blind;
	for_each_record(record, model) {
		struct event *event = &model->events[MAX(record->event, 0)];

		if (record->ring != index || ring->wakeups_unknown)
			continue;
		/* Records that interrupt one another are counted in another order. */
		ring->wakeups_unknown = event->source.kind >= SOURCE_CLOCK && event->now.noisy;
		if (!event->attr.watermark && event->attr.wakeup_events > INT32_MAX)
			ring->wakeups_unknown |= model_imitates(model, WAKEUP_EVENTS_IS_SIGNED);
		position += record->size;
		if (record->type == PERF_RECORD_LOST)
			continue;
		if (position - ring->wakeup_position > ring->watermark)
			wake(ring, event, ring->watermark);
		if (record->type == PERF_RECORD_SAMPLE && !event->attr.watermark &&
		    event->attr.wakeup_events &&
		    ++ring->wakeup_samples >= event->attr.wakeup_events) {
			ring->wakeup_samples -= event->attr.wakeup_events;
			wake(ring, event, 1);
		}
	}
	if (ring->wakeups_unknown)
		ring->readable = MAX(ring->readable, MAYBE);
}
