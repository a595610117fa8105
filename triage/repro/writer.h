/* A reproducer while it is being written. */
#ifndef PERFIDY_TRIAGE_REPRO_WRITER_H
#define PERFIDY_TRIAGE_REPRO_WRITER_H

#include "harness/program/state.h"
#include "triage/repro/endings.h"
#include "triage/repro/repro.h"
#include "triage/repro/template.h"
#include "triage/repro/text.h"

#define INDENT "\t\t" /* of the statements in steps() */

struct writer {
	const struct repro_case *failure;
	struct template *file;
	enum ending endings[MAX_STEPS];
	unsigned int step_count; /* those that the test needs */

	struct program_state state; /* after the steps written so far */
	unsigned int dup_is_older; /* the events whose older descriptor is eN_dup, not eN */

	unsigned int link_sizes[MAX_PROGS]; /* the sites of each multi-probe link */
	char **texts;
	size_t text_count;
};

/* These give text that lasts as long as the writer; the first takes it over. */
const char *writer_keep(struct writer *writer, char *text);
const char *writer_format(struct writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
const char *writer_literal(struct writer *writer, const char *text);

static inline int step_index(const struct writer *writer, const struct step *step)
{
	return step - writer->failure->program->steps;
}

/* Appends a statement to steps(). */
void write_statement(struct writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);

/* The measure's object, kept below @count. */
static inline int object_of(const struct measure *measure, unsigned int count)
{
	return (unsigned int)measure->object % count;
}

#endif
