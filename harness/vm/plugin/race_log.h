/* What the plugin is told of a program's races, and what it sees of them. */
#ifndef PERFIDY_VM_PLUGIN_RACE_LOG_H
#define PERFIDY_VM_PLUGIN_RACE_LOG_H

#include "harness/base/util.h"
#include "harness/vm/plugin/limits.h"

enum switch_outcome {
	SWITCH_MISSED,
	SWITCH_HELD,
	SWITCH_BLOCKED, /* held, until another vCPU had to wait for this one */
};

struct switch_point {
	uint32_t place; /* of an instruction, or NO_PLACE */
	uint32_t skip; /* how often the step passes it first */
	uint32_t hold_ns;
	enum switch_outcome outcome;
	uint32_t idle_ns; /* of the hold; the guest takes it for time that the step has run */
};

/* In place of the places of instructions in the functions for locks. */
enum {
	PLACE_LOCK = NO_PLACE + 1,
	PLACE_SHARED_LOCK,
	PLACE_UNLOCK,
};

/* One by the watched code or by such a function, during a step of a race. */
struct race_access {
	uint64_t address; /* 0 for a call */
	uint32_t by_ns; /* a guest time soon after it, modulo 2^32 */
	uint32_t place;
	uint8_t step, cpu;
	bool is_write;
	bool is_aside; /* on a vCPU with no step: in a worker, or a task that wakes up */
	bool is_remote; /* in an IPI; the step and the vCPU are then its sender's */
};

/* Only a guest with several vCPUs has accesses. */
struct race_log {
	uint32_t began_ns[VM_STEP_LIMIT]; /* a guest time shortly before */
	uint32_t ended_at[VM_STEP_LIMIT]; /* the count by then */
	uint32_t count;
	struct race_access accesses[VM_ACCESS_LIMIT];
};

#endif
