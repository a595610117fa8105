/* record: the shape of every record, and the fields that all kinds of record share. */
#include "harness/oracle/rules/rules.h"

static const struct promise SHAPE = {
	.rule = RULE_RECORD,
	.text = "Each record holds exactly the fields that its type and the event's sample_type "
		"select, in header.size bytes (perf_event_open(2), MMAP layout)."
};
static const struct promise IDENTITY = {
	.rule = RULE_RECORD,
	.text = "A record carries the id of the event that was opened, and the task and CPU of "
		"what happened (perf_event_open(2), PERF_RECORD_SAMPLE)."
};

static void check_identity(struct judge *judge, const struct event *event,
			   const struct record *record)
{
	static const enum part ids[] = { PART_IDENTIFIER, PART_ID, PART_STREAM_ID };

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		size_t offset = record->parts[ids[i]];

		/* An inherited copy has a stream id of its own. */
		if (!offset || (ids[i] == PART_STREAM_ID && event->past.had_children))
			continue;
		expect_id(judge,
			  check_of(&IDENTITY, "wrong id", event,
				   record_measure(judge, record, offset, 8)),
			  record_get(record, offset, 8), event);
	}
	if (record->type == PERF_RECORD_LOST)
		expect_id(judge,
			  check_of(&IDENTITY, "wrong id in a LOST record", event,
				   record_measure(judge, record, 8, 8)),
			  record_get(record, 8, 8), event);
	if (record->parts[PART_CPU])
		expect_range(judge,
			     check_of(&IDENTITY, "wrong cpu", event,
				      record_measure(judge, record, record->parts[PART_CPU], 8)),
			     record_part(record, PART_CPU),
			     between(0, judge->model->facts->cpus - 1));
}

static void check_one(struct judge *judge, const struct record *record)
{
	const struct event *event = &judge->model->events[record->event];
	struct check check = check_of(&SHAPE, "header.size does not match the contents", event,
				      record_measure(judge, record, 6, 2));

	if (!record->type || record->type >= PERF_RECORD_MAX) {
		check.what = "record of an unknown type";
		expect_records(judge, check, record->ring, record->type, exactly(0));
	} else if (expect_value(judge, check, record->size, record->layout_size)) {
		check_identity(judge, event, record);
	}
}

void check_record(struct judge *judge)
{
	const struct model *model = judge->model;
	struct tally *tally = judge->tally;

	for (int index = 0; index < MAX_EVENTS; index++) {
		if (!model->rings[index].now.wrote)
			continue;
		tally->with_records = 1;
		if (!skipped(judge, RULE_RECORD, model->rings[index].now.undecodable))
			expect_value(judge,
				     check_of(&SHAPE, "records do not add up to data_head",
					      &model->events[index],
					      note_measure(judge, MEASURE_MALFORMED, index, 0, 0)),
				     model->rings[index].now.malformed, 0);
	}
	for_each_record(record, model) {
		bool is_sample = record->type == PERF_RECORD_SAMPLE;

		tally->records++;
		tally->samples += is_sample;
		if (record->event == NONE) {
			skipped(judge, RULE_RECORD,
				record_is_newer(record) ? CAUSE_NEWER_RECORD : CAUSE_WHICH_WRITER);
			continue;
		}
		tally->samples_judged += is_sample;
		check_one(judge, record);
	}
	tally->with_judged_samples = !!tally->samples_judged;
}
