/* FORM_ACTORS: an executor hands each step to its actor, as in the guest. */
#ifndef PERFIDY_TRIAGE_REPRO_ACTORS_H
#define PERFIDY_TRIAGE_REPRO_ACTORS_H

#include "triage/repro/writer.h"

void write_actors_test(struct writer *writer);

#endif
