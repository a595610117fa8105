/* The code that a reproducer's hits run, and that its probes are set on. */
#ifndef PERFIDY_TRIAGE_REPRO_TARGETS_H
#define PERFIDY_TRIAGE_REPRO_TARGETS_H

#include "triage/repro/writer.h"

/* A target's offset in the file that has it. */
const char *c_target(struct writer *writer, int target);

/* Of a native form: the target as a function of the reproducer's own. */
const char *c_own_target(struct writer *writer, int target);

/* Fills the target file with those that are in use. */
void write_target_file(struct writer *writer);

#endif
