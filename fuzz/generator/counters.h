/* Programs for a hardware PMU: known loops, too many events for the counters, and sampling. */
#ifndef PERFIDY_GENERATOR_COUNTERS_H
#define PERFIDY_GENERATOR_COUNTERS_H

#include "fuzz/generator/builder.h"

/* Into an empty program. */
void add_counter_trial(struct builder *builder);

#endif
