/*
 * How each step of a run ended. A claim holds only if the steps before it end as they did, so a
 * reproducer leaves out those that were skipped and gives up when another ends differently.
 */
#ifndef PERFIDY_TRIAGE_REPRO_ENDINGS_H
#define PERFIDY_TRIAGE_REPRO_ENDINGS_H

#include "harness/base/util.h"
#include "harness/program/step.h"

enum ending {
	ENDING_UNKNOWN, /* the kernel hung or panicked first */
	ENDING_SUCCEEDED,
	ENDING_FAILED,
	ENDING_SKIPPED,
	ENDING_KILLED,
};

/*
 * The form that findings store: a word for each step in a guest's @reply, as in "ok failed
 * skipped killed". The caller frees it.
 */
char *endings_text(const void *reply, size_t size);

/* Any text is safe, and so is NULL. */
void endings_parse(const char *text, enum ending endings[MAX_STEPS]);

#endif
