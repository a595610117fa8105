/*
 * Writes a finding's folder. What is written depends on the finding alone: it has no clock, PID or
 * campaign path in it. A failure or a kill at any point leaves the folder sound.
 */
#ifndef PERFIDY_TRIAGE_SAVE_H
#define PERFIDY_TRIAGE_SAVE_H

#include "triage/finding.h"

/*
 * Gives a finding from finding_new() its id and path, and makes the folder with a count of one.
 * Gives -EEXIST, with nothing logged, if the campaign has that folder already. A damaged folder
 * is passed over for another id.
 */
int finding_create(struct finding *finding, const char *campaign, const char *worker);

/*
 * After finding_create() has failed: leaves a marker, which the store lists as a damage, and tries
 * the user's cache instead. Gives lines for the user that say so and hold the program. The caller
 * frees them.
 */
char *finding_rescue(struct finding *finding, const char *worker);

/* Stores the minimal example, and writes the report and the reproducer anew. */
int finding_save_minimal(const struct finding *finding);

/* Writes only the report and the reproducer anew. */
int finding_save_report(const struct finding *finding);

/* Stores its versions, and writes the report anew. */
int finding_save_versions(const struct finding *finding);

/* @guest is a guest_key(). */
int finding_save_recheck(struct finding *finding, const char *guest, bool fixed);
int finding_forget_recheck(const struct finding *finding);

/* Adds one to the share of @worker, which @count, if not NULL, then gets. */
int finding_count_repeat(const struct finding *finding, const char *worker, uint64_t *count);

/* One worker's share. A damaged one is named and counts as 0: it is not worth losing a finding. */
uint64_t count_read(const char *path);

#endif
