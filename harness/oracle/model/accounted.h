/* The asynchronous sources that the kernel also counts outside perf:
 * switches, migrations, faults. */
#ifndef PERFIDY_MODEL_ACCOUNTED_H
#define PERFIDY_MODEL_ACCOUNTED_H

#include "harness/oracle/model/model.h"

/* Whether each of its hits is at a task switch, and so in the kernel. */
bool counts_switches(const struct event *event);

/* Its hits in this block. The lower bound holds if it is ACTIVE for the block's performer. */
struct range accounted_hits(const struct model *model, const struct event *event);

#endif
