/* hang: the program did not end. */
#include <stdio.h>
#include <string.h>

#include "harness/oracle/model/lifetime.h"
#include "harness/oracle/rules/rules.h"

static const struct promise ENDS = {
	.rule = RULE_HANG,
	.text = "Every call returns: a program ends within its budget of guest time."
};

/*
 * Under emulation, for each unit of facts_slowdown(): the most that a timer's sample takes, and the
 * most with a signal, a callchain or a BPF program.
 */
#define PLAIN_SAMPLE_NS 6250
#define HEAVY_SAMPLE_NS 31250

#define WHOLE_CPU 1000

/* The thousandths of a CPU that @event's samples may take at this period. */
static uint64_t sampling_load(const struct facts *facts, const struct event *event, uint64_t period)
{
	bool is_heavy = event->overflow.fasync || event->attr.sigtrap || event->past.progs ||
			event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);

	if (!is_sampling_event(event))
		return 0;
	/* One hit can overflow until the event is throttled. */
	if (event->source.counts_time)
		return WHOLE_CPU;
	if (event->source.kind != SOURCE_CLOCK || facts_slowdown(facts) == 1)
		return 0;
	return (uint64_t)WHOLE_CPU * (is_heavy ? HEAVY_SAMPLE_NS : PLAIN_SAMPLE_NS) *
	       facts_slowdown(facts) / period;
}

/* The same for an event that the steps from @step to @end, which did not end, may have changed. */
static uint64_t load_during(const struct model *model, const struct event *event,
			    const struct step *step, const struct step *end)
{
	uint64_t period = event->period.low;
	bool may_run = false;

	for_each_child(child, event)
		may_run |= child->most >= STATE_INACTIVE;
	for (; step < end; step++) {
		may_run |= step->op == OP_ENABLE || step->op == OP_REFRESH ||
			   step->op == OP_PRCTL ||
			   (step->op == OP_EXEC && event->attr.enable_on_exec) ||
			   (step->op == OP_OPEN && step->event == event->index &&
			    !event->attr.disabled);
		if (step->op == OP_PERIOD && step->event == event->index && step->period)
			period = MIN(period, event_period_for(event, step->period).low);
	}
	return may_run ? sampling_load(model->facts, event, period) : 0;
}

/* The known defect needs enough sampling at that moment, and it leaves no task blocked. */
static bool sampling_may_take_the_cpu(const struct model *model, const struct hang *hang)
{
	const struct step *first = &hang->program->steps[hang->followed];
	const struct step *end = &hang->program->steps[hang->started];
	uint64_t load = 0;

	if (strstr(hang->console, " state:D "))
		return false;
	for_each_event(event, model)
		load += event->alive ? load_during(model, event, first, end) : 0;
	for (const struct step *step = first; step < end; step++) {
		struct event event;

		if (step->op != OP_OPEN)
			continue;
		event_alloc(model, step, &event);
		load += load_during(model, &event, step, end);
	}
	return load >= WHOLE_CPU;
}

void check_hang(struct judge *judge, const struct hang *hang)
{
	const struct program *program = hang->program;
	unsigned int steps_ended = hang->ended;
	bool in_step = steps_ended < program->count;
	struct violation *violation;
	char what[64];

	if (sampling_may_take_the_cpu(judge->model, hang) &&
	    judge_imitates(judge, SAMPLING_TAKES_THE_CPU))
		return;
	snprintf(what, sizeof(what), "%s does not end",
		 !in_step			  ? "closing what is left" :
		 program->steps[steps_ended].race ? "a race" :
						    ops[program->steps[steps_ended].op].name);
	violation = judged(judge, check_of(&ENDS, what, NULL, NO_MEASURE), false);
	if (!violation)
		return;
	violation->step = in_step ? (int)steps_ended : NONE;
	snprintf(violation->expected, sizeof(violation->expected), "an end");
	snprintf(violation->seen, sizeof(violation->seen), "the budget ran out");
}
