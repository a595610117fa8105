/* Making, checking and taking apart single steps, by their rows. */
#ifndef PERFIDY_PROGRAM_STEPS_H
#define PERFIDY_PROGRAM_STEPS_H

#include "harness/program/ops.h"

/* The fields of an operation by number: its own, those of the attr, those of every step, NULL. */
const struct field *op_field(enum op op, unsigned int index);

/* The row of this name that applies to @step, or NULL. */
const struct field *step_field(const struct step *step, const char *name);

/* A step with each field at its fallback. */
struct step step_new(enum op op, int actor);

void step_clear_switch(struct step *step);
void step_leave_race(struct step *step);

/* Whether a number in its expect= is one of the words that it fills in, and not its result. */
bool step_gives_words(const struct step *step);

/* Why the language forbids this step, or NULL. */
const char *step_problem(const struct step *step);

#define for_each_named_kind(kind) \
	for (enum object kind = OBJECT_ACTOR; (kind) <= OBJECT_PROBE; (kind)++) /* NOLINT */

/* Of a kind that has names: those, and the operation that makes one. */
const struct name *object_names(enum object kind);
enum op object_maker(enum object kind);

#define MAX_MENTIONS 2

/*
 * Finds the members of @step that name an object of @kind, and gives their number. The one that it
 * makes comes first, and its performer last.
 */
unsigned int step_mentions(const struct step *step, enum object kind, int32_t *found[MAX_MENTIONS]);

/* The object of @kind that @step makes, or NONE. */
int step_makes(const struct step *step, enum object kind);

#endif
