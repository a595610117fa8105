#include "harness/oracle/model/deliver.h"

#include "harness/oracle/model/disturbance.h"
#include "harness/oracle/model/ftrace.h"
#include "harness/oracle/model/links.h"
#include "harness/oracle/model/prog.h"
#include "harness/oracle/model/sched.h"
#include "harness/oracle/model/swevent.h"
#include "harness/oracle/model/trace_event.h"
#include "harness/oracle/model/uprobes.h"

/*
 * The uprobe and kprobe PMUs make a new probe for each copy. Gives whether the probe that @actor's
 * copy counts on has the original's program. A copy from before the attachment need not have it.
 */
static enum maybe copy_has_prog(struct model *model, const struct event *event, int actor)
{
	bool may_swap = event->unknown[EVENT_ORIGINAL];
	bool is_older = false;

	if (!event->source.is_local || !event->past.had_children ||
	    (actor == event->ctx && !may_swap))
		return YES;
	for (int ctx = 0; ctx < MAX_ACTORS; ctx++) {
		if (ctx == actor || (may_swap && event->children[ctx].most != STATE_ABSENT))
			is_older |= child_exists(&event->children[ctx]) == NO ||
				    event->children[ctx].prog != event->bpf.prog ||
				    event->children[ctx].bpf_cookie != event->bpf.cookie;
	}
	if (is_older)
		return MAYBE;
	if (!model_imitates(model, CHILD_PROBE_IGNORES_PROG))
		return YES;
	return may_swap ? MAYBE : NO;
}

/* Follows uprobe_perf_func(): a uprobe calls its programs only where one of its events looks. */
static enum maybe uprobe_fires(struct model *model, const struct event *event,
			       const struct hit *hit, enum maybe has_prog)
{
	enum maybe fires = NO, hooked;

	for_each_event(sharer, model) {
		if (sources_share_call(&sharer->source, &event->source))
			fires = MAX(fires, uprobe_covers(model, sharer, hit->actor));
	}
	/* The original's probe covers every task in its address space. */
	if (has_prog == NO &&
	    model->state.actors[hit->actor].memory == model->state.actors[event->ctx].memory)
		has_prog = MAYBE;
	fires = MIN(fires, has_prog);
	if (!event->source.on_return)
		return fires;
	hooked = return_is_hooked(model, hit);
	return fires < hooked && model_imitates(model, URETPROBE_RUNS_FOR_ALL) ? hooked : fires;
}

/* Follows bpf_prog_run_array_sleepable(): whether this hit gets past the
 * guard against recursion. */
static enum maybe prog_is_free(struct model *model, const struct event *event)
{
	bool is_contended = event->source.kind == SOURCE_SYSCALL && races_with(model, OP_HIT);

	return is_contended && model_imitates(model, PREEMPTED_PROG_IS_SKIPPED) ? MAYBE : YES;
}

/* Runs the program that @event has put on its probe. Gives whether the hit gets past it. */
static enum maybe run_tracing_prog(struct model *model, const struct event *event,
				   const struct hit *hit)
{
	struct run run = { .prog = event->bpf.prog,
			   .runs = source_matches(&event->source, hit),
			   .hit = hit,
			   .event = event,
			   .source = &event->source,
			   .cookie = event->bpf.cookie };
	enum maybe is_free, applies, verdict;

	if (run.runs == NO || !event->past.progs)
		return YES;
	if (event->now.racing || (event->alive && event->unknown[EVENT_PROG])) {
		progs_may_run(model, event->past.progs, event->unknown[EVENT_PROG] ?: CAUSE_RACE);
		return MAYBE;
	}
	if (run.prog == NONE)
		return YES;
	is_free = prog_is_free(model, event);
	run.runs = MIN(run.runs, is_free);
	applies = MIN(is_free, copy_has_prog(model, event, hit->actor));
	/* Kprobes and tracepoints fire for every task. */
	if (event->source.kind == SOURCE_UPROBE)
		run.runs = MIN(run.runs, uprobe_fires(model, event, hit, applies));
	run.runs = MIN(run.runs, maybe_not(event->bpf.detached));
	applies = MIN(applies, maybe_not(event->bpf.detached));
	verdict = prog_run(model, run);
	return MAX(verdict, maybe_not(applies));
}

/* Follows trace_call_bpf(): one verdict of 0 hides the hit from every event on that probe. */
static void trace_call_bpf(struct model *model, const struct hit *hit, enum maybe *passes)
{
	for_each_event(event, model) {
		enum maybe verdict = source_is_tracing(&event->source) ?
					     run_tracing_prog(model, event, hit) :
					     YES;

		if (verdict == YES)
			continue;
		for_each_event(sharer, model) {
			if (sources_share_call(&sharer->source, &event->source))
				passes[sharer->index] = MIN(passes[sharer->index], verdict);
		}
	}
}

/* Follows perf_exclude_event(). perf_tp_event_match() does not look at exclude_user. */
static bool is_excluded(const struct event *event, const struct hit *hit)
{
	if (hit->in_kernel)
		return event->attr.exclude_kernel;
	return event->attr.exclude_user && !source_is_tracing(&event->source);
}

/* Follows perf_tp_event_match(), perf_swevent_match() and perf_bp_event(). */
static enum maybe takes_hit(struct model *model, const struct event *event,
			    const struct child *child, const struct hit *hit)
{
	enum maybe takes = MIN(child_reaches(child, STATE_ACTIVE), maybe_not(child->stopped));

	if (takes == NO || is_excluded(event, hit))
		return NO;
	if (event->filter) {
		enum maybe matches = filter_match(model, event, hit);

		takes = MIN(takes, matches);
	}
	if (event->source.kind == SOURCE_UPROBE)
		takes = MIN(takes, uprobe_covers(model, event, hit->actor));
	/* Another task may have brought the page in. */
	if (has_rival_watchpoint(model, event, hit) ||
	    (event->source.kind == SOURCE_FAULT && in_race(model)))
		takes = MIN(takes, MAYBE);
	return takes;
}

static void deliver(struct model *model, struct event *event, const struct hit *hit,
		    enum maybe passes)
{
	enum maybe counted = event_matches(event, hit);
	int ctx;

	if (counted == NO || event->now.disturbed || event->now.count_is_raced)
		return;
	ctx = event_ctx_for(model, event, hit->actor);
	counted = MIN(counted, ctx == NONE ? NO : passes);
	if (counted != NO)
		counted = MIN(counted, takes_hit(model, event, &event->children[ctx], hit));
	/* Its samples, and the most that it counts, are left to bound_async_events(). */
	if (event->now.racing)
		range_add(&event->now.hits, exactly(counted == YES));
	else if (counted == NO)
		event->now.missed_hit = true;
	else
		swevent_event(model, event, &event->children[ctx], hit, counted);
}

/* Follows perf_tp_event() and do_perf_sw_event(). */
static void deliver_hit(void *context, const struct hit *hit)
{
	struct model *model = context;
	enum maybe passes[MAX_EVENTS];

	for (int i = 0; i < MAX_EVENTS; i++)
		passes[i] = YES;
	trace_call_bpf(model, hit, passes);
	run_links(model, hit);
	ftrace_hit(model, hit);
	/* Leaders first: one that spends its REFRESH count may stop its siblings. */
	for (int leaders = 1; leaders >= 0; leaders--) {
		for_each_event(event, model) {
			if ((event->group_leader == event->index) == leaders)
				deliver(model, event, hit, passes[event->index]);
		}
	}
	for_each_event(event, model)
		pending_disable(model, event);
}

void deliver_hits(struct model *model, const struct step *step)
{
	if (!injects_failure(model, step))
		hits_enumerate(step, deliver_hit, model);
}
