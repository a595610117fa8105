/* transparent: being observed changes nothing that an actor computes. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "harness/oracle/model/competition.h"
#include "harness/oracle/model/uprobes.h"
#include "harness/oracle/rules/rules.h"
#include "harness/program/debugreg.h"
#include "harness/program/target.h"

static const struct promise SAME = {
	.rule = RULE_TRANSPARENT,
	.text = "A task runs as it would if nobody observed it: probes and counters change neither "
		"its results nor the success of its calls."
};

static const struct promise INTACT = {
	.rule = RULE_TRANSPARENT,
	.text = "A probe leaves a task's registers, flags and vector state as they were, and the "
		"128 bytes below its stack pointer (System V x86-64 ABI, The Stack Frame)."
};

/* Siblings that were disabled when others joined can make a group too large to be copied. */
static bool group_may_not_fit(const struct model *model, const struct event *leader)
{
	struct demand demand = { 0 };

	for_each_event(member, model)
		demand.events[member->source.constraint] +=
			is_counter(member) && member->past.first_leader == leader->index;
	return !demand_fits(&demand);
}

/* Its own copy of a breakpoint needs a slot, as does a hardware event of some kinds. */
static enum cause fork_may_fail(const struct model *model, const struct step *step)
{
	unsigned int breakpoints = 0;

	if (step->fork_kind == FORK_NEWPID && set_has(model->state.unprivileged, step->actor))
		return CAUSE_PRIVILEGE;
	for_each_event(event, model) {
		breakpoints += event->alive && is_breakpoint(event);
		if (event->alive && event->attr.inherit &&
		    (event->source.is_hardware || group_may_not_fit(model, event)))
			return CAUSE_HARDWARE;
	}
	return cause_if(breakpoints > DEBUG_REGISTERS, CAUSE_BREAKPOINT_SLOTS);
}

/* Each of these defects makes a PMU's event_init() fail for a copy, with an errno of its own. */
static bool fails_by_known_defect(struct judge *judge, int actor, int64_t result)
{
	bool is_unprivileged = set_has(judge->model->state.unprivileged, actor);

	for_each_event(event, judge->model) {
		if (!event->attr.inherit ||
		    (child_exists(&event->children[actor]) == NO && !event->now.racing))
			continue;
		if (result == -EPERM && is_unprivileged && is_breakpoint(event) &&
		    (int64_t)event->attr.bp_addr < 0)
			return judge_imitates(judge, KERNEL_BREAKPOINT_STOPS_FORK);
		if (result == -EFAULT && event->source.has_transient_name)
			return judge_imitates(judge, FORK_REREADS_STRING);
		if (result == -EACCES && is_unprivileged && event->source.is_local)
			return judge_imitates(judge, FORK_NEEDS_PRIVILEGE);
	}
	return false;
}

static void check_fork(struct judge *judge, int nth)
{
	const struct step *step = &judge->model->block.steps[nth];
	int64_t result = judge->model->block.seen[nth].result;

	if (!skipped(judge, RULE_TRANSPARENT, fork_may_fail(judge->model, step)) &&
	    !fails_by_known_defect(judge, step->actor, result))
		expect_value(judge, check_of(&SAME, "fork fails", NULL, result_measure(judge, nth)),
			     result, 0);
}

/* A signal's frame may begin this many words below the target's stack pointer, once it has
 * returned. */
#define SIGNAL_FREE_WORDS 11
/* The trampoline of a uretprobe saves registers below the return address. */
#define TRAMPOLINE_WORDS 2

static void expect_intact(struct judge *judge, int nth, const char *what, size_t offset,
			  size_t size)
{
	uint64_t seen = 0;

	memcpy(&seen, (const char *)judge->model->block.seen[nth].data + offset, size);
	expect_value(judge, check_of(&INTACT, what, NULL, data_measure(judge, nth, offset, size)),
		     seen, 0);
}

#define DAMAGE(member) \
	offsetof(struct wire_damage, member), sizeof(((struct wire_damage *)0)->member)

static void check_damage(struct judge *judge, int nth)
{
	const struct model *model = judge->model;
	const struct step *step = &model->block.steps[nth];
	size_t first = targets[step->target].stack_words +
		       (step->target == TARGET_RECURSE ? step->depth : 0);
	size_t end = sizeof(((struct wire_damage *)0)->red_zone);

	for_each_event(event, model) {
		if (event->attr.sigtrap)
			end = SIGNAL_FREE_WORDS;
	}
	first += may_hook_returns(model) ? TRAMPOLINE_WORDS : 0;
	for (; first < end; first += 8)
		expect_intact(judge, nth, "the red zone is overwritten",
			      offsetof(struct wire_damage, red_zone) + first, MIN(end - first, 8));
	expect_intact(judge, nth, "a register is changed", DAMAGE(registers));
	expect_intact(judge, nth, "the flags are changed", DAMAGE(flags));
	expect_intact(judge, nth, "the vector state is changed", DAMAGE(vectors));
}

static void check_step(struct judge *judge, int nth)
{
	const struct step *step = &judge->model->block.steps[nth];
	int64_t result = judge->model->block.seen[nth].result;
	struct check check =
		check_of(&SAME, "a call of the task's own fails", NULL, result_measure(judge, nth));
	uint64_t calls = step->calls;

	if (step->fail && step->op == OP_FORK && result == -ENOMEM)
		return;
	/* Only in "kstore0" does a target's result rest on a page fault that the kernel takes. */
	if (step->fail && step->op != OP_FORK &&
	    (step->op != OP_HIT || step->target == TARGET_KSTORE0)) {
		skipped(judge, RULE_TRANSPARENT, CAUSE_INJECTED_FAILURE);
	} else if (step->op == OP_HIT) {
		check.what = "a target returns a wrong result";
		expect_value(judge, check, result, calls * step->arg + calls * (calls + 1) / 2);
		if (judge->model->block.seen[nth].data_size == sizeof(struct wire_damage))
			check_damage(judge, nth);
	} else if (step->op == OP_TRAP) {
		check.what = "the task's own int3 does not give one SIGTRAP";
		expect_value(judge, check, result, 1);
	} else if (step->op == OP_FORK) {
		check_fork(judge, nth);
	} else if (step->op == OP_EXEC || step->op == OP_MAP || step->op == OP_UNMAP ||
		   step->op == OP_REGION || step->op == OP_COMM || step->op == OP_MPROTECT ||
		   step->op == OP_MADVISE || step->op == OP_REMAP) {
		expect_value(judge, check, result, 0);
	}
}

/* By a known defect, the call that stands for an optimized uprobe has lost its trampoline. */
static bool calls_nowhere(struct judge *judge, int nth)
{
	const struct model *model = judge->model;
	const struct step *step = &model->block.steps[nth];

	return step->op == OP_HIT &&
	       (step->target == TARGET_NOP5 || step->target == TARGET_NOP10) &&
	       model->text_was_moved && model->block.seen[nth].result == SIGSEGV &&
	       judge_imitates(judge, MOVED_CALL_MISSES_TRAMPOLINE);
}

void check_transparent(struct judge *judge)
{
	const struct block *block = &judge->model->block;

	for (int i = 0; i < block->count; i++) {
		struct check check = check_of(
			&SAME, "an actor is killed by a signal", NULL,
			(struct measure){ .kind = MEASURE_SIGNAL, .step = block->first + i });

		/* The failure may hit a copy to or from user memory, such as a signal's frame. */
		if (block->seen[i].status == STEP_KILLED && block->steps[i].fail &&
		    judge->model->injected)
			skipped(judge, RULE_TRANSPARENT, CAUSE_INJECTED_FAILURE);
		else if (block->seen[i].status == STEP_KILLED && calls_nowhere(judge, i))
			skipped(judge, RULE_TRANSPARENT, CAUSE_KNOWN_DEFECT);
		else if (block->seen[i].status == STEP_KILLED)
			expect_value(judge, check, block->seen[i].result, 0);
		else if (block->seen[i].status == STEP_DONE && block->steps[i].actor != EXECUTOR)
			check_step(judge, i);
	}
}
