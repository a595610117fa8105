/* Sound bounds for what the model cannot follow hit by hit: clocks, faults, switches and races. */
#ifndef PERFIDY_MODEL_ASYNC_H
#define PERFIDY_MODEL_ASYNC_H

#include "harness/oracle/model/model.h"

/* Clocks and times run on sched_clock(), and the steps are timed with CLOCK_MONOTONIC. */
#define CLOCK_SLACK_NS 20000

/* With HZ=1000, the shortest that a kernel can have. */
#define TICK_NS 1000000

/* More often than an actor is switched in during one step, but for once a tick. */
#define SWITCHES_IN_A_STEP 8

/*
 * Lets each task of the block run for a moment, and notes what may move meanwhile. It is called
 * before and after the steps, as a task is on its CPU under both the old state and the new.
 */
void let_tasks_run(struct model *model);

/* The same for the present moment, with the tasks that are scheduled in. */
void note_running_events(struct model *model);

/* Adds the fewest and the most hits to each event that is asynchronous, racing or disturbed. */
void bound_async_events(struct model *model);

/* The most hits that any one source gets from the block's steps. */
uint64_t most_hits(const struct block *block);

#endif
