#ifndef PERFIDY_GENERATOR_RACE_TRIALS_H
#define PERFIDY_GENERATOR_RACE_TRIALS_H

#include "fuzz/generator/builder.h"

/* Draws two operations, makes what each of them needs, and races them on two CPUs. */
void add_race_trial(struct builder *builder);

#endif
