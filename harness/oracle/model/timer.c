#include "harness/oracle/model/timer.h"

#include "harness/oracle/model/async.h"
#include "harness/oracle/model/sched.h"
#include "harness/oracle/model/usage.h"

/* Follows cpu_clock_event_update() and task_clock_event_update(). A throttled clock may stop. */
struct range clock_count(struct model *model, const struct event *event)
{
	uint64_t age = MIN(model->block.end_ns - model->start_ns, 1ULL << 36);
	uint64_t elapsed = MIN(model->block.end_ns - model->block.start_ns, age);
	struct range count = event->now.running;

	if (!group_may_be_throttled(model, event))
		return event->now.changed_by[EVENT_COUNT] ? up_to(count) : count;
	/* At most once a tick, task_clock_event_start() counts the context's recent time again. */
	if (event->attr.config == PERF_COUNT_SW_TASK_CLOCK &&
	    model_imitates(model, THROTTLED_TASK_CLOCK_GAINS))
		count.high += model->facts->cpus * (elapsed / TICK_NS + 2) * age;
	return up_to(count);
}

/* Each copy may start with its period nearly over, or past it. */
uint64_t timer_most_overflows(const struct model *model, const struct event *event)
{
	const struct block *block = &model->block;
	bool is_changing = event->now.changed_by[EVENT_PERIOD];
	uint64_t period = is_changing ? event->past.periods.low : event->period.low;
	uint64_t time = event->now.running.high + MIN(block->start_ns - block->look_ns, UNBOUNDED);

	return MIN(time / period, UNBOUNDED - 64) +
	       (2ULL + is_changing) *
		       (event->now.racing ? MAX_ACTORS : __builtin_popcount(event->now.contexts));
}

/* The time in "spin" through which its timer surely ran, and each overflow was sampled. */
static uint64_t sure_spin_time(struct model *model, const struct event *event)
{
	int actor = model->block.steps->actor;
	int ctx = actor == EXECUTOR ? NONE : event_ctx_for(model, event, actor);

	if (ctx == NONE || model->had_timer_storm || event->attr.exclude_user ||
	    event->past.progs || !event_is_steady(model, event) ||
	    !event_surely_runs(model, event, ctx))
		return 0;
	return task_spin_time(model, actor);
}

/* Another timer, or a signal, may keep the task in the kernel whenever this one fires. */
static bool has_rival(const struct model *model, const struct event *event)
{
	for_each_event(other, model) {
		if (other->attr.sigtrap || other->past.had_fasync ||
		    (other != event && other->now.async))
			return true;
	}
	return false;
}

/*
 * Follows perf_swevent_hrtimer(). The next expiry is at most a period after the handler, so no more
 * than a period is spent in user mode without one. A timer that is stopped with nothing left starts
 * a whole period, which may cost one.
 */
uint64_t timer_fewest_samples(struct model *model, const struct event *event)
{
	uint64_t spin = sure_spin_time(model, event), period = event->period.high;
	uint64_t tick = model->facts->tick_ns, periods;

	if (!spin || (event->attr.exclude_kernel && has_rival(model, event)))
		return 0;
	if (event_may_be_throttled(model, event) && event->group_leader != event->index &&
	    model_imitates(model, SIBLING_STAYS_THROTTLED))
		return 0;
	if (event_may_be_throttled(model, event))
		periods = tick && model->facts->is_exact && !event->attr.exclude_kernel ?
				  spin / MAX(tick, 2 * period + tick / 2) :
				  0;
	else if (!model->facts->is_exact)
		return spin / 2 >= period;
	else if (event->attr.exclude_kernel)
		periods = spin / period * 3 / 4;
	else
		periods = (event->timer_credit + spin - MIN_CLOCK_PERIOD) / period;
	return periods - !!periods;
}

void commit_timers(struct model *model)
{
	for_each_event(event, model) {
		uint64_t spin, samples;

		event->past.may_have_throttled = event_may_be_throttled(model, event);
		if (event->source.kind != SOURCE_CLOCK || !is_sampling_event(event))
			continue;
		if (event->now.changed_by[EVENT_PERIOD])
			event->timer_credit = 0;
		if (!event->now.async)
			continue;
		event->past.most_overflows += event->now.running.high / event->past.periods.low + 1;
		spin = sure_spin_time(model, event);
		samples = count_records(model, event->rb, event->index, PERF_RECORD_SAMPLE);
		event->timer_credit += spin - MIN(spin, MIN_CLOCK_PERIOD);
		if (!event_fully_seen(model, event) || event->past.had_children ||
		    event->past.progs || samples > event->timer_credit / event->period.high)
			event->timer_credit = 0;
		else
			event->timer_credit -= samples * event->period.high;
	}
}
