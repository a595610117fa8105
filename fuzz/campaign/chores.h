/* What a supervisor does between tending workers: progress, history, sweeping and the report. */
#ifndef PERFIDY_CAMPAIGN_CHORES_H
#define PERFIDY_CAMPAIGN_CHORES_H

#include <sys/types.h>

#include "fuzz/campaign/progress.h"

struct chores {
	const struct campaign *campaign;
	struct progress progress;
	double next_look, next_sweep, next_report; /* clock_seconds() */
	pid_t reporter;
	double report_began;
};

void chores_start(struct chores *chores, const struct campaign *campaign);

/* Does those that are due. An error means that the campaign should stop. */
int chores_do(struct chores *chores);
void chores_child_ended(struct chores *chores, pid_t pid);

/* Brings the history and the report up to date, and releases @chores. */
int chores_finish(struct chores *chores);

#endif
