/* Events on one asynchronous source, each of which tells what the other should count. */
#ifndef PERFIDY_MODEL_TWINS_H
#define PERFIDY_MODEL_TWINS_H

#include "harness/oracle/model/model.h"

bool have_one_source(const struct event *a, const struct event *b);

/* Whether each hit of this block reaches both filters, or neither. */
bool see_alike(const struct model *model, const struct event *a, const struct event *b);

/* Whether @event has written a sample for each of this block's hits, and all of those were seen. */
bool shows_each_hit(const struct model *model, const struct event *event);

/* Takes @event's hits from the samples of a twin without a filter, if there is one. */
void count_by_witness(struct model *model, struct event *event);

#endif
