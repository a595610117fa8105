/* scope and count: where, and how often, an event of the modelled PMU samples. */
#include "harness/oracle/model/counter.h"
#include "harness/oracle/rules/rules.h"
#include "harness/program/target.h"

static const struct promise FREQUENCY = { .rule = RULE_COUNT,
					  .text = "With freq, the kernel adjusts the period so as "
						  "to give sample_freq samples a second "
						  "(perf_event_open(2), sample_freq)." };
static const struct promise PLACE = {
	.rule = RULE_SCOPE,
	.text = "A sample has the ip at which its event overflowed, as nearly as precise_ip asks "
		"(perf_event_open(2), precise_ip), and the task that ran there."
};

/* The loop of "spin", in target_code.h. */
#define SPIN_LOOP_OFFSET 5
#define SPIN_LOOP_SIZE 4

static bool is_in_spin(const struct record *sample, int copy)
{
	return record_part(sample, PART_IP) - target_address(TARGET_SPIN, copy) < TARGET_SLOT;
}

static void check_spinner(struct judge *judge, const struct event *event,
			  const struct record *sample)
{
	size_t tid = sample->parts[PART_TID] + 4;
	struct check check = check_of(&PLACE, "sample of one task's code under another's tid",
				      event, record_measure(judge, sample, tid, 4));

	if (sample->parts[PART_TID] && event->ns == NONE)
		expect_task(judge, check, record_get(sample, tid, 4), judge->last_spinner, false);
}

static bool samples_alone(const struct model *model, const struct event *event)
{
	for_each_event(other, model) {
		if (other != event && is_sampling_event(other))
			return false;
	}
	return true;
}

/* An overflow in the entry code, or a skid into an interrupt, leaves the loop. Others' PMIs bring
 * more of those. */
static void check_places(struct judge *judge, const struct event *event)
{
	const struct model *model = judge->model;
	unsigned int in_spin = 0;

	for_each_sample(sample, model) {
		if (sample->event != event->index ||
		    (!is_in_spin(sample, 0) && !is_in_spin(sample, 1)))
			continue;
		in_spin++;
		check_spinner(judge, event, sample);
	}
	if (event->attr.exclude_kernel && event->now.samples.low >= 4 &&
	    event->period.low >= 5000 && event_fully_seen(model, event) &&
	    (event->attr.precise_ip || samples_alone(model, event)))
		expect_range(judge,
			     check_of(&PLACE, "samples of a loop lie elsewhere", event, NO_MEASURE),
			     in_spin, at_least(event->now.samples.low / 2));
}

/* After PERF_CONTEXT_USER, if that comes first. */
static uint64_t first_user_frame(const struct record *sample)
{
	size_t chain = sample->parts[PART_CALLCHAIN];

	return chain && record_get(sample, chain, 8) > 1 &&
			       record_get(sample, chain + 8, 8) == (uint64_t)PERF_CONTEXT_USER ?
		       record_get(sample, chain + 16, 8) :
		       0;
}

/*
 * The loop has two instructions, and the chain starts where the PMI came: the skid after the
 * record, and one more after the eventing instruction. An interrupt in between may spoil a few.
 */
static void check_precision(struct judge *judge, const struct event *event)
{
	const struct model *model = judge->model;
	uint64_t loop = target_address(TARGET_SPIN, model->block.steps->copy) + SPIN_LOOP_OFFSET;
	bool is_at_same_ip = (model->facts->pmu_skid + (event->attr.precise_ip > 1)) % 2 == 0;
	unsigned int in_loop = 0, right = 0;

	for_each_sample(sample, model) {
		uint64_t ip = record_part(sample, PART_IP), later = first_user_frame(sample);

		if (sample->event != event->index || ip - loop >= SPIN_LOOP_SIZE ||
		    later - loop >= SPIN_LOOP_SIZE)
			continue;
		in_loop++;
		right += (ip == later) == is_at_same_ip;
	}
	if (in_loop >= 4 && model->facts->pmu_skid && event->past.periods.low >= 5000 &&
	    samples_alone(model, event))
		expect_range(judge,
			     check_of(&PLACE, "precise samples name the wrong instruction", event,
				      NO_MEASURE),
			     right, between(in_loop / 2, in_loop));
}

/* The period starts from a guess, and moves an eighth of the way at each overflow. */
static void check_frequency(struct judge *judge, const struct event *event)
{
	const struct model *model = judge->model;
	const uint64_t second = 1000000000, converging = 150, frequency = event->attr.sample_freq;
	uint64_t time = MIN(model->block.end_ns - model->block.look_ns, second);
	uint64_t spin = event->source.rate && !event->attr.exclude_user ?
				counter_time_in_spin(model, event) :
				0;
	struct range samples = between(0, 2 * time * frequency / second + converging);

	if (!event->now.async || event->past.period_changed || event->past.had_children ||
	    !event_fully_seen(model, event))
		return;
	if (!event->past.progs && judge->events[event->index].throttling.is_throttled == NO &&
	    !count_records(model, event->rb, event->index, PERF_RECORD_THROTTLE))
		samples.low = spin * frequency / second / 4;
	expect_records(judge,
		       timed(check_of(&FREQUENCY, "samples do not come at the frequency", event,
				      NO_MEASURE)),
		       event->rb, PERF_RECORD_SAMPLE, samples);
}

void check_counter_samples(struct judge *judge)
{
	const struct model *model = judge->model;
	const struct step *step = model->block.steps;

	if (in_race(model) || model->facts->cpus > 1)
		return;
	if (step->op == OP_HIT && step->target == TARGET_SPIN)
		judge->last_spinner = step->actor;
	for_each_event(event, model) {
		if (is_counter(event) && event->attr.sample_type & PERF_SAMPLE_IP)
			check_places(judge, event);
		if (is_counter(event) && event->attr.sample_type & PERF_SAMPLE_IP &&
		    event->attr.precise_ip)
			check_precision(judge, event);
		if (is_counter(event) && event->attr.freq && is_sampling_event(event))
			check_frequency(judge, event);
	}
}
