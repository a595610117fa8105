#include "fuzz/generator/race_trials.h"

#include "fuzz/generator/bpf.h"
#include "fuzz/generator/equip.h"
#include "fuzz/generator/events.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/opens.h"
#include "fuzz/generator/races.h"
#include "fuzz/generator/steps.h"

/* Left to chance, most races have a step that the event does not notice. */
#define ATTEMPTS 12
#define REACH_PERCENT 85

static unsigned int themes_for(struct builder *builder, enum op op)
{
	switch (op) {
	case OP_FORK:
	case OP_EXIT:
		return chance(builder, 75) ? THEME_INHERIT : THEME_SIDEBAND;
	case OP_EXEC:
		return THEME_EXEC | (chance(builder, 40) ? THEME_INHERIT : 0);
	case OP_UNLINK:
		return THEME_BPF;
	case OP_POLL:
		return THEME_NOTIFY;
	case OP_CGROUP:
		return THEME_CGROUP;
	case OP_UNDEFINE:
		return THEME_TRACEFS;
	default:
		return 0;
	}
}

static void map(struct builder *builder, int event)
{
	if (!set_has(builder->state.mapped, event))
		add_op(builder, OP_MMAP, event);
}

/* An event like @event, with no ring. */
static int add_twin(struct builder *builder, int event)
{
	struct step twin = *builder->state.events[event];

	twin.event = builder_new_name(builder, OBJECT_EVENT);
	return twin.event != NONE && builder_add(builder, &twin) &&
			       set_has(builder->state.open, twin.event) ?
		       twin.event :
		       event;
}

/* Gives the event that the race should be about. */
static int prepare(struct builder *builder, enum op op, int event)
{
	switch (op) {
	case OP_MUNMAP:
	case OP_POLL:
		map(builder, event);
		return event;
	case OP_MMAP:
		return set_has(builder->state.mapped, event) && chance(builder, 75) ?
			       add_twin(builder, event) :
			       event;
	case OP_SET_OUTPUT:
		if (builder->state.mapped && !set_has(builder->state.mapped, event))
			return event;
		map(builder, event);
		event = add_twin(builder, event);
		if (chance(builder, 30))
			add_op(builder, OP_SET_OUTPUT, event);
		return event;
	case OP_UNLINK:
		if (!builder->state.linked)
			add_bpf(builder, event);
		return event;
	case OP_SET_BPF:
		load_bpf_for(builder, event);
		return event;
	case OP_ENABLE:
		if (chance(builder, 60))
			add_op(builder, OP_DISABLE, event);
		return event;
	default:
		return event;
	}
}

/* An event that is not inherited keeps each context with its own task. */
static void add_child(struct builder *builder)
{
	int child;

	if (chance(builder, 40))
		add_anchor(builder);
	child = other_actor(builder, 0);
	add_migration(builder, chance(builder, 75) ? child : 0, 1);
	if (child != NONE && chance(builder, 50))
		add_hit_by(builder, child);
}

/* Writes the program anew, up to the end of its race. Gives what add_race_of() does. */
static bool build_race(struct builder *builder, const enum op racers[2])
{
	int event;

	builder->program->count = 0;
	builder_seek(builder, 0);
	if (!(builder->themes & THEME_INHERIT)) {
		if (chance(builder, 30))
			other_actor(builder, 0);
		add_migration(builder, 0, 1);
	}
	for (int left = builder->themes & THEME_GROUP ? 2 : PICK(builder, 1, 1, 2); left; left--)
		add_event(builder);
	event = builder_member(builder, builder->state.open);
	for (int i = 0; i < 2 && set_has(builder->state.open, event); i++)
		event = prepare(builder, racers[i], event);
	if (builder->themes & THEME_INHERIT)
		add_child(builder);
	if (chance(builder, 50))
		add_hit(builder, NONE);
	return add_race_of(builder, set_has(builder->state.open, event) ? event : NONE, racers);
}

void add_race_trial(struct builder *builder)
{
	int attempts = chance(builder, REACH_PERCENT) ? ATTEMPTS : 1;
	enum op racers[2];

	do {
		racers[0] = draw_racing_op(builder);
		racers[1] = draw_racing_op(builder);
	} while (ops[racers[0]].by == BY_EXECUTOR && ops[racers[1]].by == BY_EXECUTOR);
	builder->themes &= ~(THEME_FAULT | THEME_INVALID | THEME_PRIVILEGE);
	for (int i = 0; i < 2; i++)
		builder->themes |= themes_for(builder, racers[i]) & builder->available;
	while (!build_race(builder, racers) && --attempts)
		;
	add_hit(builder, NONE);
	add_final_reads(builder);
}
