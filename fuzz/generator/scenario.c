#include "fuzz/generator/scenario.h"

#include <linux/prctl.h>

#include "fuzz/generator/attrs.h"
#include "fuzz/generator/bpf.h"
#include "fuzz/generator/events.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/opens.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/sources.h"
#include "fuzz/generator/steps.h"
#include "harness/program/target.h"

#define MAIN_EVENT 0 /* the event that the scenario is about */

enum trait {
	WITH_CHILD,
	WITH_PERIOD,
	WITH_BACKWARD,
	WITH_OVERWRITE,
	WITH_PAUSE,
	WITH_SHARED_RING,
	WITH_SIBLING,
	WITH_PROG,
	WITH_FILTER,
	WITH_WAKEUPS,
	WITH_DISABLED,
	WITH_EXEC_FLAG,
	WITH_SIGTRAP,
	WITH_BIG_SAMPLES,
	WITH_CALLCHAIN,
	WITH_WHOLE_CPU,
	TRAIT_COUNT
};

#define HAS(trait) (traits & BIT(trait))

static void shape_samples(struct builder *builder, unsigned int traits, struct event_attr *attr)
{
	attr->sample_period = HAS(WITH_PERIOD) ? PICK(builder, 2, 2, 3, 4) : 1;
	attr->freq = 0;
	attr->sample_type |= PERF_SAMPLE_TID;
	if (HAS(WITH_PERIOD)) /* it would make every hit a sample */
		attr->sample_type &= ~PERF_SAMPLE_PERIOD;
	if (HAS(WITH_SHARED_RING) || chance(builder, 50))
		attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
	if (HAS(WITH_CALLCHAIN))
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (HAS(WITH_CALLCHAIN) && chance(builder, 40))
		attr->defer_callchain = attr->defer_output = 1;
	if ((HAS(WITH_SIBLING) || HAS(WITH_CHILD)) && chance(builder, 30))
		attr->sample_type |= PERF_SAMPLE_READ;
	if (HAS(WITH_BIG_SAMPLES) || (HAS(WITH_OVERWRITE) && chance(builder, 50))) {
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = 8 * rng_between(builder->rng, 90, 200);
	}
	if (HAS(WITH_SIBLING) && chance(builder, 60))
		attr->read_format |= PERF_FORMAT_GROUP;
	if ((HAS(WITH_PAUSE) || HAS(WITH_BIG_SAMPLES)) && chance(builder, 60))
		attr->read_format |= PERF_FORMAT_LOST;
}

static void shape_main_event(struct builder *builder, unsigned int traits, struct step *open)
{
	struct event_attr *attr = &open->attr;

	shape_samples(builder, traits, attr);
	attr->exclude_user = 0;
	attr->inherit = !!HAS(WITH_CHILD);
	attr->inherit_stat = attr->inherit && chance(builder, 15);
	attr->write_backward = !!HAS(WITH_BACKWARD);
	attr->sigtrap = !!HAS(WITH_SIGTRAP);
	attr->sig_data = attr->sigtrap ? rng_below(builder->rng, 1000) : 0;
	attr->enable_on_exec = HAS(WITH_EXEC_FLAG) && chance(builder, 55);
	attr->remove_on_exec = HAS(WITH_EXEC_FLAG) && !attr->enable_on_exec;
	attr->disabled = HAS(WITH_DISABLED) || attr->enable_on_exec;
	if (HAS(WITH_WAKEUPS)) {
		attr->watermark = chance(builder, 30);
		attr->wakeup_events = attr->watermark ? builder_scale(builder, 8, 200) :
							PICK(builder, 1, 2, 2, 3);
	}
	if (HAS(WITH_WHOLE_CPU) && !attr->inherit && !attr->sigtrap)
		open->task = builder->facts->has[FEATURE_CGROUP] && chance(builder, 30) ?
				     PID_CGROUP :
				     PID_ALL;
	else if (chance(builder, 25))
		open->actor = 0;
	open->cpu = attr->inherit || open->task >= PID_ALL ? 0 : -1;
	repair_attr(builder, open);
}

static void add_companion(struct builder *builder, unsigned int traits,
			  const struct step *main_open)
{
	struct step open = *main_open, share = step_new(OP_SET_OUTPUT, EXECUTOR);

	open.event = share.event = builder_new_name(builder, OBJECT_EVENT);
	if (open.event == NONE)
		return;
	open.other = HAS(WITH_SIBLING) ? MAIN_EVENT : NONE;
	open.attr.disabled &= chance(builder, 50);
	if (open.attr.type == PERF_TYPE_BREAKPOINT) { /* QEMU reports one watchpoint per access */
		open.attr.bp_type = HW_BREAKPOINT_W;
		open.attr.bp_addr = WATCHED_VAR(main_open->attr.bp_addr != WATCHED_VAR(1));
	}
	repair_attr(builder, &open);
	builder_add(builder, &open);
	share.other = MAIN_EVENT;
	if (HAS(WITH_SHARED_RING))
		builder_add(builder, &share);
}

static void equip_main_event(struct builder *builder, unsigned int traits,
			     const struct step *main_open)
{
	struct step map = step_new(OP_MMAP, EXECUTOR);

	map.event = MAIN_EVENT;
	map.pages = 1;
	map.overwrite = HAS(WITH_OVERWRITE) || (HAS(WITH_BACKWARD) && chance(builder, 40));
	builder_add(builder, &map);
	if (HAS(WITH_SIBLING) || HAS(WITH_SHARED_RING))
		add_companion(builder, traits, main_open);
	if (HAS(WITH_FILTER))
		add_op(builder, OP_SET_FILTER, MAIN_EVENT);
	if (HAS(WITH_PROG))
		add_bpf(builder, MAIN_EVENT);
	if (HAS(WITH_WAKEUPS) && chance(builder, 50))
		add_op(builder, OP_FASYNC, MAIN_EVENT);
	if (HAS(WITH_WAKEUPS) && chance(builder, 45))
		add_op(builder, OP_EPOLL, MAIN_EVENT);
	if (HAS(WITH_CHILD) && chance(builder, 70))
		add_anchor(builder);
	if (HAS(WITH_CHILD))
		other_actor(builder, 0);
}

/* Adds a hit by each actor in the event's scope. */
static void add_hits(struct builder *builder, int event)
{
	const unsigned int actors = builder_scope(builder, event) & builder->state.ready;

	for_each_member(actor, actors)
		add_hit_at(builder, builder->state.events[event], BIT(actor));
}

static void add_set_to(struct builder *builder, struct step step, const char *field, int64_t value)
{
	field_set(step_field(&step, field), &step, value);
	builder_add(builder, &step);
}

/* Disables or pauses the event, perhaps hits it, and undoes that. */
static void add_toggle(struct builder *builder, enum op op, int event)
{
	struct step step;

	if (!draw_step(builder, op, event, &step))
		return;
	if (op == OP_PRCTL) {
		step.actor = builder->state.events[event]->actor;
		add_set_to(builder, step, "option", PR_TASK_PERF_EVENTS_DISABLE);
	} else {
		builder_add(builder, &step);
	}
	if (chance(builder, 60))
		add_hits(builder, event);
	if (op == OP_PRCTL)
		add_set_to(builder, step, "option", PR_TASK_PERF_EVENTS_ENABLE);
	else if (op == OP_PAUSE_OUTPUT)
		add_set_to(builder, step, "value", 0);
	else
		add_op(builder, OP_ENABLE, event);
}

static void add_change(struct builder *builder, unsigned int traits, enum op op)
{
	unsigned int events = hittable_events(&builder->state);
	int event = chance(builder, 70) && (events & BIT(MAIN_EVENT)) ?
			    MAIN_EVENT :
			    builder_member(builder, events);
	struct step step = step_new(op, EXECUTOR);

	if (event == NONE)
		return;
	if (op == OP_DISABLE || op == OP_PRCTL || op == OP_PAUSE_OUTPUT) {
		add_toggle(builder, op, event);
	} else if (op == OP_EXIT) {
		step.actor = other_actor(builder, HAS(WITH_CHILD) && chance(builder, 30) ? 1 : 0);
		builder_add(builder, &step);
	} else if (op == OP_SET_OUTPUT && events == BIT(MAIN_EVENT)) {
		add_companion(builder, BIT(WITH_SHARED_RING), builder->state.events[MAIN_EVENT]);
	} else if (op == OP_SET_BPF) {
		add_bpf(builder, event);
	} else if (!draw_step(builder, op, event, &step) ||
		   !(op == OP_MUNMAP || op == OP_MODIFY ? add_step : builder_add)(builder, &step)) {
		add_op(builder, OP_RESET, event);
	}
	add_hits(builder, event);
	if (event != MAIN_EVENT || op == OP_CLOSE || op == OP_SET_OUTPUT)
		add_hit(builder, NONE);
	if (HAS(WITH_WAKEUPS))
		add_op(builder,
		       set_has(builder->state.polled, MAIN_EVENT) ? OP_EPOLL_WAIT : OP_POLL,
		       MAIN_EVENT);
}

static enum op draw_change(struct builder *builder, unsigned int traits)
{
	if (HAS(WITH_EXEC_FLAG) && chance(builder, 40))
		return OP_EXEC;
	if (HAS(WITH_BIG_SAMPLES) && chance(builder, 25))
		return OP_DRAIN;
	return PICK(builder, OP_ENABLE, OP_DISABLE, OP_DISABLE, OP_RESET, OP_REFRESH, OP_PERIOD,
		    OP_PERIOD, OP_SET_OUTPUT, OP_SET_FILTER, OP_SET_BPF, OP_PAUSE_OUTPUT, OP_MODIFY,
		    OP_MODIFY, OP_PRCTL, OP_EXEC, OP_EXIT, OP_FORK, OP_CLOSE, OP_DRAIN, OP_MUNMAP,
		    OP_READ);
}

/* Breakpoints cost least, and only they take programs that judge each overflow. */
static enum theme draw_main_event_source(struct builder *builder, unsigned int traits,
					 unsigned int sources)
{
	if (HAS(WITH_FILTER) && (sources & THEME_TRACEPOINT))
		return THEME_TRACEPOINT;
	if ((sources & THEME_BREAKPOINT) && chance(builder, 45))
		return THEME_BREAKPOINT;
	return themes_pick_source(sources, builder->rng);
}

void add_scenario(struct builder *builder, unsigned int sources)
{
	struct step open = step_new(OP_OPEN, EXECUTOR), pause = step_new(OP_PAUSE_OUTPUT, EXECUTOR);
	unsigned int traits = 0;
	const struct step *main_open;

	for (int left = PICK(builder, 2, 3, 3, 4); left; left--)
		traits |= BIT(rng_below(builder->rng, TRAIT_COUNT));
	/* Tools set the exec flags on inherited events, so that each child's exec acts
	 * on its copy. */
	if (HAS(WITH_EXEC_FLAG) && chance(builder, 60))
		traits |= BIT(WITH_CHILD);
	builder->themes &= THEME_SAMPLE | THEME_CALLCHAIN;
	open.event = pause.event = MAIN_EVENT;
	draw_source(builder, &open, draw_main_event_source(builder, traits, sources));
	draw_attr(builder, &open);
	shape_main_event(builder, traits, &open);
	if (open.attr.type == TYPE_KPROBE &&
	    open.attr.probe_offset) /* a known instruction boundary */
		open.attr.probe_offset = builder->facts->body_offset;
	main_open = builder_add(builder, &open);
	if (!main_open)
		return;
	builder->themes |= HAS(WITH_SIBLING) ? THEME_GROUP : 0;
	equip_main_event(builder, traits, main_open);
	if (HAS(WITH_DISABLED) && chance(builder, 50))
		add_op(builder, PICK(builder, OP_ENABLE, OP_ENABLE, OP_REFRESH), MAIN_EVENT);
	add_hit(builder, MAIN_EVENT);
	if (HAS(WITH_PAUSE))
		add_set_to(builder, pause, "value", 1);
	for (int left = PICK(builder, 1, 2, 2, 2, 3); left; left--)
		add_change(builder, traits, draw_change(builder, traits));
	if (HAS(WITH_PAUSE)) {
		add_set_to(builder, pause, "value", 0);
		add_hits(builder, MAIN_EVENT);
	}
	add_final_reads(builder);
}
