#include "harness/guest/call.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "harness/guest/sys.h"
#include "harness/guest/timing.h"
#include "harness/guest/usage.h"

#define SPIN_LEAD_NS 20000
#define LONGEST_SPIN_NS 1000000

static long argument_of(struct call *call, const struct call_arg *arg)
{
	switch (arg->kind) {
	case ARG_EVENT_FD:
		return call->fd;
	case ARG_OTHER_FD:
		return call->other_fd;
	case ARG_PROG_FD:
		return call->prog_fd;
	case ARG_CONSTANT:
		return arg->value;
	case ARG_VALUE:
		return field_get(op_arg_field(call->step.op, arg), &call->step);
	case ARG_POINTER:
		return (long)&call->step + arg->value;
	case ARG_ATTR:
		return (long)&call->attr;
	case ARG_BUFFER:
		call->data_size = arg->value;
		return (long)memset(call->data, 0, call->data_size);
	case ARG_NONE:
		break;
	}
	return 0;
}

long call_by_row(struct call *call)
{
	const struct op_call *row = &ops[call->step.op].call;
	long args[MAX_CALL_ARGS], result;
	bool has_buffer = false;

	if (!row->name)
		return -ENOSYS;
	for (int i = 0; i < MAX_CALL_ARGS; i++) {
		args[i] = argument_of(call, &row->args[i]);
		has_buffer |= row->args[i].kind == ARG_BUFFER;
	}
	result = sys6(row->number, args[0], args[1], args[2], args[3], args[4], args[5]);
	if (has_buffer && !call->data_size && result > 0 && result <= MAX_READ_SIZE)
		call->data_size = result;
	return result;
}

static long arm_failure(int nth)
{
	long fd = sys(open, "/proc/thread-self/fail-nth", O_WRONLY);
	char text[16];

	sys(write, fd, text, snprintf(text, sizeof(text), "%d", nth));
	return fd;
}

/* A step that spins is there early, so that its events are active when its rivals start. */
static void await_start(const struct call *call)
{
	const struct step *step = &call->step;
	uint32_t spin = step->spins ? MIN(step->at + SPIN_LEAD_NS, LONGEST_SPIN_NS) : 0;

	sleep_until(call->start_ns + step->at + call->delay_ns - spin);
	spin_ns(spin);
}

bool call_perform(struct call *call)
{
	const struct step *step = &call->step;
	long result, failure = -1;

	if (step->race)
		await_start(call);
	else
		spin_ns(call->delay_ns);
	usage_begin(call);
	if (step->race)
		link_mark_step(call->index);
	if (step->fail)
		failure = arm_failure(step->fail);
	result = (call->handler->perform ?: call_by_row)(call);
	if (failure >= 0) {
		sys(write, failure, "0", 1);
		sys(close, failure);
	}
	if (result == ANSWERED)
		return false;
	if (step->race)
		link_mark_step(call->index | LINK_STEP_ENDS);
	usage_end(call);
	call->result = result;
	return true;
}
