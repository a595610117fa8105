#include "harness/oracle/model/disturbance.h"

#include "harness/oracle/model/ftrace.h"
#include "harness/oracle/model/prog.h"
#include "harness/oracle/model/swevent.h"

void event_disturb(struct event *event, enum cause cause)
{
	if (!event->now.may_be_enabled || event->now.disturbed)
		return;
	event->now.disturbed = cause;
	event_forget_limit(event);
}

bool has_rival_watchpoint(const struct model *model, const struct event *event,
			  const struct hit *hit)
{
	if (!model->facts->emulated || event->source.kind != SOURCE_BREAKPOINT)
		return false;
	for_each_event(rival, model) {
		if (rival != event && is_breakpoint(rival) && (rival->alive || rival->now.racing) &&
		    (rival->source.kind == SOURCE_OTHER || rival->now.racing ||
		     event_matches(rival, hit) != NO))
			return true;
	}
	return false;
}

/*
 * QEMU keeps a watchpoint marked as hit until it is next installed, and reports it again with any
 * later debug trap. A CPU-wide one is never installed again, nor is a task's at a context swap, or
 * if the task gets its next step before it has left the other CPU.
 */
static bool may_echo(const struct model *model, const struct event *event, const struct hit *hit)
{
	bool may_be_swapped = in_race(model) && event->unknown[EVENT_ORIGINAL];
	bool may_stay = is_cpu_event(event) || model->tasks[hit->actor].may_run;

	if (!model->facts->emulated ||
	    (event->attr.bp_type == HW_BREAKPOINT_X && !event->unknown[EVENT_SOURCE]) ||
	    !(may_be_swapped || (may_stay && (event->past.was_tripped || event->past.most_hits))))
		return false;
	for_each_event(other, model) {
		/* A return probe, too, steps over the first instruction. */
		if (other->source.kind == SOURCE_UPROBE && other->source.target == hit->target)
			return true;
		if (other != event && other->source.prog_type != PROG_TRACEPOINT &&
		    !other->source.is_kprobe && event_matches(other, hit) != NO)
			return true;
	}
	for_each_prog(prog, model) {
		if (prog->link.attached && hit->moment == AT_ENTRY)
			return true;
	}
	return false;
}

/* A fetch argument is a read by the kernel, as often as its type and the probe's users need. */
static bool may_see_fetch(const struct model *model, const struct event *event,
			  const struct hit *hit)
{
	if ((event->attr.bp_type != HW_BREAKPOINT_RW && !event->unknown[EVENT_SOURCE]) ||
	    event->attr.exclude_kernel)
		return false;
	for (int i = 0; i < MAX_PROBES; i++) {
		if (model->probes[i].fetches_variable &&
		    source_matches(&model->probes[i], hit) != NO)
			return true;
	}
	return false;
}

static void disturb_breakpoints(void *context, const struct hit *hit)
{
	struct model *model = context;

	for_each_event(event, model) {
		if (!is_breakpoint(event))
			continue;
		if (may_echo(model, event, hit))
			event_disturb(event, CAUSE_EMULATOR);
		if (may_see_fetch(model, event, hit))
			event_disturb(event, CAUSE_KERNEL_ACCESS);
		event->past.was_tripped |= event_matches(event, hit) != NO;
	}
}

/* Short of memory, the kernel may miss a return, or start a probed instruction over. */
static void disturb_by_failure(void *context, const struct hit *hit)
{
	struct model *model = context;

	for_each_event(event, model) {
		if (event_matches(event, hit) == NO && !source_is_async(&event->source))
			continue;
		event_disturb(event, CAUSE_INJECTED_FAILURE);
		progs_may_run(model, tracing_progs(event), CAUSE_INJECTED_FAILURE);
	}
	for_each_prog(prog, model) {
		for_each_site(site, &prog->link) {
			if (prog->link.attached && source_matches(&site->source, hit) != NO)
				progs_may_run(model, BIT(prog - model->progs),
					      CAUSE_INJECTED_FAILURE);
		}
	}
}

void find_disturbances(struct model *model, const struct step *step)
{
	bool has_breakpoints = false;

	for_each_event(event, model)
		has_breakpoints |= event->alive && is_breakpoint(event);
	if (has_breakpoints)
		hits_enumerate(step, disturb_breakpoints, model);
	if (!injects_failure(model, step))
		return;
	hits_enumerate(step, disturb_by_failure, model);
	ftrace_forget(model, CAUSE_INJECTED_FAILURE);
}
