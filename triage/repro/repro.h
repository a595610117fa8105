/* Turns a failing program into one standalone C file. docs/reproducers.md describes the file. */
#ifndef PERFIDY_TRIAGE_REPRO_H
#define PERFIDY_TRIAGE_REPRO_H

#include "harness/program/facts.h"
#include "harness/program/program.h"

struct violation;

/* How a reproducer ends. */
enum repro_status {
	REPRO_PASSES,
	REPRO_SHOWS,
	REPRO_UNTESTED,
};

/*
 * The C text, which the caller frees. It depends on the arguments alone, and needs no compiler or
 * guest. @facts are those of the kernel that failed; without them (NULL), no step is left out for
 * want of a kernel feature.
 */
char *repro_text(const struct program *program, const struct violation *violation,
		 const char *title, const struct facts *facts);

#endif
