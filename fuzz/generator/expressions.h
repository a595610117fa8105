/* The small languages of tracing: event filters, and a probe's fetch arguments. */
#ifndef PERFIDY_GENERATOR_EXPRESSIONS_H
#define PERFIDY_GENERATOR_EXPRESSIONS_H

#include "fuzz/generator/draft.h"

/* Hits mostly pass arguments below this, so that a filter takes some and leaves others. */
#define USUAL_ARGUMENTS 8

/* Writes a filter on the fields of the event that @open opened to a text member. */
void draw_filter(struct draft *draft, const struct step *open, char *filter);

/* Fills in the arguments of a "define" step that has its site. */
void draw_fetch(struct draft *draft, struct step *define);

/* Puts one mistake, of a kind that its parser has a message for, in a filter or in arguments. */
void spoil_filter(struct draft *draft, char *filter);
void spoil_fetch(struct draft *draft, char *fetch);

#endif
