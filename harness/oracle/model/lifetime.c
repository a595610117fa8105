#include "harness/oracle/model/lifetime.h"

#include <string.h>

#include "harness/oracle/model/disturbance.h"
#include "harness/oracle/model/sched.h"
#include "harness/oracle/model/sideband.h"
#include "harness/program/attr.h"

/* Follows find_get_context() and perf_cgroup_connect(). */
static void find_context(const struct step *open, struct event *event)
{
	int task = open->task == PID_SELF ? open->actor : open->task;

	event->cpu = open->cpu;
	event->cgroup = open->task >= PID_CGROUP ? open->task - PID_CGROUP : NONE;
	if (open->open_flags & PERF_FLAG_PID_CGROUP && event->cgroup == NONE) {
		event->cgroup = 0;
		event_forget(event, EVENT_CGROUP, CAUSE_CGROUP_DESCRIPTOR);
	}
	if (task < MAX_ACTORS && event->cgroup == NONE)
		event->ctx = task;
	else
		event->ctx = CPU_CONTEXT(MIN(MAX(open->cpu, 0), MAX_CPUS - 1));
}

void event_alloc(const struct model *model, const struct step *open, struct event *event)
{
	struct event_attr *attr = &event->attr;
	bool has_namespace =
		open->actor != EXECUTOR && set_has(model->state.in_namespace, open->actor);

	memset(event, 0, offsetof(struct event, now.list));
	event->index = event->group_leader = open->event;
	event->owner = open->actor;
	event->overflow.owner = EXECUTOR;
	event->closes_on_exec = open->open_flags & PERF_FLAG_FD_CLOEXEC;
	event->ns = has_namespace ? open->actor : NONE;
	event->rb = event->bpf.prog = event->past.enabled_at = NONE;
	find_context(open, event);

	*attr = attr_as_copied(&open->attr);
	attr->sample_max_stack = attr->sample_max_stack ?: model->sysctl.max_stack;
	event->source = source_of_event(open, attr, model->facts, model->probes);
	event->source.has_transient_name = open->transient && event->source.is_local &&
					   !(event->source.is_kprobe && open->by_address);
	/* Follows perf_swevent_init_hrtimer(). */
	if (event->source.kind == SOURCE_CLOCK && attr->freq && attr->sample_freq) {
		attr->sample_period = 1000000000 / attr->sample_freq;
		attr->freq = 0;
	}
	event->period = event->past.periods = event_period_for(event, attr->sample_period);
	event->past.watched_elsewhere = event->source.kind == SOURCE_OTHER;
}

/* Follows inherit_event(): the state comes from the task's copy, the rest from the original. */
static void inherit_event(struct model *model, struct event *event, int parent, int child)
{
	static const enum quantity copied[] = { EVENT_STATE, EVENT_PERIOD, EVENT_PROG, EVENT_SOURCE,
						EVENT_SIG_DATA };
	const struct child *from = &event->children[parent];

	event->children[child] = (struct child){
		.least = MIN(from->least, STATE_INACTIVE),
		.most = MIN(from->most, STATE_INACTIVE),
		.enable_on_exec = event->children[event->ctx].enable_on_exec,
		.group_leader = from->group_leader,
		.prog = event->bpf.prog,
		.bpf_cookie = event->bpf.cookie,
	};
	event->past.had_children = true;
	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		step_uses(model, event, copied[i]);
	/* The fork may have come before the open. */
	if (event->past.opened_at >= model->block.first) {
		event->children[child].least = STATE_EXIT;
		event_forget(event, EVENT_CHILDREN, CAUSE_RACE);
		event_forget(&model->events[event->group_leader], EVENT_CHILD_GROUPS, CAUSE_RACE);
	}
}

/* Follows context_equiv(): an exact clone may trade places with its origin at any task switch. */
static void allow_context_swap(struct model *model, int parent, int child)
{
	unsigned int events = 0, with_stat = 0;

	for_each_event(event, model) {
		events += child_exists(&event->children[child]) != NO;
		with_stat +=
			child_exists(&event->children[child]) != NO && event->attr.inherit_stat;
	}
	for_each_event(event, model) {
		struct child *old = &event->children[parent], *copy = &event->children[child];

		if (child_exists(copy) == NO)
			continue;
		event_forget(event, EVENT_ORIGINAL, CAUSE_CONTEXT_SWAP);
		event_forget_period_left(event);
		/* The new copy has the original's program, which an earlier copy may lack. */
		if (!source_is_tracing(&event->source) &&
		    (old->prog != copy->prog || old->bpf_cookie != copy->bpf_cookie))
			event_forget(event, EVENT_PROG, CAUSE_CONTEXT_SWAP);
		if (old->enable_on_exec != copy->enable_on_exec &&
		    model_imitates(model, SWAP_LOSES_ENABLE_ON_EXEC))
			old->enable_on_exec = copy->enable_on_exec = MAYBE;
		if (event->source.kind == SOURCE_UPROBE &&
		    model_imitates(model, SWAPPED_UPROBE_MISSES))
			event_forget(event, EVENT_ARMED, CAUSE_KNOWN_DEFECT);
		/* perf_event_sync_stat() may pair it with another event. */
		if (events > 1 && with_stat && model_imitates(model, INHERIT_STAT_MIXES_EVENTS))
			event_forget(event, EVENT_TIMES, CAUSE_KNOWN_DEFECT);
	}
}

void event_init_task(struct model *model, int parent, int child, enum fork_kind kind)
{
	bool inherited_all = true;

	for_each_event(event, model) {
		const struct child *from = &event->children[parent];
		const struct event *leader = &model->events[from->group_leader];

		if (child_exists(from) == NO)
			continue;
		/* Follows inherit_task_group(). */
		if (leader->attr.inherit && (!leader->attr.inherit_thread || kind == FORK_THREAD))
			inherit_event(model, event, parent, child);
		else if (child_exists(from) == YES && !in_race(model))
			inherited_all = false;
	}
	if (inherited_all)
		allow_context_swap(model, parent, child);
}

/* Follows _free_event() for a copy: perf_event_free_bpf_prog() takes @prog off the tracepoint. */
static void free_child(struct model *model, struct event *event, int prog, enum maybe happens)
{
	if (prog != NONE && prog == event->bpf.prog && source_is_tracing(&event->source) &&
	    !event->source.is_local && model_imitates(model, CHILD_EXIT_DETACHES_PROG))
		event->bpf.detached = MAX(event->bpf.detached, happens);
}

void event_free_task(struct model *model, int parent)
{
	for_each_event(event, model) {
		if (event->attr.inherit && child_exists(&event->children[parent]) != NO)
			free_child(model, event, event->bpf.prog, MAYBE);
	}
}

void group_detach(struct model *model, struct event *event, int ctx)
{
	bool may_stay_active = ctx >= MAX_ACTORS || model->state.actors[ctx].cpu;
	bool was_running = child_is_enabled(event, &event->children[ctx]) == YES && !in_race(model);

	for_each_event(sibling, model) {
		struct child *child = &sibling->children[ctx];

		if (child_exists(child) == NO || child->group_leader != event->index ||
		    sibling == event)
			continue;
		child->group_leader = sibling->index;
		/* A rival step may have disabled the leader first. */
		sibling->past.was_dormant |= in_race(model);
		/* Nothing schedules it until its context is next switched in. */
		if (may_stay_active && (!was_running || event->children[ctx].unscheduled))
			child->unscheduled = CAUSE_LEADER_GONE;
		else if (!was_running && step_hits(&model->block.steps[model->block.current]))
			event_disturb(sibling, CAUSE_LEADER_GONE);
	}
}

/* Follows sync_child_event(): a copy's count passes to the original, where no reset reaches it. */
static void sync_child_event(struct model *model, struct event *event, int actor,
			     enum maybe read_record)
{
	const struct child *child = &event->children[actor];
	struct sideband record = sideband_about(PERF_RECORD_READ, actor);

	if (event->unknown[EVENT_ORIGINAL]) {
		event->child_count = range_hull(event->child_count, event->count);
		record.due = MAYBE;
		free_child(model, event, event->bpf.prog, MAYBE);
	} else if (actor != event->ctx) {
		range_add(&event->child_count, child->count);
		record.due = MIN(read_record, child_exists(child));
		if (event->unknown[EVENT_PROG] || in_race(model))
			free_child(model, event, event->bpf.prog, MAYBE);
		else
			free_child(model, event, child->prog, child_exists(child));
	} else {
		return;
	}
	if (event->cpu != NONE && model->facts->cpus > 1 &&
	    model_imitates(model, EXIT_LOSES_WAITING_TIME))
		event->time_enabled.low = MIN(event->time_enabled.low, event->time_running.low);
	if (event->now.async)
		range_add(&event->child_count, any_number(CAUSE_ASYNCHRONOUS));
	if (event->attr.inherit_stat)
		event_expect_sideband(event, record);
}

void event_exit(struct model *model, struct event *event, int actor, enum maybe read_record)
{
	sync_child_event(model, event, actor, read_record);
	step_uses(model, event, EVENT_COUNT);
	event->children[actor].least = event->children[actor].most = STATE_EXIT;
	event->in_error = MIN(event->in_error, MAYBE);
}

/* Follows perf_event_release_kernel(). */
void put_event(struct model *model, struct event *event)
{
	struct event *leader = &model->events[event->group_leader];

	if (set_has(model->state.open, event->index) ||
	    set_has(model->state.mapped, event->index) || event->links > 0)
		return;
	for_each_child(child, event) {
		group_detach(model, event, child_ctx(event, child));
		child->least = child->most = STATE_EXIT;
		ctx_resched(model, child_ctx(event, child));
	}
	if (leader->past.had_children)
		event_forget(leader, EVENT_CHILD_GROUPS, CAUSE_GROUP_CHANGED);
	for_each_event(member, model) {
		if (member->group_leader != leader->index)
			continue;
		/* An ioctl on the whole group may or may not still reach it. */
		step_uses(model, member, EVENT_STATE);
		step_uses(model, member, EVENT_COUNT);
		if (leader == event) {
			member->group_leader = member->index;
			member->unknown[EVENT_CHILD_GROUPS] = event->unknown[EVENT_CHILD_GROUPS];
		}
	}
	event->alive = false;
	event->bpf.prog = event->rb = NONE;
	event->other_rings = 0;
}
