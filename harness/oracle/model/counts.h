/* Counts at the end of a block, and what a read teaches the model. */
#ifndef PERFIDY_MODEL_COUNTS_H
#define PERFIDY_MODEL_COUNTS_H

#include "harness/oracle/model/model.h"

/* Settles each event's hits. The rings must have been read. */
void predict_counts(struct model *model);

/* Takes each value that was read as the count, and adds the block's hits. */
void commit_counts(struct model *model);

#endif
