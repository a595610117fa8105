#include "fuzz/generator/edits.h"

#include "fuzz/generator/attrs.h"
#include "fuzz/generator/bpf.h"
#include "fuzz/generator/equip.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/sources.h"
#include "fuzz/generator/steps.h"
#include "fuzz/generator/values.h"
#include "harness/program/attr.h"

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

/* Each operation is as likely as any other, however seldom fresh programs have it. */
static void insert_any_op(struct builder *builder)
{
	unsigned int start;

	builder_seek(builder, any_index(builder) + 1);
	start = builder->cursor;
	for (int tries = 0; tries < 8 && builder->cursor == start; tries++) {
		enum op op = rng_below(builder->rng, OP_COUNT);

		if (ops[op].weight.usual || ops[op].weight.themed)
			add_op(builder, op, NONE);
	}
}

static void insert_prog(struct builder *builder)
{
	const struct step *open = seek_op(builder, OP_OPEN);

	if (!open)
		return;
	builder_seek(builder, open - builder->program->steps + 1);
	if (set_has(builder->state.open, open->event))
		add_bpf(builder, open->event);
}

void remove_step(struct builder *builder)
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

/* Gives some fields of an attr what @mix makes of theirs and of a fresh attr's for that source. */
static void mix_attr(struct builder *builder, unsigned int percent,
		     uint64_t (*mix)(const struct field *field, uint64_t old, uint64_t fresh))
{
	struct step *open = seek_op(builder, OP_OPEN), fresh = step_new(OP_OPEN, EXECUTOR);
	bool was_inherited;

	if (!open)
		return;
	was_inherited = open->attr.inherit;
	copy_source(&fresh, open);
	draw_attr(builder, &fresh);
	for (const struct field *field = attr_fields; field->name; field++) {
		if (field_applies(field, open) && field_applies(field, &fresh) &&
		    chance(builder, percent))
			field_set(field, open,
				  mix(field, field_get(field, open), field_get(field, &fresh)));
	}
	/* An inherited event can keep its ring only on one CPU. */
	if (open->attr.inherit && !was_inherited)
		open->cpu = MAX(open->cpu, 0);
	repair_attr(builder, open);
}

static uint64_t take_fresh(const struct field *field, uint64_t old, uint64_t fresh)
{
	(void)field, (void)old;
	return fresh;
}

static uint64_t take_both(const struct field *field, uint64_t old, uint64_t fresh)
{
	return field->kind == FIELD_FLAGS ? old | fresh : old ?: fresh;
}

static void blend_attr(struct builder *builder)
{
	mix_attr(builder, 35, take_fresh);
}

static void widen_attr(struct builder *builder)
{
	mix_attr(builder, 50, take_both);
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

static const struct edit {
	void (*apply)(struct builder *builder);
	unsigned int weights[NR_EDIT_KINDS];
} edits[] = {
	{ insert_move, { 30, 25 } }, { insert_event, { 7, 10 } }, { insert_any_op, { 0, 25 } },
	{ insert_prog, { 0, 15 } },  { widen_attr, { 0, 25 } },	  { insert_hit, { 5 } },
	{ remove_step, { 12 } },     { change_step, { 12 } },	  { change_attr, { 12 } },
	{ blend_attr, { 8 } },	     { change_source, { 5 } },	  { move_step, { 6 } },
	{ change_performer, { 3 } }, { overlap_steps, { 2 } },	  { fail_allocation, { 2 } },
};

void edit_once(struct builder *builder, enum edit_kind kind)
{
	const struct edit *choice = edits;
	unsigned int total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
		unsigned int weight = edits[i].weights[kind];

		if (weight && rng_below(builder->rng, total += weight) < weight)
			choice = &edits[i];
	}
	choice->apply(builder);
	program_tidy(builder->program);
}

bool redraw_step(struct builder *builder)
{
	unsigned int index = any_index(builder);
	const struct step old = builder->program->steps[index];

	if (old.op == OP_OPEN || old.op == OP_FORK || old.op == OP_BPF || old.op == OP_DEFINE)
		return false;
	program_remove(builder->program, index, 1);
	builder_seek(builder, index);
	add_op(builder, old.op, set_has(builder->state.open, old.event) ? old.event : NONE);
	program_tidy(builder->program);
	return true;
}
