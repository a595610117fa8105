/* The memory that a check's supervisor shares with its workers. */
#ifndef PERFIDY_CHECK_BOARD_H
#define PERFIDY_CHECK_BOARD_H

#include <stdatomic.h>

#include "harness/oracle/rules/violation.h"

#define SHARED_FAILURE_LIMIT 128

/* All are 64-bit sums. */
struct check_counts {
	uint64_t programs;
	uint64_t with_events; /* programs that opened an event on both kernels */
	uint64_t values; /* compared */
	uint64_t cut_short; /* programs of which a part means something else in the other build */
	uint64_t dismissed; /* programs whose differences were the work of timing */
	uint64_t both; /* programs that fail on both kernels */
	uint64_t explained; /* programs that differ in what a fixed defect had spoiled */
	uint64_t harness_faults;
	uint64_t judged[NR_RULES]; /* checks of the new kernel */
};

/* What fails on both kernels. */
struct shared_failure {
	char title[256];
	uint64_t count;
};

struct desk {
	struct check_counts counts;
	struct shared_failure both[SHARED_FAILURE_LIMIT];
	atomic_size_t both_count;
	const char *_Atomic activity; /* a constant, or NULL while it runs new programs */
	char failure[512]; /* why the worker gave up, or "" */
};

struct board {
	atomic_bool stop; /* start no more programs */
	_Atomic double deadline; /* clock_seconds() at which to drop any work */
	atomic_uint_fast64_t started; /* programs */
	atomic_uint rows_saved;
	atomic_uint_fast64_t *line_runs; /* programs that ran each line of the patch; shared too */
	struct desk desks[];
};

#endif
