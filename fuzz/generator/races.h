/* Race blocks. With two CPUs, a campaign then looks for their switch points. */
#ifndef PERFIDY_GENERATOR_RACES_H
#define PERFIDY_GENERATOR_RACES_H

#include "fuzz/generator/builder.h"

/* Two or three steps about one open event, on different CPUs if there are two. */
void add_race(struct builder *builder);

/* Nothing if @actor is NONE. */
void add_migration(struct builder *builder, int actor, int cpu);

#endif
