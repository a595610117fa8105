/* count: samples, and samples that were lost. The counters' values are judged as they are read. */
#include "harness/oracle/rules/rules.h"

static const struct promise SAMPLES = {
	.rule = RULE_COUNT,
	.text = "A sampling event overflows once in every sample_period events "
		"(perf_event_open(2), sample_period). Each overflow that no exclude bit, filter or "
		"BPF program rules out writes one sample."
};
static const struct promise LOSSES = {
	.rule = RULE_COUNT,
	.text = "A PERF_RECORD_LOST gives the number of records that were lost "
		"(perf_event_open(2), PERF_RECORD_LOST), and comes ahead of the next one that fits."
};

static void check_samples(struct judge *judge, const struct event *event, int index)
{
	const struct ring *ring = &judge->model->rings[index];
	struct range expected = event->now.samples;

	if (!expected.high &&
	    !count_records(judge->model, index, event->index, PERF_RECORD_SAMPLE) &&
	    judge->model->block.steps->op != OP_HIT)
		return;
	if (!event_fully_seen(judge->model, event))
		expected.low = 0;
	if (ring->paused == YES && !ring->now.redirected && !event->now.racing)
		expected.high = 0;
	if (skipped(judge, RULE_COUNT, ring->now.undecodable))
		return;
	expect_records(judge, check_of(&SAMPLES, "wrong number of samples", event, NO_MEASURE),
		       index, PERF_RECORD_SAMPLE, expected);
}

static void check_losses(struct judge *judge, int index)
{
	const struct ring *ring = &judge->model->rings[index];
	struct range unreported = range_sum(ring->lost, up_to(ring->now.lost));

	for_each_record(record, judge->model) {
		struct check check =
			check_of(&LOSSES, "wrong number of lost records",
				 &judge->model->events[MAX(record->event, 0)], NO_MEASURE);

		if (record->ring != index)
			continue;
		if (record->type == PERF_RECORD_LOST) {
			check.measure = record_measure(judge, record, 16, 8);
			expect_range(judge, check, record_get(record, 16, 8), unreported);
			unreported = range_minus(unreported, record_get(record, 16, 8));
		} else if (unreported.low) {
			check.what = "no LOST record after a loss";
			expect_records(judge, check, index, PERF_RECORD_LOST, at_least(1));
			return;
		}
	}
}

void check_count(struct judge *judge)
{
	for (int index = 0; index < MAX_EVENTS; index++) {
		const struct ring *ring = &judge->model->rings[index];

		if (!ring->mapped || !ring->size)
			continue;
		for_each_event(event, judge->model) {
			if (ring->now.writers & BIT(event->index))
				check_samples(judge, event, index);
		}
		if (ring->now.wrote && !skipped(judge, RULE_COUNT, ring->now.incomplete))
			check_losses(judge, index);
	}
}
