/* What the plugin is told of a program's races, and what it sees of them. */
#ifndef PERFIDY_VM_PLUGIN_RACE_LOG_H
#define PERFIDY_VM_PLUGIN_RACE_LOG_H

#include "harness/base/util.h"
#include "harness/vm/plugin/limits.h"

/* The longest hold: long enough for an RCU grace period, and the callbacks that wait for it. */
#define VM_HOLD_NS 40000000

enum switch_outcome {
	SWITCH_MISSED,
	SWITCH_HELD,
	SWITCH_BLOCKED, /* held, until another vCPU had to wait for this one */
};

struct switch_point {
	uint32_t place; /* of an instruction, or NO_PLACE */
	uint32_t skip; /* how often the step passes it first */
	enum switch_outcome outcome;
};

/* One by the watched code, or with NO_PLACE by a lock function, during a step of a race. */
struct race_access {
	uint64_t address;
	uint32_t by_ns; /* a guest time soon after it, modulo 2^32 */
	uint32_t place : 24, step : 7, is_write : 1;
};

/* Only a guest with several vCPUs has accesses. */
struct race_log {
	uint32_t began_ns[VM_STEP_LIMIT]; /* a guest time shortly before */
	uint32_t count;
	struct race_access accesses[VM_ACCESS_LIMIT];
};

#endif
