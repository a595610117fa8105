#include "fuzz/generator/hits.h"

#include "fuzz/generator/expressions.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/steps.h"
#include "harness/program/target.h"

/* Enough hits to fill a ring of one page, or to overflow a few times. */
static int draw_count(struct builder *builder, const struct step *site)
{
	if (site->attr.sample_stack_user > 256 && odds(builder, THEME_RING, 70, 30))
		return rng_between(builder->rng, 3, 10);
	/* The first hit optimizes these. */
	if (site->target == TARGET_NOP5 || site->target == TARGET_NOP10)
		return rng_between(builder->rng, 2, 6);
	if (odds(builder, THEME_RING, 10, 1))
		return builder_scale(builder, 16, 130);
	return rng_between(builder->rng, 1, site->attr.sample_period > 1 ? 8 : 4);
}

static bool draw_hit_at(struct builder *builder, const struct step *site, unsigned int scope,
			struct step *step)
{
	const struct program_state *state = &builder->state;
	struct cause cause = draw_cause(builder, site);
	int actor = builder_member(builder, (scope & state->ready) ?: state->ready);

	if (actor == NONE)
		return false;
	if (cause.op != OP_HIT) {
		if (!draw_step(builder, cause.op, NONE, step))
			return false;
		step->actor = actor;
		if (cause.op == OP_EXEC && cause.target) {
			step->target = cause.target;
			step->calls = rng_between(builder->rng, 1, 4);
			step->arg = rng_below(builder->rng, USUAL_ARGUMENTS);
		}
		return true;
	}
	*step = step_new(OP_HIT, actor);
	step->target = cause.target;
	step->calls = cause.target == TARGET_SPIN ? builder_scale(builder, 1, 12) :
						    draw_count(builder, site);
	step->arg = chance(builder, 50) ? rng_below(builder->rng, USUAL_ARGUMENTS) : 0;
	step->copy = builder_member(builder, state->actors[actor].copies ?: 1);
	step->in_handler = chance(builder, 5);
	/* The first hit of a uprobe allocates the task's state and its area for single steps. */
	if (site_type(site) == TYPE_UPROBE && odds(builder, THEME_FAULT, 15, 0))
		step->fail = builder_scale(builder, 1, 12);
	/* Return probes give up at a depth of 64. */
	if (cause.target == TARGET_RECURSE)
		step->depth = chance(builder, 90) ? builder_scale(builder, 0, 6) :
						    rng_between(builder->rng, 62, 66);
	return true;
}

void add_hit_at(struct builder *builder, const struct step *site, unsigned int scope)
{
	struct step step;

	if (draw_hit_at(builder, site->op == OP_OPEN ? site_of(builder, site) : site, scope, &step))
		builder_add(builder, &step);
}

static int draw_event_to_hit(struct builder *builder)
{
	return builder_member(builder, hittable_events(&builder->state) ?: builder->state.open);
}

bool draw_hit(struct builder *builder, int event, struct step *step)
{
	const struct program_state *state = &builder->state;
	unsigned int scope;

	if (event == NONE)
		event = draw_event_to_hit(builder);
	if (event == NONE)
		return false;
	scope = builder_scope(builder, event);
	if ((state->ready & ~scope) && chance(builder, 25))
		scope = ~scope;
	return draw_hit_at(builder, site_of(builder, state->events[event]), scope, step);
}

void add_hit(struct builder *builder, int event)
{
	struct step step;

	if (draw_hit(builder, event, &step))
		builder_add(builder, &step);
}

void add_hit_by(struct builder *builder, int actor)
{
	int event = draw_event_to_hit(builder);

	if (event != NONE)
		add_hit_at(builder, builder->state.events[event], BIT(actor));
}

void add_handover(struct builder *builder, const struct step *site, int leader)
{
	struct step fork = step_new(OP_FORK, leader), leave = step_new(OP_EXIT, leader), map, hit;

	fork.task = builder_new_name(builder, OBJECT_ACTOR);
	fork.fork_kind = FORK_THREAD;
	if (fork.task == NONE || !builder_add(builder, &fork) || !builder_add(builder, &leave) ||
	    !draw_hit_at(builder, site->op == OP_OPEN ? site_of(builder, site) : site,
			 BIT(fork.task), &hit))
		return;
	map = step_new(OP_MAP, fork.task);
	map.copy = 1;
	if (chance(builder, 60) && builder_add(builder, &map) && hit.op == OP_HIT)
		hit.copy = map.copy;
	builder_add(builder, &hit);
}

void add_calls(struct builder *builder, int target, int calls)
{
	struct step hit = step_new(OP_HIT, builder_member(builder, builder->state.ready));

	hit.target = target;
	hit.calls = calls;
	if (hit.actor != NONE)
		builder_add(builder, &hit);
}
