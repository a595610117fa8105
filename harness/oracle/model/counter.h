/* What an event of the modelled PMU counts, and how often it overflows. */
#ifndef PERFIDY_MODEL_COUNTER_H
#define PERFIDY_MODEL_COUNTER_H

#include "harness/oracle/model/model.h"

/*
 * Whether it keeps all its counts and overflows. PEBS loses what comes in the shadow of a record,
 * and with two vCPUs an NMI may be late by the other's whole turn.
 */
bool counter_keeps_up(const struct model *model, const struct event *event);

/* What may be missing from a count of @instructions. */
uint64_t counter_slack(const struct event *event, uint64_t instructions);

/* In this block. Each needs the block's times. */
struct range counter_count(struct model *model, const struct event *event);
struct range counter_overflows(struct model *model, const struct event *event);
uint64_t counter_time_in_spin(const struct model *model, const struct event *event); /* at least */
uint64_t counter_time_beside_spin(const struct model *model,
				  const struct event *event); /* at most */

void commit_counters(struct model *model);

#endif
