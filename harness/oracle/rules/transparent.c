/* transparent: being observed changes nothing that an actor computes. */
#include <errno.h>

#include "harness/oracle/rules/rules.h"
#include "harness/program/debugreg.h"

static const struct promise SAME = {
	.rule = RULE_TRANSPARENT,
	.text = "A task runs as it would if nobody observed it: probes and counters change "
		"neither its results nor the success of its calls "
		"(Documentation/trace/uprobetracer.rst, Documentation/trace/kprobes.rst)."
};

/* Its own copy of a breakpoint needs a slot, as does a hardware event of some kinds. */
static enum cause fork_may_fail(const struct model *model, const struct step *step)
{
	unsigned int breakpoints = 0;

	if (step->fork_kind == FORK_NEWPID && set_has(model->state.unprivileged, step->actor))
		return CAUSE_PRIVILEGE;
	for_each_event(event, model) {
		breakpoints += event->alive && is_breakpoint(event);
		if (event->alive && event->attr.inherit && event->source.is_hardware)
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
	} else if (step->op == OP_TRAP) {
		check.what = "the task's own int3 does not give one SIGTRAP";
		expect_value(judge, check, result, 1);
	} else if (step->op == OP_FORK) {
		check_fork(judge, nth);
	} else if (step->op == OP_EXEC || step->op == OP_MAP || step->op == OP_UNMAP ||
		   step->op == OP_REGION || step->op == OP_COMM) {
		expect_value(judge, check, result, 0);
	}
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
		else if (block->seen[i].status == STEP_KILLED)
			expect_value(judge, check, block->seen[i].result, 0);
		else if (block->seen[i].status == STEP_DONE && block->steps[i].actor != EXECUTOR)
			check_step(judge, i);
	}
}
