#include "fuzz/generator/listeners.h"

#include "fuzz/generator/attrs.h"
#include "fuzz/generator/events.h"
#include "fuzz/generator/opens.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/sources.h"
#include "fuzz/generator/steps.h"
#include "harness/program/features.h"

#define LISTENER_THEMES \
	(THEME_SAMPLE | THEME_CALLCHAIN | THEME_SIDEBAND | THEME_NOTIFY | THEME_RING | THEME_GROUP)
#define THEME_PERCENT 25
#define CALL_PERCENT 50 /* after each hit */
#define LEAST_ROOM 4 /* in steps: open, mmap, set_filter and read */

/* Seeks to just after the last open of one of the program's events, and gives that step. */
static const struct step *seek_event(struct builder *builder, unsigned int events)
{
	int event = builder_member(builder, events);
	const struct step *last = NULL;

	for_each_step(step, builder->program)
		last = step->op == OP_OPEN && step->event == event ? step : last;
	builder_seek(builder, last - builder->program->steps + 1);
	return last;
}

/* Each kprobe event plants a probe of its own, and QEMU reports one watchpoint per access. */
static bool is_cheap_to_share(const struct step *open)
{
	return open->attr.type == PERF_TYPE_TRACEPOINT || open->attr.type == TYPE_UPROBE;
}

static bool draw_listener(struct builder *builder, const struct step *host, struct step *open)
{
	bool shares_source = is_cheap_to_share(host) && chance(builder, 80);

	*open = step_new(OP_OPEN, EXECUTOR);
	open->event = builder_new_name(builder, OBJECT_EVENT);
	if (shares_source) {
		copy_source(open, host);
	} else if (chance(builder, 40)) {
		open->attr.type = PERF_TYPE_SOFTWARE;
		open->attr.config = PERF_COUNT_SW_DUMMY;
		builder->themes |= THEME_SIDEBAND;
	} else {
		draw_source(builder, open, chance(builder, 80) ? THEME_SOFTWARE : THEME_TIMER);
	}
	draw_attr(builder, open);
	/* A timer's samples, and those of every fault, would cost more than the rest. */
	if (!shares_source && chance(builder, step_is_clock(open) ? 100 : 70))
		open->attr.sample_period = 0;
	share_context(open, host);
	/* Or it would keep the contexts of parent and child from being swapped. */
	open->attr.inherit_thread = host->attr.inherit_thread;
	open->attr.disabled = open->attr.sigtrap = 0;
	repair_attr(builder, open);
	return open->event != NONE && open->task != NONE;
}

/* The executor makes it, as that takes no switch of tasks. */
static void add_call(struct builder *builder, enum op op, int event)
{
	struct step step;

	if (!draw_step(builder, op, event, &step) || step.event != event)
		return;
	step.actor = EXECUTOR;
	builder_add(builder, &step);
}

static void add_calls_between_hits(struct builder *builder, const struct step *open)
{
	const struct program *program = builder->program;
	bool is_on = true;

	for (unsigned int i = builder->cursor; i + 1 < program->count; i++) {
		enum op op;

		if (program->steps[i].op != OP_HIT || !chance(builder, CALL_PERCENT) ||
		    program->count + LEAST_ROOM > STEP_LIMIT)
			continue;
		op = is_on ? PICK(builder, OP_READ, OP_READ, OP_READ, OP_READ, OP_RESET, OP_DISABLE,
				  open->attr.sample_period ? OP_PERIOD : OP_READ) :
			     OP_ENABLE;
		is_on = op != OP_DISABLE;
		builder_seek(builder, i + 1);
		add_call(builder, op, open->event);
	}
}

static void add_listener(struct builder *builder, unsigned int hosts)
{
	struct step open;

	builder->themes = 0;
	for (unsigned int left = LISTENER_THEMES; left; left &= left - 1)
		builder->themes |= chance(builder, THEME_PERCENT) ? left & -left : 0;
	if (!draw_listener(builder, seek_event(builder, hosts), &open) ||
	    !builder_add(builder, &open) || !set_has(builder->state.open, open.event))
		return;
	if ((open.attr.sample_period || builder->themes & THEME_SIDEBAND) &&
	    (!open.attr.inherit || open.cpu >= 0))
		add_call(builder, OP_MMAP, open.event);
	if (open.attr.type == PERF_TYPE_TRACEPOINT && chance(builder, 50))
		add_call(builder, OP_SET_FILTER, open.event);
	add_calls_between_hits(builder, &open);
	builder_seek(builder, builder->program->count);
	add_final_read(builder, open.event);
}

void add_listeners(struct builder *builder)
{
	unsigned int hosts = program_makes(builder->program, OBJECT_EVENT);

	/* The search runs a race many times, and each event adds conflicts to it. */
	if (program_has_race(builder->program))
		return;
	for (int left = PICK(builder, 4, 5, 6, 7, 7); left && hosts; left--) {
		if (builder->program->count + LEAST_ROOM <= STEP_LIMIT)
			add_listener(builder, hosts);
	}
}
