/*
 * Runs a program that has a race again, with switch points at its conflicts. Those that are new to
 * the worker come first, so that in time each pair of conflicting instructions is split once.
 */
#ifndef PERFIDY_CAMPAIGN_RACE_SEARCH_H
#define PERFIDY_CAMPAIGN_RACE_SEARCH_H

#include "harness/base/rng.h"
#include "harness/harness.h"

struct race_search;

struct race_search *race_search_new(uint64_t seed);
void race_search_free(struct race_search *search);

/* Call it after each run. @is_promising: its children would not all fail, or cost too much. */
void race_search_observe(struct race_search *search, const struct program *program,
			 const struct outcome *outcome, bool is_promising);

/* False if there is nothing to try. */
bool race_search_next(struct race_search *search, const struct harness *harness,
		      struct program *program);

#endif
