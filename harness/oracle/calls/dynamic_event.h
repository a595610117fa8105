/* The checks on a "define" step for the probes that only dynamic_events takes. */
#ifndef PERFIDY_ORACLE_CALLS_DYNAMIC_EVENT_H
#define PERFIDY_ORACLE_CALLS_DYNAMIC_EVENT_H

#include "harness/oracle/calls/call.h"

/* Follows trace_fprobe_create_internal(), for a tracepoint probe too. */
void check_fprobe(const struct model *model, struct call *call, const struct source *source);

/* Follows __trace_eprobe_create(). */
void check_eprobe(const struct model *model, struct call *call);

#endif
