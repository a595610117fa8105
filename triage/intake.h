/* What a campaign's worker does with violations: count repeats, record and minimize the rest. */
#ifndef PERFIDY_TRIAGE_INTAKE_H
#define PERFIDY_TRIAGE_INTAKE_H

#include "harness/harness.h"

struct intake_options {
	bool never_minimizes; /* so a new finding is announced as it is saved */
	const char *campaign; /* its folder */
	/* A file name that no other live worker of the campaign has: "0" for the only one. */
	const char *worker;
	/* Optional. The user's files, for findings to name when the harness runs a kept copy. */
	const char *kernel, *vmlinux;
	/*
	 * Optional. Called before each run that intake makes, so it can serve as a heartbeat. True
	 * ends the work early; the best result so far is kept.
	 */
	bool (*should_stop)(void *context);
	/* Optional. Called for each finding that this worker adds, once its title is settled. */
	void (*on_finding)(const char *title, const char *path, bool known, void *context);
	/*
	 * Optional, in place of standard error. Gets whole lines for the user when a finding cannot
	 * be saved: its title, its program and, if it could be kept elsewhere, where.
	 */
	void (*on_unsaved)(const char *text, void *context);
	void *context;
};

struct intake;

/* The strings of @options must outlive the intake. */
int intake_open(const struct intake_options *options, struct intake **intake);
void intake_close(struct intake *intake); /* takes NULL */

/*
 * Call it straight after a harness_run() whose verdict has violations. A repeat costs one small
 * write. A known defect is saved, and minimized much later. Anything else is saved and then
 * minimized on @harness, which takes seconds, ends the epoch and overwrites what @outcome points
 * to: use the outcome's edges first. An error, such as a full disk, leaves the store sound, and
 * each finding that it kept out has gone to on_unsaved.
 */
int intake_record(struct intake *intake, struct harness *harness, const struct program *program,
		  const struct outcome *outcome);

/*
 * For one worker, when a campaign starts. Runs each finding from another guest on this one, once,
 * and notes whether it is fixed; then minimizes those that a killed worker left raw. It runs
 * nothing in a new campaign. However soon it is stopped, only what was gone on this guest is fixed.
 */
int intake_resume(struct intake *intake, struct harness *harness);

#endif
