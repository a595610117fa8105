/* notify: poll, SIGIO and SIGTRAP. */
#include <poll.h>

#include "harness/oracle/rules/rules.h"

static const struct promise POLLING = {
	.rule = RULE_NOTIFY,
	.text = "poll reports POLLIN once after wakeup_events samples or wakeup_watermark bytes, "
		"and POLLHUP once the tasks are gone (perf_event_open(2), Overflow handling)."
};
static const struct promise SIGNALS = {
	.rule = RULE_NOTIFY,
	.text = "With O_ASYNC, each accepted overflow and each wake-up sends a signal: POLL_HUP "
		"when the REFRESH count runs out, else POLL_IN (perf_event_open(2), Overflow "
		"handling)."
};
static const struct promise SIGNAL_NUMBER = {
	.rule = RULE_NOTIFY,
	.text = "With O_ASYNC, the signal that is sent is the last one that F_SETSIG chose "
		"(fcntl(2), Managing signals)."
};
static const struct promise TRAPS = {
	.rule = RULE_NOTIFY,
	.text = "With sigtrap, each accepted overflow sends the task a SIGTRAP with the event's "
		"sig_data and type (perf_event_open(2), sigtrap)."
};

static enum cause poll_unknown(const struct model *model, const struct event *event)
{
	if (in_race(model))
		return CAUSE_RACE;
	if (event->source.is_hardware)
		return CAUSE_HARDWARE;
	if (event_is_attached(event) == MAYBE)
		return event->unknown[EVENT_CHILDREN];
	return event->unknown[EVENT_RING];
}

static void check_poll(struct judge *judge, int nth, const struct event *event)
{
	const struct ring *ring = &judge->model->rings[MAX(event->rb, 0)];
	struct check check =
		check_of(&POLLING, "wrong poll result", event, result_measure(judge, nth));
	int64_t seen = judge->model->block.seen[nth].result;

	if (skipped(judge, RULE_NOTIFY, poll_unknown(judge->model, event)))
		return;
	if (event->rb == NONE || event_is_attached(event) == NO)
		expect_value(judge, check, seen, POLLHUP);
	else if (ring->contents_unknown || ring->poll == MAYBE || ring->now.wrote ||
		 (ring->wakeups_unknown && judge->model->facts->cpus > 1))
		expect_range(judge, check, seen, between(0, POLLIN | POLLRDNORM));
	else
		expect_value(judge, check, seen & ~POLLRDNORM, ring->poll == YES ? POLLIN : 0);
}

/* An overflow from before O_ASYNC leaves its signal pending until the next wake-up. */
static struct range pending_signals(const struct model *model, const struct event *event)
{
	bool may_wake = model->block.changes || event->now.wakeups.high;

	return between(0, event->overflow.pending_kill && may_wake ? MAX_ACTORS + 1 : 0);
}

static enum cause wakeups_unknown(const struct model *model, const struct event *event)
{
	const struct ring *ring = &model->rings[MAX(event->rb, 0)];

	if (event->unknown[EVENT_RING] || event->rb == NONE)
		return event->unknown[EVENT_RING];
	return ring->wakeups_unknown ?: ring->contents_unknown;
}

static enum cause sigio_unknown(const struct model *model, const struct event *event)
{
	if (model->flooded)
		return CAUSE_FLOOD;
	if (event->now.racing)
		return CAUSE_RACE;
	if (model->block.steps->op == OP_FASYNC)
		return CAUSE_SAME_STEP;
	/* A signal from the other CPU may arrive a step late. */
	return cause_if(model->facts->cpus > 1 &&
				(event->attr.context_switch || source_is_async(&event->source)),
			CAUSE_OTHER_CPU);
}

static void check_sigio(struct judge *judge, const struct event *event)
{
	const struct model *model = judge->model;
	const struct prediction *now = &event->now;
	const struct wire_sigio *seen = &model->block.last->sigio[event->index];
	struct check check = check_of(&SIGNALS, "wrong number of SIGIOs", event,
				      note_measure(judge, MEASURE_SIGIO, event->index, 0, 4));
	struct range in = range_sum(now->signals, pending_signals(model, event));
	struct range hup = range_sum(now->hangups, pending_signals(model, event));
	enum cause unknown = wakeups_unknown(model, event);
	bool are_counted = event->overflow.fasync && event->overflow.signal;

	in.low -= MIN(in.low, now->hangups.high);
	in.high -= in.high < UNBOUNDED ? now->hangups.low : 0;
	range_add(&in, up_to(now->wakeups));
	if (in_race(model))
		in.low = hup.low = 0;
	if (!now->signals.high && now->wakeups.low && are_counted &&
	    !event->overflow.pending_kill && !unknown &&
	    (!model->block.changes || now->sideband_count)) {
		check.what = "no SIGIO at a wake-up";
		in = judge_imitates(judge, NO_SIGIO_AT_WATERMARK) ? exactly(0) :
								    between(1, in.high);
	}
	if (unknown) {
		range_add(&in, any_number(unknown));
		range_add(&hup, any_number(unknown));
	}
	if (!are_counted)
		in = hup = exactly(0);
	if (!seen->in && !seen->hup && !in.high && model->block.steps->op != OP_HIT)
		return;
	expect_range(judge, check, seen->in, in);
	check.what = "wrong number of SIGIOs with POLL_HUP";
	check.measure.offset = offsetof(struct wire_sigio, hup);
	expect_range(judge, check, seen->hup, hup);
}

static void check_signal_number(struct judge *judge, const struct event *event)
{
	const struct block *block = &judge->model->block;
	const struct wire_signals *seen = &block->last->signals[event->index];
	bool is_changing = block->changes && block->steps->event == event->index;
	struct check check;

	if (!seen->highest || skipped(judge, RULE_NOTIFY, cause_if(is_changing, CAUSE_SAME_STEP)))
		return;
	/* The numbers follow the counts in a measure. */
	check = check_of(
		&SIGNAL_NUMBER, "wrong signal", event,
		note_measure(judge, MEASURE_SIGIO, event->index, sizeof(struct wire_sigio), 4));
	if (!expect_value(judge, check, seen->lowest, event->overflow.signal))
		return;
	check.measure.offset += offsetof(struct wire_signals, highest);
	expect_value(judge, check, seen->highest, event->overflow.signal);
}

static void expect_trap_field(struct judge *judge, const struct event *event, int actor,
			      size_t offset, uint64_t expected)
{
	const struct wire_trap *seen = &judge->model->block.last->traps[actor];

	expect_value(judge,
		     check_of(&TRAPS, "wrong siginfo in a SIGTRAP", event,
			      note_measure(judge, MEASURE_TRAP, actor, offset, 8)),
		     ((const uint64_t *)seen)[offset / 8], expected);
}

/*
 * An asynchronous event's signal may wait for the task's next return to user mode. The step in
 * which the task executes, and so loses the event, is the last in which that can be.
 */
static struct range late_traps(const struct model *model, const struct event *event, int actor)
{
	if (!event->attr.sigtrap || !event->past.most_hits || !source_is_async(&event->source) ||
	    event->children[actor].most == STATE_ABSENT)
		return exactly(0);
	if (model->facts->cpus > 1)
		return any_number(CAUSE_OTHER_CPU);
	return between(0,
		       model->tasks[actor].runs && (!event->alive ||
						    child_exists(&event->children[actor]) != NO ||
						    event->now.used_by[EVENT_COUNT]) ?
			       2 :
			       0);
}

static void check_traps(struct judge *judge, int actor)
{
	const struct wire_trap *seen = &judge->model->block.last->traps[actor];
	const struct event *sender = NULL;
	struct range expected = { 0 };
	unsigned int senders = 0;

	/* Signals that are pending together merge. */
	for_each_event(event, judge->model) {
		struct range own = event->now.traps[actor];

		range_add(&own, late_traps(judge->model, event, actor));
		if (!own.high)
			continue;
		range_add(&expected, up_to(own));
		expected.low = MAX(expected.low, own.low);
		sender = event;
		senders++;
	}
	for_each_event(event, judge->model) {
		if (!sender && event->attr.sigtrap && judge->model->tasks[actor].runs)
			sender = event;
	}
	if (!sender && !seen->count)
		return;
	if (!expect_range(judge,
			  check_of(&TRAPS, "wrong number of SIGTRAPs", sender,
				   note_measure(judge, MEASURE_TRAP, actor, 0, 8)),
			  seen->count, expected) ||
	    !seen->count ||
	    skipped(judge, RULE_NOTIFY,
		    senders == 1 ? event_hits_unknown(sender) : CAUSE_WHICH_HIT))
		return;
	if (!skipped(judge, RULE_NOTIFY, sender->unknown[EVENT_SIG_DATA]))
		expect_trap_field(judge, sender, actor, offsetof(struct wire_trap, data),
				  sender->attr.sig_data);
	if (sender->attr.type <= PERF_TYPE_BREAKPOINT && sender->source.kind != SOURCE_CLOCK)
		expect_trap_field(judge, sender, actor, offsetof(struct wire_trap, type),
				  sender->attr.type);
	if (sender->source.kind == SOURCE_BREAKPOINT &&
	    !skipped(judge, RULE_NOTIFY, sender->unknown[EVENT_SOURCE]))
		expect_trap_field(judge, sender, actor, offsetof(struct wire_trap, addr),
				  sender->attr.bp_addr);
}

void check_notify(struct judge *judge)
{
	const struct model *model = judge->model;
	const struct block *block = &model->block;

	for (int i = 0; i < block->count; i++) {
		if (block->steps[i].op == OP_POLL && step_succeeded(&block->seen[i]))
			check_poll(judge, i, &model->events[block->steps[i].event]);
	}
	for_each_event(event, model) {
		if (!event->alive || !event->past.had_fasync ||
		    skipped(judge, RULE_NOTIFY, sigio_unknown(model, event)))
			continue;
		check_sigio(judge, event);
		check_signal_number(judge, event);
	}
	if (skipped(judge, RULE_NOTIFY, cause_if(model->flooded, CAUSE_FLOOD)))
		return;
	for (int actor = 0; actor < MAX_ACTORS; actor++)
		check_traps(judge, actor);
}
