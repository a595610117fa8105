/* What a new event counts. */
#ifndef PERFIDY_GENERATOR_SOURCES_H
#define PERFIDY_GENERATOR_SOURCES_H

#include "fuzz/generator/builder.h"

/* Gives an "open" step a source of this kind. It may first add a step that defines a probe. */
void draw_source(struct builder *builder, struct step *open, enum theme source);

/* One of the hardware events that the modelled PMU has. */
void draw_counter_event(struct builder *builder, struct event_attr *attr);

#endif
