/* read: the layout and contents of read(2), PERF_SAMPLE_READ and the counters in them. */
#include "harness/oracle/rules/reading.h"
#include "harness/oracle/rules/rules.h"

static const struct promise LAYOUT = {
	.rule = RULE_READ,
	.text = "A read gives the fields that read_format selects, for each member of the group "
		"in order (perf_event_open(2), Reading results)."
};
static const struct promise LOST = {
	.rule = RULE_READ,
	.text = "PERF_FORMAT_LOST gives the number of the event's records that did not fit "
		"(perf_event_open(2), read_format)."
};
static const struct promise COUNTER = {
	.rule = RULE_COUNT,
	.text = "A counter is the number of hits in its scope while it was enabled, children "
		"included, since the last reset."
};

/* That of the exiting task's own copy. */
static struct range count_at_exit(const struct reading *reading)
{
	const struct event *event = reading->event;
	int actor =
		model_actor_of(reading->judge->model, event, record_get(reading->sample, 12, 4));

	if (actor == NONE || source_is_async(&event->source) || event->unknown[EVENT_ORIGINAL] ||
	    event_hits_unknown(event) || event->unknown[EVENT_TIMES])
		return up_to(event_count(event));
	return event->children[actor].count;
}

static struct range expected_count(const struct reading *reading, const struct event *member)
{
	struct range count = event_count(member);
	const struct hit *hit;

	if (!reading->sample)
		return count;
	if (reading->sample->type == PERF_RECORD_READ)
		return count_at_exit(reading);
	/* A timer may have fired since the executor last looked, and before the step began. */
	if (is_paced(member))
		count.low = member->now.contexts >> MAX_ACTORS ? 0 : count.low;
	/* A sample has the count of its own task alone, or of the original and those that left. */
	if (member->attr.inherit)
		count.low = 0;
	hit = sample_hit(reading->judge->model, reading->sample);
	if (member == reading->event && hit && hit->counter && member->now.in_order)
		return exactly(hit->counter);
	return count;
}

static void check_counter(const struct reading *reading, const struct event *member, int index)
{
	struct tally *tally = reading->judge->tally;
	struct range expected = expected_count(reading, member);
	struct check check = word_check(reading, &COUNTER, "wrong counter value", index);

	check.event = member;
	if (reading->sample)
		check = word_check(reading, &LAYOUT, "wrong counter value in a sample", index);
	check.is_timed = is_paced(member) && !range_is_exact(expected);
	expect_range(reading->judge, check, word(reading, index), expected);
	if (reading->sample)
		return;
	tally->reads++;
	tally->reads_judged += expected.high < UNBOUNDED;
	tally->reads_tight += range_is_tight(expected);
	reading->judge->events[member->index].count =
		(struct observation){ .measure = check.measure, .value = word(reading, index) };
}

/* By a known defect, __perf_read_group_add() lets the last copy's zero replace the original's. */
static struct range expected_lost(const struct reading *reading, const struct event *member)
{
	const struct event *leader = &reading->judge->model->events[member->group_leader];
	struct range lost = member->lost_samples, copies = exactly(0);

	/* The model has added this block's losses already. */
	if (reading->sample || in_race(reading->judge->model))
		return up_to(lost);
	if (!lost.high || !(reading->event->attr.read_format & PERF_FORMAT_GROUP))
		return lost;
	for_each_child(child, leader) {
		if (leader->unknown[EVENT_ORIGINAL] || child_ctx(leader, child) != leader->ctx)
			range_add(&copies, times(1, child_exists(child)));
	}
	/* After a swap, any one of them may be the original. */
	if (leader->unknown[EVENT_ORIGINAL] && copies.low)
		copies.low--;
	if (!copies.high || !judge_imitates(reading->judge, GROUP_READ_DROPS_LOST))
		return lost;
	return copies.low ? exactly(0) : up_to(lost);
}

static void check_member(const struct reading *reading, const struct event *member,
			 struct read_layout layout)
{
	check_counter(reading, member, layout.value);
	if (layout.id >= 0)
		expect_id(reading->judge, word_check(reading, &LAYOUT, "wrong id", layout.id),
			  word(reading, layout.id), member);
	if (layout.lost < 0)
		return;
	expect_range(reading->judge,
		     word_check(reading, &LOST, "wrong number of lost records", layout.lost),
		     word(reading, layout.lost), expected_lost(reading, member));
	if (!reading->sample &&
	    !(reading->event->attr.read_format & PERF_FORMAT_GROUP && member->past.had_children))
		reading->judge->events[member->index].lost =
			(struct observation){ .measure = word_measure(reading, layout.lost),
					      .value = word(reading, layout.lost) };
}

static enum cause layout_unknown(const struct reading *reading)
{
	const struct model *model = reading->judge->model;
	const struct event *event = reading->event;
	bool is_group = event->attr.read_format & PERF_FORMAT_GROUP;

	if (event->unknown[EVENT_ATTR] || (event->now.racing && (is_group || reading->sample)))
		return event->unknown[EVENT_ATTR] ?: CAUSE_RACE;
	if (is_group && event->unknown[EVENT_GROUP])
		return event->unknown[EVENT_GROUP];
	if (!reading->sample)
		return CAUSE_NONE;
	/* A sample may come from before this step, or from an inherited copy of the group. */
	if (model->block.changes &&
	    (is_group || (event->now.async && event->now.changed_by[EVENT_COUNT])))
		return CAUSE_SAME_STEP;
	return is_group ? model->events[event->group_leader].unknown[EVENT_CHILD_GROUPS] :
			  CAUSE_NONE;
}

static void check_reading(const struct reading *reading, struct measure size_measure)
{
	const struct event *members[MAX_EVENTS] = { reading->event };
	uint64_t format = reading->event->attr.read_format;
	bool is_group = format & PERF_FORMAT_GROUP;
	unsigned int count =
		is_group ? event_group(reading->judge->model, reading->event, members) : 1;
	struct read_layout layout = read_layout(format, count, 0);

	if (skipped(reading->judge, RULE_READ, layout_unknown(reading))) {
		reading->judge->tally->reads += !reading->sample;
		return;
	}
	if (is_group &&
	    !expect_value(reading->judge,
			  word_check(reading, &LAYOUT, "wrong number of group members", 0),
			  word(reading, 0), count))
		return;
	if (!reading->sample &&
	    !expect_value(reading->judge,
			  check_of(&LAYOUT, "wrong size", reading->event, size_measure),
			  8 * reading->words, 8 * (uint64_t)layout.words))
		return;
	for (unsigned int i = 0; i < count; i++)
		check_member(reading, members[i], read_layout(format, count, i));
	check_times(reading, members[0], layout);
}

void check_read(struct judge *judge)
{
	const struct model *model = judge->model;

	for_each_event(event, model) {
		judge->events[event->index].count.measure.kind = MEASURE_NONE;
		judge->events[event->index].lost.measure.kind = MEASURE_NONE;
	}
	for_each_record(sample, model) {
		size_t offset = sample->type == PERF_RECORD_READ ? 16 : sample->parts[PART_READ];

		if (offset && sample->well_formed && sample->event != NONE)
			check_reading(&(struct reading){ .judge = judge,
							 .event = &model->events[sample->event],
							 .bytes = sample->bytes + offset,
							 .words = (sample->size - offset) / 8,
							 .start = record_measure(judge, sample,
										 offset, 8),
							 .sample = sample },
				      NO_MEASURE);
	}
	for (int i = 0; i < model->block.count; i++) {
		const struct step *step = &model->block.steps[i];
		const struct observed_step *seen = &model->block.seen[i];

		if (step->op != OP_READ || !step_succeeded(seen))
			continue;
		/* A pinned event that could not be scheduled reads as end of file. */
		if (!seen->result && model->events[step->event].source.is_hardware)
			skipped(judge, RULE_READ, CAUSE_HARDWARE);
		else if (!check_error_state(judge, i))
			check_reading(&(struct reading){ .judge = judge,
							 .event = &model->events[step->event],
							 .bytes = (const uint8_t *)seen->data,
							 .words = seen->data_size / 8,
							 .start = data_measure(judge, i, 0, 8) },
				      result_measure(judge, i));
	}
}
