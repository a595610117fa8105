/* The operations that a plain form spells in its own way. */
#ifndef PERFIDY_TRIAGE_REPRO_PLAIN_CALLS_H
#define PERFIDY_TRIAGE_REPRO_PLAIN_CALLS_H

#include "triage/repro/call.h"

/* The expression is NULL for one that is spelled as with actors. */
struct call plain_call_of(struct writer *writer, const struct step *step);

#endif
