/* A failure in prose, for a reader who knows the kernel and not perfidy. */
#ifndef PERFIDY_TRIAGE_REPRO_STORY_H
#define PERFIDY_TRIAGE_REPRO_STORY_H

#include "triage/repro/repro.h"

struct story {
	char *steps; /* as in "open a uprobe event on a task, fork a child, and..."; NULL if too
			many */
	char *quantity; /* what was wrong, or NULL if the claim names nothing */
	char *expected, *seen;
};

void story_tell(const struct repro_case *failure, struct story *story);
void story_free(struct story *story);

#endif
