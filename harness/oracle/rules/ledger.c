/* count: what an event counted, sampled and lost adds up, even where its hits
 * cannot be foreseen. */
#include "harness/oracle/model/counter.h"
#include "harness/oracle/model/sideband.h"
#include "harness/oracle/rules/rules.h"

static const struct promise SAMPLES = {
	.rule = RULE_COUNT,
	.text = "A sampling event overflows once in every sample_period events "
		"(perf_event_open(2), sample_period), and then writes a sample or reports one lost."
};
static const struct promise PERIODS = { .rule = RULE_COUNT,
					.text = "A sample's period is the number of events that it "
						"stands for, so the periods add up to the count." };

/* More than a counter counts between an overflow and its PMI. */
#define COUNTER_SKID 1000

/* The model follows the others hit by hit, or by the clock. */
static bool keeps_ledger(const struct model *model, const struct event *event)
{
	/* A counter's period is given late, and one that is shorter than the skid is not kept. */
	if (is_counter(event))
		return is_sampling_event(event) && !event->attr.freq &&
		       event->period.low > COUNTER_SKID && counter_keeps_up(model, event);
	return is_sampling_event(event) && event->source.kind != SOURCE_CLOCK &&
	       event->source.kind != SOURCE_OUTPUT && !event->source.is_hardware &&
	       (source_is_async(&event->source) || event->attr.freq);
}

/* Why a hit of this block may have been counted and yet have left no trace in a ring. */
static enum cause why_untraced(const struct model *model, const struct event *event)
{
	enum cause unseen = event_records_unseen(model, event);

	if (event->overflow.event_limit || event->unknown[EVENT_LIMIT] || event->now.hangups.high)
		return CAUSE_REFRESH_COUNT;
	if ((event->past.progs && !source_is_tracing(&event->source)) ||
	    group_may_be_throttled(model, event))
		return CAUSE_WHICH_HIT;
	if (unseen == CAUSE_RING_FULL && model->rings[event->rb].size)
		unseen = CAUSE_NONE;
	return unseen;
}

static void enter_samples(const struct model *model, const struct event *event,
			  struct ledger *ledger)
{
	ledger->is_spoiled |= event->now.changed_by[EVENT_COUNT] ||
			      event->now.changed_by[EVENT_PERIOD] || event->unknown[EVENT_TIMES] ||
			      (event->now.hits.high && why_untraced(model, event));
	ledger->has_losses |= event->now.hits.high && !event_fully_seen(model, event);
	for_each_sample(sample, model) {
		if (sample->event != event->index)
			continue;
		ledger->samples++;
		ledger->last_period = MIN(record_part(sample, PART_PERIOD), UNBOUNDED);
		ledger->periods = MIN(ledger->periods + ledger->last_period, UNBOUNDED);
	}
}

static uint64_t product(uint64_t a, uint64_t b)
{
	return b && a > UNBOUNDED / b ? UNBOUNDED : a * b;
}

/* Each copy may be anywhere in its period, now and at the ledger's start. */
static struct range count_for_samples(const struct event *event, const struct ledger *ledger,
				      struct range samples)
{
	uint64_t copies = 0, period = event->period.low, slack;
	struct range count = between(product(samples.low, period), product(samples.high, period));

	for (int ctx = 0; ctx < NR_CONTEXTS; ctx++)
		copies += event->children[ctx].most != STATE_ABSENT;
	slack = product(copies, period - 1 + (is_counter(event) ? COUNTER_SKID : 0));
	range_add(&count, between(0, slack));
	count.low -= ledger->is_from_open ? 0 : MIN(count.low, slack);
	return count;
}

/* Whether a reproducer can count the samples for itself, as its own count will be another. */
static bool can_recount(const struct model *model, const struct event *event,
			const struct ledger *ledger)
{
	const struct ring *ring = &model->rings[MAX(event->rb, 0)];

	return ledger->is_from_open && !ledger->has_losses && event->rb == event->index &&
	       ring->mapped && !ring->tail && !ring->overwrite &&
	       ring->now.writers == BIT(event->index) && event->period.low <= INT32_MAX;
}

/* @early holds the samples that came surely before the read, and @late all that may have. */
static void check_balance(struct judge *judge, const struct event *event,
			  const struct ledger *early, const struct ledger *late)
{
	const struct event_memory *memory = &judge->events[event->index];
	struct check check = timed(check_of(&PERIODS, "periods do not add up to the count", event,
					    memory->count.measure));
	bool has_periods = event->attr.sample_type & PERF_SAMPLE_PERIOD && !is_counter(event);
	struct range expected = between(early->periods, late->periods),
		     samples = between(early->samples, late->samples);

	if (event->attr.freq) {
		/* Here a sample has the period that starts with it, and the first period is 1. */
		if (!has_periods || !late->is_from_open || event->past.had_children ||
		    late->has_losses)
			return;
		expected.low = early->samples ? early->periods - early->last_period + 1 : 0;
	} else if (!has_periods) {
		if (late->has_losses && memory->lost.measure.kind &&
		    !attr_has_sideband(&event->attr) && late->lost != UINT64_MAX)
			range_add(&samples,
				  exactly(MIN(memory->lost.value - late->lost, UNBOUNDED)));
		else if (late->has_losses)
			samples.high = UNBOUNDED;
		check.promise = &SAMPLES;
		check.what = "samples and losses do not add up to the count";
		expected = count_for_samples(event, late, samples);
	} else if (late->has_losses) {
		expected.high = UNBOUNDED;
	}
	if (event->source.is_about_a_task && !is_cpu_event(event) &&
	    judge_imitates(judge, WAKEUP_IS_NOT_SAMPLED))
		expected.high = UNBOUNDED;
	if (!has_periods && expected.high < UNBOUNDED && can_recount(judge->model, event, late)) {
		uint64_t sampled = late->samples * event->period.low;

		check.is_timed = false;
		expect_offset(
			judge, check, memory->count.value,
			(struct offset_from){ .base = { MEASURE_SAMPLED, memory->count.measure.step,
							event->rb, .index = event->period.low },
					      .value = sampled,
					      .low = expected.low - sampled,
					      .high = expected.high - sampled });
		return;
	}
	expect_range(judge, check, memory->count.value, range_sum(expected, exactly(late->count)));
}

/* A running event's count is read somewhere among the samples of that step. */
static void check_ledger(struct judge *judge, const struct event *event)
{
	const struct model *model = judge->model;
	struct event_memory *memory = &judge->events[event->index];
	struct ledger *ledger = &memory->ledger, early;
	bool is_moving = event->now.hits.high;

	ledger->is_from_open |= event->past.opened_at >= model->block.first;
	early = *ledger;
	enter_samples(model, event, ledger);
	if (!memory->count.measure.kind || in_race(model) || (is_moving && model->facts->cpus > 1))
		return;
	if (!skipped(judge, RULE_COUNT, cause_if(ledger->is_spoiled, CAUSE_WHICH_HIT)))
		check_balance(judge, event, &early, ledger);
	if (ledger->is_spoiled && !is_moving && !event->past.period_changed)
		*ledger = (struct ledger){ .count = MIN(memory->count.value, UNBOUNDED),
					   .lost = memory->lost.measure.kind ? memory->lost.value :
									       UINT64_MAX };
}

void check_ledgers(struct judge *judge)
{
	for_each_event(event, judge->model) {
		if (event->alive && keeps_ledger(judge->model, event))
			check_ledger(judge, event);
		else /* a breakpoint may be moved to a busy address later */
			judge->events[event->index].ledger.is_spoiled = true;
	}
}
