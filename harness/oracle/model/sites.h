/* Busy places in the kernel: the model cannot list their hits, but knows steps that cause some. */
#ifndef PERFIDY_MODEL_SITES_H
#define PERFIDY_MODEL_SITES_H

#include "harness/program/facts.h"

struct site {
	const char *name; /* of a tracepoint or a function */
	uint64_t ops; /* as bits: each of these steps passes it once, or once for each call */
	uint64_t targets; /* as bits, for "hit" */
	bool nothing_else; /* an actor passes it in no other way */
};

/* Each gives NULL for any other place. */
const struct site *site_of_tracepoint(const struct facts *facts, uint64_t id);
const struct site *site_of_function(const struct facts *facts, uint64_t address);

/* How often the performer of @step passes @site because of it, if the step succeeds. */
uint64_t site_passes(const struct site *site, const struct step *step);

#endif
