/* notify: SIGIO and SIGTRAP. */
#include "harness/oracle/rules/rules.h"

static const struct promise SIGNALS = {
	.rule = RULE_NOTIFY,
	.text = "Overflows are notified with POLL_IN, and with POLL_HUP when the REFRESH count "
		"runs out (perf_event_open(2), Overflow handling). With O_ASYNC, each sends one "
		"signal."
};
static const struct promise SIGNAL_NUMBER = {
	.rule = RULE_NOTIFY,
	.text = "With O_ASYNC, the signal that is sent is the last one that F_SETSIG chose "
		"(fcntl(2), Managing signals)."
};
static const struct promise OWNER = { .rule = RULE_NOTIFY,
				      .text = "After F_SETOWN_EX, an event's signals go to that "
					      "thread or process, and to no other "
					      "(fcntl(2), Managing signals)." };
static const struct promise TRAPS = {
	.rule = RULE_NOTIFY,
	.text = "With sigtrap, each accepted overflow sends the task a SIGTRAP with the event's "
		"sig_data and type (include/uapi/linux/perf_event.h, sigtrap and sig_data)."
};

/* The guest lets 512 signals wait in all, and takes up to 300 in one step. */
#define SAFE_QUEUE 200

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

/* Where the signals that go to actors wait: for one thread, or for the process that it leads. */
static struct range *pending_for(struct judge *judge, const struct event *event, int actor,
				 bool to_thread)
{
	return &judge->events[event->index]
			.pending[to_thread]
				[to_thread ? actor : judge->model->state.actors[actor].process];
}

static bool queue_may_be_full(const struct judge *judge)
{
	struct range all = exactly(0);

	for (int event = 0; event < MAX_EVENTS; event++) {
		for (int i = 0; i < 2 * MAX_ACTORS; i++)
			range_add(&all, judge->events[event].pending[i % 2][i / 2]);
	}
	return all.high > SAFE_QUEUE;
}

/* In this block, signals may have gone to the owner before it and to the one after. */
static void forget_pending(struct judge *judge, const struct event *event, enum cause cause)
{
	struct event_memory *memory = &judge->events[event->index];
	struct range most = { .high = event->now.signals.high + event->now.wakeups.high +
				      event->now.hangups.high,
			      .cause = cause };

	range_add(&most, pending_signals(judge->model, event));
	if (cause == CAUSE_OTHER_CPU || event->now.racing)
		most = any_number(cause);
	if (memory->last_pending)
		range_add(memory->last_pending, most);
	memory->last_pending =
		event->overflow.owner == EXECUTOR ?
			NULL :
			pending_for(judge, event, event->overflow.owner, event->overflow.to_thread);
	if (memory->last_pending)
		range_add(memory->last_pending, most);
	if (!event->alive)
		memory->last_pending = NULL;
}

/* What the step itself causes may be among them, or may stay. */
static void check_sigwait(struct judge *judge, int actor)
{
	const struct model *model = judge->model;
	bool is_flooded = queue_may_be_full(judge) || model->flooded;

	for_each_event(event, model) {
		struct range *own = pending_for(judge, event, actor, true),
			     *shared = pending_for(judge, event, actor, false);
		struct range expected = range_sum(*own, *shared);

		if (event->now.signals.high || event->now.wakeups.high ||
		    wakeups_unknown(model, event) ||
		    (event->attr.context_switch && model->facts->cpus > 1))
			range_add(&expected, any_number(CAUSE_SAME_STEP));
		if (!event->past.had_fasync ||
		    skipped(judge, RULE_NOTIFY, cause_if(is_flooded, CAUSE_FLOOD)))
			continue;
		expect_range(judge,
			     check_of(&OWNER, "the owner gets a wrong number of signals", event,
				      data_measure(judge, 0, 8 * (size_t)event->index, 8)),
			     model->block.seen->data[event->index], expected);
		*own = *shared = exactly(0);
	}
}

static enum cause sigio_unknown(const struct judge *judge, const struct event *event)
{
	const struct model *model = judge->model;

	if (model->flooded || queue_may_be_full(judge))
		return CAUSE_FLOOD;
	if (event->now.racing)
		return CAUSE_RACE;
	if (model->block.steps->op == OP_FASYNC || model->block.steps->op == OP_SETOWN ||
	    (model->block.steps->op == OP_SETSIG && event->now.async))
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
	if (are_counted && judge->events[event->index].last_pending)
		range_add(judge->events[event->index].last_pending,
			  model->block.steps->op == OP_SIGWAIT ? up_to(range_sum(in, hup)) :
								 range_sum(in, hup));
	if (!are_counted || event->overflow.owner != EXECUTOR)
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
	const struct step *step = model->block.steps;

	if (step->op == OP_SIGWAIT && model->block.seen->data_size == 8 * MAX_EVENTS)
		check_sigwait(judge, step->actor);
	for_each_event(event, model) {
		enum cause unknown = sigio_unknown(judge, event);

		if (!event->past.had_fasync)
			continue;
		if (unknown || !event->alive)
			forget_pending(judge, event, unknown);
		if (!event->alive || skipped(judge, RULE_NOTIFY, unknown))
			continue;
		check_sigio(judge, event);
		check_signal_number(judge, event);
	}
	if (skipped(judge, RULE_NOTIFY, cause_if(model->flooded, CAUSE_FLOOD)))
		return;
	for (int actor = 0; actor < MAX_ACTORS; actor++)
		check_traps(judge, actor);
}
