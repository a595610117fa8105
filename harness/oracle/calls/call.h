/*
 * One operation in the model. Its function makes the kernel's checks in the kernel's order, and
 * then, if the guest saw the call succeed, applies its effects.
 */
#ifndef PERFIDY_CALLS_CALL_H
#define PERFIDY_CALLS_CALL_H

#include <errno.h>

#include "harness/oracle/model/model.h"

struct call {
	const struct step *step;
	const struct observed_step *seen;
	struct event *event; /* that the step names, or NULL */
	const struct program_state *before; /* model->state is the one after it */
	struct errno_set *expected;
};

/* In a race, a call that succeeded came after what made its object, and before what ended it. */
enum call_order {
	MAKES_RING = -2,
	MAKES_EVENT,
	ANY_ORDER,
	ENDS_OBJECT
};

struct call_model {
	enum op op;
	void (*follow)(struct model *model, struct call *call);
	/* For an effect that the rules must not see until the next block. */
	void (*commit)(struct model *model, struct call *call);
	enum call_order order;
};

/* Each file of calls ends with one. An operation with no row has no fault and no effect. */
struct call_table {
	const struct call_model *rows;
	size_t count;
};

#define CALL_TABLE(array)                                   \
	{                                                   \
		.rows = (array), .count = ARRAY_SIZE(array) \
	}

extern const struct call_table open_calls, file_calls, ioctl_calls, mmap_calls, bpf_calls,
	task_calls, system_calls, tracefs_calls, blocking_calls, memory_calls;

/* The call must fail if @condition holds. @fault goes into titles, so its wording stays. */
void fails_if(struct call *call, bool condition, int error, const char *fault);

/* The same for what only some kernels have. */
void fails_unless(struct call *call, enum maybe is_there, int error, const char *fault);

/* The call may fail with this errno if @condition holds: that rests on the build, or on its
 * version. */
void may_fail_if(struct call *call, bool condition, int error);

/* The call may fail if @condition holds, in a way that the model cannot weigh. */
void unspecified_if(struct call *call, bool condition, enum cause cause);

/* The checks read this quantity, so the result is not judged while that is unknown. */
void depends_on(struct call *call, const struct event *event, enum quantity quantity);

static inline bool call_failed(const struct call *call)
{
	return call->seen->result < 0;
}

bool caller_is_unprivileged(const struct model *model, const struct call *call);

#endif
