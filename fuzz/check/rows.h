/*
 * The rows of a verdict. Each list is a store of findings in a folder of its name, and each row a
 * finding with a before-and-after table.
 */
#ifndef PERFIDY_CHECK_ROWS_H
#define PERFIDY_CHECK_ROWS_H

#include "fuzz/check/accept.h"
#include "harness/base/log.h"
#include "harness/differ/divergence.h"
#include "triage/store.h"

#define TABLE_DOCUMENT "table.json"

enum row_list {
	LIST_REGRESSIONS,
	LIST_CHANGES,
	LIST_FIXED,
	LIST_UNSETTLED, /* it failed on the new kernel only, but too rarely to tell from luck */
	NR_LISTS
};

extern const char *const list_names[NR_LISTS];

/* One worker's view. Start from a zeroed struct with the first three members. */
struct rows {
	const char *folder, *worker;
	const struct accepted *accepted;
	struct finding_list lists[NR_LISTS];
	struct alias *aliases; /* what this worker has traced to a row */
	size_t alias_count;
};

int rows_refresh(struct rows *rows);
void rows_free(struct rows *rows);

/* The folder of the row that a program with @violation and @features repeats, or NULL. */
const char *rows_find(const struct rows *rows, enum row_list list,
		      const struct violation *violation, const char *features);

/* The folder of the row that is a known defect with this main entry, or NULL. */
const char *rows_find_cause(const struct rows *rows, enum row_list list, const char *cause);

int rows_count(const struct rows *rows, const char *row);

/* From now on, programs with this check and these features repeat @row. */
void rows_alias(struct rows *rows, enum row_list list, const struct violation *violation,
		const char *features, const char *row);

/*
 * Saves a finding that has been minimized, as far as it could be, or counts it with a row that
 * says as much. *@row gets that row's folder, which the caller frees.
 */
int rows_add(struct rows *rows, enum row_list list, struct finding *finding, json_t *table,
	     char **row);

/* Appends a line to a table. @step is from 0, or NONE. */
void table_add(json_t *table, int step, const char *quantity, const char *before,
	       const char *after);
void table_add_divergence(json_t *table, const struct divergence *divergence);

#endif
