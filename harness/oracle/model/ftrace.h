/* What ftrace records of the probes that a program has enabled there. */
#ifndef PERFIDY_ORACLE_MODEL_FTRACE_H
#define PERFIDY_ORACLE_MODEL_FTRACE_H

#include "harness/oracle/model/model.h"
#include "harness/program/fields.h"

void ftrace_hit(struct model *model, const struct hit *hit);

/* Tasks may run now, and pass the probes whose hits the model cannot list. */
void ftrace_runs(struct model *model);

/* The enabled probes may get any number of lines in this block. */
void ftrace_forget(struct model *model, enum cause cause);

/* Removing any dynamic event empties the buffer. */
void ftrace_may_be_cleared(struct model *model);

/* The lines of @probe that the buffer has now. */
struct range ftrace_lines(const struct model *model, int probe);

/* The filter of an eprobe's definition, or NULL. */
const char *eprobe_filter(const struct step *definition);

/* The field of the tracepoint that an eprobe's argument "[NAME=]$FIELD[:TYPE]" names, if any. */
bool eprobe_field(const struct source *under, const char *argument, struct traced_field *field);

#endif
