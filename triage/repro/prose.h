/* A failure in prose, for a reader who knows the kernel and not perfidy. */
#ifndef PERFIDY_TRIAGE_REPRO_PROSE_H
#define PERFIDY_TRIAGE_REPRO_PROSE_H

#include "triage/repro/repro.h"

struct prose {
	char *steps; /* as in "open a uprobe event on a task, fork a child, and..."; NULL if too
			many */
	char *quantity; /* what was wrong, or NULL if the claim names nothing */
	char *expected, *seen;
};

void prose_write(const struct repro_case *failure, struct prose *prose);
void prose_free(struct prose *prose);

#endif
