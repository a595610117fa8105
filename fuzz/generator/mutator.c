/* Small changes to a program that keep most of its sense. */
#include <stdlib.h>

#include "fuzz/generator/attrs.h"
#include "fuzz/generator/equip.h"
#include "fuzz/generator/finish.h"
#include "fuzz/generator/focus.h"
#include "fuzz/generator/generator.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/sources.h"
#include "fuzz/generator/steps.h"
#include "fuzz/generator/values.h"
#include "harness/program/attr.h"

#define FRESH_PERCENT 45
#define FRESH_PERCENT_IN_FOCUS 55
#define REDRAW_PERCENT 50

/* The further a program is past this length, the likelier it is to lose steps first. */
#define COMFORTABLE_LENGTH 14
#define USUAL_EVENTS 3
#define STEPS_PER_EVENT 5 /* that a program may have for each further one */

static unsigned int any_index(struct builder *builder)
{
	unsigned int index;

	do
		index = rng_below(builder->rng, builder->program->count);
	while (builder->program->count &&
	       !builder_favours(builder, builder->program->steps[index].event));
	return index;
}

/* Seeks to just before a step of @op and gives it, or NULL. */
static struct step *seek_op(struct builder *builder, enum op op)
{
	struct step *choice = NULL;
	unsigned int seen = 0;

	for_each_step(step, builder->program) {
		if (step->op == (int)op && builder_favours(builder, step->event) &&
		    !rng_below(builder->rng, ++seen))
			choice = step;
	}
	if (choice)
		builder_seek(builder, choice - builder->program->steps);
	return choice;
}

static void insert_move(struct builder *builder)
{
	builder_seek(builder, any_index(builder) + chance(builder, 90));
	add_any_move(builder);
	if (chance(builder, 50))
		add_hit(builder, NONE);
	if (builder->cursor == builder->program->count)
		add_op(builder, OP_READ, NONE);
}

static void insert_hit(struct builder *builder)
{
	builder_seek(builder, any_index(builder) + 1);
	add_hit(builder, NONE);
}

static void insert_event(struct builder *builder)
{
	int event;

	builder_seek(builder, any_index(builder));
	event = add_event(builder);
	if (event == NONE)
		return;
	add_hit(builder, event);
	builder_seek(builder, builder->program->count);
	if (builder->state.open & BIT(event))
		add_op(builder, OP_READ, event);
}

/* Removing the maker of an event, a BPF program or an actor removes its users too. */
static void remove_step(struct builder *builder)
{
	struct program *program = builder->program;
	unsigned int index = any_index(builder);
	const struct step gone = program->steps[index];

	program_remove(program, index, 1);
	for_each_step(step, program) {
		if (step->op == gone.op && step->event == gone.event && step->prog == gone.prog &&
		    (gone.op != OP_FORK || step->task == gone.task))
			return;
	}
	for (unsigned int i = program->count; i-- > index;) {
		struct step *step = &program->steps[i];

		if (gone.op == OP_OPEN && step->other == gone.event)
			step->other = NONE;
		if ((gone.op == OP_OPEN && step->event == gone.event) ||
		    (gone.op == OP_BPF && step->prog == gone.prog) ||
		    (gone.op == OP_FORK && step->actor == gone.task))
			program_remove(program, i, 1);
	}
}

static void change_step(struct builder *builder)
{
	change_any_field(builder, &builder->program->steps[any_index(builder)]);
}

static void change_attr(struct builder *builder)
{
	struct step *open = seek_op(builder, OP_OPEN);

	if (!open)
		return;
	change_any_field(builder, open);
	if (chance(builder, 85))
		repair_attr(builder, open);
}

/* Takes about a third of the fields from a fresh attr for the same source. */
static void blend_attr(struct builder *builder)
{
	struct step *open = seek_op(builder, OP_OPEN), fresh = step_new(OP_OPEN, EXECUTOR);

	if (!open)
		return;
	copy_source(&fresh, open);
	draw_attr(builder, &fresh);
	for (const struct field *field = attr_fields; field->name; field++) {
		if (field_applies(field, open) && field_applies(field, &fresh) &&
		    chance(builder, 35))
			field_set(field, open, field_get(field, &fresh));
	}
	repair_attr(builder, open);
}

/* The same steps for another source: the old source's hits become the new one's. */
static void change_source(struct builder *builder)
{
	struct step *open = seek_op(builder, OP_OPEN), fresh = step_new(OP_OPEN, EXECUTOR);
	struct cause before, after;

	if (!open)
		return;
	before = draw_cause(builder, site_of(builder, open));
	builder->themes &= ~THEME_TRACEFS; /* a new "define" would move the steps */
	draw_source(builder, &fresh, themes_pick_source(builder->themes, builder->rng));
	after = draw_cause(builder, &fresh);
	copy_source(open, &fresh);
	if (open->attr.sample_period)
		open->attr.sample_period = draw_period(builder, open);
	repair_attr(builder, open);
	for_each_step(step, builder->program) {
		if (step->op == OP_HIT && step->target == before.target && after.op == OP_HIT)
			step->target = after.target;
	}
}

static void change_performer(struct builder *builder)
{
	unsigned int index = any_index(builder);
	struct step *step = &builder->program->steps[index];
	int before = step->actor;

	builder_seek(builder, index);
	step->actor = builder_member(builder, builder->state.ready << 1 | 1) - 1;
	if (step_problem(step))
		step->actor = before;
}

static void move_step(struct builder *builder)
{
	unsigned int from = any_index(builder);
	struct step step = builder->program->steps[from];

	step.race = 0;
	if (chance(builder, 60))
		program_remove(builder->program, from, 1);
	builder_seek(builder, step.op == OP_OPEN ?
				      rng_below(builder->rng, from) :
				      MIN(any_index(builder) + 1, builder->program->count));
	program_insert(builder->program, builder->cursor, &step);
}

/* Two neighbours overlap, or a race that is there gets another offset. */
static void overlap_steps(struct builder *builder)
{
	unsigned int index = any_index(builder);
	struct step *step = &builder->program->steps[index];

	if (!step->race) {
		if (!index || step[-1].actor == step->actor || step[-1].op == OP_OPEN)
			return;
		step->race = step[-1].race = step[-1].race ?: MAX_STEPS + (int)index;
	}
	step->at = builder_scale(builder, 200, 100000);
}

static void fail_allocation(struct builder *builder)
{
	unsigned int index = any_index(builder);
	struct step step = builder->program->steps[index];

	step_leave_race(&step);
	step.fail = builder_scale(builder, 1, step.op == OP_HIT ? 12 : 60);
	if (step.op == OP_HIT && chance(builder, 80)) /* counts are inexact after that */
		return;
	builder_seek(builder, index);
	if (builder->facts->has[FEATURE_FAIL_NTH])
		builder_add(builder, &step);
}

static const struct mutation {
	void (*apply)(struct builder *builder);
	unsigned int weight;
} mutations[] = {
	{ insert_move, 30 }, { insert_hit, 5 },	      { insert_event, 7 },  { remove_step, 12 },
	{ change_step, 12 }, { change_attr, 12 },     { blend_attr, 8 },    { change_source, 5 },
	{ move_step, 6 },    { change_performer, 3 }, { overlap_steps, 2 }, { fail_allocation, 2 },
};

static void mutate_once(struct builder *builder)
{
	const struct mutation *choice = mutations;
	unsigned int total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(mutations); i++) {
		if (rng_below(builder->rng, total += mutations[i].weight) < mutations[i].weight)
			choice = &mutations[i];
	}
	choice->apply(builder);
	program_tidy(builder->program);
}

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

static void vary(const struct generator *generator, struct builder *builder, int favourite)
{
	struct program *program = builder->program;

	if (chance(builder, 70))
		builder->themes = (builder->themes & ~SOURCE_THEMES) |
				  ((sources_of(program) & builder->sources) ?: builder->themes);
	shorten(builder);
	builder->favourite = favourite; /* only now, or its steps would be the first to go */
	for (int left = PICK(builder, 1, 1, 2, 2, 3, 5); left && program->count; left--)
		mutate_once(builder);
	finish_program(builder);
	if (!is_worth_running(generator, program))
		generate_outline(generator, builder->rng, program);
}

/* The same call on the same event, with fresh arguments. Steps that others depend on stay. */
static bool redraw_step(struct builder *builder)
{
	unsigned int index = any_index(builder);
	const struct step old = builder->program->steps[index];

	if (old.op == OP_OPEN || old.op == OP_FORK || old.op == OP_BPF || old.op == OP_DEFINE)
		return false;
	program_remove(builder->program, index, 1);
	builder_seek(builder, index);
	add_op(builder, old.op, set_has(builder->state.open, old.event) ? old.event : NONE);
	program_tidy(builder->program);
	finish_program(builder);
	return true;
}

void vary_program(const struct generator *generator, struct rng *rng, struct program *program)
{
	struct builder builder = builder_start(generator, rng, program);

	if (!program->count || !chance(&builder, REDRAW_PERCENT) || !redraw_step(&builder) ||
	    !is_worth_running(generator, program))
		vary(generator, &builder, NONE);
}

void vary_event(const struct generator *generator, struct rng *rng, struct program *program,
		int event)
{
	struct builder builder = builder_start(generator, rng, program);

	vary(generator, &builder, event);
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
