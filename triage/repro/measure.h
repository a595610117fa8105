/* Where among the steps a claim's two measures are taken. */
#ifndef PERFIDY_TRIAGE_REPRO_MEASURE_H
#define PERFIDY_TRIAGE_REPRO_MEASURE_H

#include "triage/repro/writer.h"

/* The variable "seen" or "base" if the claim is about the result of step @index, or NULL. */
const char *result_variable(struct writer *writer, int index);

/* What goes before and after the block of steps from @first up to @end. */
void write_marks(struct writer *writer, int first, int end);
void write_measures(struct writer *writer, int first, int end);

#endif
