/* What an actor's own calls do to events. The "transparent" rule judges their results. */
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "harness/oracle/calls/call.h"
#include "harness/oracle/model/async.h"
#include "harness/oracle/model/lifetime.h"
#include "harness/oracle/model/sched.h"
#include "harness/oracle/model/sideband.h"

/* Places in a PERF_RECORD_NAMESPACES. */
enum {
	UTS_NS_INDEX = 1,
	IPC_NS_INDEX,
	PID_NS_INDEX,
	CGROUP_NS_INDEX = 6
};

/* Follows copy_process() and perf_event_fork(). */
static void task_fork(struct model *model, struct call *call)
{
	int parent = call->step->actor, child = call->step->task;
	enum fork_kind kind = call->step->fork_kind;
	struct sideband record = sideband_about(PERF_RECORD_FORK, child);

	if (call_failed(call)) {
		event_free_task(model, parent);
		return;
	}
	model->tasks[child] = model->tasks[parent];
	model->tasks[child].tid = call->seen->id;
	model->tasks[child].stamp = (struct wire_stamp){ 0 };
	model->tasks[child].unshared |= kind == FORK_NEWPID ? BIT(PID_NS_INDEX) : 0;
	event_init_task(model, parent, child, kind);
	record.parent = parent;
	iterate_sb(model, parent, record);
	iterate_sb(model, parent, sideband_about(PERF_RECORD_NAMESPACES, child));
}

/* Follows complete_vfork_done(). */
static void wake_vfork_parent(struct model *model, const struct call *call)
{
	int parent = call->before->actors[call->step->actor].vfork_parent;

	if (parent != NONE)
		model->tasks[parent].runs = true;
}

/* Follows perf_event_exit_task(). */
static void task_exit(struct model *model, struct call *call)
{
	int actor = call->step->actor;

	if (call_failed(call))
		return;
	iterate_sb(model, actor, sideband_about(PERF_RECORD_EXIT, actor));
	for_each_event(event, model) {
		if (event->owner == actor)
			event->owner = NOBODY;
		if (child_exists(&event->children[actor]) != NO)
			event_exit(model, event, actor,
				   surely(!event->attr.inherit_stat ||
					  !model_imitates(model, NO_READ_AT_EXIT)));
	}
	wake_vfork_parent(model, call);
}

/* Follows event_enable_on_exec(). */
static void enable_on_exec(struct model *model, struct event *event, struct child *child)
{
	if (child->enable_on_exec == YES && child->least == STATE_OFF)
		child->least = STATE_INACTIVE;
	if (child->enable_on_exec != NO && child->most == STATE_OFF)
		child->most = STATE_INACTIVE;
	child->enable_on_exec = NO;
	event->past.saw_exec = true;
	/* The new program's mappings get the breakpoint. */
	if (!event->past.had_children && !in_race(model))
		event->unknown[EVENT_ARMED] = CAUSE_NONE;
	if (!event->attr.enable_on_exec)
		return;
	step_changes(model, event, EVENT_STATE);
	event->in_error = MIN(event->in_error, MAYBE);
	/* Later copies take the flag from the original, which this may or may not be. */
	if (event->unknown[EVENT_ORIGINAL])
		event->children[event->ctx].enable_on_exec = MAYBE;
}

/* The original's group, as it is once @event has left it in one task. */
static void leave_group(struct model *model, struct event *event)
{
	int leader = event->group_leader;
	bool is_shared = event->past.had_children || event->unknown[EVENT_GROUP];

	for_each_event(member, model) {
		if (member->group_leader != leader || (member == event && leader == event->index))
			continue;
		step_uses(model, member, EVENT_GROUP);
		step_uses(model, member, EVENT_STATE);
		step_uses(model, member, EVENT_COUNT);
		if (is_shared || event->unknown[EVENT_CHILDREN]) {
			event_forget(member, EVENT_GROUP, CAUSE_GROUP_CHANGED);
			event_forget(&model->events[leader], EVENT_GROUP, CAUSE_GROUP_CHANGED);
		} else if (member == event || leader == event->index) {
			member->group_leader = member->index;
		}
	}
}

/* Follows perf_event_remove_on_exec(). */
static void remove_on_exec(struct model *model, struct event *event, int actor)
{
	/* The exec may have come before the open. */
	if (event->past.opened_at >= model->block.first) {
		event->children[actor].least = STATE_EXIT;
		event_forget(event, EVENT_CHILDREN, CAUSE_RACE);
		event_forget(event, EVENT_OWNER, CAUSE_RACE);
	} else {
		group_detach(model, event, actor);
		event_exit(model, event, actor, MAYBE);
		if (event->unknown[EVENT_ORIGINAL])
			event_forget(event, EVENT_OWNER, CAUSE_CONTEXT_SWAP);
		else if (actor == event->ctx)
			event->owner = NOBODY;
	}
	step_uses(model, event, EVENT_STATE);
	leave_group(model, event);
}

/* Follows begin_new_exec() and perf_event_exec(). */
static void task_exec(struct model *model, struct call *call)
{
	int actor = call->step->actor;
	struct sideband comm = sideband_about(PERF_RECORD_COMM, actor);

	if (call_failed(call))
		return;
	for_each_event(event, model) {
		if (child_exists(&event->children[actor]) != NO)
			enable_on_exec(model, event, &event->children[actor]);
	}
	ctx_resched(model, actor);
	note_running_events(model);
	for_each_event(event, model) {
		if (child_exists(&event->children[actor]) != NO && event->attr.remove_on_exec)
			remove_on_exec(model, event, actor);
	}
	wake_vfork_parent(model, call);
	model->ran_i386 |= call->step->target;
	comm.misc = PERF_RECORD_MISC_COMM_EXEC;
	comm.name = strcpy(model->tasks[actor].comm, GUEST_COMM);
	iterate_sb(model, actor, comm);
	if (call->step->target) /* the 32-bit program executes in its turn */
		iterate_sb(model, actor, comm);
	event_mmap_target(model, actor, 0, TARGET_PATH, YES);
}

/* Follows perf_event_comm(). */
static void task_comm(struct model *model, struct call *call)
{
	struct sideband record = sideband_about(PERF_RECORD_COMM, call->step->actor);
	struct task *task = &model->tasks[call->step->actor];

	if (call_failed(call))
		return;
	snprintf(task->comm, sizeof(task->comm), "%.15s", call->step->text);
	record.name = task->comm;
	iterate_sb(model, call->step->actor, record);
}

/* Follows perf_event_namespaces(). */
static void task_unshare(struct model *model, struct call *call)
{
	int actor = call->step->actor, flag = call->step->clone_flag;

	if (call_failed(call))
		return;
	model->tasks[actor].unshared |= BIT(flag == CLONE_NEWUTS ? UTS_NS_INDEX :
					    flag == CLONE_NEWIPC ? IPC_NS_INDEX :
								   CGROUP_NS_INDEX);
	iterate_sb(model, actor, sideband_about(PERF_RECORD_NAMESPACES, actor));
}

static void task_migrate(struct model *model, struct call *call)
{
	int actor = call->step->actor;

	model->tasks[actor].has_moved =
		call->before->actors[actor].cpu != model->state.actors[actor].cpu;
}

static const struct call_model calls[] = {
	{ .op = OP_FORK, .follow = task_fork },
	{ .op = OP_EXEC, .follow = task_exec },
	{ .op = OP_EXIT, .follow = task_exit, .order = ENDS_OBJECT },
	{ .op = OP_COMM, .follow = task_comm },
	{ .op = OP_UNSHARE, .follow = task_unshare },
	{ .op = OP_MIGRATE, .follow = task_migrate },
};

const struct call_table task_calls = CALL_TABLE(calls);
