/* count: THROTTLE and UNTHROTTLE records, and the samples between them. */
#include "harness/oracle/model/counter.h"
#include "harness/oracle/model/usage.h"
#include "harness/oracle/rules/rules.h"

static const struct promise PAIRS = {
	.rule = RULE_COUNT,
	.text = "An event writes no samples from the one that throttles it until it is "
		"unthrottled, and a record tells of each (kernel/events/core.c, "
		"__perf_event_account_interrupt)."
};
static const struct promise LIMIT = {
	.rule = RULE_COUNT,
	.text = "An event is throttled at the sample that reaches a tick's share of "
		"perf_event_max_sample_rate (kernel/events/core.c, __perf_event_account_interrupt)."
};

struct timer {
	struct judge *judge;
	const struct event *event;
	struct throttling *state;
	struct range limit;
	bool is_spinning; /* with no switch, so that only a tick can unthrottle it */
	unsigned int unthrottles; /* in this block */
	uint64_t unthrottle_time;
};

/* The number of samples in a step is the one thing that a reproducer can measure of these. */
static bool expect(const struct timer *timer, const struct promise *promise, const char *what,
		   uint64_t seen, struct range expected)
{
	return expect_range(timer->judge, check_of(promise, what, timer->event, NO_MEASURE), seen,
			    expected);
}

static bool samples_each_overflow(const struct event *event)
{
	return !event->past.progs;
}

/* The record comes ahead of the sample that reached the limit. */
static void follow_throttle(struct timer *timer, const struct record *record)
{
	struct throttling *state = timer->state;
	uint64_t since = record_get(record, 8, 8) - timer->unthrottle_time;
	struct range samples = between(timer->limit.low - 1, UNBOUNDED);

	if (timer->is_spinning && timer->unthrottles > 1 &&
	    since < timer->judge->model->facts->tick_ns * 7 / 8)
		samples.high = MAX(timer->limit.high - 1,
				   judge_imitates(timer->judge, THROTTLE_SPARES_FIRST));
	if (expect(timer, &PAIRS, "THROTTLE of an event that is throttled",
		   state->is_throttled == YES, exactly(0)) &&
	    state->is_throttled == NO && samples_each_overflow(timer->event) &&
	    (samples.low || samples.high < UNBOUNDED))
		expect(timer, &LIMIT, "wrong number of samples before a THROTTLE", state->samples,
		       samples);
	*state = (struct throttling){ .is_throttled = YES };
}

static void follow_unthrottle(struct timer *timer, const struct record *record)
{
	expect(timer, &PAIRS, "UNTHROTTLE of an event that is not throttled",
	       timer->state->is_throttled == NO, exactly(0));
	*timer->state = (struct throttling){ .is_throttled = NO };
	timer->unthrottles++;
	timer->unthrottle_time = record_get(record, 8, 8);
}

static void follow_sample(struct timer *timer)
{
	struct throttling *state = timer->state;

	state->samples++;
	if (state->is_throttled == YES)
		expect(timer, &PAIRS, "samples from a throttled event", state->samples, exactly(1));
	else if (state->is_throttled == NO && timer->limit.high == 1 &&
		 !judge_imitates(timer->judge, THROTTLE_SPARES_FIRST))
		expect(timer, &LIMIT, "no THROTTLE at the limit", state->samples, exactly(0));
}

/* Each tick starts the count again, and so does a switch back to a throttled event. */
static void check_rate(const struct timer *timer)
{
	const struct model *model = timer->judge->model;
	uint64_t ticks =
		MIN(model->block.end_ns - model->block.look_ns, UNBOUNDED) / model->facts->tick_ns;
	uint64_t limit = MAX(timer->limit.high, 2);

	expect_records(
		timer->judge,
		timed(check_of(&LIMIT, "more samples than the limit", timer->event, NO_MEASURE)),
		timer->event->rb, PERF_RECORD_SAMPLE,
		between(0, (ticks + 2 + timer->unthrottles) * limit));
}

/* A counter that reaches the limit early in each tick of a spin is throttled again in each. */
static void check_resumption(const struct timer *timer)
{
	const struct model *model = timer->judge->model;
	const struct event *event = timer->event;
	uint64_t tick = model->facts->tick_ns,
		 spin = task_spin_time(model, model->block.steps->actor);

	if (!is_counter(event) || event->attr.freq || event->attr.exclude_user ||
	    event->now.running.low < spin || spin < 2 * tick || model->facts->cpus > 1 ||
	    !counter_keeps_up(model, event) ||
	    (tick / 2) * event->source.rate / event->past.periods.high <= timer->limit.high ||
	    event_ctx_for(model, event, model->block.steps->actor) == NONE)
		return;
	expect_records(timer->judge,
		       timed(check_of(&PAIRS, "sampling does not resume after an UNTHROTTLE", event,
				      NO_MEASURE)),
		       event->rb, PERF_RECORD_THROTTLE, at_least(spin / tick - 1));
}

/* The copies of an event, and from 6.16 the members of a group, throttle one another's records. */
static bool is_alone(const struct model *model, const struct event *event)
{
	for_each_event(other, model) {
		if (other != event && other->past.first_leader == event->past.first_leader &&
		    kernel_has(model->facts, THROTTLES_WHOLE_GROUPS) != NO)
			return false;
	}
	return !event->past.had_children;
}

static void check_timer(struct judge *judge, const struct event *event)
{
	const struct model *model = judge->model;
	int actor = model->block.steps->actor;
	struct timer timer = {
		.judge = judge,
		.event = event,
		.state = &judge->events[event->index].throttling,
		.limit = between(samples_per_tick(model, model->sysctl.least_sample_rate),
				 samples_per_tick(model, model->block.changes ?
								 INT32_MAX / 2 :
								 model->sysctl.max_sample_rate)),
		.is_spinning = actor == event->ctx && task_spin_time(model, actor) &&
			       task_switches(model, actor).high == 1,
	};

	if (skipped(judge, RULE_COUNT,
		    event_records_unseen(model, event) ?:
			    cause_if(!is_alone(model, event), CAUSE_WHICH_WRITER))) {
		timer.state->is_throttled = MAYBE;
		return;
	}
	for_each_record(record, model) {
		if (record->event != event->index)
			continue;
		if (record->type == PERF_RECORD_THROTTLE)
			follow_throttle(&timer, record);
		else if (record->type == PERF_RECORD_UNTHROTTLE)
			follow_unthrottle(&timer, record);
		else if (record->type == PERF_RECORD_SAMPLE)
			follow_sample(&timer);
	}
	check_rate(&timer);
	check_resumption(&timer);
}

void check_throttling(struct judge *judge)
{
	const struct model *model = judge->model;

	if (!model->facts->tick_ns ||
	    (model->facts->has[FEATURE_HARDWARE] && !knows_hardware(model->facts)))
		return;
	for_each_event(event, model) {
		struct throttling *state = &judge->events[event->index].throttling;

		/* The limit is on interrupts, and one may bring a whole batch. */
		if (!is_paced(event) || event_may_batch(event) || !event->now.async ||
		    !is_sampling_event(event))
			continue;
		if (event_may_be_throttled(model, event))
			check_timer(judge, event);
		else /* samples that were not seen count towards the limit too */
			state->samples += MIN(event->now.samples.high, UINT16_MAX);
	}
}
