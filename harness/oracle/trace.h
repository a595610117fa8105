/* Shows a person what a block did. */
#ifndef PERFIDY_ORACLE_TRACE_H
#define PERFIDY_ORACLE_TRACE_H

#include "harness/oracle/model/model.h"

void trace_block(FILE *out, const struct model *model);

#endif
