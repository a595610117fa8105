#include "fuzz/check/rows.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/json.h"
#include "harness/program/features.h"
#include "triage/document.h"
#include "triage/save.h"

/* After this many searches into one check, further programs count as repeats. */
#define SEARCHES_PER_CHECK 4

const char *const list_names[NR_LISTS] = {
	[LIST_REGRESSIONS] = "regressions",
	[LIST_CHANGES] = "changes",
	[LIST_FIXED] = "fixed",
	[LIST_UNSETTLED] = "unsettled",
};

struct alias {
	enum row_list list;
	enum rule rule;
	char *check, *features, *row;
	bool is_accepted;
};

int rows_refresh(struct rows *rows)
{
	int error = 0;

	for (int list = 0; !error && list < NR_LISTS; list++) {
		AUTO_FREE char *store = xasprintf("%s/%s", rows->folder, list_names[list]);

		finding_list_free(&rows->lists[list]);
		error = store_scan(store, &rows->lists[list]);
	}
	return error;
}

void rows_free(struct rows *rows)
{
	for (int list = 0; list < NR_LISTS; list++)
		finding_list_free(&rows->lists[list]);
	for (size_t i = 0; i < rows->alias_count; i++) {
		free(rows->aliases[i].check);
		free(rows->aliases[i].features);
		free(rows->aliases[i].row);
	}
	free(rows->aliases);
}

const char *rows_find_cause(const struct rows *rows, enum row_list list, const char *cause)
{
	const struct finding_list *findings = &rows->lists[list];

	for (size_t i = 0; i < findings->count; i++) {
		if (findings->items[i]->cause && !strcmp(findings->items[i]->cause, cause))
			return findings->items[i]->path;
	}
	return NULL;
}

/* An accepted change must not stand for programs that only share its check. */
static const char *find_alias(const struct rows *rows, enum row_list list,
			      const struct violation *violation, const char *features)
{
	const char *fallback = NULL;
	size_t searches = 0;

	for (size_t i = 0; i < rows->alias_count; i++) {
		const struct alias *alias = &rows->aliases[i];

		if (alias->list != list || alias->rule != violation->rule ||
		    strcmp(alias->check, violation->check) != 0)
			continue;
		if (rule_is_crash(alias->rule) || features_include(features, alias->features))
			return alias->row;
		if (!alias->is_accepted && searches++ == 0)
			fallback = alias->row;
	}
	return searches >= SEARCHES_PER_CHECK ? fallback : NULL;
}

const char *rows_find(const struct rows *rows, enum row_list list,
		      const struct violation *violation, const char *features)
{
	const struct finding_list *findings = &rows->lists[list];
	const char *row = find_alias(rows, list, violation, features);

	if (!row && likeness_is_evidence(&violation->likeness))
		row = rows_find_cause(rows, list, violation->likeness.cause);
	for (size_t i = 0; !row && i < findings->count; i++) {
		const struct finding *finding = findings->items[i];

		/* A row that time has cut short is minimized when its program comes again. */
		if ((finding->complete || rule_is_crash(violation->rule)) &&
		    !strcmp(finding->rule, rule_names[violation->rule]) &&
		    !strcmp(finding->check, violation->check) && finding_covers(finding, features))
			row = finding->path;
	}
	return row;
}

int rows_count(const struct rows *rows, const char *row)
{
	return finding_count_repeat(&(struct finding){ .path = (char *)row }, rows->worker, NULL);
}

static bool folder_is_accepted(const struct rows *rows, const char *row)
{
	const struct finding_list *changes = &rows->lists[LIST_CHANGES];

	for (size_t i = 0; i < changes->count; i++) {
		const struct finding *change = changes->items[i];

		if (!strcmp(change->path, row))
			return is_accepted(rows->accepted, change->check, change->features);
	}
	return false;
}

void rows_alias(struct rows *rows, enum row_list list, const struct violation *violation,
		const char *features, const char *row)
{
	const struct alias alias = { .list = list,
				     .rule = violation->rule,
				     .check = xstrdup(violation->check),
				     .features = xstrdup(features),
				     .row = xstrdup(row),
				     .is_accepted = folder_is_accepted(rows, row) };

	*ARRAY_APPEND(rows->aliases, rows->alias_count) = alias;
}

static int save(const struct rows *rows, enum row_list list, struct finding *finding, json_t *table)
{
	AUTO_FREE char *store = xasprintf("%s/%s", rows->folder, list_names[list]);
	int error = finding_create(finding, store, rows->worker);

	if (error && error != -EEXIST) {
		AUTO_FREE char *rescued = finding_rescue(finding, rows->worker);

		print_safely(stderr, "%s", rescued);
		return error;
	}
	return document_write(finding->path, TABLE_DOCUMENT, json_pack("{sO}", "table", table)) ?:
		       finding_save_minimal(finding);
}

int rows_add(struct rows *rows, enum row_list list, struct finding *finding, json_t *table,
	     char **row)
{
	const struct finding_list *findings = &rows->lists[list];
	int error = rows_refresh(rows);

	*row = NULL;
	finding->serial = findings->count + findings->damaged;
	for (size_t i = 0; !*row && i < findings->count; i++) {
		if (finding_absorbs(findings->items[i], finding))
			*row = xstrdup(findings->items[i]->path);
	}
	if (error || *row)
		return error ?: rows_count(rows, *row);
	error = save(rows, list, finding, table) ?: rows_refresh(rows);
	*row = xstrdup(finding->path);
	return error;
}

void table_add(json_t *table, int step, const char *quantity, const char *before, const char *after)
{
	json_array_append_new(table,
			      json_pack("{so so so so}", "step",
					step < 0 ? json_null() : json_integer(step + 1), "quantity",
					json_from_text(quantity), "before", json_from_text(before),
					"after", json_from_text(after)));
}

void table_add_divergence(json_t *table, const struct divergence *divergence)
{
	const struct observable *before = divergence->before;
	AUTO_FREE char *quantity =
		before->event == NONE ?
			xasprintf("%s of %s", before->what, before->of) :
			xasprintf("%s of %s (e%d)", before->what, before->of, before->event);
	char old[200], new[200];

	observable_print(before, old, sizeof(old));
	observable_print(divergence->after, new, sizeof(new));
	table_add(table, before->claim.seen.kind ? before->step : NONE, quantity, old, new);
}
