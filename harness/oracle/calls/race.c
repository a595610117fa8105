#include "harness/oracle/calls/race.h"

#include "harness/oracle/model/ftrace.h"
#include "harness/oracle/model/output.h"
#include "harness/oracle/model/prog.h"
#include "harness/oracle/model/swevent.h"

/* A new program changes no event, but it does write side-band records. */
bool step_changes_state(const struct step *step, const struct observed_step *seen)
{
	return seen->status == STEP_DONE &&
	       (ops[step->op].race != RACE_READS || step->op == OP_BPF);
}

static bool makes_descriptor(const struct step *step)
{
	return step->op == OP_OPEN || step->op == OP_DUP;
}

bool race_reuses_descriptor(const struct block *block)
{
	unsigned int closed = 0, named = 0, made = 0;

	for (int i = 0; i < block->count; i++) {
		const struct step *step = &block->steps[i];

		if (block->seen[i].status != STEP_DONE)
			continue;
		made += makes_descriptor(step) && block->seen[i].result >= 0;
		if (step->event != NONE)
			*(step->op == OP_CLOSE ? &closed : &named) |= BIT(step->event);
		if (step->other >= 0)
			named |= BIT(step->other);
	}
	return closed & named && made && block->count > 2;
}

/* More orders than this are not tried; what those races contest is forgotten instead. */
#define MAX_ORDERS 24

static int group_of_ioctl(const struct model *model, int nth)
{
	const struct step *step = &model->block.steps[nth];

	if (!op_ioctl(step->op) || step->op == OP_SET_OUTPUT ||
	    !step_changes_state(step, &model->block.seen[nth]) ||
	    !model->events[step->event].opened)
		return NONE;
	return model->events[step->event].group_leader;
}

void choose_order(struct model *model)
{
	struct block *block = &model->block;
	int places[ARRAY_SIZE(block->order)];
	unsigned int count = 0, orders = 1;

	for (int i = 0; i < block->count; i++) {
		bool has_rival = false;

		block->order[i] = i;
		for (int other = 0; other < block->count; other++)
			has_rival |= other != i && group_of_ioctl(model, i) != NONE &&
				     group_of_ioctl(model, i) == group_of_ioctl(model, other);
		if (has_rival) {
			places[count++] = i;
			orders *= count;
		}
	}
	if (model->order_count * orders > MAX_ORDERS)
		return;
	model->order_count *= orders;
	for (; count; model->order /= count--) {
		int *last = &block->order[places[count - 1]],
		    *chosen = &block->order[places[count - 1 - model->order % count]];
		int nth = *chosen;

		*chosen = *last;
		*last = nth;
		block->ordered |= BIT(places[count - 1]);
	}
}

static bool are_related(const struct event *a, const struct event *b)
{
	return a->group_leader == b->group_leader || a->group_leader == b->index ||
	       b->group_leader == a->index || event_rings(a) & event_rings(b) ||
	       sources_share_call(&a->source, &b->source);
}

static bool step_reaches(const struct model *model, const struct step *step,
			 const struct event *event)
{
	if (ops[step->op].race == RACE_READS)
		return false;
	if (ops[step->op].race == RACE_ALL || step->event == NONE)
		return true;
	return event->index == step->other || (model->events[step->event].opened &&
					       are_related(event, &model->events[step->event]));
}

/* Whether the event counts the hits of other steps whatever moment @step comes at. */
static bool step_spares_count(const struct step *step, const struct event *event)
{
	switch (step->op) {
	/* These change its output; IOC_PERIOD stops and starts it within one interrupt. */
	case OP_MMAP:
	case OP_MUNMAP:
	case OP_MREMAP:
	case OP_SET_OUTPUT:
	case OP_PAUSE_OUTPUT:
	case OP_PERIOD:
	case OP_DRAIN:
	case OP_DUP:
	case OP_POLL:
	case OP_EPOLL:
	case OP_FASYNC:
		return true;
	/* These are another task's, which shares no context and, for a uprobe, no memory. */
	case OP_FORK:
	case OP_EXEC:
	case OP_EXIT:
	case OP_MIGRATE:
	case OP_COMM:
		return !event->attr.inherit && event->source.kind != SOURCE_UPROBE;
	default:
		return false;
	}
}

static void forget_contested(struct model *model, struct event *event)
{
	for (enum quantity quantity = 0; quantity < NR_QUANTITIES; quantity++) {
		unsigned int changers = event->now.changed_by[quantity];
		unsigned int rivals = changers | event->now.used_by[quantity];

		if (!changers || __builtin_popcount(rivals) < 2 ||
		    !(rivals & ~model->block.ordered))
			continue;
		event_forget(event, quantity, CAUSE_RACE);
		if (quantity != EVENT_RING)
			continue;
		for (int index = 0; index < MAX_EVENTS; index++)
			event->other_rings &= model->rings[index].mapped ? ~0U : ~BIT(index);
		/* It may have been redirected first, and then have mapped the other's ring. */
		if (set_has(model->state.mapped, event->index))
			rings_may_be_one(model, event_rings(event));
	}
}

void settle_race(struct model *model)
{
	const struct block *block = &model->block;

	for_each_event(event, model) {
		for (int i = 0; i < block->count; i++) {
			if (block->seen[i].status != STEP_DONE ||
			    !step_reaches(model, &block->steps[i], event))
				continue;
			event->now.racing = true;
			event->now.count_is_raced |= !step_spares_count(&block->steps[i], event);
		}
		forget_contested(model, event);
		if (!event->now.racing)
			continue;
		event_forget_limit(event);
		/* A copy may exit with any part of the block's hits. */
		if (event->attr.inherit)
			range_add(&event->child_count, any_number(CAUSE_RACE));
	}
	if (block->changes) {
		ftrace_forget(model, CAUSE_RACE);
		ftrace_may_be_cleared(model);
	}
	for_each_prog(prog, model) {
		if (block->changes && prog->link.site_count)
			progs_may_run(model, BIT(prog - model->progs), CAUSE_RACE);
	}
}
