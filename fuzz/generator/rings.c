#include "fuzz/generator/rings.h"

#include "fuzz/generator/hits.h"
#include "fuzz/generator/steps.h"
#include "harness/program/target.h"

static bool tune_mmap(struct builder *builder, struct step *step)
{
	const struct event_attr *attr = &builder->state.events[step->event]->attr;

	step->pages = odds(builder, THEME_RING, 80, 25) ? 1 : PICK(builder, 2, 2, 4, 4, 8);
	if (chance(builder, 4))
		step->pages = PICK(builder, 0, 0, 3, 16, 32, 64);
	step->overwrite =
		attr->write_backward ? chance(builder, 65) : odds(builder, THEME_RING, 18, 2);
	return true;
}

/* Keeps the step's event if it is in @set, or else takes one that is. */
static bool choose_among(struct builder *builder, struct step *step, unsigned int set)
{
	if (!(set & BIT(step->event)))
		step->event = builder_member(builder, set);
	return step->event != NONE;
}

static bool tune_mapped(struct builder *builder, struct step *step)
{
	*(step->op == OP_MUNMAP ? &step->split : &step->grow) = chance(builder, 20);
	if (step->op == OP_MUNMAP && guest_is_late(builder->facts) &&
	    odds(builder, THEME_MEMORY, 60, 15))
		step->over = PICK(builder, OVER_MEMORY, OVER_RING);
	return choose_among(builder, step, builder->state.mapped);
}

static bool tune_fork_ring(struct builder *builder, struct step *step)
{
	step->dofork = chance(builder, 50);
	return choose_among(builder, step, builder->state.mapped);
}

static void follow_fork_ring(struct builder *builder, const struct step *step)
{
	add_hit(builder, set_has(builder->state.open, step->event) ? step->event : NONE);
}

static bool tune_writable(struct builder *builder, struct step *step)
{
	return choose_among(builder, step, builder->state.writable);
}

static bool tune_aux(struct builder *builder, struct step *step)
{
	step->pages = PICK(builder, 1, 2, 4, 4, 16, 3, 0);
	step->overwrite = chance(builder, 30);
	return tune_writable(builder, step);
}

static bool tune_control(struct builder *builder, struct step *step)
{
	if (chance(builder, 50))
		step->control_field = CONTROL_DATA_TAIL;
	step->control_value = chance(builder, 75) ? 8 * builder_scale(builder, 0, 1024) :
						    PICK(builder, 1, -1, -8, -4096, INT64_MIN);
	return tune_writable(builder, step);
}

static bool tune_pause(struct builder *builder, struct step *step)
{
	step->pause = chance(builder, 85);
	return chance(builder, 10) || choose_among(builder, step, builder->state.mapped);
}

static void follow_pause(struct builder *builder, const struct step *pause)
{
	struct step resume = *pause;

	if (!pause->pause || chance(builder, 20))
		return;
	add_hit(builder, pause->event);
	resume.pause = 0;
	builder_add(builder, &resume);
}

static void follow_munmap(struct builder *builder, const struct step *step)
{
	if (!(builder->state.open & BIT(step->event)) || chance(builder, 40))
		return;
	if (chance(builder, 50))
		add_hit(builder, step->event);
	add_op(builder, OP_MMAP, step->event);
}

/* The mapped events whose ring @event may write to. */
static unsigned int shareable_rings(const struct program_state *state, int event)
{
	const struct step *own = state->events[event];
	unsigned int rings = 0;

	for_each_member(other, state->mapped & state->open) {
		const struct step *open = state->events[other];

		if (other != event && open->cpu == own->cpu &&
		    (own->cpu >= 0 || observed_actor(open) == observed_actor(own)) &&
		    open->attr.write_backward == own->attr.write_backward &&
		    open->attr.clockid == own->attr.clockid)
			rings |= BIT(other);
	}
	return rings;
}

static bool tune_set_output(struct builder *builder, struct step *step)
{
	const struct program_state *state = &builder->state;

	if (chance(builder, 20)) {
		step->other = builder_member(builder, state->open);
		return true;
	}
	if (!choose_among(builder, step, state->open & ~state->mapped))
		return false;
	if ((builder->guesses.redirected & BIT(step->event)) && chance(builder, 50))
		return true;
	step->other = builder_member(builder, shareable_rings(state, step->event));
	return step->other != NONE;
}

const struct plan ring_plans[OP_COUNT] = {
	[OP_SET_OUTPUT] = { .tune = tune_set_output },
	[OP_PAUSE_OUTPUT] = { .tune = tune_pause, .follow = follow_pause },
	[OP_MMAP] = { .tune = tune_mmap },
	[OP_MMAP_AUX] = { .tune = tune_aux },
	[OP_MUNMAP] = { .tune = tune_mapped, .follow = follow_munmap },
	[OP_MREMAP] = { .tune = tune_mapped },
	[OP_FORK_RING] = { .tune = tune_fork_ring, .follow = follow_fork_ring },
	[OP_DRAIN] = { .tune = tune_writable },
	[OP_CONTROL] = { .tune = tune_control },
};

void add_ring(struct builder *builder, int event)
{
	const struct step *open = builder->state.events[event];
	struct step share = step_new(OP_SET_OUTPUT, EXECUTOR);
	const struct step *map = NULL;
	bool writes = open->attr.sample_period || open->attr.inherit_stat ||
		      (builder->themes & THEME_SIDEBAND);

	if ((builder->guesses.redirected & BIT(event)) || !chance(builder, writes ? 94 : 20))
		return;
	share.event = event;
	share.other = builder_member(builder, shareable_rings(&builder->state, event));
	if (share.other != NONE &&
	    chance(builder, open->attr.sample_type & PERF_SAMPLE_IDENTIFIER ? 55 : 3))
		add_step(builder, &share);
	else if (!open->attr.inherit || open->cpu >= 0 || chance(builder, 5))
		map = add_op(builder, OP_MMAP, event);
	if (map && map->pages > 1 && !(map->pages & (map->pages - 1)) &&
	    odds(builder, THEME_SIDEBAND | THEME_SAMPLE, 50, 0))
		add_padding(builder, event);
}

/* The next record is then copied in two pieces, which the kernel does anew for each field. */
void add_padding(struct builder *builder, int event)
{
	const struct step *owner = builder->state.events[event];
	struct step open = step_new(OP_OPEN, EXECUTOR), hit = step_new(OP_HIT, 0);
	unsigned int scope = builder_scope(builder, event) & builder->state.ready;
	const int other_fields = 32; /* the header, the identifier and the two sizes */

	open.event = builder_new_name(builder, OBJECT_EVENT);
	if (open.event == NONE || !(builder->sources & THEME_BREAKPOINT) || !scope ||
	    owner->attr.write_backward || owner->attr.use_clockid || !owner->attr.sample_id_all ||
	    !(owner->attr.sample_type & PERF_SAMPLE_IDENTIFIER))
		return;
	open.task = hit.actor = builder_member(builder, scope);
	open.cpu = owner->cpu;
	open.other = event;
	open.open_flags = PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP;
	open.attr.type = PERF_TYPE_BREAKPOINT;
	open.attr.bp_type = HW_BREAKPOINT_W;
	open.attr.bp_addr = WATCHED_VAR(1);
	open.attr.bp_len = 8;
	open.attr.sample_period = open.attr.sample_id_all = 1;
	open.attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_STACK_USER;
	open.attr.sample_stack_user = GUEST_PAGE - other_fields - 8 * builder_scale(builder, 1, 12);
	hit.target = TARGET_STORE1;
	hit.copy = builder_member(builder, builder->state.actors[hit.actor].copies ?: 1);
	if (builder_add(builder, &open))
		builder_add(builder, &hit);
}
