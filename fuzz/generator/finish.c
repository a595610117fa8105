#include "fuzz/generator/finish.h"

#include <stdlib.h>
#include <string.h>

#include "fuzz/generator/novelties.h"
#include "harness/program/encode.h"
#include "harness/program/features.h"
#include "harness/program/target.h"

/* A program must finish far sooner than the time after which it counts as hung. */
#define CALLS_PER_HIT 200
#define CALLS_PER_EXEC 20
#define SPINS_PER_HIT 100
#define SPINS_PER_THROTTLED_HIT 250 /* for ticks to pass at LOW_RATE, or for rotations */
#define LOW_RATE 2000
#define TIMER_SAMPLES_PER_SLEEP 100
#define LONGEST_SLEEP_US 1500000
#define SHORTEST_TIMER_NS 10000 /* the kernel's own floor */

/* Of the clock events that keep firing while the actors sleep; UINT32_MAX if there are none. */
static uint64_t shortest_timer_ns(const struct program *program)
{
	uint64_t shortest = UINT32_MAX;

	for_each_step(step, program) {
		uint64_t period = step->attr.sample_period;

		if (step->op == OP_OPEN && step_is_clock(step) && period && step->task >= PID_ALL)
			shortest = MIN(shortest, step->attr.freq ? 1000000000 / period : period);
	}
	return MAX(shortest, SHORTEST_TIMER_NS);
}

static void bound_work(struct program *program, const struct facts *facts)
{
	int longest_sleep =
		MIN(LONGEST_SLEEP_US, shortest_timer_ns(program) / 1000 * TIMER_SAMPLES_PER_SLEEP);
	int most_spins = SPINS_PER_HIT;

	for_each_step(step, program) {
		if ((step->op == OP_SYSCTL && step->sysctl == SYSCTL_RATE &&
		     step->sysctl_value <= LOW_RATE) ||
		    (step->op == OP_MUX_INTERVAL && facts->has[FEATURE_HARDWARE]))
			most_spins = SPINS_PER_THROTTLED_HIT;
		step->at = MIN(step->at, longest_sleep * 1000);
		if (step->op == OP_SLEEP)
			step->sleep_us = MIN(step->sleep_us, longest_sleep);
		if (step->op == OP_EXEC)
			step->calls = MIN(step->calls, CALLS_PER_EXEC);
		if (step->op == OP_HIT)
			step->calls = MIN(step->calls, step->target == TARGET_SPIN ?
							       most_spins :
							       CALLS_PER_HIT / (step->depth + 1));
	}
}

/* Only attrs make long lines. Many of them, with every flag set, could pass the limit. */
static bool is_too_long(const struct program *program)
{
	AUTO_FREE char *text = NULL;
	unsigned int attrs = 0;

	for_each_step(step, program)
		attrs += ops[step->op].has_attr;
	if (attrs <= 8)
		return false;
	text = program_text(program);
	return strlen(text) >= GENERATED_TEXT_LIMIT;
}

void finish_program(struct builder *builder)
{
	struct program *program = builder->program;

	for (unsigned int i = program->count; i--;) {
		if (!builder->facts->has[FEATURE_FAIL_NTH])
			program->steps[i].fail = 0;
		keep_to_declarations(&program->steps[i]);
		if (i >= STEP_LIMIT || !step_is_supported(&program->steps[i], builder->facts))
			program_remove(program, i, 1);
	}
	bound_work(program, builder->facts);
	program_tidy(program);
	while (is_too_long(program)) {
		program->count--;
		program_tidy(program);
	}
}
