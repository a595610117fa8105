#include "harness/oracle/model/async.h"

#include "harness/oracle/model/accounted.h"
#include "harness/oracle/model/counter.h"
#include "harness/oracle/model/disturbance.h"
#include "harness/oracle/model/ftrace.h"
#include "harness/oracle/model/links.h"
#include "harness/oracle/model/prog.h"
#include "harness/oracle/model/sched.h"
#include "harness/oracle/model/swevent.h"
#include "harness/oracle/model/timer.h"
#include "harness/oracle/model/usage.h"

/* More page faults or context switches than an actor takes in a step, but for its hits. */
#define INCIDENTAL_EVENTS 2000

/* The least mean time between one task's faults or switches; between a CPU's, or a site's hits. */
#define TASK_PACE_NS 1000
#define CPU_PACE_NS 200

/* Whether @child may be counting at this moment. */
static bool may_count(struct model *model, const struct event *event, const struct child *child)
{
	int ctx = child_ctx(event, child);

	if (event->now.contexts & BIT(ctx))
		return true;
	if (ctx >= MAX_ACTORS)
		return event->now.racing;
	if (!task_may_run(&model->tasks[ctx]))
		return false;
	if (event->now.racing)
		return true;
	/* Follows perf_tp_event_target_task(): such a tracepoint finds the task on any CPU. */
	if (!event->source.is_about_a_task || event->cpu == NONE)
		return false;
	return (child->most >= STATE_INACTIVE &&
		model->events[child->group_leader].children[ctx].most >= STATE_INACTIVE) ||
	       model_imitates(model, WAKEUPS_IGNORE_STATE);
}

/* perf_cgroup_switch() never enables a PMU whose last cgroup event ran out in between. */
static void stall_pmu(struct model *model, const struct event *event)
{
	const struct event *leader = &model->events[event->group_leader];

	if (event->unknown[EVENT_LIMIT] && event->cgroup != NONE &&
	    model_imitates(model, CGROUP_SWITCH_STALLS_PMU))
		model->stalled_pmus |= pmu_bit(event) | pmu_bit(leader);
}

static void note_async_source(struct model *model, struct event *event)
{
	progs_may_run(model, tracing_progs(event), CAUSE_ASYNCHRONOUS);
	for_each_child(child, event) {
		if (!may_count(model, event, child))
			continue;
		event->now.async = true;
		range_add(&child->count, any_number(CAUSE_ASYNCHRONOUS));
		if (is_sampling_event(event))
			event->now.progs |= overflow_progs(event, child);
	}
	if (!event->now.async)
		return;
	progs_may_run(model, event->now.progs, CAUSE_ASYNCHRONOUS);
	event_forget_period_left(event);
	event_forget_limit(event);
	stall_pmu(model, event);
}

static void note_event(struct model *model, struct event *event)
{
	event->now.rings |= event_rings(event);
	for (int actor = 0; actor < MAX_ACTORS; actor++) {
		if (event_ctx_for(model, event, actor) != NONE)
			event->now.actors |= BIT(actor);
	}
	for_each_child(child, event) {
		int ctx = child_ctx(event, child);

		if (child->most < STATE_INACTIVE)
			continue;
		event->now.may_be_enabled = true;
		if (model->events[child->group_leader].children[ctx].most >= STATE_INACTIVE ||
		    event->unknown[EVENT_GROUP])
			event->now.enabled_in |= BIT(ctx);
	}
	if (event->now.may_be_enabled)
		event->past.enabled_at = model->block.first;
	if (event->unknown[EVENT_ATTR])
		event_disturb(event, event->unknown[EVENT_ATTR]);
	if (event->unknown[EVENT_SOURCE] && event->past.watched_elsewhere)
		event_disturb(event, event->unknown[EVENT_SOURCE]);
	if (source_is_async(&event->source))
		note_async_source(model, event);
}

void note_running_events(struct model *model)
{
	ftrace_runs(model);
	for_each_event(event, model)
		note_event(model, event);
	for_each_prog(prog, model) {
		if (prog->link.attached && link_is_async(&prog->link))
			progs_may_run(model, BIT(prog - model->progs), CAUSE_ASYNCHRONOUS);
	}
}

void let_tasks_run(struct model *model)
{
	resched_cpus(model);
	for (int actor = 0; actor < MAX_ACTORS; actor++) {
		if (!task_may_run(&model->tasks[actor]))
			continue;
		task_sched_in(model, actor);
		task_sched_out(model, actor);
	}
	note_running_events(model);
}

uint64_t most_hits(const struct block *block)
{
	uint64_t most = 0;

	for (const struct step *step = block->steps; step < block->steps + block->count; step++) {
		if (step_hits(step))
			most += (uint64_t)step->calls * (step->depth + 1);
	}
	return most;
}

/* The hits that the block's steps give an event on a site. */
static uint64_t caused_hits(const struct block *block, const struct event *event)
{
	uint64_t hits = event->now.passes.low;

	for (int i = 0; i < block->count; i++)
		hits += site_passes(event->source.site, &block->steps[i]);
	return hits;
}

static bool may_be_filtered(const struct model *model, const struct event *event)
{
	for_each_event(sharer, model) {
		if (sources_share_call(&sharer->source, &event->source) && tracing_progs(sharer))
			return true;
	}
	return event->filter || event->attr.exclude_kernel;
}

/* A return probe may run out of instances, and an exec changes events part of the way through. */
static uint64_t fewest_hits(struct model *model, const struct event *event)
{
	const struct step *step = model->block.steps;
	const struct event *leader = &model->events[event->group_leader];
	enum maybe is_active;

	if (event->source.kind == SOURCE_CLOCK)
		return clock_count(model, event).low;
	if (is_counter(event))
		return counter_count(model, event).low;
	if (in_race(model) || !step_succeeded(model->block.seen) || event->now.disturbed ||
	    (event->source.on_return && !event->now.passes.low) || step->op == OP_CGROUP ||
	    (step->op == OP_EXEC && (leader->attr.enable_on_exec || event->attr.enable_on_exec)) ||
	    may_be_filtered(model, event))
		return 0;
	task_sched_in(model, step->actor);
	is_active = event_is_active(model, event, step->actor);
	task_sched_out(model, step->actor);
	if (is_active != YES)
		return 0;
	return accounted_hits(model, event).low +
	       (event->source.site ? caused_hits(&model->block, event) : 0);
}

static struct range possible_hits(struct model *model, const struct event *event)
{
	const struct block *block = &model->block;
	const struct source *source = &event->source;
	uint64_t elapsed = MIN(block->end_ns - block->start_ns, UNBOUNDED / 16);
	struct range accounted = accounted_hits(model, event);

	if (event->now.disturbed)
		return any_number(event->now.disturbed);
	if (in_race(model) && event->now.changed_by[EVENT_SOURCE] && source_is_async(source))
		return any_number(CAUSE_RACE);
	/* A breakpoint may have been moved here from a busy address. */
	if (!source_is_async(source))
		return event->now.async ? any_number(CAUSE_ASYNCHRONOUS) :
					  between(0, most_hits(block));
	if (source->kind == SOURCE_CLOCK)
		return up_to(clock_count(model, event));
	if (is_counter(event))
		return up_to(counter_count(model, event));
	if ((source->is_kprobe || counts_switches(event)) && event->attr.exclude_kernel)
		return exactly(0);
	if (source->site && source->site->is_blocking)
		return up_to(event->now.passes);
	if (accounted.high < UNBOUNDED)
		return up_to(accounted);
	/* A task wakes no more often than it is switched, whatever the state of its event. */
	if (source->is_about_a_task && !source->counts_time && !is_cpu_event(event) &&
	    !event->now.may_be_enabled)
		return between(0, INCIDENTAL_EVENTS + elapsed / TASK_PACE_NS);
	if (source->kind == SOURCE_OTHER && !source->site)
		return any_number(source->is_hardware ? CAUSE_HARDWARE : CAUSE_UNMODELLED_SOURCE);
	if (source->site && source->site->nothing_else && !is_cpu_event(event))
		return between(0, caused_hits(block, event));
	/* A sample's stack dump or signal can cause a fault or a switch of its own. */
	return between(0, INCIDENTAL_EVENTS + 4 * most_hits(block) +
				  (is_cpu_event(event) || source->site ?
					   model->facts->cpus * elapsed / CPU_PACE_NS :
					   elapsed / TASK_PACE_NS));
}

static void bound_overflows(struct model *model, struct event *event, struct range more,
			    uint64_t fewest)
{
	struct prediction *now = &event->now;

	if (event->source.kind == SOURCE_CLOCK && more.high < UNBOUNDED) {
		more.high = timer_most_overflows(model, event);
		fewest = timer_fewest_samples(model, event);
		now->samples.low += fewest;
		now->signals.low += !!fewest;
		if (fewest && event->attr.sigtrap)
			now->traps[model->block.steps->actor].low++;
	} else if (is_counter(event) && more.high < UNBOUNDED) {
		more = counter_overflows(model, event);
		now->samples.low += more.low;
		now->signals.low += more.low && !event_may_batch(event);
		if (more.low && event->attr.sigtrap && !event_may_batch(event))
			now->traps[model->block.steps->actor].low++;
		more.low = 0;
	} else if (event_samples_every_hit(event) && !event->past.progs &&
		   event_is_steady(model, event) && !event_may_be_throttled(model, event)) {
		now->samples.low += fewest;
	}
	/* By a known defect, the first hit after IOC_PERIOD may overflow twice. */
	if (event->overflow.due && event->period.low == 1)
		range_add(&more, between(0, 1));
	range_add(&now->samples, more);
	range_add(&now->signals, more);
	for (int actor = 0; actor < MAX_ACTORS && event->attr.sigtrap; actor++)
		range_add(&now->traps[actor], more);
	now->in_order = false;
	event_forget_period_left(event);
	event_forget_limit(event);
	if (event->unknown[EVENT_LIMIT])
		range_add(&now->hangups, more);
	if (!event_hits_unknown(event))
		return;
	now->progs |= source_is_tracing(&event->source) ? 0 : event->past.progs;
	progs_may_run(model, now->progs, event_hits_unknown(event));
}

void bound_async_events(struct model *model)
{
	for_each_event(event, model) {
		struct range more;
		uint64_t fewest;

		if (!event->now.async && !event_hits_unknown(event))
			continue;
		more = possible_hits(model, event);
		range_add(&event->now.hits, more);
		fewest = fewest_hits(model, event);
		event->now.hits.low += fewest;
		for_each_child(child, event)
			range_add(&child->count, more);
		if (event->source.kind == SOURCE_OUTPUT)
			range_add(&event->now.samples, any_number(event_hits_unknown(event)));
		if (is_sampling_event(event))
			bound_overflows(model, event, more, fewest);
	}
}
