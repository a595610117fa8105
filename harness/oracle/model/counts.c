#include "harness/oracle/model/counts.h"

#include "harness/oracle/model/twins.h"

/* An asynchronous event that samples every hit has just shown how many there were. */
static void count_by_samples(const struct model *model, struct event *event)
{
	uint64_t samples;

	/* For a CPU-wide event they may be from the step before; ledger.c allows for that. */
	if (!shows_each_hit(model, event) || is_cpu_event(event))
		return;
	samples = count_records(model, event->rb, event->index, PERF_RECORD_SAMPLE);
	event->now.hits = between(
		model->block.steps->op == OP_READ || event->now.changed_by[EVENT_COUNT] ? 0 :
											  samples,
		samples);
}

/* On the executor's CPU, the signals of a task's overflows have come by the end of its step. */
static void signal_by_samples(const struct model *model, struct event *event)
{
	uint64_t samples;

	if (!event->now.async || is_cpu_event(event) || model->facts->cpus > 1 ||
	    event->past.progs || !event_is_steady(model, event) ||
	    !event_fully_seen(model, event) || event->source.is_hardware || event_may_batch(event))
		return;
	samples = count_records(model, event->rb, event->index, PERF_RECORD_SAMPLE);
	event->now.signals = between(MIN(samples, 1), samples);
	for (int actor = 0; actor < MAX_ACTORS; actor++)
		event->now.traps[actor].high = MIN(event->now.traps[actor].high,
						   MAX(samples, event->now.traps[actor].low));
}

/* Events whose values perf_event_sync_stat() mixes can hold no more than all of them counted. */
static void pool_counts(struct model *model)
{
	struct range pool = { .cause = CAUSE_KNOWN_DEFECT };

	for_each_event(event, model) {
		if (event->unknown[EVENT_TIMES])
			range_add(&pool, between(0, event->past.most_hits + event->now.hits.high));
	}
	for_each_event(event, model) {
		if (event->unknown[EVENT_TIMES])
			event->count = event->child_count = pool;
	}
}

void predict_counts(struct model *model)
{
	for_each_event(event, model) {
		count_by_samples(model, event);
		count_by_witness(model, event);
		signal_by_samples(model, event);
	}
	pool_counts(model);
}

/* No part of a count is more than the whole. */
static void learn_count(struct event *event, uint64_t value)
{
	event->count = exactly(MIN(value, UNBOUNDED));
	event->unknown[EVENT_COUNT] = CAUSE_NONE;
	if (source_is_async(&event->source) || event->unknown[EVENT_TIMES])
		return;
	if (event->child_count.high > value)
		event->child_count = between(MIN(event->child_count.low, value), value);
	for_each_child(child, event) {
		if (child->count.high > value)
			child->count = between(MIN(child->count.low, value), value);
	}
}

static void learn_from_read(struct model *model, const struct event *event,
			    const struct observed_step *seen)
{
	const struct event *members[MAX_EVENTS] = { event };
	uint64_t format = event->attr.read_format;
	bool is_group = format & PERF_FORMAT_GROUP;
	unsigned int count = is_group ? event_group(model, event, members) : 1;

	if (event->unknown[EVENT_ATTR] || (is_group && event->unknown[EVENT_GROUP]) ||
	    seen->data_size != 8 * read_layout(format, count, 0).words ||
	    (is_group && seen->data[0] != count))
		return;
	for (unsigned int i = 0; i < count; i++)
		learn_count(&model->events[members[i]->index],
			    seen->data[read_layout(format, count, i).value]);
}

/* Keeps only what is known about the hits since the last overflow. */
static void reduce_period_used(const struct event *event, struct range *used)
{
	uint64_t period = event->period.low;

	if (range_is_exact(event->period) && !event->unknown[EVENT_ORIGINAL] &&
	    used->low / period == used->high / period)
		*used = between(used->low % period, used->high % period);
	else
		*used = between(0, period - 1);
}

void commit_counts(struct model *model)
{
	const struct block *block = &model->block;

	if (!in_race(model) && block->steps->op == OP_READ && step_succeeded(block->seen))
		learn_from_read(model, &model->events[block->steps->event], block->seen);
	for_each_event(event, model) {
		const struct prediction *now = &event->now;

		range_add(&event->count, now->hits);
		event->past.has_counted |= now->hits.low;
		event->past.most_hits = MIN(event->past.most_hits + now->hits.high, UNBOUNDED);
		event->overflow.pending_kill |=
			now->signals.high &&
			(!event->overflow.fasync || now->async || event_hits_unknown(event));
		if (!is_sampling_event(event))
			continue;
		for_each_child(child, event)
			reduce_period_used(event, &child->period_used);
	}
}
