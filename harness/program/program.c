#include "harness/program/program.h"

#include <string.h>

#include "harness/program/state.h"

void program_copy(struct program *to, const struct program *from)
{
	to->count = from->count;
	memmove(to->steps, from->steps, from->count * sizeof(*from->steps));
}

bool program_equal(const struct program *a, const struct program *b)
{
	const void *left = a->steps, *right = b->steps;

	return a->count == b->count && !memcmp(left, right, a->count * sizeof(*a->steps));
}

bool program_insert(struct program *program, unsigned int index, const struct step *step)
{
	struct step *place = &program->steps[index];
	struct step copy = *step; /* it may be one of those that move */

	if (program->count == MAX_STEPS)
		return false;
	memmove(place + 1, place, (program->count++ - index) * sizeof(*place));
	*place = copy;
	return true;
}

void program_remove(struct program *program, unsigned int index, unsigned int count)
{
	struct step *place = &program->steps[index];

	program->count -= count;
	memmove(place, place + count, (program->count - index) * sizeof(*place));
}

bool program_has_race(const struct program *program)
{
	for_each_step(step, program) {
		if (step->race)
			return true;
	}
	return false;
}

unsigned int program_makes(const struct program *program, enum object kind)
{
	unsigned int made = 0;

	for_each_step(step, program)
		set_put(&made, step_makes(step, kind), true);
	return made;
}

unsigned int program_block_end(const struct program *program, unsigned int index)
{
	int race = program->steps[index].race;

	do
		index++;
	while (race && index < program->count && program->steps[index].race == race);
	return index;
}

/* The longest start of the block at @first in which nobody acts twice. */
static unsigned int distinct_end(const struct program *program, unsigned int first)
{
	unsigned int end = program_block_end(program, first), seen = 0;

	for (unsigned int i = first; i < end; i++) {
		unsigned int performer = 1U << (program->steps[i].actor + 1);

		if (seen & performer)
			return i;
		seen |= performer;
	}
	return end;
}

void program_tidy(struct program *program)
{
	int blocks = 0;

	for (unsigned int i = program->count; i--;) {
		if (!program->steps[i].race)
			step_leave_race(&program->steps[i]);
		else if (!*program->steps[i].switch_point)
			program->steps[i].switch_skip = 0;
		if (step_problem(&program->steps[i]))
			program_remove(program, i, 1);
	}
	for (unsigned int first = 0, end; first < program->count; first = end) {
		end = distinct_end(program, first);
		if (end == first + 1) {
			step_leave_race(&program->steps[first]);
			continue;
		}
		blocks++;
		for (unsigned int i = first; i < end; i++)
			program->steps[i].race = blocks;
	}
}
