/*
 * More events for a program that is already written. Its tasks, probes and hits are most of its
 * cost, so each further attr that is judged on the same hits comes cheap.
 */
#ifndef PERFIDY_GENERATOR_LISTENERS_H
#define PERFIDY_GENERATOR_LISTENERS_H

#include "fuzz/generator/builder.h"

/* Each listener has the scope of one of the program's events, and an attr of its own. */
void add_listeners(struct builder *builder);

#endif
