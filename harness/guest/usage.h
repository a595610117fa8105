/* The clocks and accounts, other than perf's own, that the oracle holds perf's against. */
#ifndef PERFIDY_GUEST_USAGE_H
#define PERFIDY_GUEST_USAGE_H

#include <stdio.h>

#include "harness/guest/shared.h"

void usage_setup(FILE *facts);

/* The performer calls these just before and after it makes @call. */
void usage_begin(struct call *call);
void usage_end(struct call *call);

/* Notes how far the clock with this id is from CLOCK_MONOTONIC. */
void usage_compare_clock(struct call *call, int clock);

#endif
