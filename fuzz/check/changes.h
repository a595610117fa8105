/* Follows up the differences between two runs of a program, as far as a row of changes. */
#ifndef PERFIDY_CHECK_CHANGES_H
#define PERFIDY_CHECK_CHANGES_H

#include "fuzz/check/inquiry.h"

/* What the program's own runs say of the known defects. */
struct suspicion {
	variant_set variants; /* those whose preconditions it has met, on either kernel */
	bool has_garbled_records; /* both kernels have one that spoils them */
};

/* @trials has the pair of runs, and gets more.  */
int changes_examine(struct inquiry *inquiry, const struct program *program, struct trials *trials,
		    const struct suspicion *suspicion);

#endif
