/* The plans of operations on an actor's mappings. */
#ifndef PERFIDY_GENERATOR_MEMORY_H
#define PERFIDY_GENERATOR_MEMORY_H

#include "fuzz/generator/builder.h"

extern const struct plan memory_plans[OP_COUNT];

#endif
