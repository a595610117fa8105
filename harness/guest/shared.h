/*
 * The memory that the executor shares with the actors.
 *
 * A step goes through three phases. The executor admits it, looking up the descriptors and tasks
 * that it names; its performer makes the call; the executor finishes it, noting what it made. So
 * only the executor tracks objects, even in a race. All share one descriptor table, which an actor
 * leaves when it executes.
 */
#ifndef PERFIDY_GUEST_SHARED_H
#define PERFIDY_GUEST_SHARED_H

#include "harness/program/ops.h"
#include "harness/program/wire.h"

#define SHARED_PATH "/shared"

#define TRACEFS "/sys/kernel/tracing"
#define CGROUPS "/cgroup"

struct call {
	struct step step;
	const struct handler *handler; /* every task runs this binary, at the same address */
	const struct wire_step *wire; /* followed by its payload; for the executor alone */
	int fd, other_fd, prog_fd, pid;
	unsigned int copies; /* of the target file, that the performer has mapped */
	unsigned int index; /* of the step */
	uint64_t start_ns; /* in a race */
	uint32_t delay_ns;
	uint32_t ring_size; /* of the event, for rdpmc */

	enum wire_status status;
	long result;
	uint64_t id;
	struct wire_usage usage;
	uint32_t data_size;
	uint64_t data[MAX_READ_SIZE / 8];
	union {
		struct event_attr attr;
		char zero_tail[GUEST_PAGE]; /* attr.size may claim up to a page */
	};
};

/* What an operation does beyond its row in ops.def. Any phase may be missing. */
struct handler {
	bool (*admit)(struct call *call); /* after state_admits(); false skips the step */
	long (*perform)(struct call *call); /* in place of the row's call */
	void (*finish)(struct call *call); /* after state_apply(), or a failure */
	void (*alert)(struct call *call); /* once an actor has been handed the call */
};

/* A result of perform(): someone else answers the executor. */
#define ANSWERED (-4096 - 1)

struct mailbox {
	uint32_t busy; /* futex: set by the executor, cleared by the actor */
	uint32_t executor_waits;
	struct wire_trap trap;
	bool flooded;
	bool blocks; /* it waits for its next call in ppoll() */
	struct call call;
};

struct shared {
	struct mailbox mailboxes[MAX_ACTORS];
	char names[MAX_EVENTS][MAX_TEXT]; /* the attrs' strings, valid in every task */
	uint8_t target_code[GUEST_PAGE];
};

static struct shared *const shared = (struct shared *)0x60000000;

/* An actor knows itself by its stack. Only for its calls and signal handlers. */
static inline int actor_self(void)
{
	return ((uintptr_t)__builtin_frame_address(0) - STACK_TOP(-1)) / STACK_SIZE;
}

static inline const void *call_payload(const struct call *call)
{
	return call->wire + 1;
}

#endif
