/* perf_event_open(). */
#include <string.h>
#include <time.h>

#include "harness/oracle/calls/checks.h"
#include "harness/oracle/calls/pmu.h"
#include "harness/oracle/model/competition.h"
#include "harness/oracle/model/disturbance.h"
#include "harness/oracle/model/lifetime.h"
#include "harness/oracle/model/output.h"
#include "harness/oracle/model/sched.h"

/* What the arguments of the call stand for. */
struct request {
	struct event event;
	struct event *leader, *output; /* each may be NULL */
	bool on_task;
	bool pid_is_descriptor; /* of something that may or may not be a cgroup */
};

/* Follows perf_allow_kernel() and perfmon_capable(), as the call starts. */
static void check_privilege(const struct model *model, struct call *call,
			    const struct event_attr *attr)
{
	if (!caller_is_unprivileged(model, call))
		return;
	fails_if(call, model->sysctl.paranoid >= 2 && !attr->exclude_kernel, EACCES,
		 "kernel profiling without privilege");
	fails_if(call, attr->namespaces, EACCES, "a probe or namespaces without privilege");
	/* Debian's kernels refuse every event at 3. */
	may_fail_if(call, model->sysctl.paranoid > 2, EACCES);
	if (model->sysctl.paranoid < 2)
		return;
	fails_if(call, attr->sample_type & PERF_SAMPLE_PHYS_ADDR, EACCES,
		 "physical addresses without privilege");
	if (attr->text_poke ||
	    (attr->sample_type & PERF_SAMPLE_CALLCHAIN && !attr->exclude_callchain_kernel))
		fails_unless(call, maybe_not(kernel_has(model->facts, GUARDS_KERNEL_ADDRESSES)),
			     EACCES, "kernel addresses without privilege");
}

static void check_period(const struct model *model, struct call *call)
{
	const struct event_attr *attr = &call->step->attr;

	fails_if(call, attr->freq && attr->sample_freq > (uint64_t)model->sysctl.max_sample_rate,
		 EINVAL, "a frequency above the limit");
	may_fail_if(call, attr->freq && rate_may_have_fallen(model, attr->sample_freq), EINVAL);
	fails_if(call, !attr->freq && attr->sample_period & BIT(63), EINVAL, "a negative period");
}

/* Follows perf_fget_light() on group_fd, and find_lively_task_by_vpid(). */
static void check_group_fd_and_pid(const struct model *model, struct call *call,
				   const struct request *request)
{
	const struct step *step = call->step;
	const struct event *leader = request->leader;

	unspecified_if(call, request->pid_is_descriptor, CAUSE_CGROUP_DESCRIPTOR);
	fails_if(call, step->other == WRONG_FD, EBADF, "a group_fd that is no event");
	if (step->other >= 0) {
		const struct event *other = &model->events[step->other];
		bool has_left = child_exists(&other->children[other->ctx]) == NO;

		depends_on(call, other, EVENT_ATTR);
		depends_on(call, other, EVENT_CHILDREN);
		depends_on(call, other, EVENT_GROUP);
		fails_if(call, leader && has_left && !other->unknown[EVENT_ORIGINAL], ENODEV,
			 "a group leader that has left its task");
		may_fail_if(call, other->unknown[EVENT_ORIGINAL], ENODEV);
		may_fail_if(call, other->unknown[EVENT_ORIGINAL], EINVAL);
		may_fail_if(call, has_left, ENODEV);
		may_fail_if(call, has_left, EINVAL);
		unspecified_if(call, other->source.is_hardware, CAUSE_HARDWARE);
	}
	fails_if(call,
		 request->on_task && (step->task == PID_MISSING ||
				      !set_has(model->state.alive, request->event.ctx)),
		 ESRCH, "a task that is gone");
	fails_if(call,
		 leader && !is_cpu_event(&request->event) &&
			 leader->attr.inherit != request->event.attr.inherit,
		 EINVAL, "a group that is partly inherited");
}

/* Follows perf_event_alloc(). */
static void check_alloc(const struct model *model, struct call *call, const struct request *request)
{
	const struct event *event = &request->event, *leader = request->leader;
	const struct event_attr *attr = &event->attr;

	fails_if(call,
		 event->cpu < -1 || event->cpu >= 64 || (!request->on_task && event->cpu == -1),
		 EINVAL, "a bad cpu");
	fails_if(call, event->cpu >= (int)model->facts->cpus, EINVAL, "a bad cpu");
	fails_if(call, attr->sigtrap && !request->on_task, EINVAL, "sigtrap without a task");
	if (attr->inherit && attr->sample_type & PERF_SAMPLE_READ)
		fails_unless(call,
			     MIN(surely(attr->sample_type & PERF_SAMPLE_TID),
				 kernel_has(model->facts, ALLOWS_INHERITED_SAMPLE_READ)),
			     EINVAL, "inherit with PERF_SAMPLE_READ");
	check_init_event(model, call, event);
	if (leader && is_counter(event))
		check_group_fits(model, call, event, leader);
	if (leader && event->cgroup != NONE && !request->pid_is_descriptor) {
		fails_if(call, leader->cgroup != event->cgroup && !leader->unknown[EVENT_CGROUP],
			 EINVAL, "a group across cgroups");
		may_fail_if(call, leader->unknown[EVENT_CGROUP], EINVAL);
	}
	fails_if(call,
		 attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
			 attr->sample_max_stack > model->sysctl.max_stack,
		 EOVERFLOW, "sample_max_stack above the limit");
}

/* Follows perf_event_set_clock(). */
static void check_clock(struct call *call, const struct event_attr *attr)
{
	int clock = attr->clockid;

	if (!attr->use_clockid || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW)
		return;
	fails_if(call, clock != CLOCK_REALTIME && clock != CLOCK_BOOTTIME && clock != CLOCK_TAI,
		 EINVAL, "an unknown clock");
	/* These three are refused to any PMU that might sample in an NMI. */
	fails_if(call, attr->type != PERF_TYPE_SOFTWARE, EINVAL, "a clock that an NMI cannot read");
}

/* Follows perf_check_permission() and find_get_context(). */
static void check_context(const struct model *model, struct call *call,
			  const struct request *request)
{
	const struct event *event = &request->event;
	bool is_unprivileged = caller_is_unprivileged(model, call);

	if (is_unprivileged && !is_cpu_event(event) && event->ctx != event->owner) {
		const struct program_state *state = &model->state;
		bool is_foreign =
			state->actors[event->ctx].process != state->actors[event->owner].process;

		fails_if(call, is_foreign && !set_has(state->unprivileged, event->ctx), EACCES,
			 "watching another user's task");
		/* A task that has dropped its privilege cannot be traced until it executes. */
		may_fail_if(call, is_foreign, EACCES);
	}
	fails_if(call, is_unprivileged && is_cpu_event(event) && model->sysctl.paranoid >= 1,
		 EACCES, "a CPU-wide event without privilege");
	fails_if(call, !request->on_task && event->cpu == 1 && model->cpu1_offline, ENODEV,
		 "an offline cpu");
}

static void check_group(struct call *call, const struct event *event, const struct event *leader)
{
	fails_if(call, leader->group_leader != leader->index, EINVAL,
		 "a group leader that is a sibling");
	fails_if(call, !same_clock(leader, event), EINVAL, "a group with two clocks");
	fails_if(call,
		 leader->cpu != event->cpu ||
			 (leader->ctx != event->ctx && !leader->unknown[EVENT_ORIGINAL]),
		 EINVAL, "a group across CPUs or tasks");
	fails_if(call, event->attr.pinned || event->attr.exclusive, EINVAL, "a pinned sibling");
}

/* Follows move_group in sys_perf_event_open(): the members leave their context, and come back. */
static void move_group(struct model *model, const struct event *leader)
{
	for_each_event(member, model) {
		struct child *child = &member->children[leader->ctx];
		enum event_state first = member->attr.disabled ? STATE_OFF : STATE_INACTIVE;

		if (member->group_leader != leader->index || child_exists(child) != YES)
			continue;
		step_changes(model, member, EVENT_STATE);
		member->past.was_disabled = member->past.may_have_waited = true;
		if (child_is_enabled(member, child) == surely(!member->attr.disabled) ||
		    !model_imitates(model, MOVE_RESETS_STATE))
			continue;
		if (member->past.had_children || in_race(model))
			event_forget(member, EVENT_STATE, CAUSE_KNOWN_DEFECT);
		else
			child->least = child->most = first;
	}
}

/* Follows perf_group_attach(). */
static void group_attach(struct model *model, struct event *event, struct event *leader)
{
	struct child *child = &event->children[event->ctx];

	event->group_leader = child->group_leader = leader->index;
	event->unknown[EVENT_GROUP] = leader->unknown[EVENT_GROUP];
	if (leader->past.had_children)
		event_forget(leader, EVENT_CHILD_GROUPS, CAUSE_GROUP_CHANGED);
	for_each_event(member, model) {
		if (member->group_leader == leader->index)
			step_changes(model, member, EVENT_GROUP);
	}
	/* It runs while its leader's cgroup does, but is not rescheduled for it. */
	if (event->cgroup != leader->cgroup)
		event_forget(event, EVENT_SCHEDULING, CAUSE_UNMODELLED_ARGUMENT);
	if (child_exists(&leader->children[event->ctx]) == YES)
		return;
	/* The kernel should have refused this. */
	child->group_leader = event->index;
	event_forget(event, EVENT_SCHEDULING, CAUSE_LEADER_GONE);
	event_forget(event, EVENT_GROUP, CAUSE_LEADER_GONE);
	event_forget(leader, EVENT_GROUP, CAUSE_LEADER_GONE);
}

/* Each of the two clocks is a PMU of its own. */
static bool has_other_pmu(const struct event *event, const struct event *leader)
{
	if (is_counter(event) && is_counter(leader))
		return false;
	return event->attr.type != leader->attr.type ||
	       (event->attr.config != leader->attr.config &&
		(event->source.kind == SOURCE_CLOCK || leader->source.kind == SOURCE_CLOCK));
}

static bool follows_idle_cgroup(const struct model *model, const struct event *event)
{
	for_each_event(other, model) {
		if (other != event && other->alive && other->ctx == event->ctx &&
		    (other->cgroup > 0 || other->unknown[EVENT_CGROUP]))
			return true;
	}
	return false;
}

/* The known defects by which a new event does not start. */
static void fail_to_start(struct model *model, struct event *event)
{
	const struct event *leader = &model->events[event->group_leader];

	if (has_other_pmu(event, leader) && model_imitates(model, FOREIGN_SIBLING_WAITS)) {
		/* A task that starts it itself waits only until its next switch. */
		event->past.may_have_waited = true;
		if (is_cpu_event(event) || model->facts->cpus > 1)
			event_forget(event, EVENT_SCHEDULING, CAUSE_KNOWN_DEFECT);
	}
	if (event->attr.disabled && follows_idle_cgroup(model, event) &&
	    model_imitates(model, CPU_CONTEXT_STAYS_OFF))
		event_forget(event, EVENT_SCHEDULING, CAUSE_KNOWN_DEFECT);
	overbook_slots(model);
	if (event->source.kind != SOURCE_UPROBE)
		return;
	if (has_writable_text(model))
		event_forget(event, EVENT_ARMED, CAUSE_WRITABLE_TEXT);
	if (event->attr.enable_on_exec && !is_cpu_event(event) &&
	    model_imitates(model, UPROBE_WAITS_FOR_EXEC))
		event_forget(event, EVENT_ARMED, CAUSE_KNOWN_DEFECT);
	/* trace_uprobe_filter_add() takes another event's breakpoint to be in place. */
	for_each_event(sharer, model) {
		if (sharer->alive && sources_share_call(&sharer->source, &event->source) &&
		    sharer->unknown[EVENT_ARMED] &&
		    (!is_cpu_event(event) || model->text_was_changed))
			event_forget(event, EVENT_ARMED, sharer->unknown[EVENT_ARMED]);
	}
}

/* Follows perf_install_in_context(), and what comes after the point of no return. */
static void install(struct model *model, struct call *call, const struct request *request)
{
	struct event *event = &model->events[call->step->event];
	enum event_state state = request->event.attr.disabled ? STATE_OFF : STATE_INACTIVE;
	bool had_hardware = request->leader && event_competes(model, request->leader);

	memcpy(event, &request->event, offsetof(struct event, now.list));
	event->opened = event->alive = true;
	event->id = call->seen->id;
	event->past.opened_at = model->block.first + model->block.current;
	event->past.opened_ns = model->block.start_ns;
	if (call->seen->usage && event->attr.clockid == call->step->attr.clockid)
		event->clock_ahead = call->seen->usage->clock_ahead;
	event->children[event->ctx] =
		(struct child){ .least = state,
				.most = state,
				.enable_on_exec = surely(event->attr.enable_on_exec),
				.group_leader = event->index,
				.prog = NONE };
	step_changes(model, event, EVENT_STATE);
	if (abi_predates(call->step))
		event_forget(event, EVENT_ATTR, CAUSE_NEWER_ABI);
	/* Its sample_max_stack may be the old default or the new. */
	if (races_with(model, OP_SYSCTL) && !call->step->attr.sample_max_stack &&
	    event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		event_forget(event, EVENT_ATTR, CAUSE_RACE);
	if (request->output)
		share_output(model, event, request->output);
	if (request->leader && (is_counter(event) || event->source.is_hardware) && !had_hardware)
		move_group(model, request->leader);
	if (request->leader)
		group_attach(model, event, request->leader);
	event->past.first_leader = event->group_leader;
	fail_to_start(model, event);
	ctx_resched(model, event->ctx);
}

/* A probe's config1 points to its name, which the kernel reads whether or not the open succeeds. */
static void read_probe_name(struct model *model, const struct event_attr *attr)
{
	if (attr->type == PERF_TYPE_BREAKPOINT ||
	    attr->config1 / GUEST_PAGE != WATCHED_BASE / GUEST_PAGE)
		return;
	for_each_event(event, model) {
		if (is_breakpoint(event))
			event_disturb(event, CAUSE_KERNEL_ACCESS);
	}
}

/* Follows sys_perf_event_open(). */
static void event_open(struct model *model, struct call *call)
{
	const struct step *step = call->step;
	struct event *other = step->other >= 0 ? &model->events[step->other] : NULL;
	struct request request;

	event_alloc(model, step, &request.event);
	request.leader = step->open_flags & PERF_FLAG_FD_NO_GROUP ? NULL : other;
	request.output = step->open_flags & PERF_FLAG_FD_OUTPUT ? other : NULL;
	request.pid_is_descriptor = request.event.unknown[EVENT_CGROUP];
	request.on_task =
		!request.pid_is_descriptor && (step->task < PID_ALL || step->task == PID_MISSING);

	fails_unless(call, kernel_knows(model->facts, PROBE_OPEN_FLAGS, step->open_flags), EINVAL,
		     "an unknown flag");
	check_copy_attr(model, call);
	unspecified_if(call, abi_predates(step), CAUSE_NEWER_ABI);
	check_privilege(model, call, &request.event.attr);
	check_period(model, call);
	check_group_fd_and_pid(model, call, &request);
	check_alloc(model, call, &request);
	read_probe_name(model, &step->attr);
	check_clock(call, &request.event.attr);
	check_context(model, call, &request);
	if (request.leader)
		check_group(call, &request.event, request.leader);
	if (request.output)
		check_set_output(call, &request.event, request.output);
	if (!call_failed(call))
		install(model, call, &request);
}

static const struct call_model calls[] = {
	{ .op = OP_OPEN, .follow = event_open, .order = MAKES_EVENT },
};

const struct call_table open_calls = CALL_TABLE(calls);
