#include "fuzz/check/verdict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/campaign/state.h"
#include "fuzz/check/inquiry.h"
#include "harness/base/json.h"
#include "harness/program/features.h"
#include "triage/document.h"
#include "triage/gaps.h"

/* Fewer features would make a regression stand for changes that have nothing to do with it. */
#define FEATURES_TO_STAND_FOR 2

struct tally_of_rows {
	struct finding_list lists[NR_LISTS];
	size_t unaccepted;
	char *problem; /* the first reason why the lists cannot be trusted to be whole, or NULL */
};

static void note_problem(struct tally_of_rows *rows, const char *problem)
{
	rows->problem = rows->problem ?: xstrdup(problem);
}

static void read_lists(struct tally_of_rows *rows, const char *folder)
{
	for (int list = 0; list < NR_LISTS; list++) {
		AUTO_FREE char *store = xasprintf("%s/%s", folder, list_names[list]);

		if (store_list(store, &rows->lists[list]))
			note_problem(rows, log_last());
		for (size_t i = 0; i < rows->lists[list].damaged; i++) {
			log_note("%s", rows->lists[list].damages[i].cause);
			note_problem(rows, log_last());
		}
	}
}

/* The table is only a convenience, so a row that has lost it still counts. */
static json_t *table_of(const struct finding *row)
{
	AUTO_FREE char *path = finding_file(row, TABLE_DOCUMENT);
	json_t *document = NULL, *table;

	if (file_exists(path))
		document_read(path, &document);
	table = json_incref(json_object_get(document, "table"));
	json_decref(document);
	return table ?: json_array();
}

/* Whether @row's table has the first line of @change's, at any step. */
static bool shows_same(const struct finding *row, const struct finding *change)
{
	json_t *table = table_of(row), *own = table_of(change), *first = json_array_get(own, 0);
	bool shows = false;

	json_object_del(first, "step");
	for (size_t i = 0; i < json_array_size(table); i++) {
		json_object_del(json_array_get(table, i), "step");
		shows |= json_equal(json_array_get(table, i), first);
	}
	json_decref(table);
	json_decref(own);
	return shows;
}

static struct finding *find_cause(const struct finding_list *regressions,
				  const struct finding *change)
{
	for (size_t i = 0; i < regressions->count; i++) {
		struct finding *regression = regressions->items[i];

		if (regression->complete &&
		    (features_include(change->features, regression->features) ||
		     features_include(change->variant ?: "", regression->features)) &&
		    (features_count(regression->features) >= FEATURES_TO_STAND_FOR ||
		     shows_same(regression, change)))
			return regression;
	}
	return NULL;
}

static bool has_title(const struct finding_list *list, const struct finding *row)
{
	for (size_t i = 0; i < list->count; i++) {
		if (!strcmp(list->items[i]->rule, row->rule) &&
		    !strcmp(list->items[i]->check, row->check))
			return true;
	}
	return false;
}

/* A change that needs all that a regression needs is that regression, where no rule can see it. */
static bool is_folded(struct tally_of_rows *rows, enum row_list list, const struct finding *row)
{
	struct finding *cause =
		list == LIST_CHANGES ? find_cause(&rows->lists[LIST_REGRESSIONS], row) : NULL;

	if (cause)
		cause->count += row->count;
	return cause || (list == LIST_UNSETTLED && has_title(&rows->lists[LIST_REGRESSIONS], row));
}

static json_t *row_to_json(const struct finding *row)
{
	AUTO_FREE char *reproducer = finding_file(row, FINDING_REPRO);

	return json_pack("{so so so sI sb sb so so so}", "title", json_from_text(row->title),
			 "path", json_from_text(row->path), "rule", json_from_text(row->rule),
			 "count", (json_int_t)row->count, "minimized", row->complete,
			 "memory_safety", row->memory_safety, "program",
			 json_from_text(row->minimized ? example_text(&row->minimal) : NULL),
			 "table", table_of(row), "reproducer", json_from_text(reproducer));
}

/* Last to first, so that the regressions' counts include what was folded into them. */
static void add_lists(json_t *verdict, struct tally_of_rows *rows, const struct accepted *accepted)
{
	json_t *lists[NR_LISTS];

	for (int list = NR_LISTS - 1; list >= 0; list--) {
		lists[list] = json_array();
		for (size_t i = 0; i < rows->lists[list].count; i++) {
			const struct finding *row = rows->lists[list].items[i];
			bool is_intended = is_accepted(accepted, row->check, row->features);
			json_t *json;

			if (is_folded(rows, list, row))
				continue;
			json = row_to_json(row);
			if (list == LIST_CHANGES)
				json_object_set_new(json, "accepted", json_boolean(is_intended));
			rows->unaccepted += list == LIST_CHANGES && !is_intended;
			json_array_append_new(lists[list], json);
		}
	}
	for (int list = 0; list < NR_LISTS; list++)
		json_object_set_new(verdict, list_names[list], lists[list]);
}

static void note_unused_acceptances(const struct check_plan *plan,
				    const struct finding_list *changes)
{
	for (size_t i = 0; i < plan->accepted.count; i++) {
		bool is_used = false;

		for (size_t n = 0; n < changes->count; n++)
			is_used |=
				acceptance_covers(&plan->accepted.list[i], changes->items[n]->check,
						  changes->items[n]->features);
		if (!is_used)
			log_note("%s:%zu: no such change was seen", plan->accept_path,
				 plan->accepted.list[i].line);
	}
}

const char *line_state(const struct patch *patch, const struct check_totals *totals, size_t index)
{
	if (!line_is_changed(&patch->lines[index]))
		return NULL;
	return totals->line_runs[index]		 ? LINE_RUN :
	       patch->lines[index].address_count ? LINE_NOT_RUN :
						   LINE_NOT_BUILT;
}

static void add_lines(json_t *verdict, const struct patch *patch, const struct check_totals *totals)
{
	json_t *lines = json_array();
	json_t *sums = json_pack("{si si si}", LINE_RUN, 0, LINE_NOT_RUN, 0, LINE_NOT_BUILT, 0);

	for (size_t i = 0; i < patch->count; i++) {
		const struct patch_line *line = &patch->lines[i];
		const char *state = line_state(patch, totals, i);
		enum side side = line->sign == '+' ? SIDE_NEW : SIDE_OLD;

		if (!state)
			continue;
		json_array_append_new(lines,
				      json_pack("{so si ss ss sI so}", "file",
						json_from_text(line->files[side]), "line",
						line->numbers[side], "change",
						side == SIDE_NEW ? "added" : "removed", "state",
						state, "programs", (json_int_t)totals->line_runs[i],
						"text", json_from_text(line->text)));
		json_object_set_new(sums, state,
				    json_integer((json_int_t)state_count(sums, state) + 1));
	}
	json_object_set_new(verdict, "lines", lines);
	json_object_set_new(verdict, "line_totals", patch->count ? sums : json_null());
	if (!patch->count)
		json_decref(sums);
}

static json_t *kernel_to_json(const struct planned_kernel *kernel)
{
	return json_pack("{so so ss so si}", "path", json_from_text(kernel->path), "release",
			 json_from_text(kernel->release), "hash", kernel->hash, "append",
			 json_from_text(kernel->options.append), "cpus", kernel->options.cpus);
}

static void add_totals(json_t *verdict, const struct check_totals *totals)
{
	const struct check_counts *counts = &totals->counts;
	json_t *both = json_array(), *rules = json_object(), *count;
	const char *title;

	json_object_foreach(totals->both, title, count)
		json_array_append_new(both, json_pack("{ss sO}", "title", title, "count", count));
	for (int rule = 0; rule < NR_RULES; rule++)
		json_object_set_new(rules, rule_names[rule],
				    json_integer((json_int_t)counts->judged[rule]));
	json_object_update_new(
		verdict, json_pack("{sI sf sI sI sI sI sI sI so so}", "runs", counts->programs,
				   "seconds", totals->seconds, "values_compared", counts->values,
				   "compared_in_part", counts->cut_short, "dismissed_as_timing",
				   counts->dismissed, "harness_faults", counts->harness_faults,
				   "explained_by_fixes", counts->explained, "failing_on_both",
				   counts->both, "both", both, "checks", rules));
}

static char *why_pending(const char *folder)
{
	AUTO_FREE char *pending = xasprintf("%s/" PENDING_FOLDER, folder);
	struct path_list files = { 0 };
	char *reason = NULL;

	if (folder_list(pending, PROGRAM_SUFFIX, &files))
		reason = xstrdup(log_last());
	else if (files.count)
		reason =
			xasprintf("it ended before it had settled what differs in %s; run it again "
				  "to go on",
				  files.paths[0]);
	path_list_free(&files);
	return reason;
}

/* Why empty lists would prove nothing, or NULL. */
static char *why_untested(const json_t *verdict, const struct check_plan *plan,
			  const struct check_ending *ending, const char *problem)
{
	const json_t *lines = json_object_get(verdict, "line_totals");

	if (*ending->problem || problem)
		return xstrdup(*ending->problem ? ending->problem : problem);
	if (!ending->programs)
		return xstrdup("the time ran out before any program had run");
	if (!ending->totals.counts.with_events)
		return xstrdup("no program has opened an event on both kernels");
	if (json_array_size(json_object_get(verdict, list_names[LIST_UNSETTLED])))
		return xstrdup("a rule failed on the new kernel only, but too rarely to tell "
			       "whether the patch is behind it");
	if (plan->patch.count && !state_count(lines, LINE_RUN) &&
	    !json_array_size(json_object_get(verdict, list_names[LIST_FIXED])))
		return xstrdup(state_count(lines, LINE_NOT_RUN) ?
				       "no changed line has run" :
				       "no changed line is built into this kernel as code");
	return why_pending(plan->request->folder);
}

json_t *verdict_make(const struct check_plan *plan, const struct check_ending *ending)
{
	AUTO_FREE char *page = xasprintf("%s/" VERDICT_PAGE, plan->request->folder);
	AUTO_FREE char *seed = xasprintf("%" PRIu64, plan->request->seed), *untested = NULL;
	json_t *verdict = json_pack("{sn sn sn}", "verdict", "status", "untested");
	struct tally_of_rows rows = { 0 };
	bool has_regressed;

	read_lists(&rows, plan->request->folder);
	add_lists(verdict, &rows, &plan->accepted);
	note_unused_acceptances(plan, &rows.lists[LIST_CHANGES]);
	add_lines(verdict, &plan->patch, &ending->totals);
	add_totals(verdict, &ending->totals);
	untested = why_untested(verdict, plan, ending, rows.problem);
	has_regressed = rows.lists[LIST_REGRESSIONS].count;
	json_object_update_new(
		verdict,
		json_pack("{ss si so so so sb ss so so so}", "verdict",
			  has_regressed	  ? "regression" :
			  rows.unaccepted ? "changed" :
			  untested	  ? "untested" :
					    "clean",
			  "status", exit_status_for(has_regressed || rows.unaccepted, !untested),
			  "untested", json_from_text(untested), "base",
			  kernel_to_json(&plan->kernels[SIDE_OLD]), "kernel",
			  kernel_to_json(&plan->kernels[SIDE_NEW]), "rules",
			  !plan->request->no_rules, "seed", seed, "inexact",
			  json_from_text(plan->inexact), "accept_file",
			  json_from_text(plan->accept_path), "page", json_from_text(page)));
	for (int list = 0; list < NR_LISTS; list++)
		finding_list_free(&rows.lists[list]);
	free(rows.problem);
	return verdict;
}
