/* scope: whose hits an event samples. */
#include "harness/oracle/rules/rules.h"

static const struct promise SCOPE = {
	.rule = RULE_SCOPE,
	.text = "An event sees only its task (with inherit, also later children), its CPU and "
		"its cgroup (perf_event_open(2), Arguments)."
};

#define OUTSIDE "sample from outside the event's scope"

static bool is_hit_from_outside(const struct model *model, const struct event *event)
{
	const struct step *step = model->block.steps;

	return !in_race(model) && step->op == OP_HIT && !event->now.samples.high &&
	       event_ctx_for(model, event, step->actor) == NONE;
}

static void check_task(struct judge *judge, const struct event *event, const struct record *sample)
{
	size_t offset = sample->parts[PART_TID] + 4;
	uint32_t tid = record_get(sample, offset, 4);
	int actor = model_actor_of(judge->model, event, tid);
	struct check check =
		check_of(&SCOPE, OUTSIDE, event, record_measure(judge, sample, offset, 4));

	if (actor != NONE && event->now.actors & BIT(actor))
		judged(judge, check, true);
	else if (event->now.actors)
		expect_task(judge, check, tid, __builtin_ctz(event->now.actors), false);
	else
		expect_records(judge, check, sample->ring, PERF_RECORD_SAMPLE, exactly(0));
}

/* Why the task of a sample need not be one that the event watches. */
static enum cause task_unknown(const struct model *model, const struct event *event)
{
	/* A cgroup's events start before the switch to its task is complete. */
	if (event->source.is_about_a_task ||
	    ((event->source.kind == SOURCE_OTHER || is_counter(event)) && is_cpu_event(event)))
		return CAUSE_UNMODELLED_SOURCE;
	if (event->ns != NONE && is_cpu_event(event))
		return CAUSE_PID_NAMESPACE;
	if (is_cpu_event(event) && event->now.async &&
	    (model->block.changes || model->state.started != model->state.alive))
		return CAUSE_SAME_STEP;
	return event_hits_unknown(event);
}

static void check_sample(struct judge *judge, const struct event *event,
			 const struct record *sample)
{
	bool watches_all = is_cpu_event(event) && event->cgroup <= 0;

	if (sample->parts[PART_CPU] && event->cpu != NONE)
		expect_value(judge,
			     check_of(&SCOPE, "sample from another CPU", event,
				      record_measure(judge, sample, sample->parts[PART_CPU], 4)),
			     record_get(sample, sample->parts[PART_CPU], 4), event->cpu);
	if (!sample->parts[PART_TID] || watches_all)
		return;
	if (!skipped(judge, RULE_SCOPE, task_unknown(judge->model, event)))
		check_task(judge, event, sample);
}

void check_scope(struct judge *judge)
{
	const struct model *model = judge->model;

	for_each_event(event, model) {
		if (event->rb != NONE && is_hit_from_outside(model, event) &&
		    !skipped(judge, RULE_SCOPE, model->rings[event->rb].now.undecodable))
			expect_records(judge, check_of(&SCOPE, OUTSIDE, event, NO_MEASURE),
				       event->rb, PERF_RECORD_SAMPLE, exactly(0));
	}
	for_each_sample(sample, model)
		check_sample(judge, &model->events[sample->event], sample);
}
