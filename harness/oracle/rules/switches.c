/* sideband: SWITCH and SWITCH_CPU_WIDE records. */
#include "harness/oracle/model/usage.h"
#include "harness/oracle/rules/reader.h"

static const struct promise SWITCHES = {
	.rule = RULE_SIDEBAND,
	.text = "Each task switch gives one record as a task leaves the CPU and one as the next "
		"takes it, and a CPU-wide one names the other task (perf_event_open(2), "
		"PERF_RECORD_SWITCH)."
};

#define SWITCH_OUT_PREEMPT 0x4000
#define OTHER_TID 12

static enum cause switches_unknown(const struct model *model, const struct event *event,
				   enum maybe is_on)
{
	if (model->facts->cpus > 1)
		return CAUSE_OTHER_CPU;
	if (in_race(model))
		return CAUSE_RACE;
	if (model->block.seen->status != STEP_DONE ||
	    (model->block.changes &&
	     (!event_is_steady(model, event) || model->block.steps->op == OP_FORK ||
	      model->block.steps->op == OP_EXEC || model->block.steps->op == OP_EXIT ||
	      model->block.steps->op == OP_DEBUGREG || model->block.steps->op == OP_CGROUP)))
		return CAUSE_SAME_STEP;
	if (event->unknown[EVENT_LIMIT] || event->now.hangups.high)
		return CAUSE_REFRESH_COUNT;
	if (is_on == MAYBE)
		return event->unknown[EVENT_STATE]	      ?:
			       event->unknown[EVENT_CHILDREN] ?:
								CAUSE_FAILED_MODIFY;
	return cause_if(event->cgroup != NONE, CAUSE_ASYNCHRONOUS);
}

static struct check field(struct reader *reader, const struct record *record, const char *format,
			  size_t offset, size_t size)
{
	struct check check = about(reader, &SWITCHES, format, record->type);

	check.measure = record_measure(reader->judge, record, offset, size);
	return check;
}

/* The task that one record names is the one that writes the other. */
static void expect_writer(struct reader *reader, const struct record *naming,
			  const struct record *written)
{
	size_t trailer = written->parts[PART_TID];

	if (trailer)
		expect_offset(reader->judge,
			      field(reader, naming, "wrong task in a %s record", OTHER_TID - 4, 8),
			      record_get(naming, OTHER_TID - 4, 8),
			      (struct offset_from){
				      .base = record_measure(reader->judge, written, trailer, 8),
				      .value = record_get(written, trailer, 8) });
}

static bool names_actor(const struct reader *reader, const struct record *record, int actor)
{
	const struct model *model = reader->judge->model;

	return record_get(record, OTHER_TID - 4, 4) ==
		       model_visible_id(model, reader->event, actor, true) &&
	       record_get(record, OTHER_TID, 4) ==
		       model_visible_id(model, reader->event, actor, false);
}

/* The executor may be preempted as it looks, but it is on the CPU each time that it does. */
static void check_cpu_switches(struct reader *reader, int actor)
{
	const struct record *out = NULL;
	unsigned int namings = 0;

	for_each_record(record, reader->judge->model) {
		if (record->event != reader->event->index ||
		    record->type != PERF_RECORD_SWITCH_CPU_WIDE)
			continue;
		if (!expect_value(reader->judge,
				  field(reader, record, "%s records do not alternate", 4, 2),
				  record->misc & ~(out ? 0 : SWITCH_OUT_PREEMPT),
				  out ? 0 : PERF_RECORD_MISC_SWITCH_OUT))
			return;
		namings += actor != EXECUTOR && names_actor(reader, record, actor);
		if (out) {
			expect_writer(reader, out, record);
			expect_writer(reader, record, out);
		}
		out = out ? NULL : record;
	}
	if (actor != EXECUTOR)
		expect_range(reader->judge,
			     about(reader, &SWITCHES, "wrong number of %s records",
				   PERF_RECORD_SWITCH_CPU_WIDE),
			     namings, at_least(2));
}

/* In lockstep, an actor is switched in for its step, and goes to sleep before the next. */
static void check_task_switches(struct reader *reader, int actor, bool is_on)
{
	struct range switches = is_on ? task_switches(reader->judge->model, actor) : exactly(0);
	const struct record *last = NULL;
	unsigned int count = 0;

	for_each_record(record, reader->judge->model) {
		if (record->event != reader->event->index || record->type != PERF_RECORD_SWITCH)
			continue;
		expect_value(reader->judge,
			     field(reader, record, "%s records do not alternate", 4, 2),
			     record->misc & ~(count % 2 ? SWITCH_OUT_PREEMPT : 0),
			     count % 2 ? PERF_RECORD_MISC_SWITCH_OUT : 0);
		if (record->parts[PART_TID] && is_on)
			expect_task(reader->judge,
				    field(reader, record, "wrong task in a %s record",
					  record->parts[PART_TID] + 4, 4),
				    record_get(record, record->parts[PART_TID] + 4, 4), actor,
				    false);
		count++;
		last = record;
	}
	switches.low = MIN(MAX(MAX(switches.low, 1), (count + 1) / 2), switches.high);
	if (expect_records(
		    reader->judge,
		    about(reader, &SWITCHES, "wrong number of %s records", PERF_RECORD_SWITCH),
		    reader->event->rb, PERF_RECORD_SWITCH, range_sum(switches, switches)) &&
	    last && switches.high < UNBOUNDED)
		expect_value(reader->judge,
			     field(reader, last, "wrong misc bits in a %s record", 4, 2),
			     last->misc, PERF_RECORD_MISC_SWITCH_OUT);
}

void check_switches(struct reader *reader)
{
	const struct model *model = reader->judge->model;
	const struct event *event = reader->event;
	int actor = model->block.steps->actor, ctx = event_ctx_for(model, event, actor);
	enum maybe is_on = ctx == NONE ? NO : child_is_enabled(event, &event->children[ctx]);

	if (skipped(reader->judge, RULE_SIDEBAND, switches_unknown(model, event, is_on)))
		return;
	if (is_cpu_event(event))
		check_cpu_switches(reader, is_on ? actor : EXECUTOR);
	else
		check_task_switches(reader, actor, is_on);
}
