/* Where among the steps a claim's two measures are taken. */
#include <string.h>

#include "triage/repro/draft.h"

static const struct claim *claim_of(const struct draft *draft)
{
	return &draft->failure->violation->claim;
}

/* Ids and addresses do not depend on a step. */
static bool is_constant(const struct measure *measure)
{
	return (measure->kind >= MEASURE_ID && measure->kind <= MEASURE_SYMBOL) ||
	       measure->kind == MEASURE_NONE;
}

unsigned int claim_step_count(const struct draft *draft)
{
	const struct claim *claim = claim_of(draft);
	const struct program *program = draft->failure->program;
	int last = is_constant(&claim->seen) ? draft->failure->violation->step : claim->seen.step;

	if (!is_constant(&claim->base))
		last = MAX(last, claim->base.step);
	return (unsigned int)last < program->count ? program_block_end(program, last) :
						     program->count;
}

/* The step after which a measure is taken. An event may be closed by the time of the claim. */
static int moment_of(const struct draft *draft, const struct measure *measure)
{
	for (unsigned int i = 0; measure->kind == MEASURE_ID && i < draft->step_count; i++) {
		const struct step *step = &draft->failure->program->steps[i];

		if (step->op == OP_OPEN && step->event == measure->object &&
		    draft->endings[i] != ENDING_FAILED && draft->endings[i] != ENDING_SKIPPED)
			return i;
	}
	return is_constant(measure) ? (int)draft->step_count - 1 : measure->step;
}

static const char *const variables[] = { "shared->seen", "shared->base" };

static const struct measure *measure_of(const struct draft *draft, int side)
{
	return side ? &claim_of(draft)->base : &claim_of(draft)->seen;
}

const char *result_variable(const struct draft *draft, int index)
{
	for (int side = 0; side < 2; side++) {
		const struct measure *measure = measure_of(draft, side);

		if (measure->kind == MEASURE_RESULT && measure->step == index)
			return variables[side];
	}
	return NULL;
}

/* The readings of the measures that are taken after this block; the others are left empty. */
static void readings_in(struct draft *draft, int first, int end, struct reading readings[2])
{
	for (int side = 0; side < 2; side++) {
		const struct measure *measure = measure_of(draft, side);
		int moment = moment_of(draft, measure);

		readings[side] = (struct reading){ 0 };
		if (measure->kind != MEASURE_NONE && moment >= first && moment < end)
			readings[side] = reading_of(draft, measure);
	}
}

static void write_each_once(struct draft *draft, const char *one, const char *other)
{
	if (one)
		write_statement(draft, "%s", one);
	if (other && (!one || strcmp(one, other) != 0))
		write_statement(draft, "%s", other);
}

void write_marks(struct draft *draft, int first, int end)
{
	struct reading readings[2];

	readings_in(draft, first, end, readings);
	write_each_once(draft, readings[0].mark, readings[1].mark);
	for (int side = 0; side < 2; side++) {
		if (readings[side].is_difference)
			write_statement(draft, "%s = -%s", variables[side], readings[side].value);
	}
}

/* TEXT_POKE records are followed from the first step on. */
static void write_poke_collection(struct draft *draft, int first)
{
	for (int side = 0; side < 2; side++) {
		const struct measure *measure = measure_of(draft, side);
		int ring = object_of(measure, MAX_EVENTS);

		if (measure->kind != MEASURE_POKE_BREAKS || first > measure->step)
			continue;
		if (first == measure->step ||
		    template_uses(draft->file, draft_format(draft, "ring%d", ring)))
			write_statement(draft, "collect_pokes(&ring%d)", ring);
		return;
	}
}

void write_measures(struct draft *draft, int first, int end)
{
	struct reading readings[2];

	write_poke_collection(draft, first);
	readings_in(draft, first, end, readings);
	write_each_once(draft, readings[0].update, readings[1].update);
	for (int side = 0; side < 2; side++) {
		AUTO_FREE char *comment = NULL;

		if (!readings[side].value)
			continue;
		comment = text_comment(
			"\t\t", draft_format(draft, "Measure: %s", readings[side].description));
		template_write(draft->file, SECTION_STEPS, "%s", comment);
		write_statement(draft, "%s %s %s", variables[side],
				readings[side].is_difference ? "+=" : "=", readings[side].value);
	}
}

const char *measure_description(struct draft *draft, const struct measure *measure)
{
	const char *description = reading_of(draft, measure).description;

	if (is_constant(measure))
		return description;
	return draft_format(draft, "%s in step %d", description, measure->step + 1);
}
