/* Each kind of measure in C. A stored claim may be damaged, so each number is kept in bounds. */
#ifndef PERFIDY_TRIAGE_REPRO_READINGS_H
#define PERFIDY_TRIAGE_REPRO_READINGS_H

#include "triage/repro/writer.h"

struct reading {
	const char *mark; /* a statement for before its step, or NULL */
	const char *update; /* one for after its step, or NULL */
	const char *value; /* NULL if the call itself stores it */
	bool is_difference; /* of the value before and after the step */
};

/* The actor that has the value, or the EXECUTOR. */
int reader_of(const struct writer *writer, const struct measure *measure);

/* Whether its reading starts before the step. */
bool needs_mark(const struct measure *measure);

struct reading reading_of(struct writer *writer, const struct measure *measure);

#endif
