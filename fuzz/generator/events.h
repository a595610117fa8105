/* The plans of operations on an event's descriptor. */
#ifndef PERFIDY_GENERATOR_EVENTS_H
#define PERFIDY_GENERATOR_EVENTS_H

#include "fuzz/generator/builder.h"

extern const struct plan event_plans[OP_COUNT];

/* Reads an event, and sometimes polls it if it has a ring. */
void add_final_read(struct builder *builder, int event);

/* Does that for each open event, and closes some probes. */
void add_final_reads(struct builder *builder);

#endif
