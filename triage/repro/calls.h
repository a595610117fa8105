/*
 * Each operation as a C expression that does what harness/guest/ does for it. One whose row in
 * ops.def describes its call needs nothing here.
 */
#ifndef PERFIDY_TRIAGE_REPRO_CALLS_H
#define PERFIDY_TRIAGE_REPRO_CALLS_H

#include "triage/repro/call.h"

struct call call_of(struct writer *writer, const struct step *step);

#endif
