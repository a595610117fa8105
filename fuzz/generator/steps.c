#include "fuzz/generator/steps.h"

#include <string.h>

#include "fuzz/generator/attrs.h"
#include "fuzz/generator/expressions.h"
#include "fuzz/generator/values.h"
#include "harness/program/encode.h"

static bool takes_event(enum op op)
{
	return op_field(op, 0)->object == OBJECT_EVENT;
}

/* The executor's own calls are the cheapest, and an actor's find the event scheduled in. */
static int draw_performer(struct builder *builder, enum op op, int event)
{
	const struct program_state *state = &builder->state;
	unsigned int able = state->ready & ~(takes_event(op) ? state->detached : 0);

	if (ops[op].by == BY_EXECUTOR || (ops[op].by == BY_ANYONE && chance(builder, 65)))
		return EXECUTOR;
	if (event != NONE && chance(builder, 75))
		able = (able & builder_scope(builder, event)) ?: able;
	return builder_member(builder, able);
}

enum op draw_op(struct builder *builder)
{
	unsigned int total = 0;
	enum op choice = OP_READ;

	for (int op = 0; op < OP_COUNT; op++) {
		const struct op_weight *row = &ops[op].weight;
		unsigned int weight = builder->themes & row->themes ? row->themed : row->usual;

		if (weight && rng_below(builder->rng, total += weight) < weight)
			choice = op;
	}
	return choice;
}

bool draw_step(struct builder *builder, enum op op, int event, struct step *step)
{
	const struct plan *plan = &builder->plans[op];

	if (event == NONE)
		event = builder_any_event(builder);
	*step = step_new(op, draw_performer(builder, op, event));
	for_each_own_field(field, op) {
		if (field->positional || (!plan->tune && chance(builder, 25)))
			change_field(builder, step, field);
	}
	if (takes_event(op))
		step->event = event;
	if (step_problem(step) || (takes_event(op) && event == NONE))
		return false;
	return (!plan->tune || plan->tune(builder, step)) &&
	       step_is_supported(step, builder->facts);
}

/* The copy goes before the valid step, so that the program then goes on as planned. */
static void add_failing_copy(struct builder *builder, const struct step *step)
{
	struct step copy = *step;

	if (odds(builder, THEME_FAULT, 35, 0) && step->op != OP_READ) {
		copy.fail = builder_scale(builder, 1, step->op == OP_FORK ? 60 : 24);
	} else if (step->op == OP_OPEN && odds(builder, THEME_INVALID, 70, 3)) {
		spoil_open(builder, &copy);
	} else if (step->op == OP_SET_FILTER && odds(builder, THEME_INVALID, 80, 25)) {
		spoil_filter(builder, copy.text);
	} else if (step->op == OP_DEFINE && odds(builder, THEME_INVALID, 80, 15)) {
		spoil_fetch(builder, copy.fetch);
	} else if (step->op != OP_HIT && odds(builder, THEME_INVALID, 20, 0)) {
		change_any_field(builder, &copy);
	} else {
		return;
	}
	if (memcmp(&copy, step, sizeof(copy))) /* NOLINT: it has no padding */
		builder_add(builder, &copy);
}

const struct step *add_step(struct builder *builder, const struct step *step)
{
	const struct plan *plan = &builder->plans[step->op];
	const struct step *added;

	add_failing_copy(builder, step);
	added = builder_add(builder, step);
	if (!added)
		return NULL;
	if (plan->follow)
		plan->follow(builder, added);
	for (int op = 0; op < OP_COUNT; op++) {
		const struct op_sequel *after = &ops[op].after;

		if (after->percent && (int)after->op == step->op && chance(builder, after->percent))
			add_op(builder, op, step->event);
	}
	return added;
}

const struct step *add_op(struct builder *builder, enum op op, int event)
{
	struct step step;

	return draw_step(builder, op, event, &step) ? add_step(builder, &step) : NULL;
}

int other_actor(struct builder *builder, int actor)
{
	unsigned int others = builder->state.ready & ~(actor == NONE ? 0 : BIT(actor));
	struct step fork;

	if (!others && draw_step(builder, OP_FORK, NONE, &fork)) {
		fork.fork_kind = fork.fork_kind == FORK_VFORK ? FORK_PROCESS : fork.fork_kind;
		if (builder_add(builder, &fork))
			return fork.task;
	}
	return builder_member(builder, others);
}

void add_own(struct builder *builder, enum op op, int actor)
{
	struct step step = step_new(op, actor);

	add_step(builder, &step);
}
