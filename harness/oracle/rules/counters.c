/* read and count: the counts, times and error state of the events of the modelled PMU. */
#include "harness/oracle/model/competition.h"
#include "harness/oracle/model/counter.h"
#include "harness/oracle/model/usage.h"
#include "harness/oracle/rules/reading.h"
#include "harness/oracle/rules/rules.h"

static const struct promise SCALES = {
	.rule = RULE_COUNT,
	.text = "A count can be scaled by time_enabled and time_running (perf_event_open(2), "
		"read_format), so a counter counts for all of time_running and no longer."
};
static const struct promise EXCLUSIVE = {
	.rule = RULE_READ,
	.text = "While an exclusive group is on the CPU, no other group is (perf_event_open(2), "
		"exclusive)."
};
static const struct promise PINNED = {
	.rule = RULE_READ,
	.text = "A pinned group that cannot be put on the CPU goes into an error state, in which a "
		"read gives end of file, until it is enabled again (perf_event_open(2), pinned)."
};
static const struct promise RDPMC = {
	.rule = RULE_READ,
	.text = "The control page's offset, with the counter that its index names, is the event's "
		"count (perf_event_open(2), MMAP layout and rdpmc instruction)."
};
#define COUNTER_WIDTH 48

static void check_scale(const struct reading *reading, const struct event *event,
			struct read_layout layout)
{
	const struct model *model = reading->judge->model;
	uint64_t running = MIN(word(reading, layout.running), UNBOUNDED / 4);
	uint64_t beside = event->past.time_beside_spins + counter_time_beside_spin(model, event);
	uint64_t spun = running - MIN(running, beside);
	struct range count =
		between(0, running + (event->now.contexts ? event->now.running.high : 0));

	if (!event->attr.exclude_user && !event->past.was_reset && counter_keeps_up(model, event) &&
	    !group_may_be_throttled(model, event) && !event->unknown[EVENT_LIMIT] &&
	    event->cgroup == NONE)
		count.low = spun - MIN(spun, model->block.first * counter_slack(event, 0) +
						     counter_slack(event, spun));
	expect_range(reading->judge,
		     timed(word_check(reading, &SCALES, "count does not fit time_running",
				      layout.value)),
		     word(reading, layout.value),
		     between(count.low * event->source.rate, count.high * event->source.rate));
}

static bool is_flexible_leader(const struct model *model, const struct event *event)
{
	return event->past.first_leader == event->index && !event->attr.pinned &&
	       !event->past.had_children && is_counter(event) && event_competes(model, event);
}

/* The kernel keeps only the flexible groups of its own context off the CPU. */
static void check_exclusion(const struct reading *reading, const struct event *event, int index)
{
	const struct model *model = reading->judge->model;
	uint64_t time =
		is_cpu_event(event) ?
			by_sched_clock(model, exactly(model->block.end_ns - model->start_ns)).high :
			model->tasks[event->ctx].most_time + task_time(model, event->ctx).high;

	for_each_event(other, model) {
		if (other != event && other->ctx == event->ctx &&
		    (other->attr.exclusive || event->attr.exclusive) &&
		    is_flexible_leader(model, other) && is_flexible_leader(model, event) &&
		    other->cgroup == NONE && event->cgroup == NONE)
			expect_range(
				reading->judge,
				timed(word_check(reading, &EXCLUSIVE,
						 "time_running overlaps that of an exclusive group",
						 index)),
				word(reading, index),
				between(0, time - MIN(time, other->time_running.low)));
	}
}

bool times_may_be_torn(struct judge *judge, const struct event *event)
{
	return is_counter(event) && is_sampling_event(event) && !event->attr.exclude_kernel &&
	       judge_imitates(judge, NMI_TEARS_TIMES);
}

void check_counter_times(const struct reading *reading, const struct event *leader,
			 struct read_layout layout)
{
	if (!is_counter(leader) || reading->sample || layout.running < 0 ||
	    in_race(reading->judge->model))
		return;
	if (!leader->past.period_changed || !event_may_batch(leader) ||
	    !judge_imitates(reading->judge, PERIOD_INFLATES_BATCH))
		check_scale(reading, leader, layout);
	check_exclusion(reading, leader, layout.running);
}

bool check_error_state(struct judge *judge, int nth)
{
	const struct event *event = &judge->model->events[judge->model->block.steps[nth].event];
	uint64_t result = judge->model->block.seen[nth].result;

	if (event->in_error == YES && !event->now.changed_by[EVENT_STATE])
		expect_value(judge,
			     check_of(&PINNED, "a pinned event without a counter can be read",
				      event, result_measure(judge, nth)),
			     result, 0);
	return event->in_error && !result;
}

/* The page names the counter that the event has where it is running, which may be another CPU. */
static void check_page_count(struct judge *judge, const struct event *event,
			     const struct wire_rdpmc *seen)
{
	const struct model *model = judge->model;
	struct check check =
		timed(check_of(&RDPMC, "wrong count by rdpmc", event,
			       data_measure(judge, 0, offsetof(struct wire_rdpmc, count), 8)));

	if (skipped(judge, RULE_READ,
		    cause_if(!is_counter(event), CAUSE_UNMODELLED_SOURCE) ?:
			    cause_if(judge->events[event->index].page.is_shared || event->past.had_children, CAUSE_WHICH_WRITER) ?:
			    cause_if(model->rings[event->index].is_scribbled, CAUSE_CONTROL_PAGE) ?:
			    cause_if(model->facts->cpus > 1, CAUSE_OTHER_CPU)))
		return;
	if (seen->is_allowed && seen->index && seen->count >> COUNTER_WIDTH == UINT16_MAX &&
	    judge_imitates(judge, PAGE_OFFSET_LACKS_SIGN))
		expect_range(judge, check, seen->count + BIT(COUNTER_WIDTH), event_count(event));
	else if (seen->is_allowed)
		expect_range(judge, check, seen->count, event_count(event));
	else if (!event_may_batch(event))
		expect_value(judge,
			     check_of(&RDPMC, "the control page forbids rdpmc", event,
				      data_measure(judge, 0,
						   offsetof(struct wire_rdpmc, is_allowed), 8)),
			     false, true);
}

void check_rdpmc(struct judge *judge)
{
	const struct block *block = &judge->model->block;

	if (block->steps->op == OP_RDPMC && block->seen->data_size == sizeof(struct wire_rdpmc))
		check_page_count(judge, &judge->model->events[block->steps->event],
				 (const void *)block->seen->data);
}
