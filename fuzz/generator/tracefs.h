/* The plans of operations on probes defined through tracefs. */
#ifndef PERFIDY_GENERATOR_TRACEFS_H
#define PERFIDY_GENERATOR_TRACEFS_H

#include "fuzz/generator/builder.h"

extern const struct plan tracefs_plans[OP_COUNT];

/* Gives an old or a new probe of @type, or NONE. An fprobe may stand in for a kprobe. */
int define_probe(struct builder *builder, uint32_t type);

#endif
