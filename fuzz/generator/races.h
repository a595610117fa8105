/* Race blocks. With two CPUs, a campaign then looks for their switch points. */
#ifndef PERFIDY_GENERATOR_RACES_H
#define PERFIDY_GENERATOR_RACES_H

#include "fuzz/generator/builder.h"

/* Two or three steps about one open event, on different CPUs if there are two. */
void add_race(struct builder *builder);

/* Mostly one that takes an event, its ring, its program or its task apart, or is hurt by that. */
enum op draw_racing_op(struct builder *builder);

/*
 * The same block, with these two operations if they can be had. False if one of its steps is
 * unlikely to reach @event.
 */
bool add_race_of(struct builder *builder, int event, const enum op wanted[2]);

/* Nothing if @actor is NONE. */
void add_migration(struct builder *builder, int actor, int cpu);

#endif
