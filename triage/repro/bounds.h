/*
 * Two bounds in a claim are facts of the run that failed, and a correct kernel need not keep to
 * them. The reproducer works these out for itself, in its variable "bound".
 */
#ifndef PERFIDY_TRIAGE_REPRO_BOUNDS_H
#define PERFIDY_TRIAGE_REPRO_BOUNDS_H

#include "triage/repro/writer.h"

enum own_bound {
	BOUND_STORED, /* the claim's own range will do */
	BOUND_AGE, /* time_enabled or a clock, against the time since the open */
	BOUND_CONTENTS, /* header.size of a sample, against the lengths in that sample */
};

enum own_bound own_bound_of(struct writer *writer);
void write_bound_mark(struct writer *writer, int first, int end);
void write_bound(struct writer *writer, int first, int end);

#endif
