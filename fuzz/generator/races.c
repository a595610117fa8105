#include "fuzz/generator/races.h"

#include "fuzz/generator/hits.h"
#include "fuzz/generator/steps.h"

#define TRIES 24

enum op draw_racing_op(struct builder *builder)
{
	static const struct {
		enum op op;
		unsigned int weight;
	} rows[] = {
		{ OP_HIT, 32 },	    { OP_CLOSE, 10 },  { OP_EXIT, 10 },	     { OP_READ, 8 },
		{ OP_FORK, 7 },	    { OP_MUNMAP, 7 },  { OP_SET_OUTPUT, 7 }, { OP_OPEN, 6 },
		{ OP_MMAP, 7 },	    { OP_EXEC, 5 },    { OP_UNLINK, 6 },     { OP_DISABLE, 5 },
		{ OP_ENABLE, 4 },   { OP_RESET, 3 },   { OP_PERIOD, 3 },     { OP_REFRESH, 2 },
		{ OP_SET_BPF, 3 },  { OP_POLL, 2 },    { OP_MIGRATE, 2 },    { OP_CGROUP, 1 },
		{ OP_UNDEFINE, 2 }, { OP_HOTPLUG, 1 },
	};
	unsigned int total = 0;
	enum op choice = OP_HIT;

	if (chance(builder, 10))
		return draw_op(builder);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (rng_below(builder->rng, total += rows[i].weight) < rows[i].weight)
			choice = rows[i].op;
	}
	return choice;
}

/* As a set of performers, in which bit 0 is the executor. */
static unsigned int performers_on(const struct builder *builder, int cpu)
{
	unsigned int performers = !cpu;

	for_each_member(actor, builder->state.ready)
		performers |= (builder->state.actors[actor].cpu == cpu) << (actor + 1);
	return performers;
}

/* Gives @step to one of @performers, if need be in place of the one that it has. */
static bool hand_over(struct builder *builder, struct step *step, unsigned int performers,
		      int event)
{
	unsigned int in_scope = event == NONE ? 0 : builder_scope(builder, event) << 1;

	if (ops[step->op].by != BY_ANYONE)
		performers &= ops[step->op].by == BY_EXECUTOR ? 1 : ~1U;
	if (ops[step->op].by == BY_ANYONE)
		performers &= ~(builder->state.detached << 1);
	if (!performers)
		return false;
	if (!(performers & BIT(step->actor + 1)))
		step->actor = builder_member(builder, (performers & in_scope) ?: performers) - 1;
	if (step->op == OP_MIGRATE)
		step->cpu = !builder->state.actors[step->actor].cpu;
	return true;
}

static bool draw_racer(struct builder *builder, enum op op, int event, struct step *step)
{
	return op == OP_HIT ? draw_hit(builder, event, step) : draw_step(builder, op, event, step);
}

void add_migration(struct builder *builder, int actor, int cpu)
{
	struct step step = step_new(OP_MIGRATE, actor);

	step.cpu = cpu;
	if (actor != NONE)
		builder_add(builder, &step);
}

static void occupy_second_cpu(struct builder *builder, int event)
{
	unsigned int ready = builder->state.ready;

	if (!performers_on(builder, 1))
		add_migration(builder,
			      builder_member(
				      builder,
				      (event == NONE ? 0 : ready & builder_scope(builder, event)) ?:
					      ready),
			      1);
}

struct block {
	int event;
	bool is_parallel;
	struct step steps[MAX_ACTORS + 1];
	int count;
	unsigned int performers;
};

/* Most calls take under 60,000 ns, so that is the usual offset. */
static bool join(struct builder *builder, struct block *block, enum op op, unsigned int able)
{
	struct step *step = &block->steps[block->count];

	able &= ~block->performers;
	/* On one CPU, only an actor can preempt an actor. */
	if (!block->is_parallel && chance(builder, 60))
		able = (able & ~1U) ?: able;
	if (!draw_racer(builder, op, block->event, step) ||
	    !hand_over(builder, step, able, block->event))
		return false;
	step->race = MAX_STEPS + builder->program->count; /* unique until the next tidying */
	if (block->count)
		step->at = builder_scale(builder, 1000, chance(builder, 85) ? 60000 : 500000);
	else if (!block->is_parallel && step->op == OP_HIT)
		step->calls += 6;
	/* A task that sleeps until its start has no active events for its rival to meet. */
	step->spins = block->is_parallel && step->actor != EXECUTOR &&
		      chance(builder, step->op == OP_HIT ? 80 : 50);
	if (step_problem(step) || !state_admits(&builder->state, step))
		return false;
	block->performers |= BIT(step->actor + 1);
	block->count++;
	return true;
}

/* The steps that follow a close in the text are not given its descriptor. */
static void add_block(struct builder *builder, const struct block *block)
{
	for (int closes = 0; closes < 2; closes++) {
		for (int i = 0; i < block->count; i++) {
			if ((block->steps[i].op == OP_CLOSE) == closes)
				builder_add(builder, &block->steps[i]);
		}
	}
}

/* The executor is on CPU 0, and CPU 1 may have the only actor. */
static int first_cpu(struct builder *builder, const enum op wanted[2])
{
	enum performer first = ops[wanted[0]].by, second = ops[wanted[1]].by;

	if (first == BY_EXECUTOR || second == BY_EXECUTOR)
		return second == BY_EXECUTOR;
	if ((first == BY_ACTOR) != (second == BY_ACTOR))
		return first == BY_ACTOR;
	return chance(builder, 50);
}

static void occupy_both_cpus(struct builder *builder, int event, const enum op wanted[2])
{
	bool needs_two = ops[wanted[0]].by == BY_ACTOR && ops[wanted[1]].by == BY_ACTOR;
	int first = builder_member(builder, builder->state.ready);

	if (needs_two || chance(builder, 20))
		other_actor(builder, first);
	occupy_second_cpu(builder, event);
	if (needs_two && performers_on(builder, 0) == 1)
		add_migration(builder, other_actor(builder, first), 0);
}

static bool may_be_on(const struct builder *builder, const struct block *block)
{
	for (int i = 0; i < block->count; i++) {
		if (block->steps[i].op == OP_ENABLE || block->steps[i].op == OP_REFRESH)
			return true;
	}
	return !set_has(builder->guesses.disabled, block->event);
}

static bool reaches_event(const struct builder *builder, const struct block *block,
			  const struct step *step)
{
	const struct event_attr *attr = &builder->state.events[block->event]->attr;

	switch (step->op) {
	case OP_HIT:
		return set_has(hittable_events(&builder->state), block->event) &&
		       set_has(builder_scope(builder, block->event), step->actor) &&
		       may_be_on(builder, block);
	case OP_FORK:
		return attr->inherit && set_has(builder->guesses.tasks[block->event], step->actor);
	case OP_EXIT:
	case OP_EXEC:
		return set_has(builder->guesses.tasks[block->event], step->actor);
	case OP_PERIOD:
	case OP_REFRESH:
		return attr->sample_period;
	default:
		return true;
	}
}

static bool all_reach_event(const struct builder *builder, const struct block *block)
{
	for (int i = 0; i < block->count; i++) {
		if (block->event == NONE || !reaches_event(builder, block, &block->steps[i]))
			return false;
	}
	return true;
}

bool add_race_of(struct builder *builder, int event, const enum op wanted[2])
{
	struct block block = { event, builder->facts->has[FEATURE_SMP] && chance(builder, 95) };
	int size = chance(builder, block.is_parallel ? 6 : 25) ? 3 : 2;
	int cpu = first_cpu(builder, wanted);
	bool reaches;

	if (block.is_parallel)
		occupy_both_cpus(builder, event, wanted);
	else if (chance(builder, 85))
		other_actor(builder, builder_member(builder, builder->state.ready));
	for (int tries = 0; tries < TRIES && block.count < size; tries++) {
		bool is_planned = block.count < 2;

		join(builder, &block,
		     is_planned && tries < TRIES / 4 ? wanted[block.count] :
						       draw_racing_op(builder),
		     is_planned && block.is_parallel ? performers_on(builder, cpu ^ block.count) :
						       builder->state.ready << 1 | 1);
	}
	reaches = all_reach_event(builder, &block);
	add_block(builder, &block);
	return reaches;
}

/* On one CPU, the first step is the one that gets interrupted, so it is often a run of hits. */
void add_race(struct builder *builder)
{
	enum op wanted[2];

	wanted[0] = !builder->facts->has[FEATURE_SMP] && chance(builder, 35) ?
			    OP_HIT :
			    draw_racing_op(builder);
	wanted[1] = draw_racing_op(builder);
	add_race_of(builder, builder_member(builder, builder->state.open), wanted);
}
