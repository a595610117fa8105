#include "fuzz/generator/events.h"

#include <string.h>

#include "fuzz/generator/attrs.h"
#include "fuzz/generator/expressions.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/novelties.h"
#include "fuzz/generator/opens.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/steps.h"
#include "fuzz/generator/values.h"

static const struct step *open_of(const struct builder *builder, const struct step *step)
{
	return builder->state.events[step->event];
}

static void add_plain(struct builder *builder, enum op op, int event)
{
	struct step step = step_new(op, EXECUTOR);

	step.event = event;
	builder_add(builder, &step);
}

static bool tune_read(struct builder *builder, struct step *step)
{
	if (odds(builder, THEME_INVALID, 25, 3))
		step->size = PICK(builder, 0, 7, 8, 16, 24, 32, 40, 48);
	return true;
}

static bool tune_group_flag(struct builder *builder, struct step *step)
{
	step->ioctl_flags = odds(builder, THEME_GROUP, 50, 8) ? PERF_IOC_FLAG_GROUP : 0;
	return true;
}

static void follow_disable(struct builder *builder, const struct step *step)
{
	if (chance(builder, 60))
		add_hit(builder, step->event);
	if (chance(builder, 25))
		add_op(builder, PICK(builder, OP_READ, OP_RESET, OP_PERIOD), step->event);
	if (chance(builder, 60))
		add_op(builder, PICK(builder, OP_ENABLE, OP_ENABLE, OP_ENABLE, OP_REFRESH),
		       step->event);
}

static bool tune_refresh(struct builder *builder, struct step *step)
{
	step->refresh = PICK(builder, 1, 1, 1, 2, 2, 3, 5, 0);
	return true;
}

static bool tune_period(struct builder *builder, struct step *step)
{
	step->period = chance(builder, 95) ? draw_period(builder, open_of(builder, step)) :
					     (uint64_t)PICK(builder, 0, INT64_MAX, INT64_MIN);
	return true;
}

static bool tune_filter(struct builder *builder, struct step *step)
{
	const struct step *open = open_of(builder, step);

	draw_filter(builder, open, step->text);
	if (chance(builder, 8))
		spoil_filter(builder, step->text);
	return open->attr.type == PERF_TYPE_TRACEPOINT || theme_of_source(open) == THEME_PMU ||
	       chance(builder, 15);
}

static void follow_filter(struct builder *builder, const struct step *step)
{
	if (strcasestr(step->text, "comm ") && chance(builder, 30))
		add_op(builder, OP_COMM, NONE);
}

/* Only a breakpoint can be changed, and only where it is, whether it is on, and its sig_data. */
static bool tune_modify(struct builder *builder, struct step *step)
{
	step->attr = open_of(builder, step)->attr;
	if (step->attr.type != PERF_TYPE_BREAKPOINT)
		return chance(builder, 10);
	if (chance(builder, 80))
		draw_breakpoint(builder, &step->attr);
	step->attr.disabled = chance(builder, 20);
	if (step->attr.sigtrap)
		step->attr.sig_data = rng_below(builder->rng, 1000);
	if (chance(builder, 12))
		change_field(builder, step,
			     step_field(step, PICK_TEXT(builder, "bp_len", "bp_type", "bp_addr")));
	return true;
}

static void follow_modify(struct builder *builder, const struct step *step)
{
	add_hit_at(builder, step, builder_scope(builder, step->event));
}

/* The prctl acts on the events that its caller opened. */
static bool tune_prctl(struct builder *builder, struct step *step)
{
	int event = builder_member(builder, builder->state.open);

	if (event != NONE && chance(builder, 85))
		step->actor = builder->state.events[event]->actor;
	return true;
}

/* A mapping keeps the event alive. */
static bool tune_close(struct builder *builder, struct step *step)
{
	if ((builder->state.mapped & BIT(step->event)) && chance(builder, 75))
		add_plain(builder, OP_MUNMAP, step->event);
	return true;
}

static void follow_close(struct builder *builder, const struct step *step)
{
	const struct step *site = site_of(builder, open_of(builder, step));

	if (chance(builder, 50))
		add_hit_at(builder, site, builder->state.ready);
	if (site_type(site) == TYPE_UPROBE)
		add_op(builder, chance(builder, 85) ? OP_INSPECT : OP_TRAP, NONE);
	if (site_type(site) == TYPE_KPROBE && odds(builder, THEME_SIDEBAND, 70, 10)) {
		struct step sleep = step_new(OP_SLEEP, EXECUTOR);

		sleep.sleep_us = 1500000; /* for the worker that undoes an optimized probe */
		builder_add(builder, &sleep);
	}
}

const struct plan event_plans[OP_COUNT] = {
	[OP_OPEN] = { .tune = tune_open },
	[OP_CLOSE] = { .tune = tune_close, .follow = follow_close },
	[OP_READ] = { .tune = tune_read },
	[OP_ENABLE] = { .tune = tune_group_flag },
	[OP_DISABLE] = { .tune = tune_group_flag, .follow = follow_disable },
	[OP_RESET] = { .tune = tune_group_flag },
	[OP_REFRESH] = { .tune = tune_refresh },
	[OP_PERIOD] = { .tune = tune_period },
	[OP_SET_FILTER] = { .tune = tune_filter, .follow = follow_filter },
	[OP_MODIFY] = { .tune = tune_modify, .follow = follow_modify },
	[OP_PRCTL] = { .tune = tune_prctl },
	[OP_IOCTL] = { .tune = tune_ioctl },
};

void add_final_read(struct builder *builder, int event)
{
	add_plain(builder, OP_READ, event);
	if (set_has(builder->state.mapped, event) && odds(builder, THEME_NOTIFY, 90, 30))
		add_op(builder, OP_POLL, event);
	if (set_has(builder->state.polled, event))
		add_plain(builder, OP_EPOLL_WAIT, event);
}

void add_final_reads(struct builder *builder)
{
	const unsigned int open = builder->state.open;

	for_each_member(event, open)
		add_final_read(builder, event);
	for_each_member(event, open) {
		uint32_t type = site_type(site_of(builder, builder->state.events[event]));

		if ((type == TYPE_UPROBE || type == TYPE_KPROBE) && chance(builder, 40))
			add_op(builder, OP_CLOSE, event);
	}
}
