/* Minimizes a finding on a guest: the minimizer's predicate, and the epoch around the program. */
#ifndef PERFIDY_TRIAGE_SHRINK_H
#define PERFIDY_TRIAGE_SHRINK_H

#include "triage/finding.h"

struct shrink_progress {
	unsigned int attempts;
	size_t programs; /* of the best epoch so far */
	unsigned int steps; /* of its last program */
};

struct shrink_options {
	/* Counted in runs of one program, never in time, so that the result repeats.
	 * 0: no limit. */
	unsigned int budget;
	bool cuts_only;
	/* Where timing matters, end by trying each cut in a fresh guest too. */
	bool thorough;
	/* Optional. Called before each attempt; true ends the search with the best so far. */
	bool (*should_stop)(const struct shrink_progress *progress, void *context);
	/* Optional. Called with each candidate that shows; false turns it down all the same. */
	bool (*approves)(const struct example *candidate, void *context);
	void *context;
};

/*
 * Starts from the finding's best example, and sets its minimal one and all that goes with it.
 * Writes no file. The result has shown the same rule and check in a fresh guest, unless the rate
 * says that nothing did. An error changes nothing.
 */
int shrink_finding(struct finding *finding, struct harness *harness,
		   const struct shrink_options *options);

#endif
