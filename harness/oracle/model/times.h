/* time_enabled and time_running. */
#ifndef PERFIDY_MODEL_TIMES_H
#define PERFIDY_MODEL_TIMES_H

#include "harness/oracle/model/model.h"

/* Works out how long each event was enabled, and ran, in this block. */
void predict_times(struct model *model);

/* Adds that to each event's totals, or takes them from a read. */
void commit_times(struct model *model);

#endif
