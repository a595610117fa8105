#include "harness/oracle/model/swevent.h"

#include "harness/oracle/model/prog.h"
#include "harness/oracle/model/sched.h"

void event_forget_limit(struct event *event)
{
	if (event->overflow.event_limit > 0)
		event_forget(event, EVENT_LIMIT, CAUSE_REFRESH_COUNT);
}

/* The last overflow stops the event, and the add() of its PMU may not undo that. */
static bool stays_stopped(struct model *model, const struct event *event)
{
	if (is_breakpoint(event))
		return model_imitates(model, BREAKPOINT_STAYS_STOPPED);
	return source_is_tracing(&event->source) && model_imitates(model, TRACEPOINT_STAYS_STOPPED);
}

static void spend_limit(struct model *model, struct event *event, struct child *child,
			enum maybe spent)
{
	if (spent == NO || (event->overflow.event_limit <= 0 && !event->unknown[EVENT_LIMIT]))
		return;
	if (spent == MAYBE || event->unknown[EVENT_LIMIT]) {
		event_forget_limit(event);
		event->now.hangups.high++;
	} else if (!--event->overflow.event_limit) {
		range_add(&event->now.hangups, exactly(1));
		/* An interrupt disables it, before or after the siblings get the same hit. */
		child->least = STATE_OFF;
		child->stopped = surely(stays_stopped(model, event));
	}
	ctx_resched(model, child_ctx(event, child));
}

void pending_disable(struct model *model, struct event *event)
{
	struct child *child = &event->children[event->ctx];

	if (event->now.hangups.low && child->most > STATE_OFF)
		child_disable(model, event, child);
}

/* perf_event_alloc() gives a copy the program, but not the cookie. */
static void lose_cookie(struct model *model, const struct event *event, const struct child *child,
			struct run *run)
{
	bool may_be_copy = event->unknown[EVENT_ORIGINAL] || child_ctx(event, child) != event->ctx;

	if (!run->cookie || !(model->progs[run->prog].load->does & DOES_COOKIE) || !may_be_copy ||
	    !model_imitates(model, CHILD_LOSES_COOKIE))
		return;
	if (event->unknown[EVENT_ORIGINAL])
		run->cookie_may_be_lost = true;
	else
		run->cookie = 0;
}

/* Follows bpf_overflow_handler(). Gives whether the sample is kept. */
static enum maybe overflow_handler(struct model *model, struct event *event,
				   const struct child *child, const struct hit *hit,
				   enum maybe chance)
{
	unsigned int progs = overflow_progs(event, child);
	struct run run = { .runs = event->unknown[EVENT_PROG] ? MIN(chance, MAYBE) : chance,
			   .hit = hit,
			   .event = event,
			   .source = &event->source,
			   .cookie = child->bpf_cookie };
	enum maybe kept = YES, verdict;

	event->now.progs |= progs;
	for (run.prog = 0; progs >> run.prog; run.prog++) {
		if (!(progs & BIT(run.prog)))
			continue;
		lose_cookie(model, event, child, &run);
		verdict = prog_run(model, run);
		kept = MIN(kept, verdict);
	}
	return event->unknown[EVENT_PROG] ? MAX(kept, MAYBE) : kept;
}

/* Follows __perf_event_overflow(). */
static void event_overflow(struct model *model, struct event *event, struct child *child,
			   const struct hit *hit, enum maybe chance)
{
	enum maybe verdict = overflow_handler(model, event, child, hit, chance);
	enum maybe kept = MIN(chance, verdict), signals = kept;

	if (kept != chance) {
		event->now.dropped_sample = true;
		if (model_imitates(model, DROPPED_SAMPLE_NOTIFIES))
			signals = chance;
	}
	range_add(&event->now.signals, times(1, signals));
	spend_limit(model, event, child, in_race(model) ? MIN(signals, MAYBE) : signals);
	if (event->attr.sigtrap)
		range_add(&event->now.traps[hit->actor], times(1, signals));
	event_output(event, hit, kept);
}

/*
 * Follows perf_swevent_set_period(). Even where period_left is unknown, we know how few and how
 * many overflows a run of hits makes.
 */
static void advance_period(struct model *model, struct event *event, struct child *child,
			   const struct hit *hit, enum maybe counted)
{
	struct range *used = &child->period_used;
	bool is_exact = counted == YES && range_is_exact(*used) && range_is_exact(event->period);

	if (event->overflow.due)
		event_overflow(model, event, child, hit, MAYBE);
	event->overflow.due &= counted != YES;
	range_add(used, times(1, counted));
	if (used->high % event->period.low == 0)
		event_overflow(model, event, child, hit, is_exact ? YES : MAYBE);
	event->now.in_order &= is_exact;
	if (!is_exact && counted == YES && used->low % event->period.high == 0 &&
	    !overflow_progs(event, child) && !event->unknown[EVENT_LIMIT])
		event->now.samples.low++;
}

void swevent_event(struct model *model, struct event *event, struct child *child,
		   const struct hit *hit, enum maybe counted)
{
	struct hit *typical = &event->now.typical, own = *hit;
	struct range total;

	event->now.hits_differ |= typical->happens && (typical->actor != hit->actor ||
						       typical->user_sp != hit->user_sp);
	*typical = *hit;
	range_add(&event->now.hits, times(1, counted));
	range_add(&child->count, times(1, counted));
	total = range_sum(event->count, event->now.hits);
	own.counter = range_is_exact(total) && !event->attr.inherit ? total.low : 0;
	if (event_samples_every_hit(event))
		event_overflow(model, event, child, &own, counted);
	else if (is_sampling_event(event))
		advance_period(model, event, child, &own, counted);
}
