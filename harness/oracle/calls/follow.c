#include "harness/oracle/calls/follow.h"

#include <string.h>

#include "harness/oracle/calls/call.h"
#include "harness/oracle/calls/race.h"
#include "harness/oracle/model/async.h"
#include "harness/oracle/model/counter.h"
#include "harness/oracle/model/counts.h"
#include "harness/oracle/model/deliver.h"
#include "harness/oracle/model/disturbance.h"
#include "harness/oracle/model/output.h"
#include "harness/oracle/model/prog.h"
#include "harness/oracle/model/sched.h"
#include "harness/oracle/model/timer.h"
#include "harness/oracle/model/times.h"
#include "harness/oracle/model/uprobes.h"
#include "harness/oracle/model/usage.h"
#include "harness/program/debugreg.h"

static const struct call_model *model_of(enum op op)
{
	static const struct call_table *const tables[] = {
		&open_calls, &file_calls,   &ioctl_calls,   &mmap_calls,     &bpf_calls,
		&task_calls, &system_calls, &tracefs_calls, &blocking_calls, &memory_calls
	};
	static const struct call_model no_effect;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (size_t row = 0; row < tables[i]->count; row++) {
			if (tables[i]->rows[row].op == op)
				return &tables[i]->rows[row];
		}
	}
	return &no_effect;
}

static void clear_predictions(struct model *model)
{
	for_each_event(event, model) {
		memset(&event->now, 0, offsetof(struct prediction, list));
		event->now.in_order = !in_race(model);
		event->now.count_before = event->count;
	}
	for (int i = 0; i < MAX_EVENTS; i++)
		model->rings[i].now = (struct ring_changes){ 0 };
	for_each_prog(prog, model)
		prog->now = (struct prog_runs){ 0 };
}

static void begin_block(struct model *model, const struct block *block)
{
	model->block = *block;
	model->flooded |= block->last->flooded;
	if (block->last->sample_rate)
		model->sysctl.least_sample_rate =
			MIN(model->sysctl.least_sample_rate, (int)block->last->sample_rate);
	for (int actor = 0; actor < MAX_ACTORS; actor++) {
		struct task *task = &model->tasks[actor];

		/* The executor goes on as soon as it has its answer, if it has a CPU to itself. */
		task->may_run = set_has(model->state.alive, actor) &&
				model->state.actors[actor].cpu && (task->runs || task->may_run);
		task->runs = task->has_moved = false;
	}
	for (int i = 0; i < block->count; i++) {
		const struct step *step = &block->steps[i];

		model->block.changes += step_changes_state(step, &block->seen[i]);
		model->block.injects |=
			injects_failure(model, step) && block->seen[i].status != STEP_SKIPPED;
		model->injected |= model->block.injects;
		if (step->actor != EXECUTOR)
			model->tasks[step->actor].runs = true;
		/* The tracee runs to its stop, and keeps the slot even if DR7 is refused. */
		if (step->op == OP_DEBUGREG && block->seen[i].status == STEP_DONE) {
			model->tasks[step->task].runs = true;
			model->debug_registers |= BIT(step->task * DEBUG_REGISTERS + step->dr_slot);
		}
		if (block->seen[i].status == STEP_KILLED)
			model->stopped = model->stopped ?: CAUSE_EARLIER_FAILURE;
	}
	if (race_reuses_descriptor(block))
		model->stopped = model->stopped ?: CAUSE_RACE;
	choose_order(model);
	clear_predictions(model);
	for_each_prog(prog, model) {
		if (prog->may_be_running)
			prog_may_run(model, prog, between(0, 1));
	}
}

/* The guest skips a step whose objects do not exist, unless its memory is corrupt. */
static bool is_possible(const struct model *model, const struct step *step)
{
	if (step->event != NONE && model->events[step->event].opened == (step->op == OP_OPEN))
		return false;
	if (step->prog >= 0 && model->progs[step->prog].loaded == (step->op == OP_BPF))
		return false;
	return step->other < 0 || model->events[step->other].opened;
}

static struct call call_of(struct model *model, int nth)
{
	const struct step *step = &model->block.steps[nth];

	model->block.current = nth;
	return (struct call){ .step = step,
			      .seen = &model->block.seen[nth],
			      .event = step->event == NONE ? NULL : &model->events[step->event],
			      .expected = &model->block.expected };
}

/* What holds for every call on an event. */
static void check_any_call(const struct model *model, struct call *call)
{
	may_fail_if(call, injects_failure(model, call->step), ENOMEM);
	/* The failure may strike a page fault that the kernel takes on an argument. */
	may_fail_if(call, injects_failure(model, call->step), EFAULT);
	if (!call->event)
		return;
	call->expected->is_promised |= !ops[call->step->op].no_syscall;
	if (!call->event->opened)
		return;
	depends_on(call, call->event, EVENT_ATTR);
	unspecified_if(call, call->event->source.is_hardware, CAUSE_HARDWARE);
}

static void follow_call(struct model *model, const struct call_model *row, struct call call)
{
	const struct program_state before = model->state;

	call.before = &before;
	if (row->follow)
		task_sched_in(model, call.step->actor);
	if (!call_failed(&call))
		state_apply(&model->state, call.step);
	if (row->follow) {
		row->follow(model, &call);
		task_sched_out(model, call.step->actor);
	}
}

static void follow_calls(struct model *model, enum call_order order)
{
	for (int i = 0; i < model->block.count && !model->stopped; i++) {
		struct call call = call_of(model, model->block.order[i]);
		const struct call_model *row = model_of(call.step->op);

		if (call.seen->status != STEP_DONE || row->order != order)
			continue;
		if (!is_possible(model, call.step)) {
			model->stopped = CAUSE_EARLIER_FAILURE;
			return;
		}
		check_any_call(model, &call);
		follow_call(model, row, call);
		/* What one call of a race starts may run before the next one stops it. */
		if (in_race(model))
			let_tasks_run(model);
	}
}

static bool is_hit(const struct block *block, int nth)
{
	const struct step *step = &block->steps[nth];

	return step->op == OP_HIT ? block->seen[nth].status == STEP_DONE :
				    step_hits(step) && step_succeeded(&block->seen[nth]);
}

static void follow_hits(struct model *model)
{
	const struct block *block = &model->block;

	find_links_without_leader(model);
	for (int i = 0; i < block->count; i++) {
		if (is_hit(block, i))
			find_disturbances(model, &block->steps[i]);
	}
	for (int i = 0; i < block->count; i++) {
		if (!is_hit(block, i))
			continue;
		model->block.current = i;
		resched_cpus(model);
		task_sched_in(model, block->steps[i].actor);
		deliver_hits(model, &block->steps[i]);
		task_sched_out(model, block->steps[i].actor);
	}
}

static void follow_steps(struct model *model, const struct block *block)
{
	begin_block(model, block);
	if (model->stopped)
		return;
	let_tasks_run(model);
	for (int order = MAKES_RING; order <= ENDS_OBJECT; order++)
		follow_calls(model, order);
}

/* The search for an order in which each step of a race gives a result that it may give. */
struct ordering {
	const struct block *race;
	unsigned int fitted; /* as bits: the steps that have fitted at some place */
	struct errno_set first[MAX_ACTORS + 1]; /* what each may give if it comes first */
};

/* Follows one step of a race as if it were alone. */
static bool step_fits(struct model *model, const struct block *race, int nth)
{
	struct block block = *race;

	block.steps += nth;
	block.seen += nth;
	block.first += nth;
	block.count = 1;
	model->block.expected = (struct errno_set){ 0 };
	/* What it names was there when the race began, so another step has ended it. */
	if (block.seen->status == STEP_DONE && !state_admits(&model->state, block.steps))
		return block.seen->result < 0;
	follow_steps(model, &block);
	return !model->block.expected.is_promised || model->block.expected.unknown ||
	       model->stopped || errno_set_admits(&model->block.expected, block.seen->result);
}

/* Whether the steps in @left, as bits, give their results in some order. */
static bool some_order_fits(const struct model *model, struct ordering *ordering, unsigned int left)
{
	AUTO_FREE struct model *copy = left ? xreallocarray(NULL, 1, sizeof(*copy)) : NULL;

	for_each_member(nth, left) {
		bool fits;

		*copy = *model;
		fits = step_fits(copy, ordering->race, nth);
		if (left == BIT(ordering->race->count) - 1)
			ordering->first[nth] = copy->block.expected;
		ordering->fitted |= fits ? BIT(nth) : 0;
		if (fits && some_order_fits(copy, ordering, left & ~BIT(nth)))
			return true;
	}
	return !left;
}

/* A step that fits nowhere is wrong by itself, and is judged as if it had come first. */
static void blame_race(struct block *block, const struct ordering *ordering)
{
	int nth = __builtin_ctz(~ordering->fitted);

	if (nth < block->count && ordering->first[nth].is_promised) {
		block->expected = ordering->first[nth];
		block->misfit = &block->steps[nth];
	}
	block->expected.fits_no_order = true;
}

void model_follow(struct model *model, const struct block *block)
{
	struct ordering ordering = { .race = block };
	bool fits = block->count == 1 || model->stopped ||
		    some_order_fits(model, &ordering, BIT(block->count) - 1);

	follow_steps(model, block);
	if (model->stopped)
		return;
	if (!fits)
		blame_race(&model->block, &ordering);
	if (in_race(model))
		settle_race(model);
	if (model->block.changes)
		let_tasks_run(model);
	follow_hits(model);
	predict_times(model);
	bound_async_events(model);
	read_rings(model);
	predict_counts(model);
}

void model_commit(struct model *model)
{
	commit_timers(model);
	commit_counters(model);
	model->sysctl.max_sample_rate =
		(int)model->block.last->sample_rate ?: model->sysctl.max_sample_rate;
	commit_rings(model);
	commit_counts(model);
	commit_times(model);
	commit_usage(model);
	for (int i = 0; i < model->block.count; i++) {
		struct call call = call_of(model, i);
		const struct call_model *row = model_of(call.step->op);

		if (row->commit && step_succeeded(call.seen))
			row->commit(model, &call);
	}
	for (int i = 0; i < MAX_PROGS; i++) {
		struct prog *prog = &model->progs[i];

		if (!model->block.last->bpf[i])
			continue;
		/* A run that shows outside a race was the one under way. */
		prog->may_be_running &=
			in_race(model) || prog->runs == model->block.last->bpf[i]->runs;
		prog->runs = model->block.last->bpf[i]->runs;
	}
}
