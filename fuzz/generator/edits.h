/* Single changes to a program that keep most of its sense. It must have a step. */
#ifndef PERFIDY_GENERATOR_EDITS_H
#define PERFIDY_GENERATOR_EDITS_H

#include "fuzz/generator/builder.h"

enum edit_kind {
	EDIT_VARYING,
	EDIT_ADDING, /* it gives the program more steps, or an attr more fields */
	NR_EDIT_KINDS
};

void edit_once(struct builder *builder, enum edit_kind kind);

/* Removing the maker of an event, a BPF program or an actor removes its users too. */
void remove_step(struct builder *builder);

/* The same call on the same event, with fresh arguments. False if others depend on the step. */
bool redraw_step(struct builder *builder);

#endif
