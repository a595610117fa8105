/* The ioctls of _perf_ioctl(), but for those about BPF, and the prctl that does the same. */
#include <string.h>

#include "harness/oracle/calls/checks.h"
#include "harness/oracle/model/async.h"
#include "harness/oracle/model/output.h"
#include "harness/oracle/model/sched.h"
#include "harness/program/attr.h"

#define PR_TASK_PERF_EVENTS_ENABLE 32

/* Follows _perf_event_reset(): the counts of exited children are kept. */
static void event_reset(struct model *model, struct event *event)
{
	for_each_child(child, event)
		child->count = exactly(0);
	event->count = event->child_count;
	event->past.was_reset = true;
	step_changes(model, event, EVENT_COUNT);
}

/* Follows perf_event_for_each(). @changed is the quantity that @apply sets. */
static void event_for_each(struct model *model, struct call *call, enum quantity changed,
			   void (*apply)(struct model *model, struct event *event))
{
	struct event *event = call->event;

	if (call_failed(call))
		return;
	apply(model, event);
	if (!(call->step->ioctl_flags & PERF_IOC_FLAG_GROUP))
		return;
	for_each_event(member, model) {
		if (member == event || member->group_leader != event->group_leader)
			continue;
		if (event->unknown[EVENT_GROUP] || member->unknown[EVENT_GROUP]) {
			step_changes(model, member, changed);
			event_forget(member, changed, CAUSE_GROUP_CHANGED);
		} else {
			apply(model, member);
		}
	}
}

static void ioctl_enable(struct model *model, struct call *call)
{
	event_for_each(model, call, EVENT_STATE, event_enable);
}

static void ioctl_disable(struct model *model, struct call *call)
{
	event_for_each(model, call, EVENT_STATE, event_disable);
}

static void ioctl_reset(struct model *model, struct call *call)
{
	event_for_each(model, call, EVENT_COUNT, event_reset);
	for_each_event(event, model)
		event->past.had_racing_reset |=
			in_race(model) && event->now.changed_by[EVENT_COUNT];
}

/* Follows _perf_event_refresh(). */
static void ioctl_refresh(struct model *model, struct call *call)
{
	struct event *event = call->event;

	fails_if(call, event->attr.inherit || !event->attr.sample_period, EINVAL,
		 "refreshing an inherited or counting event");
	if (call_failed(call))
		return;
	if (in_race(model) && event->overflow.event_limit > 0)
		event_forget(event, EVENT_LIMIT, CAUSE_RACE);
	event->overflow.event_limit += call->step->refresh;
	step_changes(model, event, EVENT_LIMIT);
	event_enable(model, event);
}

/* Follows _perf_event_period(). An event that is running uses its old period once more. */
static void ioctl_period(struct model *model, struct call *call)
{
	struct event *event = call->event;
	uint64_t value = call->step->period;
	uint64_t most = event->attr.freq ? (uint64_t)model->sysctl.max_sample_rate : INT64_MAX;
	bool may_be_running = is_cpu_event(event) || model->facts->cpus > 1 || event->now.async;
	struct range period = event_period_for(event, value);

	fails_if(call, !event->attr.sample_period || !value || value > most, EINVAL,
		 "a bad period");
	may_fail_if(call, event->attr.freq && rate_may_have_fallen(model, value), EINVAL);
	if (call_failed(call))
		return;
	if ((!is_paced(event) && value > 1 && may_be_running) ||
	    (event->past.had_children && model_imitates(model, CHILDREN_KEEP_PERIOD)))
		period = range_hull(period, event->period);
	if (may_be_running && event_may_batch(event) &&
	    model_imitates(model, PERIOD_INFLATES_BATCH))
		event_forget(event, EVENT_COUNT, CAUSE_KNOWN_DEFECT);
	event->period = period;
	event->past.periods = range_hull(event->past.periods, period);
	event->past.period_changed = true;
	event->unknown[EVENT_PERIOD] = CAUSE_NONE;
	step_changes(model, event, EVENT_PERIOD);
	event_forget_period_left(event);
	/* period_left is 0, so a running event overflows at its next hit. */
	may_be_running &= !is_paced(event);
	if (may_be_running && period.low > 1) {
		event->overflow.due = true;
	} else if (may_be_running && model_imitates(model, TWO_SAMPLES_AFTER_PERIOD)) {
		event->overflow.due = true;
		event->past.double_overflow =
			2 * (event->past.most_hits + most_hits(&model->block) + 1);
	}
	/* pmu->start() is called if it is running. */
	for_each_child(child, event)
		child->stopped = MIN(child->stopped, MAYBE);
}

/* Follows perf_event_set_output(). */
static void ioctl_set_output(struct model *model, struct call *call)
{
	struct event *event = call->event;
	int output = call->step->other;

	fails_if(call, output == WRONG_FD, EBADF, "output to what is no event");
	if (output >= 0)
		check_set_output(call, event, &model->events[output]);
	else
		fails_if(call, set_has(model->state.mapped, event->index), EINVAL,
			 "output to or from the wrong ring");
	if (call_failed(call))
		return;
	if (output >= 0)
		share_output(model, event, &model->events[output]);
	else
		ring_buffer_attach(model, event, NONE);
	rings_redirected(model, event->now.rings | event_rings(event));
}

/* Follows perf_allow_kernel() before the filter is parsed, and ftrace_profile_filter_perm(). */
static void check_filter_privilege(const struct model *model, struct call *call,
				   struct filter_result filter)
{
	enum maybe is_open_to_all = maybe_not(kernel_has(model->facts, GUARDS_FILTERS));

	if (!caller_is_unprivileged(model, call))
		return;
	if (model->sysctl.paranoid >= 2)
		fails_unless(call, is_open_to_all, EACCES, "a filter without privilege");
	else if (model->sysctl.paranoid > -1 && filter.reads_kernel_string)
		fails_unless(call, is_open_to_all, EPERM,
			     "a filter on a kernel string without privilege");
}

/* Follows perf_event_set_filter() and ftrace_profile_set_filter(). Copies use the original's. */
static void ioctl_set_filter(struct model *model, struct call *call)
{
	struct event *event = call->event;
	bool is_tracing = source_is_tracing(&event->source);

	fails_if(call, !is_tracing && !event->source.is_hardware, EINVAL,
		 "a filter on an event without fields");
	fails_if(call, is_tracing && event->filter, EEXIST, "a second filter");
	if (is_tracing)
		check_filter_privilege(model, call, check_filter(model, call, &event->source));
	if (call_failed(call))
		return;
	event->filter = call->step->text;
	step_changes(model, event, EVENT_FILTER);
}

/* Follows rb_toggle_paused(). */
static void ioctl_pause_output(struct model *model, struct call *call)
{
	const struct event *event = call->event;
	bool is_contested = races_with(model, OP_PAUSE_OUTPUT) || races_with(model, OP_SET_OUTPUT);

	depends_on(call, event, EVENT_RING);
	fails_if(call, event->rb == NONE || !model->rings[event->rb].size, EINVAL,
		 "pausing without a ring");
	if (call_failed(call))
		return;
	for (int index = 0; index < MAX_EVENTS; index++) {
		struct ring *ring = &model->rings[index];

		if (!ring->size || !(is_contested || event_rings(event) & BIT(index)))
			continue;
		ring->paused = is_contested || event->unknown[EVENT_RING] ?
				       MAYBE :
				       surely(call->step->pause);
		rings_redirected(model, BIT(index));
	}
}

/* Follows modify_user_hw_breakpoint_check(): only a few fields may differ from the event's. */
static bool may_differ(const struct model *model, const struct event *event, struct event_attr attr)
{
	struct event_attr same = event->attr;

	attr.sample_max_stack = attr.sample_max_stack ?: model->sysctl.max_stack;
	same.bp_addr = attr.bp_addr;
	same.bp_len = attr.bp_len;
	same.bp_type = attr.bp_type;
	same.disabled = attr.disabled;
	same.sig_data = attr.sig_data;
	/* The kernel changes the period, the branch type and enable_on_exec in its own attr. */
	return memcmp(&attr, &same, sizeof(attr)) || event->past.period_changed ||
	       event->past.saw_exec || attr.branch_sample_type ||
	       (event->past.had_children && attr.enable_on_exec);
}

/* It may have got as far as storing sig_data, disabling the event and restoring attr.disabled. */
static void fail_to_modify(struct model *model, struct call *call, const struct event_attr *attr)
{
	struct event *event = call->event;

	event->past.was_disabled = true;
	if (attr->sig_data != event->attr.sig_data)
		event_forget(event, EVENT_SIG_DATA, CAUSE_FAILED_MODIFY);
	if (call->seen->result == -EINVAL && event->past.had_children &&
	    (event->past.saw_exec || event->past.period_changed) &&
	    model_imitates(model, MODIFY_STOPS_HALFWAY))
		event_forget(event, EVENT_SOURCE, CAUSE_KNOWN_DEFECT);
	for_each_child(child, event) {
		if (child_reaches(child, STATE_INACTIVE) == surely(!event->attr.disabled) &&
		    !event->unknown[EVENT_SOURCE])
			continue;
		child->least = MIN(child->least, STATE_OFF);
		child->most = MAX(child->most, STATE_INACTIVE);
		ctx_resched(model, child_ctx(event, child));
	}
	step_changes(model, event, EVENT_STATE);
}

/* Follows perf_event_modify_breakpoint(), for the original and each copy. */
static void modify_breakpoint(struct model *model, struct event *event,
			      const struct event_attr *attr, struct source source)
{
	event->attr.sig_data = attr->sig_data;
	event->attr.disabled = attr->disabled;
	event->attr.bp_addr = attr->bp_addr;
	event->attr.bp_type = attr->bp_type;
	event->attr.bp_len = attr->bp_len;
	event->source = source;
	event->unknown[EVENT_SOURCE] = event->unknown[EVENT_SIG_DATA] = CAUSE_NONE;
	step_changes(model, event, EVENT_SOURCE);
	step_changes(model, event, EVENT_SIG_DATA);
	event_disable(model, event);
	if (!attr->disabled)
		event_enable(model, event);
	if (event->past.had_children && kernel_has(model->facts, MODIFIES_CHILDREN) != YES) {
		event_forget(event, EVENT_SOURCE, CAUSE_KERNEL_VERSION);
		event_forget(event, EVENT_STATE, CAUSE_KERNEL_VERSION);
	}
}

/* Follows perf_event_modify_attr(). */
static void ioctl_modify_attributes(struct model *model, struct call *call)
{
	struct event *event = call->event;
	struct event_attr attr = attr_as_copied(&call->step->attr);
	struct source source;

	check_copy_attr(model, call);
	fails_if(call, attr.type != event->attr.type || !is_breakpoint(event), EINVAL,
		 is_breakpoint(event) ? "modifying the type" : "modifying no breakpoint");
	fails_if(call, !is_breakpoint(event), EOPNOTSUPP, "modifying no breakpoint");
	check_breakpoint(model, call, &attr);
	fails_if(call,
		 attr.sample_type != event->attr.sample_type ||
			 attr.read_format != event->attr.read_format ||
			 attr.inherit != event->attr.inherit,
		 EINVAL, "modifying more than the breakpoint");
	may_fail_if(call, may_differ(model, event, attr), EINVAL);
	if (!is_breakpoint(event))
		return;
	source = source_of_event(call->step, &attr, model->facts, model->probes);
	event->past.watched_elsewhere |= source.kind == SOURCE_OTHER;
	if (call_failed(call))
		fail_to_modify(model, call, &attr);
	else
		modify_breakpoint(model, event, &attr, source);
}

/* Requests are numbered from 0 up, so no kernel has one from the upper half. */
static void ioctl_raw(struct model *model, struct call *call)
{
	bool is_unknown = (call->step->request & 0xff80) == ('$' << 8 | 0x80);

	fails_if(call, is_unknown, ENOTTY, "an unknown request");
	call->expected->unknown = cause_if(!is_unknown, CAUSE_RAW_IOCTL);
	if (!is_unknown && call->seen->result != -ENOTTY)
		model->stopped = CAUSE_RAW_IOCTL;
}

/* Follows perf_event_task_enable() and perf_event_task_disable(). */
static void task_prctl(struct model *model, struct call *call)
{
	call->expected->is_promised = true;
	if (call_failed(call))
		return;
	for_each_event(event, model) {
		if (event->owner != call->step->actor)
			continue;
		if (event->unknown[EVENT_OWNER])
			event_forget(event, EVENT_STATE, event->unknown[EVENT_OWNER]);
		else if (call->step->prctl == PR_TASK_PERF_EVENTS_ENABLE)
			event_enable(model, event);
		else
			event_disable(model, event);
	}
}

static const struct call_model calls[] = {
	{ .op = OP_ENABLE, .follow = ioctl_enable },
	{ .op = OP_DISABLE, .follow = ioctl_disable },
	{ .op = OP_RESET, .follow = ioctl_reset },
	{ .op = OP_REFRESH, .follow = ioctl_refresh },
	{ .op = OP_PERIOD, .follow = ioctl_period },
	{ .op = OP_SET_OUTPUT, .follow = ioctl_set_output },
	{ .op = OP_SET_FILTER, .follow = ioctl_set_filter },
	{ .op = OP_PAUSE_OUTPUT, .follow = ioctl_pause_output },
	{ .op = OP_MODIFY, .follow = ioctl_modify_attributes },
	{ .op = OP_IOCTL, .follow = ioctl_raw },
	{ .op = OP_PRCTL, .follow = task_prctl },
};

const struct call_table ioctl_calls = CALL_TABLE(calls);
