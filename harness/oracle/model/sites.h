/* Busy places in the kernel: the model cannot list their hits, but knows steps that cause some. */
#ifndef PERFIDY_MODEL_SITES_H
#define PERFIDY_MODEL_SITES_H

#include "harness/program/facts.h"

struct hit_site {
	const char *name; /* of a tracepoint or a function */
	/* Each of these steps passes it once. */
	enum op ops[2];
	unsigned int op_count;
	uint32_t targets; /* as bits: a "hit" of each passes it once for each call */
	bool is_blocking; /* calls/blocking.c follows its passes */
	bool at_each_switch;
	bool nothing_else; /* an actor passes it in no other way */
};

/* Each gives NULL for any other place. */
const struct hit_site *site_of_tracepoint(const struct facts *facts, uint64_t id);
const struct hit_site *site_of_function(const struct facts *facts, uint64_t address);

/* How often the performer of @step passes @site because of it, if the step succeeds. */
uint64_t site_passes(const struct hit_site *site, const struct step *step);

#endif
