/* The places at which the order of two racing steps can matter, and switch points aimed at them. */
#ifndef PERFIDY_CONFLICTS_H
#define PERFIDY_CONFLICTS_H

#include "harness/harness.h"

/*
 * An instruction at which a step touched memory that another step of its race touched too, one of
 * them writing, and with no lock in common; or the one after such a write. Taking a lock is such an
 * access, and counts for the call that leads to it.
 */
struct conflict {
	unsigned int step;
	uint32_t place, rival_place;
	uint32_t skip; /* how often the step had run that instruction before */
	bool splits_a_pair; /* the step has only just used that word, or let go of a lock */
	uint32_t ns; /* by when it got there, from its start */
};

/* In the order of the run. The caller frees the list. @outcome is the harness's latest. */
struct conflict *conflicts_find(const struct program *program, const struct outcome *outcome,
				size_t *count);

/*
 * Makes @conflict its step's switch point. That step then starts first, and its rivals while it is
 * held; with @keeps_order, all start as before. False if the place has no name of its own.
 */
bool conflict_aim(const struct conflict *conflict, const struct harness *harness, bool keeps_order,
		  struct program *program);

#endif
