/* A reproducer while it is being written. */
#ifndef PERFIDY_TRIAGE_REPRO_WRITER_H
#define PERFIDY_TRIAGE_REPRO_WRITER_H

#include "harness/program/state.h"
#include "triage/repro/endings.h"
#include "triage/repro/repro.h"
#include "triage/repro/template.h"
#include "triage/repro/text.h"

#define INDENT "\t\t" /* of the statements in steps() */

struct tasks;

struct variable {
	const char *type, *name;
	const char *rest; /* what follows the name: "[2]", or an initializer */
};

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

	/* The rest is for the plain forms: all but FORM_ACTORS. */
	bool is_plain;
	bool is_direct; /* main() is a0 too */
	bool is_native; /* there is no target file */
	bool is_unfit; /* the test needs something that the form lacks */
	bool can_assert; /* the next statement is in the body of a selftest */
	bool has_executed; /* the next statement follows an exec, so it has no variables */
	struct tasks *tasks;
	FILE *out; /* for the next statement, without indentation */
	struct variable *variables;
	size_t variable_count;
	int ring_pages[MAX_EVENTS];
	unsigned int cgroups; /* those in use, as a set */
	unsigned int sysctls; /* those to put back */
	int open_cgroup; /* the step.task that "cgroup_fd" stands for */
};

void writer_init(struct writer *writer, const struct repro_case *failure);
void writer_free(struct writer *writer);

/* These give text that lasts as long as the writer; the first takes it over. */
const char *writer_keep(struct writer *writer, char *text);
const char *writer_format(struct writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
const char *writer_literal(struct writer *writer, const char *text);

static inline int step_index(const struct writer *writer, const struct step *step)
{
	return step - writer->failure->program->steps;
}

static inline enum ending ending_of(const struct writer *writer, const struct step *step)
{
	return writer->endings[step_index(writer, step)];
}

/* The steps that the test needs, and that neither failed nor were skipped. */
#define for_each_effective_step(step, writer)                                        \
	for_each_step(step, (writer)->failure->program) /* NOLINT */                 \
		if ((unsigned int)step_index(writer, step) < (writer)->step_count && \
		    ending_of(writer, step) != ENDING_FAILED &&                      \
		    ending_of(writer, step) != ENDING_SKIPPED)

bool writer_has_op(const struct writer *writer, enum op op);

/* The guest says nothing about a step that it was still in, so this asks what the guest asks. */
bool is_skipped(const struct writer *writer, const struct step *step);

/* Appends a statement to the test. */
void write_statement(struct writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends one to what a plain form does before its first step. */
void write_preamble(struct writer *writer, const char *statement);

/* Has any form make @call before its first step, once, for @variable if that is not NULL, and give
 * up if that fails. */
void write_setup_call(struct writer *writer, const char *variable, const char *call);

/* Declares a variable of a plain form, once, and gives its name. */
const char *declare(struct writer *writer, const char *type, const char *name, const char *rest);
bool is_declared(const struct writer *writer, const char *name);

/*
 * Statements of a plain form that end the test without a verdict if @failed is true. @what is the
 * call that set errno. In a selftest the first skips, for a missing feature, and the second fails
 * unless @result is 0 or more.
 */
const char *c_skip_if(struct writer *writer, const char *failed, const char *what);
const char *c_must_succeed(struct writer *writer, const char *result, const char *what);

bool measure_is_constant(const struct measure *measure);

/* The measure's object, kept below @count. */
static inline int object_of(const struct measure *measure, unsigned int count)
{
	return (unsigned int)measure->object % count;
}

static inline const struct claim *claim_of(const struct writer *writer)
{
	return &writer->failure->violation->claim;
}

static inline const struct step *step_of(const struct writer *writer, const struct measure *measure)
{
	return &writer->failure->program->steps[(unsigned int)measure->step % MAX_STEPS];
}

#endif
