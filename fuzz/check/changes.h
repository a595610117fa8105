/* Follows up the differences between two runs of a program, as far as a row of changes. */
#ifndef PERFIDY_CHECK_CHANGES_H
#define PERFIDY_CHECK_CHANGES_H

#include "fuzz/check/inquiry.h"

/* @trials has the pair of runs, and gets more. @variants are those that either run met. */
int changes_examine(struct inquiry *inquiry, const struct program *program, struct trials *trials,
		    variant_set variants);

#endif
