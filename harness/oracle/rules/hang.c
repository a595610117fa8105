/* hang: the program did not end. */
#include <stdio.h>

#include "harness/oracle/judge.h"

static const struct promise ENDS = {
	RULE_HANG, "Every call returns: a program ends within its budget of guest time."
};

void check_hang(struct judge *judge, const struct program *program, unsigned int steps_ended)
{
	bool in_step = steps_ended < program->count;
	struct violation *violation;
	char what[64];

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
