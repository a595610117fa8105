/* Drawing and adding one step of any operation, by its row and its plan. */
#ifndef PERFIDY_GENERATOR_STEPS_H
#define PERFIDY_GENERATOR_STEPS_H

#include "fuzz/generator/builder.h"

/* By the weights of their rows. */
enum op draw_op(struct builder *builder);

/* False if there is no sense in it now. For @event, NONE means any. */
bool draw_step(struct builder *builder, enum op op, int event, struct step *step);

/* These add the step and its plan's follow-up, at times after a copy that is meant to fail. */
const struct step *add_step(struct builder *builder, const struct step *step);
const struct step *add_op(struct builder *builder, enum op op, int event);
void add_own(struct builder *builder, enum op op, int actor); /* with no field set */

/* Another ready actor than @actor, forked if need be; or NONE. */
int other_actor(struct builder *builder, int actor);

#endif
