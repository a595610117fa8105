/*
 * The memory that a supervisor shares with its own workers. Their counts live here, so that a
 * killed worker takes none with it.
 */
#ifndef PERFIDY_CAMPAIGN_CREW_H
#define PERFIDY_CAMPAIGN_CREW_H

#include <limits.h>
#include <stdatomic.h>

#include "fuzz/campaign/stats.h"

#define MAX_JOBS 1024

/* Where a worker finds the memory: high enough for AFL++ to leave alone. */
#define CREW_FD 190

enum member_end {
	MEMBER_DIED, /* it said nothing */
	MEMBER_DONE,
	MEMBER_RETIRED, /* it wants a fresh engine */
};

struct member {
	struct worker_stats stats;
	uint64_t seed;
	uint64_t runs_left;
	_Atomic double heartbeat; /* clock_seconds() */
	enum member_end end;
};

struct crew {
	char folder[PATH_MAX];
	char guest[8 * PATH_MAX]; /* JSON */
	char focus[1024];
	bool feedback;
	bool minimize;
	bool stop_on_finding;
	double clock_origin; /* the clock_seconds() at which the campaign's clock was 0 */
	atomic_uint_fast64_t runs; /* of the whole campaign, as far as is known here */
	atomic_bool stop;
	struct member members[MAX_JOBS];
};

/* Gives zeroed memory, and the descriptor to pass on as CREW_FD. */
int crew_create(struct crew **crew, int *fd);
int crew_join(struct crew **crew);
void crew_leave(struct crew *crew); /* takes NULL */

double crew_clock(const struct crew *crew);

#endif
