/* read: time_enabled and time_running. */
#include "harness/oracle/rules/reading.h"
#include "harness/oracle/rules/rules.h"

static const struct promise TIMES = {
	.rule = RULE_READ,
	.text = "time_enabled and time_running are the total time that the event was enabled and "
		"running (perf_event_open(2), Reading results)."
};
static const struct promise EXACT_TIMES = {
	.rule = RULE_READ,
	.text = "time_enabled is the time that the event's tasks, CPU or cgroup ran while it was "
		"enabled, and time_running the part in which it counted (kernel/events/core.c, "
		"__perf_update_times)."
};
static const struct promise TASK_CLOCK = {
	.rule = RULE_COUNT,
	.text = "task-clock counts the time that its event runs (kernel/events/core.c, "
		"task_clock_event_update)."
};

static bool expect_between_words(const struct reading *reading, struct check check, int index,
				 int base, int64_t most, const char *meaning)
{
	return expect_offset(reading->judge, check, word(reading, index),
			     (struct offset_from){ .base = word_measure(reading, base),
						   .value = word(reading, base),
						   .high = most,
						   .meaning = meaning });
}

static bool check_time_enabled(const struct reading *reading, const struct event *event, int index)
{
	struct observation *last = &reading->judge->events[event->index].time_enabled;
	struct check check = word_check(reading, &TIMES, "wrong time_enabled", index);
	int64_t growth =
		last->value > event->now.time_bound ? (int64_t)event->now.time_bound : INT64_MAX;
	bool held =
		expect_range(reading->judge, check, word(reading, index), event->now.time_by_age);

	if (!held || event->unknown[EVENT_TIMES])
		return held;
	if (last->measure.kind)
		held = expect_offset(
			reading->judge, check, word(reading, index),
			(struct offset_from){
				.base = last->measure,
				.value = last->value,
				.high = event->past.enabled_at >= last->measure.step ? growth : 0,
				.meaning = "an earlier read" });
	*last = (struct observation){ .measure = check.measure, .value = word(reading, index) };
	return held;
}

/* These bounds come first, as a reproducer can work them out for itself at any speed. */
static bool check_by_age(const struct reading *reading, const struct event *event,
			 struct read_layout layout)
{
	if (reading->sample || in_race(reading->judge->model))
		return true;
	if (layout.enabled >= 0 && !check_time_enabled(reading, event, layout.enabled))
		return false;
	return layout.running < 0 ||
	       expect_range(reading->judge,
			    word_check(reading, &TIMES, "wrong time_running", layout.running),
			    word(reading, layout.running), event->now.time_by_age);
}

/* A record has the times of one copy, or of the original and the copies that have exited. */
static struct range time_so_far(const struct reading *reading, const struct event *event,
				struct range before, struct range now)
{
	const struct block *block = &reading->judge->model->block;
	struct range time = range_sum(before, up_to(now));

	if (!reading->sample)
		return time;
	return event->past.had_children ?
		       up_to(time) :
		       between(time.low - MIN(time.low, block->start_ns - block->look_ns),
			       time.high);
}

static void check_by_steps(const struct reading *reading, const struct event *event,
			   struct read_layout layout)
{
	if (layout.enabled >= 0)
		expect_range(reading->judge,
			     timed(word_check(reading, &EXACT_TIMES,
					      "wrong time_enabled for the time that passed",
					      layout.enabled)),
			     word(reading, layout.enabled),
			     time_so_far(reading, event, event->time_enabled, event->now.enabled));
	if (layout.running >= 0)
		expect_range(reading->judge,
			     timed(word_check(reading, &EXACT_TIMES,
					      "wrong time_running for the time that passed",
					      layout.running)),
			     word(reading, layout.running),
			     time_so_far(reading, event, event->time_running, event->now.running));
}

/* At rest, a task-clock's count and its time_running are sums of the same terms. */
static void check_task_clock(const struct reading *reading, const struct event *event,
			     struct read_layout layout)
{
	if (event->attr.type != PERF_TYPE_SOFTWARE ||
	    event->attr.config != PERF_COUNT_SW_TASK_CLOCK || layout.running < 0 ||
	    reading->sample || event->now.running.high || event->past.was_reset ||
	    event->cgroup != NONE || group_may_be_throttled(reading->judge->model, event))
		return;
	expect_between_words(reading,
			     word_check(reading, &TASK_CLOCK,
					"task-clock differs from time_running", layout.value),
			     layout.value, layout.running, 0, "time_running");
}

/* An event that is sampled twice has run in between. */
static void check_progress(const struct reading *reading, int index)
{
	const struct event *event = reading->event;
	struct observation *last = &reading->judge->events[event->index].sampled_time;
	struct check check = word_check(reading, &EXACT_TIMES,
					"wrong time_enabled or time_running in a sample", index);

	if (event->past.had_children || event->source.is_about_a_task ||
	    event->source.kind == SOURCE_OTHER || event->source.kind == SOURCE_OUTPUT ||
	    !reading->judge->model->facts->is_exact)
		return;
	if (last->measure.kind)
		expect_offset(reading->judge, check, word(reading, index),
			      (struct offset_from){ .base = last->measure,
						    .value = last->value,
						    .low = 1,
						    .high = INT64_MAX,
						    .meaning = "later than the last sample's" });
	*last = (struct observation){ .measure = check.measure, .value = word(reading, index) };
}

/* perf_output_read() gives the times of the event that was sampled, even for its group. */
void check_times(const struct reading *reading, const struct event *leader,
		 struct read_layout layout)
{
	const struct event *event = reading->sample ? reading->event : leader;
	/* __perf_event_read_value() loads one value after the other, without the context's lock. */
	bool is_torn = layout.running >= 0 && !reading->sample && in_race(reading->judge->model) &&
		       judge_imitates(reading->judge, READ_TEARS_TIMES);
	bool has_both = layout.enabled >= 0 && layout.running >= 0 && !is_torn;

	if ((layout.enabled < 0 && layout.running < 0) || event->past.times_are_torn ||
	    (reading->sample && times_may_be_torn(reading->judge, event)) ||
	    (has_both &&
	     !expect_between_words(reading,
				   word_check(reading, &TIMES, "time_running exceeds time_enabled",
					      layout.enabled),
				   layout.enabled, layout.running, INT64_MAX, "time_running")) ||
	    !check_by_age(reading, event, layout) ||
	    skipped(reading->judge, RULE_READ,
		    event->unknown[EVENT_TIMES] ?: event->unknown[EVENT_CLOCK]))
		return;
	if (has_both && !event->past.may_have_waited)
		expect_between_words(reading,
				     word_check(reading, &EXACT_TIMES,
						"wrong time_running for an event that never waits",
						layout.enabled),
				     layout.enabled, layout.running, 0, "time_running");
	check_by_steps(reading, event, layout);
	if (!is_torn)
		check_task_clock(reading, event, layout);
	check_counter_times(reading, event, layout);
	if (reading->sample && reading->sample->type == PERF_RECORD_SAMPLE)
		check_progress(reading, MAX(layout.enabled, layout.running));
}
