/* The plans of operations on BPF programs. */
#ifndef PERFIDY_GENERATOR_BPF_H
#define PERFIDY_GENERATOR_BPF_H

#include "fuzz/generator/builder.h"

extern const struct plan bpf_plans[OP_COUNT];

/* An old program of the right type for @event, or a new one; or NONE. */
int load_bpf_for(struct builder *builder, int event);

/* Attaches an old or a new program to @event, or for NONE to any that has none. */
void add_bpf(struct builder *builder, int event);

#endif
