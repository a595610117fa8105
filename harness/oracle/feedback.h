/* What a judged program tells the fuzzer and the status display. */
#ifndef PERFIDY_ORACLE_FEEDBACK_H
#define PERFIDY_ORACLE_FEEDBACK_H

#include "harness/oracle/model/model.h"
#include "harness/oracle/verdict.h"

/* Fills in the verdict's combinations, and the counts of calls in its tally. */
void feedback_collect(const struct model *model, const struct program *program,
		      const struct observations *seen, struct verdict *verdict);

#endif
