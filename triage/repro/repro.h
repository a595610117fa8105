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
};

/* A program, and what it showed. */
struct repro_case {
	const struct program *program;
	const struct violation *violation;
	const char *title;
	const char *release; /* of the kernel that failed */
	const char *endings; /* from endings_text() in endings.h */
};

/* The C text, which the caller frees. It depends on @failure alone: no compiler, no guest. */
char *repro_text(const struct repro_case *failure);

#endif
