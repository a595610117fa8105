/* The one check of a reproducer. */
#ifndef PERFIDY_TRIAGE_REPRO_CLAIM_H
#define PERFIDY_TRIAGE_REPRO_CLAIM_H

#include "triage/repro/writer.h"

void write_claim(struct writer *writer); /* for FORM_ACTORS */
void write_plain_check(struct writer *writer);

#endif
