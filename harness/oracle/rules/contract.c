/* contract: which calls must succeed, and which must fail. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "harness/oracle/model/prog.h"
#include "harness/oracle/rules/rules.h"
#include "harness/program/encode.h"
#include "harness/program/steps.h"

static const struct promise SUCCEEDS = { .rule = RULE_CONTRACT,
					 .text = "A call with valid arguments succeeds." };
static const struct promise FAILS = { .rule = RULE_CONTRACT,
				      .text = "A call with invalid arguments fails, with the error "
					      "that the kernel has for that case." };
static const struct promise ANSWERS = {
	.rule = RULE_CONTRACT,
	.text = "PERF_EVENT_IOC_ID gives the event's id, and PERF_EVENT_IOC_QUERY_BPF the "
		"programs on its tracepoint (perf_event_open(2), ioctl calls)."
};

static const struct promise DESCRIPTOR = {
	.rule = RULE_CONTRACT,
	.text = "An event's descriptor is closed on exec if, and only if, it was opened with "
		"PERF_FLAG_FD_CLOEXEC (perf_event_open(2), Arguments)."
};
static const struct promise UNSHARED = {
	.rule = RULE_CONTRACT,
	.text = "A fork does not copy the mapping of a ring (kernel/events/core.c, perf_mmap)."
};
static const struct promise STATED = { .rule = RULE_CONTRACT,
				       .text = "The step gives what its expect= states." };
static const struct promise ORDER = {
	.rule = RULE_CONTRACT,
	.text = "Calls that race give what they would one after the other, in some order."
};

/* The kernel's own, which some of its calls let out. */
#define ENOTSUPP 524

static void describe(struct violation *violation, int64_t result, const char *expected)
{
	const char *name = result < 0 && result > -4096 ? strerrorname_np(-result) : NULL;

	snprintf(violation->expected, sizeof(violation->expected), "%s", expected);
	if (name || result >= 0)
		snprintf(violation->seen, sizeof(violation->seen), "%s", name ?: "success");
	else
		snprintf(violation->seen, sizeof(violation->seen), "error %ld", -result);
}

static void check_result(struct judge *judge, const struct errno_set *expected,
			 const struct event *event, int nth)
{
	const char *op = ops[judge->model->block.steps[nth].op].name;
	int64_t result = judge->model->block.seen[nth].result;
	bool held = errno_set_admits(expected, result);
	struct violation *violation;
	char what[128];

	if (!expected->fault)
		snprintf(what, sizeof(what), "valid %s fails", op);
	else
		snprintf(what, sizeof(what),
			 result < 0 ? "%s gives a wrong error for %s" : "%s accepts %s", op,
			 expected->fault);
	violation = judged(judge,
			   check_of(expected->fault ? &FAILS : &SUCCEEDS, what, event,
				    result_measure(judge, nth)),
			   held);
	for (unsigned int i = 0; i < MAX(expected->count, 1); i++)
		note_expectation(judge, check_of(&FAILS, op, event, NO_MEASURE),
				 "%" PRId64 " errno %d%s", result, expected->errors[i],
				 expected->unspecified ? " or any" : "");
	/* It had a choice, so the expectation was not exact. */
	judge->tally->tight[RULE_CONTRACT] -= !expected->fault && !errno_set_is_exact(expected);
	if (!violation)
		return;
	describe(violation, result,
		 expected->fault ? strerrorname_np(expected->errors[0]) : "success");
	if (!expected->fault) {
		violation->claim.high = INT64_MAX;
	} else {
		violation->claim.low = result < 0 ? -expected->errors[0] : -4095;
		violation->claim.high = result < 0 ? -expected->errors[0] : -1;
	}
}

/* With MADV_DOFORK it may have the ring, and must then be able to read it. */
static void check_child_of_ring(struct judge *judge, const struct event *event, bool dofork)
{
	const uint64_t has_ring = 1 << 8; /* as a wait status */
	uint64_t status = judge->model->block.seen->data[0];

	expect_value(judge,
		     check_of(&UNSHARED, "a child gets its parent's ring, or dies of it", event,
			      data_measure(judge, 0, 0, 8)),
		     status, dofork && status == has_ring ? has_ring : 0);
}

static void check_answer(struct judge *judge, const struct step *step, const struct event *event)
{
	const struct observed_step *seen = judge->model->block.seen;

	if (step->op == OP_GETFD && seen->result >= 0)
		expect_value(
			judge,
			check_of(&DESCRIPTOR, "wrong FD_CLOEXEC", event, result_measure(judge, 0)),
			seen->result, event->closes_on_exec);
	if (seen->result < 0 || seen->data_size < 8)
		return;
	/* A part of a ring cannot be unmapped, except on older kernels. */
	if (step->op == OP_MUNMAP && !step->split && !step->fail && !event->unknown[EVENT_RING])
		expect_value(judge,
			     check_of(&SUCCEEDS, "MAP_FIXED over a ring fails", event,
				      data_measure(judge, 0, 0, 8)),
			     seen->data[0], 0);
	if (step->op == OP_FORK_RING)
		check_child_of_ring(judge, event, step->dofork);
	if (step->op == OP_ID)
		expect_id(judge,
			  check_of(&ANSWERS, "wrong id", event, data_measure(judge, 0, 0, 8)),
			  seen->data[0], event);
	if (step->op == OP_QUERY_BPF)
		expect_range(judge,
			     check_of(&ANSWERS, "query_bpf lists a wrong number of programs", event,
				      data_measure(judge, 0, 4, 4)),
			     seen->data[0] >> 32, progs_on_tracepoint(judge->model, event));
}

/* Where the model cannot say whether a call fails, it still knows which errors these calls have. */
static void check_error_exists(struct judge *judge, const struct event *event)
{
	static const int errors[] = { E2BIG,	 EACCES,  EADDRNOTAVAIL, EAGAIN, EBADF,
				      EBUSY,	 ECHILD,  EEXIST,	 EFAULT, EILSEQ,
				      EINTR,	 EINVAL,  EIO,		 EMFILE, ENAMETOOLONG,
				      ENODATA,	 ENODEV,  ENOENT,	 ENOMEM, ENOSPC,
				      ENOSYS,	 ENOTDIR, ENOTSUPP,	 ENOTTY, EOPNOTSUPP,
				      EOVERFLOW, EPERM,	  EPROTO,	 ERANGE, ESRCH };
	int64_t result = judge->model->block.seen->result;
	struct violation *violation;
	bool exists = false;
	char what[64];

	if (result >= 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		exists |= result == -errors[i];
	/* x86_pmu_extra_regs() gives this if a virtual machine lacks the event's MSR. */
	exists |= result == -ENXIO && judge->model->facts->has[FEATURE_HARDWARE];
	snprintf(what, sizeof(what), "%s gives an error that it does not have",
		 ops[judge->model->block.steps->op].name);
	violation = judged(judge, check_of(&FAILS, what, event, result_measure(judge, 0)), exists);
	judge->tally->tight[RULE_CONTRACT]--;
	if (!violation)
		return;
	describe(violation, result, "success or a documented error");
	violation->claim.low = result + 1;
	violation->claim.high = INT64_MAX;
}

static bool gives_number(const struct step *step)
{
	return step->op == OP_READ || step->op == OP_POLL || step->op == OP_EPOLL_WAIT ||
	       step->op == OP_GETFD;
}

static void check_statement(struct judge *judge, int nth)
{
	const struct step *step = &judge->model->block.steps[nth];
	const struct observed_step *seen = &judge->model->block.seen[nth];
	bool is_error = step->expect < 0 && step->expect > -4096;
	bool is_word = !is_error && step->expect != EXPECT_SUCCESS && step_gives_words(step);
	bool needs_success = is_word || step->expect == EXPECT_SUCCESS;
	size_t offset = 8 * (size_t)step->expect_word;
	struct violation *violation;
	char what[64];
	struct check check = check_of(&STATED, what, NULL, result_measure(judge, nth));

	snprintf(what, sizeof(what), "%s " STATED_CHECK, ops[step->op].name);
	if (is_word && seen->result >= 0) {
		check.measure = data_measure(judge, nth, offset, 8);
		expect_value(judge, check,
			     offset < seen->data_size ? seen->data[step->expect_word] : 0,
			     step->expect);
	} else if (!needs_success && !is_error) {
		expect_value(judge, check, seen->result, step->expect);
	} else if ((violation = judged(judge, check,
				       needs_success ? seen->result >= 0 :
						       seen->result == step->expect))) {
		describe(violation, seen->result,
			 is_error ? strerrorname_np(-step->expect) ?: "an error" : "success");
		violation->claim.low = is_error ? step->expect : 0;
		violation->claim.high = is_error ? step->expect : INT64_MAX;
	}
}

/* A stated answer rests on the steps before it. */
static bool lacked_a_step(const struct model *model)
{
	for (const struct step *step = model->block.steps - model->block.first;
	     step < model->block.steps; step++) {
		if (!step_is_supported(step, model->facts))
			return true;
	}
	return false;
}

void check_statements(struct judge *judge)
{
	const struct block *block = &judge->model->block;

	for (int i = 0; i < block->count; i++) {
		if (block->steps[i].expect != EXPECT_NOTHING &&
		    block->seen[i].status == STEP_DONE &&
		    !skipped(judge, RULE_CONTRACT,
			     cause_if(lacked_a_step(judge->model), CAUSE_KERNEL_VERSION)))
			check_statement(judge, i);
	}
}

/* Each call's own function, in calls/, has said what it may return. */
void check_contract(struct judge *judge)
{
	const struct model *model = judge->model;
	const struct errno_set *expected = &model->block.expected;
	const struct step *step = model->block.steps;
	const struct event *event =
		step->event == NONE || step->op == OP_OPEN ? NULL : &model->events[step->event];
	char what[64];

	/* What the program states takes the place of what the model would say. */
	for (int i = 0; i < model->block.count; i++) {
		if (step[i].expect != EXPECT_NOTHING)
			return;
	}
	if (model->block.misfit) {
		check_result(judge, expected, NULL, model->block.misfit - step);
		return;
	}
	if (expected->is_promised && in_race(model)) {
		expect_value(judge,
			     check_of(&ORDER, "no order of the race gives its results", NULL,
				      NO_MEASURE),
			     expected->fits_no_order, false);
		return;
	}
	if (!expected->is_promised || skipped(judge, RULE_CONTRACT, expected->unknown))
		return;
	if (model->block.seen->result > 0 && !gives_number(step)) {
		snprintf(what, sizeof(what), "%s returns a number", ops[step->op].name);
		expect_value(judge, check_of(&SUCCEEDS, what, event, result_measure(judge, 0)),
			     model->block.seen->result, 0);
	}
	if (event)
		check_answer(judge, step, event);
	if (expected->fault || !skipped(judge, RULE_CONTRACT, expected->unspecified))
		check_result(judge, expected, event, 0);
	if (expected->unspecified)
		check_error_exists(judge, event);
}
