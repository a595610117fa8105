/* The values that a probe's fetch arguments take at a hit. */
#ifndef PERFIDY_MODEL_FETCH_VALUE_H
#define PERFIDY_MODEL_FETCH_VALUE_H

#include "harness/oracle/model/entry.h"
#include "harness/oracle/model/model.h"

/* Follows store_trace_args(): appends them to @entry. */
void store_trace_args(const struct model *model, const struct source *source, const struct hit *hit,
		      struct entry *entry);

#endif
