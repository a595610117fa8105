/* The function that fills in a perf_event_attr and opens or modifies an event with it. */
#ifndef PERFIDY_TRIAGE_REPRO_ATTR_H
#define PERFIDY_TRIAGE_REPRO_ATTR_H

#include "triage/repro/writer.h"

/* Writes a function for a step that has an attr, and gives a call of it. */
const char *write_attr_function(struct writer *writer, const struct step *step);

/* The same for a plain form, in which the attr is a variable. */
const char *write_attr_variable(struct writer *writer, const struct step *step);

#endif
