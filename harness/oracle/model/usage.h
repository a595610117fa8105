/*
 * What each task did in the current block, by the clocks and accounts that the guest read around
 * each call. None of those comes from perf. A range is unbounded where the guest could not say.
 */
#ifndef PERFIDY_MODEL_USAGE_H
#define PERFIDY_MODEL_USAGE_H

#include "harness/oracle/model/model.h"

static inline bool task_may_run(const struct task *task)
{
	return task->runs || task->may_run;
}

/* Widens a time by CLOCK_MONOTONIC to the same time by sched_clock(). */
struct range by_sched_clock(const struct model *model, struct range time);

/* The least time that @actor spent in the loop of "spin". */
uint64_t task_spin_time(const struct model *model, int actor);

/* The time that it was on a CPU, and how often it left one and took a page fault. */
struct range task_time(const struct model *model, int actor);
struct range task_switches(const struct model *model, int actor);
struct range task_faults(const struct model *model, int actor);

void commit_usage(struct model *model);

#endif
