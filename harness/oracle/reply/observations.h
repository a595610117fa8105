/* A guest's reply, checked and indexed. Every byte of it is untrusted. */
#ifndef PERFIDY_ORACLE_OBSERVATIONS_H
#define PERFIDY_ORACLE_OBSERVATIONS_H

#include "harness/base/util.h"
#include "harness/program/wire.h"

struct ring_look {
	const struct wire_ring *positions; /* NULL if nothing was written */
	const uint8_t *bytes;
	size_t size;
};

/* Pointers are into the reply, and NULL where the step has no such note. */
struct observed_step {
	enum wire_status status;
	int64_t result;
	uint64_t id, end_ns;
	const uint64_t *data;
	size_t data_size;
	const struct wire_usage *usage;
	struct ring_look rings[MAX_EVENTS];
	const struct wire_page *pages[MAX_EVENTS];
	const struct bpf_state *bpf[MAX_PROGS];
	struct wire_sigio sigio[MAX_EVENTS];
	struct wire_signals signals[MAX_EVENTS]; /* 0 if none came, or the guest does not say */
	struct wire_trap traps[MAX_ACTORS];
	uint64_t sample_rate; /* 0 if the guest has seen no change */
	bool flooded;
};

struct observations {
	struct wire_reply header;
	unsigned int count; /* the steps that ended */
	struct observed_step steps[MAX_STEPS];
};

/* Takes up to @step_limit steps, and stops at the first that is damaged. @reply is 8-aligned. */
void observations_parse(struct observations *observations, const void *reply, size_t size,
			unsigned int step_limit);

static inline bool step_succeeded(const struct observed_step *seen)
{
	return seen->status == STEP_DONE && seen->result >= 0;
}

#endif
