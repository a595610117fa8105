/* record: the time of each record, by whichever clock its event has chosen. */
#include <time.h>

#include "harness/oracle/model/sideband.h"
#include "harness/oracle/model/usage.h"
#include "harness/oracle/rules/rules.h"

static const struct promise TIME = {
	.rule = RULE_RECORD,
	.text = "A record carries the time at which it was made, by the clock that the event has "
		"chosen (perf_event_open(2), PERF_SAMPLE_TIME and clockid)."
};

/* One time in one record. */
struct stamp {
	struct judge *judge;
	const struct event *event;
	const struct record *record;
	struct observation seen;
};

static struct check about(const struct stamp *stamp, const char *what)
{
	return check_of(&TIME, what, stamp->event, stamp->seen.measure);
}

static bool expect_after(const struct stamp *stamp, const struct observation *earlier,
			 const char *what, const char *meaning)
{
	return !earlier->measure.kind ||
	       expect_offset(stamp->judge, about(stamp, what), stamp->seen.value,
			     (struct offset_from){ .base = earlier->measure,
						   .value = earlier->value,
						   .high = INT64_MAX,
						   .meaning = meaning });
}

static bool is_from_call(const struct stamp *stamp)
{
	return stamp->record->type == PERF_RECORD_SAMPLE && !stamp->event->now.async &&
	       stamp->event->now.samples.high < UNBOUNDED;
}

/* By CLOCK_MONOTONIC. On the other CPU, a record may be half written while the executor looks. */
static struct range window_of(const struct stamp *stamp)
{
	const struct model *model = stamp->judge->model;
	const struct block *block = &model->block;
	const struct wire_usage *usage = block->seen->usage;

	if (!is_from_call(stamp))
		return between(model->facts->cpus > 1 || event_may_batch(stamp->event) ?
				       model->start_ns :
				       block->look_ns,
			       block->end_ns);
	if (usage && usage->after.ns && !in_race(model) &&
	    stamp->event->source.kind != SOURCE_OUTPUT)
		return between(usage->before.ns, usage->after.ns);
	return between(block->start_ns, block->end_ns);
}

static void check_chosen_clock(const struct stamp *stamp, struct range window)
{
	static const int64_t same[2];
	const struct event *event = stamp->event;
	bool is_monotonic = event->attr.clockid == CLOCK_MONOTONIC;
	const int64_t *ahead = is_monotonic ? same : event->clock_ahead;
	uint64_t end = stamp->judge->model->block.end_ns;
	struct offset_from from = { .base = note_measure(stamp->judge, MEASURE_TIME, 0, 0, 0),
				    .meaning = "that clock during the step" };

	if (!ahead) {
		skipped(stamp->judge, RULE_RECORD, CAUSE_NO_CLOCK);
		return;
	}
	from.base.type = is_monotonic ? 0 : event->attr.clockid + 1;
	from.value = end + ahead[1];
	from.low = window.low + ahead[0] - from.value;
	from.high = window.high - end;
	expect_offset(stamp->judge, about(stamp, "time is not that of the chosen clock"),
		      stamp->seen.value, from);
}

/* No call reads perf's own clock, so only its rate can be known. */
static void check_perf_clock(const struct stamp *stamp, struct range window)
{
	struct judge *judge = stamp->judge;
	struct range first = judge->first_window;
	struct range most =
		by_sched_clock(judge->model, exactly(MIN(window.high - first.low, UNBOUNDED)));
	int64_t least = window.low - first.high;

	if (judge->first_time.measure.kind)
		expect_offset(judge,
			      timed(about(stamp, "time runs at another rate than the clock")),
			      stamp->seen.value,
			      (struct offset_from){
				      .base = judge->first_time.measure,
				      .value = judge->first_time.value,
				      .low = (uint64_t)least - (most.high - most.low),
				      .high = most.high,
				      .meaning = "an earlier record's, and the time since" });
	if (!judge->first_time.measure.kind || window.high - window.low < first.high - first.low) {
		judge->first_time = stamp->seen;
		judge->first_window = window;
	}
}

static void check_stamp(struct judge *judge, const struct record *record, size_t offset)
{
	const struct stamp stamp = {
		.judge = judge,
		.event = &judge->model->events[record->event],
		.record = record,
		.seen = { .measure = record_measure(judge, record, offset, 8),
			  .value = record_get(record, offset, 8) },
	};

	if ((judge->model->facts->cpus == 1 || is_from_call(&stamp)) &&
	    !expect_after(&stamp, &judge->events[record->event].record_time, "time runs backwards",
			  "an earlier step's record"))
		return;
	(stamp.event->attr.use_clockid ? check_chosen_clock : check_perf_clock)(&stamp,
										window_of(&stamp));
}

/* A record that interrupts another may be placed before it, though it has the later time. */
static bool may_be_interrupted(const struct model *model, const struct ring *ring)
{
	for_each_event(event, model) {
		if (ring->now.writers & BIT(event->index) &&
		    (event->now.async || event->now.samples.high >= UNBOUNDED))
			return !ring_has_lone_timer(model, ring);
	}
	return false;
}

/*
 * A LOST record takes its time after the record that it precedes, and so does BPF output after the
 * sample that its program filters.
 */
static void check_order(struct judge *judge, int ring)
{
	struct observation last[2] = { 0 };

	if (skipped(judge, RULE_RECORD,
		    cause_if(may_be_interrupted(judge->model, &judge->model->rings[ring]),
			     CAUSE_ASYNCHRONOUS)))
		return;
	for_each_sample(sample, judge->model) {
		struct stamp stamp = { .judge = judge,
				       .event = &judge->model->events[sample->event] };
		struct observation *earlier = &last[stamp.event->source.kind == SOURCE_OUTPUT];

		if (sample->ring != ring || !sample->parts[PART_TIME])
			continue;
		stamp.seen = (struct observation){
			.measure = record_measure(judge, sample, sample->parts[PART_TIME], 8),
			.value = record_part(sample, PART_TIME)
		};
		expect_after(&stamp, earlier, "samples are out of order", "the sample before it");
		*earlier = stamp.seen;
	}
}

static size_t own_time_offset(uint32_t type)
{
	if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT)
		return 24;
	return type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE ? 8 : 0;
}

void check_record_times(struct judge *judge)
{
	unsigned int rings = 0;

	for_each_record(record, judge->model) {
		if (record->event == NONE || !record->well_formed)
			continue;
		if (record->parts[PART_TIME]) {
			check_stamp(judge, record, record->parts[PART_TIME]);
			rings |= BIT(record->ring);
		}
		if (own_time_offset(record->type))
			check_stamp(judge, record, own_time_offset(record->type));
	}
	for_each_member(ring, rings)
		check_order(judge, ring);
	for_each_record(record, judge->model) {
		if (record->event != NONE && record->well_formed && record->parts[PART_TIME])
			judge->events[record->event].record_time = (struct observation){
				.measure =
					record_measure(judge, record, record->parts[PART_TIME], 8),
				.value = record_part(record, PART_TIME),
			};
	}
}
