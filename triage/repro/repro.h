/* Turns a failing program into one standalone C file. docs/reproducers.md describes the file. */
#ifndef PERFIDY_TRIAGE_REPRO_H
#define PERFIDY_TRIAGE_REPRO_H

#include "harness/oracle/verdict.h"
#include "harness/program/program.h"

/* How a reproducer ends. */
enum repro_status {
	REPRO_PASSES,
	REPRO_SHOWS,
	REPRO_UNTESTED,
	REPRO_STATUS_COUNT
};

#define REPRO_RACE_SECONDS 10 /* how long a reproducer keeps trying a race */

/* The ways to write one, from the most faithful to the plainest. */
enum repro_form {
	FORM_ACTORS, /* the executor and its actors, as in the guest */
	FORM_CHILD_MAPPED, /* a0 is a child of main(), and hits run in the guest's target file */
	FORM_DIRECT_MAPPED, /* main() is both the executor and a0 */
	FORM_CHILD, /* as those two, but a hit is a statement of C */
	FORM_DIRECT,
	FORM_COUNT
};

extern const char *const repro_form_names[FORM_COUNT];

/* A program, and what it showed. */
struct repro_case {
	const struct program *program;
	const struct violation *violation;
	const char *title;
	const char *release; /* of the kernel that failed */
	const char *endings; /* from endings_text() in endings.h */
	const char *console; /* of that run, or NULL */
	enum repro_form form;
	const char *selftest; /* for kselftest_harness.h: the stem of its file; or NULL */
};

/*
 * The C text, which the caller frees, or NULL if the form cannot test this failure; FORM_ACTORS
 * always can. It depends on @failure alone: no compiler, no guest.
 */
char *repro_text(const struct repro_case *failure);

/* The plainest form that has a text, whatever @failure names. */
enum repro_form repro_plainest_form(const struct repro_case *failure);

/* Whether the violation is that the steps do not end, whoever says so. */
bool repro_expects_hang(const struct violation *violation);

/* The seconds after which a reproducer takes one run of the steps for a hang. */
unsigned int repro_time_limit(const struct program *program);

#endif
