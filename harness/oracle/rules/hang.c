/* hang: the program did not end. */
#include <stdio.h>

#include "harness/oracle/judge.h"

static const struct promise ENDS = {
	RULE_HANG, "Every call returns: a program ends within its budget of guest time."
};

/* The scheduler's statistics count nanoseconds, so one hit can overflow until it is throttled. */
static bool samples_nanoseconds(const struct program *program)
{
	for_each_step(step, program) {
		if (step->op == OP_OPEN && step->attr.sample_period &&
		    starts_with(step->text, "sched:sched_stat_"))
			return true;
	}
	return false;
}

void check_hang(struct judge *judge, const struct program *program, unsigned int steps_ended)
{
	bool in_step = steps_ended < program->count;
	struct violation *violation;
	char what[64];

	if (samples_nanoseconds(program) && model_imitates(judge->model, SAMPLING_TAKES_THE_CPU))
		return;
	snprintf(what, sizeof(what), "%s does not end",
		 !in_step			  ? "closing what is left" :
		 program->steps[steps_ended].race ? "a race" :
						    ops[program->steps[steps_ended].op].name);
	violation = judged(judge, (struct check){ &ENDS, what }, false);
	if (!violation)
		return;
	violation->step = in_step ? (int)steps_ended : NONE;
	snprintf(violation->expected, sizeof(violation->expected), "an end");
	snprintf(violation->seen, sizeof(violation->seen), "the budget ran out");
}
