/* The two clock events, and the timers that make them sample. */
#ifndef PERFIDY_MODEL_TIMER_H
#define PERFIDY_MODEL_TIMER_H

#include "harness/oracle/model/model.h"

/* The nanoseconds that a clock counts in this block. */
struct range clock_count(struct model *model, const struct event *event);

/* The overflows of a sampling clock that this block may show, and those that it must. */
uint64_t timer_most_overflows(const struct model *model, const struct event *event);
uint64_t timer_fewest_samples(struct model *model, const struct event *event);

void commit_timers(struct model *model);

#endif
