/* Makes a program as small and plain as a predicate allows. It runs nothing itself. */
#ifndef PERFIDY_TRIAGE_MINIMIZER_H
#define PERFIDY_TRIAGE_MINIMIZER_H

#include "harness/program/program.h"

enum answer {
	ANSWER_NO,
	ANSWER_YES, /* the candidate fails in the same way, and becomes the best so far */
	ANSWER_STOP,
};

typedef enum answer minimizer_predicate(const struct program *candidate, void *context);

enum minimizer_depth {
	MINIMIZE_CUTS, /* take away steps, actors, races, fields, bits and hits; lower values */
	MINIMIZE_SWAPS, /* also put the plainest equivalent in place of each part */
};

/*
 * Changes @program until no single change is accepted, and then gives true; false if the predicate
 * stopped it first. No candidate is asked about twice, and their order depends only on the answers.
 */
bool minimize(struct program *program, enum minimizer_depth depth, minimizer_predicate *predicate,
	      void *context);

/* Tries to take @count items away from @first on, and gives how many the list then has. */
typedef size_t chunk_cutter(size_t first, size_t count, void *context);

/* Offers @cut a whole list, then its halves, quarters and so on, each from the end backwards. */
void cut_in_chunks(size_t length, chunk_cutter *cut, void *context);

#endif
