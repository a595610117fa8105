#include "fuzz/generator/counters.h"

#include "fuzz/generator/attrs.h"
#include "fuzz/generator/bpf.h"
#include "fuzz/generator/events.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/moves.h"
#include "fuzz/generator/sources.h"
#include "fuzz/generator/steps.h"
#include "harness/program/target.h"

#define BOTH_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define SPINS_PER_MS 20

/* A PEBS buffer holds many records only of events that ask for no more than these. */
#define BATCHED_FIELDS                                                                            \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_IDENTIFIER)

static struct step draw_counter(struct builder *builder, int task)
{
	struct step open = step_new(OP_OPEN, EXECUTOR);

	open.event = builder_new_name(builder, OBJECT_EVENT);
	open.task = task;
	open.cpu = task >= PID_ALL ? 0 : -1;
	draw_counter_event(builder, &open.attr);
	open.attr.read_format = chance(builder, 90) ? BOTH_TIMES : 0;
	open.attr.exclude_kernel = chance(builder, 35);
	open.attr.exclude_user = !open.attr.exclude_kernel && chance(builder, 15);
	return open;
}

static int draw_task(struct builder *builder, int all_percent)
{
	return chance(builder, all_percent) ? PID_ALL : 0;
}

static bool add_open(struct builder *builder, struct step *open, int pages)
{
	struct step map = step_new(OP_MMAP, EXECUTOR);

	repair_attr(builder, open);
	if (open->event == NONE || !builder_add(builder, open))
		return false;
	map.event = open->event;
	map.pages = pages;
	if (pages)
		builder_add(builder, &map);
	return true;
}

static void add_kernel_work(struct builder *builder)
{
	if (chance(builder, 70))
		add_calls(builder,
			  PICK(builder, TARGET_GETPPID, TARGET_GETPRIORITY, TARGET_FAULT,
			       TARGET_FAULT),
			  builder_scale(builder, 5, 60));
	else
		add_op(builder, PICK(builder, OP_FORK, OP_SLEEP, OP_REGION, OP_EXEC, OP_COMM),
		       NONE);
}

/* A task's event moves those of its CPU to other counters while they run. */
static void add_counting(struct builder *builder)
{
	int task = draw_task(builder, 40), leader = NONE;
	bool is_inherited = task != PID_ALL && chance(builder, 20);

	for (int left = PICK(builder, 1, 2, 3, 4, 5); left; left--) {
		struct step open =
			draw_counter(builder, left == 1 && chance(builder, 60) ? 0 : task);

		open.other = open.task == task && chance(builder, 50) ? leader : NONE;
		open.attr.read_format |= chance(builder, 25) ? PERF_FORMAT_GROUP : 0;
		open.attr.inherit = is_inherited;
		open.attr.disabled = chance(builder, 10);
		if (add_open(builder, &open, !is_inherited && chance(builder, 40)) &&
		    open.other == NONE)
			leader = open.event;
		if (is_inherited && chance(builder, 50))
			other_actor(builder, 0);
		if (left == 1 || chance(builder, 60))
			add_calls(builder, TARGET_SPIN, builder_scale(builder, 2, 20));
		if (chance(builder, 30))
			add_kernel_work(builder);
		if (chance(builder, 60))
			add_op(builder,
			       PICK(builder, OP_RDPMC, OP_RDPMC, OP_RDPMC, OP_READ, OP_RESET,
				    OP_DISABLE, OP_ENABLE),
			       NONE);
	}
}

/* Two events that need the same counter compete as well as five do, and take fewer turns. */
static void add_competitor(struct builder *builder, int task, int scarce_percent,
			   int pinned_percent, int *leader)
{
	struct step open = draw_counter(builder, task);

	if (chance(builder, scarce_percent)) {
		open.attr.type = PERF_TYPE_RAW;
		open.attr.config = PICK(builder, 0x1c0, 0x1c0, 0x1c0, 0x300);
	}
	open.attr.read_format = BOTH_TIMES;
	open.attr.pinned = chance(builder, pinned_percent);
	open.attr.exclusive = chance(builder, 10);
	open.attr.disabled = chance(builder, 6);
	open.other = chance(builder, 15) ? *leader : NONE;
	if (add_open(builder, &open, chance(builder, 10)) && open.other == NONE)
		*leader = open.event;
}

/* A tracepoint's program reads one of the events, which may have no counter. */
static void add_reader(struct builder *builder)
{
	struct step open = step_new(OP_OPEN, EXECUTOR), load = step_new(OP_BPF, EXECUTOR),
		    put = step_new(OP_ARRAY_PUT, EXECUTOR), attach = step_new(OP_SET_BPF, EXECUTOR);

	put.event = builder_member(builder, builder->state.open);
	put.array_slot = SLOT_COUNTER;
	open.event = attach.event = builder_new_name(builder, OBJECT_EVENT);
	open.attr.type = PERF_TYPE_TRACEPOINT;
	text_set(open.text, "syscalls:sys_enter_getppid");
	load.prog = attach.prog = builder_new_name(builder, OBJECT_PROG);
	load.prog_type = PROG_TRACEPOINT;
	load.does = DOES_READ;
	if (put.event != NONE && add_open(builder, &open, 0) && builder_add(builder, &load) &&
	    builder_add(builder, &put) && builder_add(builder, &attach))
		add_calls(builder, TARGET_GETPPID, 1);
}

static void add_competition(struct builder *builder)
{
	struct step interval = step_new(OP_MUX_INTERVAL, EXECUTOR);
	int count = PICK(builder, 2, 3, 3, 3, 4, 4, 6, 7), task = draw_task(builder, 20),
	    leader = NONE;
	int pinned_percent = PICK(builder, 10, 25, 25, 70);

	interval.mux_ms = 1;
	builder_add(builder, &interval);
	for (int i = 0; i < count; i++)
		add_competitor(builder, chance(builder, 88) ? task : draw_task(builder, 50),
			       count > 4 ? 15 : 65, pinned_percent, &leader);
	add_calls(builder, TARGET_SPIN, (chance(builder, 75) ? count + 2 : 1) * SPINS_PER_MS);
	if (chance(builder, 35))
		add_reader(builder);
	if (chance(builder, 60))
		return;
	for (int left = PICK(builder, 1, 2, 3); left; left--)
		add_op(builder,
		       PICK(builder, OP_READ, OP_CLOSE, OP_DISABLE, OP_ENABLE, OP_ENABLE, OP_RDPMC),
		       NONE);
	add_calls(builder, TARGET_SPIN, builder_scale(builder, 2, 60));
}

static struct step draw_sampler(struct builder *builder, int task)
{
	struct step open = draw_counter(builder, task), drawn = open;
	struct event_attr *attr = &open.attr;

	draw_attr(builder, &drawn);
	attr->sample_type =
		(drawn.attr.sample_type & ~(PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_STACK_USER)) |
		(chance(builder, 75) ? PERF_SAMPLE_IP | PERF_SAMPLE_TID : 0) |
		(chance(builder, 40) ? PERF_SAMPLE_CALLCHAIN : 0);
	attr->precise_ip = PICK(builder, 0, 0, 0, 1, 2, 2, 3);
	if (attr->precise_ip && chance(builder, 35))
		attr->sample_type &= BATCHED_FIELDS;
	attr->wakeup_events = chance(builder, 25) ? PICK(builder, 1, 1, 2, 5) : 0;
	attr->read_format |= chance(builder, 30) ? PERF_FORMAT_LOST : 0;
	attr->freq = chance(builder, 10);
	attr->sample_period = attr->freq ? builder_scale(builder, 2000, 20000) :
					   builder_scale(builder, 5000, 150000);
	attr->sigtrap = chance(builder, 6);
	return open;
}

static void add_sampling(struct builder *builder)
{
	int task = draw_task(builder, 25);
	unsigned int events = 0;
	int longest_spin = 8;

	for (int left = PICK(builder, 1, 1, 1, 2, 2, 3); left; left--) {
		struct step open = draw_sampler(builder, task);

		open.other = chance(builder, 25) ? builder_member(builder, events & -events) : NONE;
		if (!add_open(builder, &open, PICK(builder, 2, 8, 16, 16)))
			return;
		events |= BIT(open.event);
		longest_spin = open.attr.freq ? 3 * SPINS_PER_MS : longest_spin;
		if (chance(builder, 15))
			add_bpf(builder, open.event);
		if (chance(builder, 15))
			add_op(builder, OP_FASYNC, open.event);
		if (chance(builder, 15))
			add_op(builder, OP_REFRESH, open.event);
	}
	for (int rounds = PICK(builder, 2, 3, 4, 6); rounds; rounds--) {
		if (chance(builder, 55))
			add_calls(builder, TARGET_SPIN,
				  builder_scale(builder, longest_spin / 8, longest_spin));
		else
			add_kernel_work(builder);
		if (chance(builder, 25))
			add_op(builder,
			       PICK(builder, OP_READ, OP_READ, OP_PERIOD, OP_DISABLE, OP_ENABLE,
				    OP_RDPMC, OP_POLL, OP_DRAIN),
			       NONE);
		else if (chance(builder, 10))
			add_any_move(builder);
	}
}

static void add_throttling(struct builder *builder)
{
	struct step limit = step_new(OP_SYSCTL, EXECUTOR),
		    open = draw_sampler(builder, draw_task(builder, 40));

	limit.sysctl = SYSCTL_RATE;
	limit.sysctl_value = PICK(builder, 250, 500, 1000, 2000);
	open.attr.freq = open.attr.exclude_user = 0;
	open.attr.wakeup_events = 1;
	open.attr.sample_period = builder_scale(builder, 20000, 400000);
	builder_add(builder, &limit);
	if (add_open(builder, &open, 16))
		add_calls(builder, TARGET_SPIN, 12 * SPINS_PER_MS);
}

void add_counter_trial(struct builder *builder)
{
	unsigned int kind = rng_below(builder->rng, 100);

	builder->themes &= THEME_SAMPLE | THEME_CALLCHAIN | THEME_NOTIFY;
	builder->themes |= THEME_PMU;
	if (kind < 22)
		add_counting(builder);
	else if (kind < 44)
		add_competition(builder);
	else if (kind < 95)
		add_sampling(builder);
	else
		add_throttling(builder);
	add_final_reads(builder);
}
