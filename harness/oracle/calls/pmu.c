#include "harness/oracle/calls/pmu.h"

#include <string.h>

#include "harness/oracle/calls/checks.h"
#include "harness/oracle/model/competition.h"
#include "harness/program/debugreg.h"
#include "harness/program/insns.h"

/* Follows perf_swevent_init(). */
static void check_software(const struct model *model, struct call *call, uint64_t config)
{
	if (config >= PERF_COUNT_SW_MAX)
		fails_unless(call, kernel_knows(model->facts, PROBE_SOFTWARE, BIT(MIN(config, 63))),
			     ENOENT, "an unknown software event");
	if (config == PERF_COUNT_SW_CGROUP_SWITCHES)
		fails_unless(call, kernel_has(model->facts, COUNTS_CGROUP_SWITCHES), ENOENT,
			     "an unknown software event");
}

unsigned int breakpoint_slots_taken(const struct model *model)
{
	unsigned int taken = __builtin_popcount(model->debug_registers);

	for_each_event(event, model)
		taken += event->alive && is_breakpoint(event);
	return taken;
}

/* Slots are counted for the task that a copy was made for, which a context swap leaves behind. */
void overbook_slots(struct model *model)
{
	bool may_be_swapped = false;

	for_each_event(event, model)
		may_be_swapped |=
			event->alive && is_breakpoint(event) && event->unknown[EVENT_ORIGINAL];
	if (breakpoint_slots_taken(model) <= DEBUG_REGISTERS || !may_be_swapped ||
	    !model_imitates(model, SWAP_FREES_BREAKPOINT_SLOT))
		return;
	for_each_event(event, model) {
		if (is_breakpoint(event))
			event_forget(event, EVENT_SCHEDULING, CAUSE_KNOWN_DEFECT);
	}
}

/* Follows __reserve_bp_slot(). Closed events of other tasks, and ptrace's, may hold slots too. */
static void check_slots(const struct model *model, struct call *call, const struct event *event)
{
	unsigned int beside = 0;

	for_each_event(other, model)
		beside += other->alive && is_breakpoint(other) && other->ctx == event->ctx &&
			  other->cpu == event->cpu && !other->unknown[EVENT_ORIGINAL] &&
			  child_exists(&other->children[other->ctx]) == YES;
	fails_if(call, beside >= DEBUG_REGISTERS, ENOSPC, "a fifth breakpoint");
	may_fail_if(call, breakpoint_slots_taken(model) >= DEBUG_REGISTERS, ENOSPC);
}

void check_uprobe(const struct model *model, struct call *call, const struct source *source)
{
	fails_if(call, !source->definition && source->semaphore == SEMAPHORE_ODD, EINVAL,
		 "an unaligned ref_ctr_offset");
	may_fail_if(call, source->semaphore == SEMAPHORE_ODD, EINVAL);
	/* The instruction is looked at only once it is to be replaced somewhere. */
	unspecified_if(call, source->target == TARGET_PORT, CAUSE_UNMODELLED_ARGUMENT);
	for_each_event(other, model) {
		if (other->source.semaphore == source->semaphore)
			continue;
		fails_if(call,
			 other->alive && other->source.kind == SOURCE_UPROBE &&
				 other->source.target == source->target,
			 EINVAL, "a second ref_ctr_offset for one instruction");
		/* A pending return keeps a closed probe, and its ref_ctr_offset, around. */
		may_fail_if(call, source_is_uprobe(&other->source), EINVAL);
	}
	may_fail_if(call, model->link_semaphores & ~BIT(source->semaphore), EINVAL);
}

void check_kprobe(const struct model *model, struct call *call, const char *function,
		  uint64_t offset, bool on_return)
{
	static const int refusals[] = { EINVAL, ENOENT, EILSEQ, EADDRNOTAVAIL, EBUSY, EOPNOTSUPP };
	const struct facts *facts = model->facts;
	bool is_sure = starts_with(function, "__x64_sys_getp") &&
		       symbols_address(&facts->symbols, function) &&
		       (!offset || offset == facts->body_offset);

	fails_if(call, !symbols_address(&facts->symbols, function) && !strchr(function, ':'),
		 ENOENT, "a kprobe on no function");
	fails_if(call,
		 on_return && offset && offset != ENDBR_SIZE &&
			 offset < symbols_size(&facts->symbols, function),
		 EINVAL, "a kretprobe inside a function");
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		may_fail_if(call, !is_sure || (on_return && offset), refusals[i]);
}

/* Follows perf_trace_init() and perf_trace_event_perm(). */
static void check_tracepoint(const struct model *model, struct call *call,
			     const struct event *event)
{
	const struct source *source = &event->source;
	const struct named_source *named = source_with_id(&model->facts->tracepoints, source->key);
	bool is_open_to_all = !is_cpu_event(event) && (source_is_uprobe(source) ||
						       (named && strstr(named->name, "syscalls:")));

	unspecified_if(call, !source->definition && (!named || event->attr.config != source->key),
		       CAUSE_UNMODELLED_SOURCE);
	/* One that samples itself would never end. */
	may_fail_if(call, named && strstr(named->name, "irq_work_exit"), EPERM);
	fails_if(call,
		 caller_is_unprivileged(model, call) && event->attr.sample_type & PERF_SAMPLE_RAW &&
			 model->sysctl.paranoid > -1 && !is_open_to_all &&
			 (named || source->definition),
		 EPERM, "raw tracepoint data without privilege");
}

/* What only a hardware PMU can do. */
static void check_extras(struct call *call, const struct event_attr *attr)
{
	static const char fault[] = "branches or AUX data from a software event";
	static const char no_tracer[] = "pausing or resuming without a tracer";
	static const char no_simd[] = "SIMD registers from a software event";
	bool needs_hardware = attr->aux_output || attr->aux_sample_size ||
			      attr->sample_type & PERF_SAMPLE_BRANCH_STACK;

	fails_if(call, needs_hardware, EOPNOTSUPP, fault);
	fails_if(call, needs_hardware, EINVAL, fault);
	fails_if(call, attr->aux_start_paused, EOPNOTSUPP, no_tracer);
	fails_if(call, attr->aux_pause || attr->aux_resume, EINVAL, no_tracer);
	/* Which it is depends on whether the architecture has such registers at all. */
	fails_if(call, asks_for_simd(attr), EINVAL, no_simd);
	fails_if(call, asks_for_simd(attr), EOPNOTSUPP, no_simd);
}

static void check_local_probe(const struct model *model, struct call *call,
			      const struct event *event)
{
	const struct step placed = step_placed(call->step, model->facts), *step = &placed;
	const struct source *source = &event->source;
	bool is_as_written = !event->attr.config1 && !step->attr.config &&
			     event->attr.size >= PERF_ATTR_SIZE_VER1;

	fails_if(call, caller_is_unprivileged(model, call), EACCES,
		 "a probe or namespaces without privilege");
	if (source->is_kprobe && is_as_written)
		check_kprobe(model, call, step->text, source->offset, source->on_return);
	else
		unspecified_if(call, source->kind != SOURCE_UPROBE, CAUSE_UNMODELLED_SOURCE);
}

/* Follows x86_pmu_hw_config(), for a PMU with no LBR and no extended registers. */
static void check_counter(struct call *call, const struct event_attr *attr)
{
	bool wants_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;

	fails_if(call, attr->precise_ip && !attr->sample_period, EINVAL,
		 "precise_ip without sampling");
	fails_if(call, wants_branches && attr->sample_period, EOPNOTSUPP,
		 "branches without an LBR");
	unspecified_if(call,
		       wants_branches || attr->branch_sample_type || attr->aux_output ||
			       attr->aux_sample_size || attr->aux_action || asks_for_simd(attr) ||
			       attr->config2 ||
			       (attr->sample_regs_user | attr->sample_regs_intr) >> 32,
		       CAUSE_HARDWARE);
}

/* Follows validate_group(): the leader counts even if it is disabled. */
void check_group_fits(const struct model *model, struct call *call, const struct event *event,
		      const struct event *leader)
{
	struct demand demands[2] = { 0 };

	for (int sure = 0; sure < 2; sure++) {
		struct demand *demand = &demands[sure];
		enum maybe enabled = sure ? YES : MAYBE;

		demand_add_group(demand, model, leader, leader->ctx, enabled);
		demand->events[event->source.constraint]++;
		if (child_is_enabled(leader, &leader->children[leader->ctx]) < enabled)
			demand->events[leader->source.constraint] += is_counter(leader);
	}
	fails_if(call,
		 !demand_fits(&demands[true]) && !demands[true].is_unknown &&
			 !leader->unknown[EVENT_ORIGINAL],
		 EINVAL, "a group that needs more counters than there are");
	may_fail_if(call, !demand_fits(&demands[false]) || leader->unknown[EVENT_ORIGINAL], EINVAL);
}

void check_init_event(const struct model *model, struct call *call, const struct event *event)
{
	const struct source *source = &event->source;
	uint32_t type = event->attr.type;

	if (is_counter(event)) {
		check_counter(call, &event->attr);
		return;
	}
	if (source->is_hardware) {
		bool needs_cpu = type <= PERF_TYPE_RAW && event->attr.config <= UINT32_MAX;

		fails_if(call, needs_cpu && !model->facts->has[FEATURE_HARDWARE], ENOENT,
			 "a hardware event without a PMU");
		unspecified_if(call, !needs_cpu || model->facts->has[FEATURE_HARDWARE],
			       CAUSE_HARDWARE);
		return;
	}
	check_extras(call, &event->attr);
	if (type == PERF_TYPE_SOFTWARE) {
		check_software(model, call, event->attr.config);
	} else if (type == PERF_TYPE_TRACEPOINT) {
		check_tracepoint(model, call, event);
	} else if (type == PERF_TYPE_BREAKPOINT) {
		check_breakpoint(model, call, &event->attr);
		check_slots(model, call, event);
	} else {
		check_local_probe(model, call, event);
	}
	if (source->kind == SOURCE_UPROBE)
		check_uprobe(model, call, source);
	else if (source->definition && source->kind == SOURCE_OTHER)
		unspecified_if(call, !source->is_kprobe || !source->address,
			       CAUSE_UNMODELLED_SOURCE);
}
