/* "open" steps: whom an event observes, and how it relates to the others. */
#ifndef PERFIDY_GENERATOR_OPENS_H
#define PERFIDY_GENERATOR_OPENS_H

#include "fuzz/generator/builder.h"

/* The plan of "open". */
bool tune_open(struct builder *builder, struct step *open);

/* Makes @open observe the task or CPU of @model, and the same children. */
void share_context(struct step *open, const struct step *model);

/* Adds an event for BPF programs to write to. Gives its number, or NONE. */
int add_output_event(struct builder *builder);

/* Adds an event that is not inherited, which keeps a task from swapping contexts with its child. */
void add_anchor(struct builder *builder);

/* Adds an event that records what probes and BPF programs do to the kernel's text. */
void add_watcher(struct builder *builder);

#endif
