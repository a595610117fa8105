#include "fuzz/generator/equip.h"

#include "fuzz/generator/bpf.h"
#include "fuzz/generator/novelties.h"
#include "fuzz/generator/opens.h"
#include "fuzz/generator/rings.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/steps.h"

static bool is_filterable(const struct step *open)
{
	return open->attr.type == PERF_TYPE_TRACEPOINT || theme_of_source(open) == THEME_PMU;
}

static void equip(struct builder *builder, const struct step *open)
{
	int event = open->event;

	add_ring(builder, event);
	if (is_filterable(open) && odds(builder, THEME_FILTER, 90, 20))
		add_op(builder, OP_SET_FILTER, event);
	if (odds(builder, THEME_NOTIFY, 60, 1))
		add_op(builder, OP_FASYNC, event);
	if (odds(builder, THEME_NOTIFY, 45, 0))
		add_op(builder, OP_EPOLL, event);
	if (draw_declared_ioctl(builder) && chance(builder, 50))
		add_op(builder, OP_IOCTL, event);
	if (odds(builder, THEME_BPF, 75, 0))
		add_bpf(builder, event);
	if (odds(builder, THEME_NOTIFY, 25, 1) && !open->attr.inherit)
		add_op(builder, OP_REFRESH, event);
	else if (open->attr.disabled && chance(builder, open->attr.enable_on_exec ? 10 : 65))
		add_op(builder, OP_ENABLE, event);
}

static bool has_poke_watcher(const struct program_state *state)
{
	for_each_member(event, state->open) {
		if (state->events[event]->attr.text_poke)
			return true;
	}
	return false;
}

/* Optimizing a kprobe, and undoing that, is left to a worker that waits a few ticks. */
static void await_optimizer(struct builder *builder, const struct step *open)
{
	struct step sleep = step_new(OP_SLEEP, EXECUTOR), undo = step_new(OP_SYSCTL, EXECUTOR);

	if (site_type(site_of(builder, open)) != TYPE_KPROBE ||
	    !chance(builder, has_poke_watcher(&builder->state) ? 75 : 15))
		return;
	sleep.sleep_us = 50000;
	builder_add(builder, &sleep);
	undo.sysctl = SYSCTL_OPTIMIZE;
	undo.sysctl_value = 0;
	if (chance(builder, 15))
		builder_add(builder, &undo);
}

int add_event(struct builder *builder)
{
	uint64_t body = builder->facts->body_offset;
	struct step step;
	const struct step *open;

	if (!tune_open(builder, &step))
		return NONE;
	/* This offset may be inside an instruction, so an open at a known boundary follows. */
	if (step.attr.type == TYPE_KPROBE && step.attr.probe_offset &&
	    step.attr.probe_offset != body) {
		builder_add(builder, &step);
		step.attr.probe_offset = body;
	}
	open = add_step(builder, &step);
	if (!open)
		return NONE;
	equip(builder, open);
	await_optimizer(builder, open);
	return open->event;
}
