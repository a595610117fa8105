/*
 * Short programs that give the oracle something to hold an event against where it cannot foresee
 * the hits: a twin of the event, a long known time on the CPU, or a low limit on the rate of
 * samples.
 */
#ifndef PERFIDY_GENERATOR_TRIALS_H
#define PERFIDY_GENERATOR_TRIALS_H

#include "fuzz/generator/builder.h"

/* Adds nothing if the kernel or the focus has no source for the one that it draws. */
void add_trial(struct builder *builder);

#endif
