/* What the steps of a race leave uncertain. */
#ifndef PERFIDY_CALLS_RACE_H
#define PERFIDY_CALLS_RACE_H

#include "harness/oracle/model/model.h"

/* Whether the step was made, and may change any state. */
bool step_changes_state(const struct step *step, const struct observed_step *seen);

/* Whether a step may have been given a descriptor that had been closed and used again. */
bool race_reuses_descriptor(const struct block *block);

/*
 * The ioctls on one group take turns at its context's mutex, so each order of them is a whole
 * answer. Sets the block's order to the one that model->order stands for.
 */
void choose_order(struct model *model);

/*
 * Marks the events that are racing, which lasts for this block. Forgets each quantity that two
 * steps have met at, which lasts until something sets it.
 */
void settle_race(struct model *model);

#endif
