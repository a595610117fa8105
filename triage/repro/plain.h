/* The plain forms: the calls one after another in main(), and one check. */
#ifndef PERFIDY_TRIAGE_REPRO_PLAIN_H
#define PERFIDY_TRIAGE_REPRO_PLAIN_H

#include "triage/repro/writer.h"

/* Sets @writer->is_unfit instead, if the form cannot test the failure. */
void write_plain_test(struct writer *writer);

#endif
