#include "fuzz/generator/memory.h"

#include <sys/mman.h>

#include "fuzz/generator/equip.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/steps.h"

static bool tune_map(struct builder *builder, struct step *step)
{
	unsigned int copies = builder->state.actors[step->actor].copies;

	step->copy = builder_member(builder,
				    step->op == OP_MAP ? ~copies & (BIT(MAX_COPIES) - 1) : copies);
	if (step->op == OP_MAP)
		step->overlay =
			builder->facts->has[FEATURE_OVERLAY] && odds(builder, THEME_MEMORY, 50, 10);
	if (step->op == OP_MPROTECT && step->copy != NONE)
		step->writable =
			!builder->state.actors[step->actor].mappings[step->copy].is_writable;
	if (step->op == OP_MADVISE && chance(builder, 15))
		step->advice = MADV_DONTNEED;
	return step->copy != NONE;
}

static void follow_map(struct builder *builder, const struct step *step)
{
	if (chance(builder, 70))
		add_hit_by(builder, step->actor);
	if (odds(builder, THEME_UPROBE, 50, 0))
		add_own(builder, OP_INSPECT, step->actor);
}

static void follow_unmap(struct builder *builder, const struct step *unmap)
{
	struct step map = step_new(OP_MAP, unmap->actor);

	if (builder->state.actors[unmap->actor].copies)
		return;
	if (chance(builder, 40))
		add_event(builder);
	map.copy = chance(builder, 30);
	add_step(builder, &map);
}

static bool tune_region(struct builder *builder, struct step *step)
{
	step->executable = chance(builder, 50);
	step->of_file = chance(builder, 50);
	return true;
}

/* A uprobe is not set in text that is writable. */
static void follow_mprotect(struct builder *builder, const struct step *step)
{
	struct step undo = *step;

	if (step->writable && chance(builder, 30))
		add_op(builder, PICK(builder, OP_CLOSE, OP_OPEN), NONE);
	follow_map(builder, step);
	undo.writable = false;
	if (step->writable && chance(builder, 60) && builder_add(builder, &undo))
		follow_map(builder, step);
}

const struct plan memory_plans[OP_COUNT] = {
	[OP_MAP] = { .tune = tune_map, .follow = follow_map },
	[OP_UNMAP] = { .tune = tune_map, .follow = follow_unmap },
	[OP_MPROTECT] = { .tune = tune_map, .follow = follow_mprotect },
	[OP_MADVISE] = { .tune = tune_map, .follow = follow_map },
	[OP_REMAP] = { .tune = tune_map, .follow = follow_map },
	[OP_REGION] = { .tune = tune_region },
};
