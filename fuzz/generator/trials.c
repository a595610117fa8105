#include "fuzz/generator/trials.h"

#include "fuzz/generator/attrs.h"
#include "fuzz/generator/events.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/opens.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/sources.h"
#include "fuzz/generator/steps.h"
#include "harness/program/target.h"

#define BOTH_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* Enough calls of "spin" for three ticks at HZ=250. */
#define THREE_TICKS_OF_SPINS 250

static struct step draw_open(struct builder *builder, enum theme source)
{
	struct step open = step_new(OP_OPEN, EXECUTOR);

	open.event = builder_new_name(builder, OBJECT_EVENT);
	if (source == THEME_TRACEPOINT)
		draw_busy_tracepoint(builder, &open);
	else
		draw_source(builder, &open, source);
	draw_attr(builder, &open);
	open.attr.sample_type &= ~PERF_SAMPLE_STACK_USER;
	open.attr.inherit = chance(builder, 25);
	if (chance(builder, 20))
		open.task = chance(builder, 70) ? PID_ALL : PID_CGROUP + PICK(builder, 0, 1);
	if (open.task >= PID_ALL || (open.attr.inherit && chance(builder, 70)))
		open.cpu = 0;
	return open;
}

static const struct step *add_with_ring(struct builder *builder, struct step *open, int pages)
{
	struct step map = step_new(OP_MMAP, EXECUTOR);
	const struct step *added;

	repair_attr(builder, open);
	added = builder_add(builder, open);
	map.event = open->event;
	map.pages = pages;
	if (added && pages && (!open->attr.inherit || open->cpu != -1))
		builder_add(builder, &map);
	return added;
}

/* The first event samples each hit, and so tells what the second, which may have a filter, gets. */
static void add_twins(struct builder *builder, enum theme source)
{
	struct step witness = draw_open(builder, source), twin = witness;

	if (chance(builder, 75)) {
		witness.attr.freq = 0;
		witness.attr.sample_period = 1;
		witness.attr.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_RAW;
	}
	witness.attr.read_format |= chance(builder, 50) ? PERF_FORMAT_LOST : 0;
	if (!add_with_ring(builder, &witness, PICK(builder, 1, 8, 8, 16)))
		return;
	twin.event = builder_new_name(builder, OBJECT_EVENT);
	twin.other = chance(builder, 25) ? witness.event : NONE;
	/* On some kernels, two events that sample one software hit garble their rings. */
	if (source == THEME_SOFTWARE || chance(builder, 40))
		twin.attr.sample_period = 0;
	add_with_ring(builder, &twin, twin.attr.sample_period ? 4 : 0);
	if (source == THEME_TRACEPOINT && chance(builder, 70))
		add_op(builder, OP_SET_FILTER, twin.event);
	if (twin.attr.sample_period && chance(builder, 25))
		add_op(builder, OP_REFRESH, twin.event);
	if (witness.attr.inherit)
		other_actor(builder, 0);
	for (int rounds = PICK(builder, 1, 2, 3); rounds; rounds--) {
		add_hit(builder, witness.event);
		if (chance(builder, 25))
			add_any_move(builder);
		if (chance(builder, 25))
			add_op(builder, OP_READ, NONE);
	}
}

/* Beside a spin, the rest of a step takes no time to speak of. */
static void add_timing(struct builder *builder, enum theme source)
{
	struct step open = draw_open(builder, source);
	bool in_bursts = chance(builder, 25);

	open.attr.read_format |= BOTH_TIMES;
	open.attr.sample_type |= chance(builder, 40) ? PERF_SAMPLE_READ | PERF_SAMPLE_TIME : 0;
	open.attr.sample_type |= chance(builder, 30) ? PERF_SAMPLE_PERIOD : 0;
	open.attr.inherit_stat = open.attr.inherit && chance(builder, 25);
	if (in_bursts && source == THEME_TIMER && !open.attr.freq)
		open.attr.sample_period =
			builder_scale(builder, 110000, 200000) * facts_slowdown(builder->facts);
	if (open.task > PID_CGROUP)
		add_op(builder, OP_CGROUP, NONE);
	if (!add_with_ring(builder, &open, PICK(builder, 0, 8, 8, 8)))
		return;
	if (open.attr.inherit)
		other_actor(builder, 0);
	for (int rounds = in_bursts ? 7 : PICK(builder, 2, 3, 4); rounds; rounds--) {
		add_calls(builder, TARGET_SPIN, in_bursts ? 2 : builder_scale(builder, 3, 24));
		if (source != THEME_TIMER && chance(builder, 50))
			add_hit(builder, open.event);
		if (!in_bursts && chance(builder, 70))
			add_op(builder,
			       PICK(builder, OP_DISABLE, OP_ENABLE, OP_RESET, OP_PERIOD, OP_PERIOD,
				    OP_READ, OP_SLEEP, OP_FORK, OP_EXIT, OP_MIGRATE, OP_OPEN),
			       NONE);
	}
}

/* What a process does when its first thread has gone. */
static void add_leader_exit(struct builder *builder, enum theme source)
{
	struct step open = draw_open(builder, source);
	const struct step *added;

	open.attr.inherit = open.task < MAX_ACTORS;
	open.attr.inherit_thread = open.attr.inherit && chance(builder, 30);
	open.cpu = 0;
	added = add_with_ring(builder, &open, 2);
	if (added)
		add_handover(builder, added, builder_member(builder, builder->state.ready));
}

static void add_throttling(struct builder *builder)
{
	struct step limit = step_new(OP_SYSCTL, EXECUTOR), open = draw_open(builder, THEME_TIMER);

	limit.sysctl = SYSCTL_RATE;
	limit.sysctl_value = PICK(builder, 100, 250, 500, 1000, 2000);
	/* A task's event is also unthrottled by a switch, but a CPU's only by the tick. */
	if (chance(builder, 40)) {
		open.task = PID_ALL;
		open.cpu = 0;
	}
	open.attr.freq = open.attr.disabled = 0;
	open.attr.sample_period =
		builder_scale(builder, 60000, 400000) * facts_slowdown(builder->facts);
	builder_add(builder, &limit);
	if (!add_with_ring(builder, &open, 16))
		return;
	add_calls(builder, TARGET_SPIN,
		  chance(builder, 70) ? THREE_TICKS_OF_SPINS : builder_scale(builder, 10, 40));
	if (chance(builder, 40))
		add_op(builder, PICK(builder, OP_PERIOD, OP_DISABLE, OP_SLEEP), NONE);
	add_calls(builder, TARGET_SPIN, builder_scale(builder, 5, 40));
}

void add_trial(struct builder *builder)
{
	unsigned int kind = rng_below(builder->rng, 100);
	enum theme source =
		kind < 45 ? PICK(builder, THEME_TRACEPOINT, THEME_TRACEPOINT, THEME_SOFTWARE) :
		kind < 50 ? THEME_UPROBE :
		kind < 62 ? PICK(builder, THEME_SOFTWARE, THEME_BREAKPOINT) :
			    THEME_TIMER;

	if (!(builder->sources & source))
		return;
	builder->themes &= THEME_SAMPLE | THEME_CALLCHAIN | THEME_NOTIFY;
	builder->themes |= source;
	if (kind < 45)
		add_twins(builder, source);
	else if (kind < 50)
		add_leader_exit(builder, source);
	else if (kind < 90)
		add_timing(builder, source);
	else
		add_throttling(builder);
	add_final_reads(builder);
}
