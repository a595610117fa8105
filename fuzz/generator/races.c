#include "fuzz/generator/races.h"

#include "fuzz/generator/hits.h"
#include "fuzz/generator/steps.h"

#define TRIES 24

/* What takes an event, its ring, its program or its task apart, and what is hurt by that. */
static enum op draw_racing_op(struct builder *builder)
{
	static const struct {
		enum op op;
		unsigned int weight;
	} rows[] = {
		{ OP_HIT, 30 },	    { OP_CLOSE, 10 },  { OP_EXIT, 10 },	     { OP_READ, 8 },
		{ OP_FORK, 7 },	    { OP_MUNMAP, 7 },  { OP_SET_OUTPUT, 7 }, { OP_OPEN, 6 },
		{ OP_MMAP, 5 },	    { OP_EXEC, 5 },    { OP_UNLINK, 8 },     { OP_DISABLE, 5 },
		{ OP_ENABLE, 4 },   { OP_RESET, 2 },   { OP_PERIOD, 2 },     { OP_REFRESH, 2 },
		{ OP_SET_BPF, 3 },  { OP_POLL, 2 },    { OP_MIGRATE, 2 },    { OP_CGROUP, 1 },
		{ OP_UNDEFINE, 2 }, { OP_HOTPLUG, 1 },
	};
	unsigned int total = 0;
	enum op choice = OP_HIT;

	if (chance(builder, 15))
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

/* On one CPU, the first step is the one that gets interrupted, so it is often a run of hits. */
static bool draw_racer(struct builder *builder, int event, bool is_interrupted, struct step *step)
{
	enum op op = is_interrupted && chance(builder, 35) ? OP_HIT : draw_racing_op(builder);

	if (op != OP_HIT)
		return draw_step(builder, op, event, step);
	if (!draw_hit(builder, event, step))
		return false;
	step->calls += is_interrupted && step->op == OP_HIT ? 6 : 0;
	return true;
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

/* Most calls take under 60,000 ns, so that is the usual offset. */
static void add_block(struct builder *builder, int event, const unsigned int *performers,
		      int wanted)
{
	bool is_parallel = !(performers[0] & performers[1]);
	struct step racers[MAX_ACTORS + 1];
	unsigned int taken = 0;
	int count = 0;

	for (int tries = 0; tries < TRIES && count < wanted; tries++) {
		struct step *step = &racers[count];
		unsigned int able = performers[count] & ~taken;

		/* On one CPU, only an actor can preempt an actor. */
		if (!is_parallel && chance(builder, 60))
			able = (able & ~1U) ?: able;
		if (!draw_racer(builder, event, !count && !is_parallel, step) ||
		    !hand_over(builder, step, able, event))
			continue;
		step->race =
			MAX_STEPS + builder->program->count; /* unique until the next tidying */
		if (count)
			step->at =
				builder_scale(builder, 1000, chance(builder, 85) ? 60000 : 500000);
		if (step_problem(step) || !state_admits(&builder->state, step))
			continue;
		taken |= BIT(step->actor + 1);
		count++;
	}
	/* The steps that follow a close in the text are not given its descriptor. */
	for (int closes = 0; closes < 2; closes++) {
		for (int i = 0; i < count; i++) {
			if ((racers[i].op == OP_CLOSE) == closes)
				builder_add(builder, &racers[i]);
		}
	}
}

void add_race(struct builder *builder)
{
	int event = builder_member(builder, builder->state.open), cpu = chance(builder, 50);
	bool is_parallel = builder->facts->has[FEATURE_SMP] && chance(builder, 92);
	unsigned int performers[3];

	if (chance(builder, is_parallel ? 30 : 85))
		other_actor(builder, builder_member(builder, builder->state.ready));
	if (is_parallel)
		occupy_second_cpu(builder, event);
	performers[2] = builder->state.ready << 1 | 1;
	performers[0] = is_parallel ? performers_on(builder, cpu) : performers[2];
	performers[1] = is_parallel ? performers_on(builder, !cpu) : performers[2];
	add_block(builder, event, performers, chance(builder, is_parallel ? 8 : 25) ? 3 : 2);
}
