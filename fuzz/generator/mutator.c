/* Makes new programs from old ones, by edits and by crossing. */
#include <stdlib.h>

#include "fuzz/generator/edits.h"
#include "fuzz/generator/finish.h"
#include "fuzz/generator/focus.h"
#include "fuzz/generator/generator.h"

#define FRESH_PERCENT 45
#define FRESH_PERCENT_IN_FOCUS 55
#define REDRAW_PERCENT 50

/* The further a program is past this length, the likelier it is to lose steps first. */
#define COMFORTABLE_LENGTH 14
#define USUAL_EVENTS 3
#define STEPS_PER_EVENT 5 /* that a program may have for each further one */

static unsigned int sources_of(const struct program *program)
{
	unsigned int sources = 0;

	for_each_step(step, program) {
		if (step->op == OP_OPEN)
			sources |= theme_of_source(step);
		else if (step->op == OP_DEFINE)
			sources |= step->probe_type == TYPE_UPROBE ? THEME_UPROBE : THEME_KPROBE;
	}
	return sources;
}

static bool is_worth_running(const struct generator *generator, const struct program *program)
{
	return sources_of(program) && program_in_focus(program, generator->themes.focus);
}

static void shorten(struct builder *builder)
{
	unsigned int limit = COMFORTABLE_LENGTH + rng_below(builder->rng, 14);
	int events = __builtin_popcount(program_makes(builder->program, OBJECT_EVENT));

	limit += STEPS_PER_EVENT * MAX(events - USUAL_EVENTS, 0);
	while (builder->program->count > limit)
		remove_step(builder);
}

static void keep_to_own_sources(struct builder *builder)
{
	builder->themes = (builder->themes & ~SOURCE_THEMES) |
			  ((sources_of(builder->program) & builder->sources) ?: builder->themes);
}

static void vary(const struct generator *generator, struct builder *builder, int favourite)
{
	struct program *program = builder->program;

	if (chance(builder, 70))
		keep_to_own_sources(builder);
	shorten(builder);
	builder->favourite = favourite; /* only now, or its steps would be the first to go */
	for (int left = PICK(builder, 1, 1, 2, 2, 3, 5); left && program->count; left--)
		edit_once(builder, EDIT_VARYING);
	finish_program(builder);
	if (!is_worth_running(generator, program))
		generate_outline(generator, builder->rng, program);
}

void vary_program(const struct generator *generator, struct rng *rng, struct program *program)
{
	struct builder builder = builder_start(generator, rng, program);

	if (program->count && chance(&builder, REDRAW_PERCENT) && redraw_step(&builder)) {
		finish_program(&builder);
		if (is_worth_running(generator, program))
			return;
	}
	vary(generator, &builder, NONE);
}

void vary_event(const struct generator *generator, struct rng *rng, struct program *program,
		int event)
{
	struct builder builder = builder_start(generator, rng, program);

	vary(generator, &builder, event);
}

void grow_program(const struct generator *generator, struct rng *rng, struct program *program)
{
	struct builder builder = builder_start(generator, rng, program);

	keep_to_own_sources(&builder);
	/* These leave less to judge in the rest of the program. */
	builder.themes &= ~(THEME_INVALID | THEME_FAULT | THEME_RACE);
	if (program->count)
		edit_once(&builder, EDIT_ADDING);
	finish_program(&builder);
	if (!program->count || !program_in_focus(program, generator->themes.focus))
		generate_outline(generator, rng, program);
}

void mutate_program(const struct generator *generator, struct rng *rng, struct program *program)
{
	struct builder builder = builder_start(generator, rng, program);

	if (chance(&builder, generator->themes.focus ? FRESH_PERCENT_IN_FOCUS : FRESH_PERCENT))
		generate_outline(generator, rng, program);
	else
		vary(generator, &builder, NONE);
}

/*
 * Names are handed out in order, so most programs use the same ones, and the donor's steps make
 * sense for the events that they find here.
 */
void cross_programs(const struct generator *generator, struct rng *rng, struct program *program,
		    const struct program *donor)
{
	struct builder builder = builder_start(generator, rng, program);
	unsigned int first = rng_below(rng, donor->count), length = rng_between(rng, 2, 10);
	unsigned int place = rng_between(rng, program->count / 3, program->count);

	if (chance(&builder, 30)) {
		program->count = place;
		length = MAX_STEPS;
	}
	builder_seek(&builder, place);
	for (unsigned int i = first; i < MIN(first + length, donor->count); i++) {
		struct step step = donor->steps[i];

		step.race += step.race ? MAX_STEPS : 0;
		if (step.op == OP_OPEN && (builder.state.open & BIT(step.event)))
			step.event = builder_new_name(&builder, OBJECT_EVENT);
		if (step.op != OP_OPEN || step.event != NONE)
			builder_add(&builder, &step);
	}
	shorten(&builder);
	finish_program(&builder);
	if (!is_worth_running(generator, program))
		generate_outline(generator, rng, program);
}
