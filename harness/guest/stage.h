/*
 * The memory that the conductor shares with the actors.
 *
 * A step goes through three phases. The conductor admits it, looking up the descriptors and tasks
 * that it names; its performer makes the call; the conductor finishes it, noting what it made. So
 * only the conductor keeps books, even in a race. All share one descriptor table, which an actor
 * leaves when it executes.
 */
#ifndef PERFIDY_GUEST_STAGE_H
#define PERFIDY_GUEST_STAGE_H

#include <stdbool.h>
#include <stddef.h>

#include "harness/program/wire.h"

#define STAGE_PATH "/stage"

#define TRACEFS "/sys/kernel/tracing"
#define CGROUPS "/cgroup"

struct call {
	struct wire_step wire;
	const void *payload; /* for the conductor alone */
	int fd, other_fd, pid;
	uint64_t start_ns; /* in a race */

	enum wire_status status;
	long result;
	uint64_t id;
	uint32_t data_size;
	uint64_t data[MAX_READ_SIZE / 8];
	union {
		struct event_attr attr;
		char zero_tail[GUEST_PAGE]; /* attr.size may claim up to a page */
	};
};

struct mailbox {
	uint32_t busy; /* futex: set by the conductor, cleared by the actor */
	uint32_t conductor_waits;
	struct wire_trap trap;
	bool flooded;
	struct call call;
};

struct stage {
	struct mailbox mailboxes[MAX_ACTORS];
	char names[MAX_EVENTS][MAX_TEXT]; /* the attrs' strings, valid in every task */
	uint8_t target_code[GUEST_PAGE];
};

static struct stage *const stage = (struct stage *)0x60000000;

/* How one operation is carried out. Any phase may be missing. */
struct handler {
	bool (*admit)(struct call *call); /* false skips the step */
	long (*perform)(struct call *call);
	void (*finish)(struct call *call);
	bool needs_descriptors;
};

/* A result of perform(): someone else answers the conductor. */
#define ANSWERED (-4096 - 1)

/* Runs the step's perform() in the calling task. False if it was ANSWERED. */
bool call_perform(struct call *call);

const struct handler *handler_of(enum op op);

#endif
