/* What changes the whole machine: cgroups, sysctls and CPUs. */
#include <errno.h>

#include "harness/oracle/calls/pmu.h"
#include "harness/oracle/model/sideband.h"
#include "harness/program/debugreg.h"

/* Follows perf_event_cgroup(). */
static void make_cgroup(struct model *model, struct call *call)
{
	struct sideband record = sideband_about(PERF_RECORD_CGROUP, NONE);

	record.name = "/new";
	record.key = call->seen->id;
	if (!call_failed(call))
		iterate_sb(model, EXECUTOR, record);
}

/* Follows the handlers in kernel/events/, and proc_kprobes_optimization_handler(). */
static void check_sysctl(const struct model *model, struct call *call)
{
	static const char fault[] = "a value out of range";
	int value = call->step->sysctl_value, percent = model->sysctl.cpu_time_max_percent;

	call->expected->is_promised = true;
	switch (call->step->sysctl) {
	case SYSCTL_RATE:
		fails_if(call, value < 1, EINVAL, fault);
		fails_if(call, percent == 0 || percent == 100, EINVAL,
			 "a rate while throttling is off");
		break;
	case SYSCTL_STACK:
		fails_if(call, value < 0, EINVAL, fault);
		for_each_event(event, model)
			fails_if(call,
				 event->alive && event->attr.sample_type & PERF_SAMPLE_CALLCHAIN,
				 EBUSY, "a stack limit while callchains are in use");
		/* An earlier program's BPF objects may hold the buffers for a while yet. */
		may_fail_if(call, true, EBUSY);
		break;
	case SYSCTL_CPU_TIME:
		fails_if(call, value < 0 || value > 100, EINVAL, fault);
		break;
	case SYSCTL_OPTIMIZE:
		fails_if(call, value < 0 || value > 1, EINVAL, fault);
		may_fail_if(call, !model->facts->has[FEATURE_OPTPROBE], ENOENT);
		break;
	}
}

/* Follows perf_event_mux_interval_ms_store(). */
static void write_mux_interval(struct model *model, struct call *call)
{
	call->expected->is_promised = true;
	fails_if(call, call->step->mux_ms < 1, EINVAL, "a value out of range");
	if (!call_failed(call))
		model->sysctl.mux_interval_ms = call->step->mux_ms;
}

static void write_sysctl(struct model *model, struct call *call)
{
	const struct step *step = call->step;

	check_sysctl(model, call);
	if (call_failed(call))
		return;
	if (step->sysctl == SYSCTL_PARANOID)
		model->sysctl.paranoid = step->sysctl_value;
	else if (step->sysctl == SYSCTL_STACK)
		model->sysctl.max_stack = step->sysctl_value;
	else if (step->sysctl == SYSCTL_RATE)
		model->sysctl.max_sample_rate = step->sysctl_value;
	else if (step->sysctl == SYSCTL_CPU_TIME)
		model->sysctl.cpu_time_max_percent = step->sysctl_value;
	model->sysctl.least_sample_rate =
		MIN(model->sysctl.least_sample_rate, model->sysctl.max_sample_rate);
}

/*
 * Follows __perf_event_exit_context(): the CPU's events leave their groups and its context for
 * good. What state they are left in, and what an ioctl then does to it, differs between kernels.
 */
static void exit_cpu_context(struct model *model, int ctx)
{
	for_each_event(event, model) {
		if (event->ctx != ctx || !event->alive)
			continue;
		event->children[ctx].least = STATE_EXIT;
		event->children[ctx].group_leader = event->index;
		event_forget(event, EVENT_CHILDREN, CAUSE_HOTPLUG);
		event_forget(event, EVENT_GROUP, CAUSE_HOTPLUG);
	}
}

static void hotplug(struct model *model, struct call *call)
{
	bool online = call->step->online;

	if (in_race(model) || call_failed(call))
		model->stopped = CAUSE_HOTPLUG;
	model->cpu1_offline = !online;
	model->had_hotplug = true;
	for (int actor = 0; actor < MAX_ACTORS; actor++)
		model->tasks[actor].may_run |= call->before->actors[actor].cpu;
	if (!online)
		exit_cpu_context(model, CPU_CONTEXT(1));
}

/* Follows ptrace_set_debugreg(). The address is written first, beside the slot's old length. */
static void set_debugreg(struct model *model, struct call *call)
{
	const struct step *step = call->step;
	bool has_rival = false;

	call->expected->is_promised = true;
	fails_if(call,
		 step->dr_access == ACCESS_IO || step->dr_offset % step->dr_len ||
			 (step->dr_access == ACCESS_EXECUTE && step->dr_len != 1),
		 EINVAL, "a breakpoint that x86 cannot have");
	may_fail_if(call, step->dr_offset % 8, EINVAL);
	for_each_event(event, model)
		has_rival |= is_breakpoint(event);
	may_fail_if(call, has_rival, ENOSPC);
	overbook_slots(model);
}

static const struct call_model calls[] = {
	{ .op = OP_DEBUGREG, .follow = set_debugreg },
	{ .op = OP_MKCGROUP, .follow = make_cgroup },
	{ .op = OP_SYSCTL, .follow = write_sysctl },
	{ .op = OP_MUX_INTERVAL, .follow = write_mux_interval },
	{ .op = OP_HOTPLUG, .follow = hotplug },
};

const struct call_table system_calls = CALL_TABLE(calls);
