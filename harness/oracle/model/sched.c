#include "harness/oracle/model/sched.h"

#include "harness/oracle/model/competition.h"

/* More than a pinned event is enabled for before it is found not to fit. */
#define TIME_UNTIL_ERROR_NS 50000

static bool is_member(const struct event *event, int ctx, const struct event *leader)
{
	return event->children[ctx].most >= STATE_OFF &&
	       event->children[ctx].group_leader == leader->index;
}

static bool pmu_may_be_stalled(const struct model *model, const struct event *event)
{
	return model->stalled_pmus & pmu_bit(event);
}

/* Whether nothing that the model cannot see could keep an enabled event from running. */
static bool surely_goes_on(const struct model *model, const struct event *event, int ctx)
{
	const struct child *child = &event->children[ctx];

	return child_is_enabled(event, child) == YES && !child->unscheduled &&
	       !event->unknown[EVENT_SCHEDULING] && !event->unknown[EVENT_CGROUP] &&
	       !pmu_may_be_stalled(model, event);
}

/* Follows group_can_go_on() and perf_event_throttle_group(): one member can stop them all. */
static bool group_may_stall(const struct model *model, const struct event *leader, int ctx)
{
	bool has_others = false, may_throttle = false;

	for_each_event(member, model) {
		if (!is_member(member, ctx, leader))
			continue;
		if (member->source.is_hardware)
			return true;
		has_others |= !is_paced(member) || member != leader;
		may_throttle |=
			(source_is_async(&member->source) || member->past.double_overflow) &&
			event_may_be_throttled(model, member);
	}
	/* What its own throttling does to a clock or a counter is in timer.c and counter.c. */
	return has_others && may_throttle && kernel_has(model->facts, THROTTLES_WHOLE_GROUPS) != NO;
}

/* Follows event_sched_in(). */
static void event_sched_in(struct event *event, int ctx, bool is_sure)
{
	struct child *child = &event->children[ctx];

	if (child->most < STATE_INACTIVE)
		return;
	child->most = STATE_ACTIVE;
	if (is_sure)
		child->least = STATE_ACTIVE;
	event->now.contexts |= BIT(ctx);
}

/* Follows event_sched_out(). */
static void event_sched_out(struct child *child)
{
	child->least = MIN(child->least, STATE_INACTIVE);
	child->most = MIN(child->most, STATE_INACTIVE);
}

/* Follows merge_sched_in(), for a pinned group that gets no counters. */
static void enter_error(struct model *model, struct event *leader, int ctx, enum maybe fails)
{
	struct child *child = &leader->children[ctx];

	/* The actor of a step that is skipped does not run. */
	if (ctx < MAX_ACTORS && (!model->tasks[ctx].runs || model->block.seen->status != STEP_DONE))
		fails = MAYBE;
	leader->in_error = MAX(leader->in_error, fails);
	child->least = MIN(child->least, STATE_OFF);
	step_changes(model, leader, EVENT_STATE);
	if (fails != YES)
		return;
	child->most = STATE_OFF;
	for_each_event(member, model) {
		if (!is_member(member, ctx, leader))
			continue;
		member->past.enabled_at = model->block.first;
		range_add(&member->now.enabled, between(0, TIME_UNTIL_ERROR_NS));
	}
}

/*
 * Follows group_sched_in(): siblings run only with their leader. A group that has been crowded out
 * goes on at the next rotation or switch, and a context need not be switched in each step.
 */
static void group_sched_in(struct model *model, struct event *leader, int ctx, enum maybe fits)
{
	bool may_still_wait = leader->past.was_crowded && !leader->attr.pinned &&
			      (ctx >= MAX_ACTORS || model->facts->cpus > 1 || model->block.changes);
	bool is_sure = fits == YES && !may_still_wait && surely_goes_on(model, leader, ctx) &&
		       !group_may_stall(model, leader, ctx);

	if (fits != YES && leader->attr.pinned)
		enter_error(model, leader, ctx, maybe_not(fits));
	for_each_event(member, model) {
		if (!is_member(member, ctx, leader))
			continue;
		member->past.was_crowded |= fits != YES;
		if (leader->children[ctx].most >= STATE_INACTIVE)
			event_sched_in(member, ctx, is_sure && surely_goes_on(model, member, ctx));
	}
}

/* Follows ctx_sched_in() and merge_sched_in(). Software events never compete for a counter. */
static void ctx_sched_in(struct model *model, int ctx)
{
	const struct context *context = &model->contexts[ctx];
	enum maybe fits[MAX_EVENTS];
	unsigned int leaders = 0;

	for_each_event(leader, model) {
		if (!is_member(leader, ctx, leader) ||
		    leader->children[ctx].most < STATE_INACTIVE ||
		    !event_filter_match(leader, context->cpu, context->cgroup))
			continue;
		leaders |= BIT(leader->index);
		fits[leader->index] = group_gets_counters(model, leader, ctx);
	}
	for_each_member(index, leaders)
		group_sched_in(model, &model->events[index], ctx, fits[index]);
}

/* Follows ctx_sched_out(). */
static void ctx_sched_out(struct model *model, int ctx)
{
	for_each_event(event, model)
		event_sched_out(&event->children[ctx]);
}

void ctx_resched(struct model *model, int ctx)
{
	if (!model->contexts[ctx].is_active)
		return;
	ctx_sched_out(model, ctx);
	ctx_sched_in(model, ctx);
}

void resched_cpus(struct model *model)
{
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		ctx_resched(model, CPU_CONTEXT(cpu));
}

/* Follows perf_cgroup_switch(). */
static void cgroup_switch(struct model *model, int cpu, int cgroup)
{
	if (model->contexts[CPU_CONTEXT(cpu)].cgroup == cgroup)
		return;
	model->contexts[CPU_CONTEXT(cpu)].cgroup = cgroup;
	ctx_resched(model, CPU_CONTEXT(cpu));
}

void task_sched_in(struct model *model, int actor)
{
	const struct actor_state *task;

	if (actor == EXECUTOR)
		return;
	task = &model->state.actors[actor];
	model->contexts[actor] =
		(struct context){ .is_active = true, .cpu = task->cpu, .cgroup = task->cgroup };
	cgroup_switch(model, task->cpu, task->cgroup);
	ctx_sched_in(model, actor);
}

/* The next task is the executor or the idle task, and both are in the root cgroup. */
void task_sched_out(struct model *model, int actor)
{
	if (actor == EXECUTOR)
		return;
	ctx_sched_out(model, actor);
	model->contexts[actor].is_active = false;
	cgroup_switch(model, model->contexts[actor].cpu, 0);
}

static enum event_state enabled(enum event_state state)
{
	return state == STATE_OFF ? STATE_INACTIVE : state;
}

void child_enable(struct model *model, struct event *event, struct child *child)
{
	/* The kernel returns early for an event that is INACTIVE already, running or not. */
	if (child->unscheduled &&
	    (child->most == STATE_OFF || !model_imitates(model, ORPHAN_IGNORES_ENABLE)))
		child->unscheduled = CAUSE_NONE;
	child->least = enabled(child->least);
	child->most = enabled(child->most);
	step_changes(model, event, EVENT_STATE);
	ctx_resched(model, child_ctx(event, child));
}

void child_disable(struct model *model, struct event *event, struct child *child)
{
	child->least = MIN(child->least, STATE_OFF);
	child->most = MIN(child->most, STATE_OFF);
	event->past.was_disabled = true;
	step_changes(model, event, EVENT_STATE);
	ctx_resched(model, child_ctx(event, child));
}

static bool race_may_remove_events(const struct model *model)
{
	for (int i = 0; in_race(model) && i < model->block.count; i++) {
		enum op op = model->block.steps[i].op;

		if (op == OP_EXEC || op == OP_EXIT)
			return true;
	}
	return false;
}

void event_enable(struct model *model, struct event *event)
{
	/* It may run for a moment, although the model follows its removal first. */
	if (race_may_remove_events(model))
		event->past.enabled_at = model->block.first;
	event->unknown[EVENT_STATE] = CAUSE_NONE;
	event->in_error = MIN(event->in_error, in_race(model) ? MAYBE : NO);
	for_each_child(child, event)
		child_enable(model, event, child);
}

void event_disable(struct model *model, struct event *event)
{
	event->unknown[EVENT_STATE] = CAUSE_NONE;
	for_each_child(child, event)
		child_disable(model, event, child);
}

enum maybe event_is_active(const struct model *model, const struct event *event, int actor)
{
	int ctx = event_ctx_for(model, event, actor);

	return ctx == NONE ? NO : child_reaches(&event->children[ctx], STATE_ACTIVE);
}

bool event_surely_runs(struct model *model, const struct event *event, int ctx)
{
	int actor = ctx < MAX_ACTORS  ? ctx :
		    event->cgroup > 0 ? model->block.steps->actor :
					EXECUTOR;
	bool runs;

	task_sched_in(model, actor);
	runs = child_reaches(&event->children[ctx], STATE_ACTIVE) == YES &&
	       !event->children[ctx].stopped;
	task_sched_out(model, actor);
	return runs;
}
