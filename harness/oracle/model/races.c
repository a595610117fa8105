/* Which events the steps of a race fight over. */
#include "harness/oracle/model/internal.h"

static bool are_related(const struct event *a, const struct event *b)
{
	return a->leader == b->leader || a->leader == b->index || b->leader == a->index ||
	       (a->ring != NONE && a->ring == b->ring) ||
	       (a->source.key && a->source.key == b->source.key);
}

/* The events whose state a step may change, as bits. */
static unsigned int touched_by(const struct model *model, const struct step *step)
{
	unsigned int touched = 0;

	switch (step->op) {
	case OP_HIT:
	case OP_READ:
	case OP_ID:
	case OP_INSPECT:
	case OP_SLEEP:
	case OP_BPF:
		return 0;
	case OP_CLOSE:
	case OP_MUNMAP:
	case OP_SET_OUTPUT:
		/* The relations that would tell us have just been cut. */
		return ~0U;
	default:
		if (step->event == NONE)
			return ~0U;
	}
	for_each_event(event, model) {
		const struct event *named = &model->events[step->event];

		if (event->index == step->other || (named->opened && are_related(event, named)))
			touched |= BIT(event->index);
	}
	return touched;
}

void mark_races(struct model *model)
{
	const struct block *block = &model->block;
	unsigned int once = 0, twice = 0;

	for (int i = 0; i < block->count && block->count > 1; i++) {
		unsigned int touched = block->seen[i].status == STEP_DONE ?
					       touched_by(model, &block->steps[i]) :
					       0;

		twice |= once & touched;
		once |= touched;
	}
	for_each_event(event, model) {
		event->now.racing = once & BIT(event->index);
		event->murky |= twice & BIT(event->index);
		if (block->count > 1)
			event->traits |= BIT(TRAIT_RACED);
		if (event->now.racing && event->attr.inherit)
			event->departed.high = UNBOUNDED;
	}
	for (int i = 0; i < MAX_PROGS && block->count > 1 && block->changes; i++)
		predict_prog_noise(model, i);
}
