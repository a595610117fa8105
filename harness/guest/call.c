#include <fcntl.h>
#include <time.h>

#include "harness/guest/handlers.h"
#include "harness/guest/sys.h"

const struct handler *handler_of(enum op op)
{
	static const struct handler *const subjects[] = {
		event_handlers, ring_handlers,	 bpf_handlers,
		task_handlers,	target_handlers, debug_handlers,
	};

	for (size_t i = 0; i < sizeof(subjects) / sizeof(*subjects); i++) {
		if (subjects[i][op].perform)
			return &subjects[i][op];
	}
	return &system_handlers[op];
}

static long arm_failure(int nth)
{
	long fd = sys(open, "/proc/thread-self/fail-nth", O_WRONLY);
	char text[16];

	sys(write, fd, text, snprintf(text, sizeof(text), "%d", nth));
	return fd;
}

static void sleep_until(uint64_t ns)
{
	struct timespec time = { ns / 1000000000, ns % 1000000000 };

	sys(clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &time);
}

bool call_perform(struct call *call)
{
	const struct step *step = &call->wire.step;
	const struct handler *handler = handler_of(step->op);
	long result, failure = -1;

	if (step->race)
		sleep_until(call->start_ns + step->at);
	if (step->fail)
		failure = arm_failure(step->fail);
	result = handler->perform(call);
	if (failure >= 0) {
		sys(write, failure, "0", 1);
		sys(close, failure);
	}
	if (result == ANSWERED)
		return false;
	call->result = result;
	return true;
}
