#include "harness/oracle/model/event.h"

static void forget_state(struct event *event)
{
	event->in_error = MIN(event->in_error, MAYBE);
	for_each_child(child, event) {
		child->least = MIN(child->least, STATE_OFF);
		child->most = MAX(child->most, STATE_INACTIVE);
		if (event->attr.enable_on_exec)
			child->enable_on_exec = MAYBE;
	}
}

void event_forget(struct event *event, enum quantity quantity, enum cause cause)
{
	event->unknown[quantity] = cause;
	switch (quantity) {
	case EVENT_STATE:
		forget_state(event);
		break;
	case EVENT_COUNT:
		event->count = event->child_count = any_number(cause);
		for_each_child(child, event)
			child->count = any_number(cause);
		break;
	case EVENT_PERIOD:
		event->period = event->past.periods;
		event_forget_period_left(event);
		break;
	case EVENT_RING:
		event->other_rings |= event->now.rings;
		break;
	default:
		break;
	}
}

void event_forget_period_left(struct event *event)
{
	for_each_child(child, event)
		child->period_used = between(0, MAX(event->period.low, 1) - 1);
}

enum maybe child_is_enabled(const struct event *event, const struct child *child)
{
	bool may_stop = event->unknown[EVENT_LIMIT] || event->unknown[EVENT_ATTR];

	return MIN(child_reaches(child, STATE_INACTIVE), may_stop ? MAYBE : YES);
}

enum maybe event_is_attached(const struct event *event)
{
	enum maybe attached = NO;

	for_each_child(child, event)
		attached = MAX(attached, child_exists(child));
	return attached;
}

bool event_may_batch(const struct event *event)
{
	const struct event_attr *attr = &event->attr;

	return is_counter(event) && attr->precise_ip && !attr->freq &&
	       (!attr->wakeup_events || attr->watermark) &&
	       !(attr->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
				      PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CGROUP));
}

bool event_samples_every_hit(const struct event *event)
{
	return is_sampling_event(event) && !is_counter(event) && !event->attr.freq &&
	       (event->attr.sample_type & PERF_SAMPLE_PERIOD || event->period.high == 1);
}

enum maybe event_matches(const struct event *event, const struct hit *hit)
{
	if (!event->unknown[EVENT_SOURCE])
		return source_matches(&event->source, hit);
	return hit->moment == AT_LOAD || hit->moment == AT_STORE || hit->moment == AT_EXECUTE ?
		       MAYBE :
		       NO;
}

enum cause event_hits_unknown(const struct event *event)
{
	return event->now.disturbed ?: cause_if(event->now.racing, CAUSE_RACE);
}

struct range event_count(const struct event *event)
{
	return range_sum(event->now.racing ? range_hull(event->now.count_before, event->count) :
					     event->count,
			 up_to(event->now.hits));
}

struct range event_period_for(const struct event *event, uint64_t value)
{
	if (!value)
		return exactly(0);
	if (event->source.kind == SOURCE_CLOCK)
		return exactly(MIN(MAX(value, MIN_CLOCK_PERIOD), UNBOUNDED));
	return event->attr.freq ? at_least(1) : exactly(MIN(value, UNBOUNDED));
}
