#include "harness/oracle/model/times.h"

#include "harness/oracle/model/async.h"
#include "harness/oracle/model/competition.h"
#include "harness/oracle/model/sched.h"
#include "harness/oracle/model/usage.h"

/* sched_clock() starts at most this long before CLOCK_MONOTONIC does. */
#define EARLY_BOOT_NS 60000000000

/* A context's clock stands still while its events are rescheduled, for less than this in a step. */
#define RESCHED_NS 50000

static void count_task_switches(const struct model *model, struct event *event)
{
	uint64_t elapsed = model->block.end_ns - model->block.start_ns;

	for (int actor = 0; actor < MAX_ACTORS; actor++) {
		bool has_context = false;

		for_each_event(other, model)
			has_context |= other->children[actor].most != STATE_ABSENT;
		if (has_context && (model->tasks[actor].runs || model->tasks[actor].may_run))
			event->past.task_switches +=
				SWITCHES_IN_A_STEP + MIN(elapsed / TICK_NS, 1 << 16);
	}
}

/*
 * The kernel stamps a cgroup's clock only as it starts the CPU's context. Gives whether @event may
 * have joined that context at another time.
 */
static bool may_miss_timestamp(const struct model *model, const struct event *event)
{
	for_each_event(other, model) {
		if (other != event && other->ctx == event->ctx)
			return true;
	}
	return event->attr.disabled || event->past.was_disabled || event->unknown[EVENT_LIMIT] ||
	       event->unknown[EVENT_CGROUP] || event->cgroup > 0;
}

/* A stale stamp is charged once, and is no older than the machine. */
static struct range stale_stamp(const struct model *model)
{
	return between(0, MIN(model->block.end_ns, UNBOUNDED) + EARLY_BOOT_NS);
}

/* Follows perf_cgroup_event_time(), as three known defects have it. */
static void skew_cgroup_time(struct model *model, struct event *event, struct range *time)
{
	uint64_t age = MIN(model->block.end_ns - model->start_ns, 1ULL << 36);
	bool may_miss = may_miss_timestamp(model, event);

	if (time->low && may_miss && model_imitates(model, CGROUP_CLOCK_STAYS_OFF))
		time->low = 0;
	/* Each task context that is scheduled in sets the stamp back, within this program. */
	if (event->past.task_switches && model_imitates(model, TASK_REWINDS_CGROUP_TIME))
		range_add(time, between(0, event->past.task_switches * age));
	event->now.time_bound = time->high;
	if (model_imitates(model, CGROUP_TIME_INCLUDES_GAP))
		range_add(time, stale_stamp(model));
}

/* What holds at any speed. An event that has counted has also run for some time. */
static void bound_by_age(struct model *model, struct event *event)
{
	bool is_stale =
		event->past.lost_dormant_leader && model_imitates(model, ORPHAN_TIME_PREDATES_OPEN);
	uint64_t since = is_stale ? model->start_ns : event->past.opened_ns;
	uint64_t age = MIN(model->block.end_ns - since, UNBOUNDED / 8);
	struct range time = between(event->past.has_counted, 2 * age + CLOCK_SLACK_NS);

	event->now.time_bound = time.high;
	if (event->unknown[EVENT_TIMES])
		time = any_number(event->unknown[EVENT_TIMES]);
	else if (event->past.enabled_at == NONE)
		time = exactly(0);
	else if (event->cgroup != NONE)
		skew_cgroup_time(model, event, &time);
	event->now.time_by_age = time;
}

/* The event whose times a read gives, or NULL. */
static struct event *timed_event(struct model *model)
{
	const struct step *step = model->block.steps;
	struct event *event;

	if (in_race(model) || step->op != OP_READ || !step_succeeded(model->block.seen))
		return NULL;
	event = &model->events[step->event];
	if (!(event->attr.read_format &
	      (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)))
		return NULL;
	return event->attr.read_format & PERF_FORMAT_GROUP ? &model->events[event->group_leader] :
							     event;
}

/* Whether a task switch, too, may reschedule a CPU's context. */
static bool switches_resched(const struct model *model)
{
	for_each_event(event, model) {
		if (event->cgroup != NONE || (event->attr.pinned && !is_cpu_event(event)))
			return true;
	}
	return false;
}

static struct range cpu_time(const struct model *model, int cpu)
{
	const struct block *block = &model->block;
	uint64_t elapsed = MIN(block->end_ns - block->start_ns, UNBOUNDED / 16);
	struct range time = by_sched_clock(model, exactly(elapsed));
	int actor = block->steps->actor;

	if (switches_resched(model))
		time.low = actor != EXECUTOR && model->state.actors[actor].cpu == cpu &&
					   !block->changes ?
				   task_time(model, actor).low :
				   0;
	else if (block->changes)
		time.low -= model->facts->is_exact && !model->facts->is_checked &&
					    model->facts->cpus == 1 ?
				    MIN(time.low, RESCHED_NS) :
				    time.low;
	return time;
}

/* Follows perf_event_time(): the clock of a task, of a CPU, or of a cgroup's tasks on a CPU. */
static struct range context_time(const struct model *model, const struct event *event, int ctx)
{
	struct range time = exactly(0);

	if (ctx < MAX_ACTORS) {
		time = task_time(model, ctx);
	} else if (event->cgroup <= 0) {
		return cpu_time(model, ctx - MAX_ACTORS);
	} else {
		for_each_member(actor, event->now.racing ? model->state.started : event->now.actors)
			range_add(&time, task_time(model, actor));
	}
	return model->block.changes ? up_to(time) : time;
}

/* Follows __perf_effective_state(). */
static bool is_surely_enabled(const struct model *model, const struct event *event, int ctx)
{
	const struct event *leader = &model->events[event->children[ctx].group_leader];

	return child_is_enabled(event, &event->children[ctx]) == YES &&
	       child_is_enabled(leader, &leader->children[ctx]) == YES &&
	       !event->unknown[EVENT_SCHEDULING] && !event->unknown[EVENT_CGROUP];
}

/* Whether it may have been enabled in this context without running. */
static bool may_wait(const struct model *model, const struct event *event, int ctx)
{
	const struct event *leader = &model->events[event->children[ctx].group_leader];

	for_each_event(member, model) {
		if (member->source.is_hardware &&
		    member->past.first_leader == event->past.first_leader)
			return true;
	}
	if (leader != event && child_is_enabled(leader, &leader->children[ctx]) != YES)
		return true;
	return event->past.was_crowded || event->children[ctx].unscheduled ||
	       leader->children[ctx].unscheduled || event->unknown[EVENT_SCHEDULING] ||
	       leader->unknown[EVENT_SCHEDULING] || event->unknown[EVENT_GROUP] ||
	       event->unknown[EVENT_ATTR] || model->stalled_pmus ||
	       (ctx < MAX_ACTORS && event->cpu != NONE && (event->cpu || model->facts->cpus > 1));
}

/* The least of @time that it runs, in a step in which one task spins. */
static uint64_t least_turns(const struct model *model, const struct event *event, int ctx,
			    uint64_t time)
{
	const struct event *leader = &model->events[event->children[ctx].group_leader];
	int actor = model->block.steps->actor;

	if (!event->past.was_crowded || actor == EXECUTOR || !task_spin_time(model, actor) ||
	    task_switches(model, actor).high > 1 || event_ctx_for(model, event, actor) != ctx ||
	    !is_surely_enabled(model, event, ctx) || event->children[ctx].unscheduled ||
	    model->stalled_pmus)
		return 0;
	return group_least_turns(model, leader, ctx, MIN(time, task_time(model, actor).low));
}

/* Follows __perf_update_times(). What a read gives is from somewhere within its step. */
static void add_times(struct model *model, struct event *event, int ctx)
{
	bool is_steady = event_is_steady(model, event) && model->block.steps->op != OP_READ;
	struct range time = context_time(model, event, ctx);

	if (!time.high)
		return;
	event->past.may_have_waited |= may_wait(model, event, ctx);
	range_add(&event->now.enabled,
		  is_steady && is_surely_enabled(model, event, ctx) ? time : up_to(time));
	if (!event->now.racing && !(event->now.contexts & BIT(ctx)))
		return;
	if (!is_steady || !event_surely_runs(model, event, ctx))
		time.low = is_steady ? least_turns(model, event, ctx, time.low) : 0;
	range_add(&event->now.running, time);
}

/*
 * A sibling is not charged for the time that its leader is disabled, unless the leader goes first:
 * perf_group_detach() does not bring the sibling's times up to date.
 */
static void follow_dormant_time(const struct model *model, struct event *event)
{
	const struct event *leader = &model->events[event->group_leader];
	uint64_t age = MIN(model->block.end_ns - model->start_ns, UNBOUNDED / 16);
	bool has_lost_leader = leader == event;

	/* An exec removes a leader from its own task alone. */
	for_each_child(child, event)
		has_lost_leader |= child_exists(child) != NO && child->group_leader == event->index;
	if (leader != event)
		event->past.was_dormant |=
			child_is_enabled(leader, &leader->children[leader->ctx]) != YES;
	if (has_lost_leader && event->past.was_dormant) {
		event->past.was_dormant = leader != event;
		event->past.lost_dormant_leader = true;
		event->past.may_have_waited = true;
		range_add(&event->time_enabled, between(0, model->facts->cpus * age));
	}
}

/* No bound but its age holds for an event that one of the defects of cgroup time may have met. */
static void spoil_cgroup_time(struct model *model, struct event *event)
{
	bool may_miss = may_miss_timestamp(model, event), is_spoiled = false;

	is_spoiled |= may_miss && model_imitates(model, CGROUP_CLOCK_STAYS_OFF);
	is_spoiled |= may_miss && model_imitates(model, CGROUP_TIME_INCLUDES_GAP);
	is_spoiled |= event->past.task_switches && model_imitates(model, TASK_REWINDS_CGROUP_TIME);
	if (is_spoiled)
		event_forget(event, EVENT_CLOCK, CAUSE_KNOWN_DEFECT);
	/* A stamp that an earlier program left is charged before the event runs. */
	if (event->past.opened_at >= model->block.first &&
	    model_imitates(model, CGROUP_TIME_INCLUDES_GAP)) {
		range_add(&event->now.enabled, stale_stamp(model));
		event->past.may_have_waited = true;
	}
}

void predict_times(struct model *model)
{
	struct event *timed = timed_event(model);

	for_each_event(event, model) {
		for (int ctx = 0; ctx < NR_CONTEXTS; ctx++) {
			if (event->now.enabled_in & BIT(ctx) ||
			    (event->now.racing && event->children[ctx].most != STATE_ABSENT))
				add_times(model, event, ctx);
		}
		follow_dormant_time(model, event);
		if (event->cgroup != NONE && event->alive) {
			count_task_switches(model, event);
			spoil_cgroup_time(model, event);
		}
	}
	if (timed)
		bound_by_age(model, timed);
}

static void learn_time(struct range *total, const struct observed_step *seen, int index)
{
	if (index >= 0 && (size_t)index < seen->data_size / 8)
		*total = exactly(MIN(seen->data[index], UNBOUNDED));
}

void commit_times(struct model *model)
{
	struct event *timed = timed_event(model);
	const struct event *read = timed ? &model->events[model->block.steps->event] : NULL;

	if (read && !read->unknown[EVENT_ATTR] && !read->unknown[EVENT_GROUP]) {
		struct read_layout layout = read_layout(read->attr.read_format, 1, 0);

		learn_time(&timed->time_enabled, model->block.seen, layout.enabled);
		learn_time(&timed->time_running, model->block.seen, layout.running);
	}
	for_each_event(event, model) {
		range_add(&event->time_enabled, event->now.enabled);
		range_add(&event->time_running, event->now.running);
	}
}
