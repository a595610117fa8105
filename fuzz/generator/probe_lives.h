/*
 * Short programs that follow one probed place through what happens to it: a uprobe whose consumers
 * and address spaces change, a return probe whose callers block, or a probe that ftrace records.
 */
#ifndef PERFIDY_GENERATOR_PROBE_LIVES_H
#define PERFIDY_GENERATOR_PROBE_LIVES_H

#include "fuzz/generator/builder.h"

/* Adds nothing if the kernel or the focus has no source for the one that it draws. */
void add_probe_life(struct builder *builder);

#endif
