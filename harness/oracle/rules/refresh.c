/* notify: the REFRESH count of an event whose overflows cannot be foreseen, by its samples. */
#include "harness/oracle/rules/rules.h"

static const struct promise LIMIT = {
	.rule = RULE_NOTIFY,
	.text = "Each overflow takes one from the REFRESH count, and the event is disabled when "
		"that reaches 0 (perf_event_open(2), PERF_EVENT_IOC_REFRESH)."
};

/* The event is disabled from an interrupt or at a switch. Only a burst of hits can come first. */
static bool hits_come_singly(const struct event *event)
{
	return event->source.kind == SOURCE_SWITCH ||
	       (is_counter(event) && event->past.periods.low >= 20000 &&
		!event->attr.exclude_user) ||
	       (event->source.site && event->source.site->at_each_switch && !is_cpu_event(event));
}

static bool may_be_enabled_by(const struct block *block)
{
	for (const struct step *step = block->steps; step < block->steps + block->count; step++) {
		if (step->op == OP_ENABLE || step->op == OP_REFRESH || step->op == OP_PRCTL ||
		    step->op == OP_EXEC || step->op == OP_MODIFY)
			return true;
	}
	return false;
}

static void check_event(struct judge *judge, const struct event *event, struct refreshing *state)
{
	const struct model *model = judge->model;
	const struct step *step = model->block.steps;
	struct check check =
		check_of(&LIMIT, "samples after the REFRESH count has run out", event, NO_MEASURE);
	uint64_t samples = count_records(model, event->rb, event->index, PERF_RECORD_SAMPLE);

	if (event->now.changed_by[EVENT_LIMIT]) {
		state->is_unknown |= in_race(model) || step->refresh < 0 || samples;
		state->left += step->refresh;
	}
	state->is_spent &= !may_be_enabled_by(&model->block);
	state->is_unknown |= state->left && event->now.async &&
			     (!event_fully_seen(model, event) || event->past.progs);
	if (state->is_unknown || event->rb == NONE || !event_fully_seen(model, event) ||
	    model->facts->cpus > 1 ||
	    ((state->left || state->is_spent) && event_may_batch(event) &&
	     judge_imitates(judge, BATCH_SKIPS_OVERFLOW)))
		return;
	if (state->is_spent)
		expect_records(judge, check, event->rb, PERF_RECORD_SAMPLE, exactly(0));
	else if (state->left && hits_come_singly(event) && !model->block.changes)
		expect_records(judge, check, event->rb, PERF_RECORD_SAMPLE,
			       between(0, state->left));
	state->is_spent |=
		state->left && samples >= state->left && !may_be_enabled_by(&model->block);
	state->left -= MIN(state->left, samples);
}

void check_refresh_counts(struct judge *judge)
{
	for_each_event(event, judge->model) {
		struct refreshing *state = &judge->events[event->index].refreshing;

		if (event->alive && source_is_async(&event->source) && !event->source.is_hardware &&
		    !event->source.is_about_a_task)
			check_event(judge, event, state);
		else /* a breakpoint may be moved to a busy address later */
			state->is_unknown = true;
	}
}
