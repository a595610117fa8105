#include "triage/listing.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/json.h"
#include "harness/base/log.h"
#include "triage/store.h"

#define TEXT_FILE_LIMIT (64 << 20)

static json_t *add_row(struct listing *listing, const char *title, const char *rule, uint64_t count,
		       bool known, const char *path)
{
	json_t *row = json_pack("{so so sI sb so}", "title", json_from_text(title), "rule",
				json_from_text(rule), "count", (json_int_t)count, "known", known,
				"path", json_from_text(path));

	json_array_append_new(listing->rows, row);
	return row;
}

static int annotate(struct symbolizer *symbolizer, const struct console_report *report,
		    const char *path, char **text)
{
	AUTO_FREE char *origin = xasprintf("%s:%zu", path, report->line);
	int error = symbolizer_check_report(symbolizer, report, origin);

	if (!error)
		*text = symbolizer_annotate(symbolizer, report);
	return error;
}

int listing_add_logs(struct listing *listing, const struct log_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct log_finding *finding = &findings->list[i];
		const struct console_report *report = &finding->report;
		AUTO_FREE char *annotated = NULL;

		if (listing->symbolizer &&
		    annotate(listing->symbolizer, report, finding->path, &annotated))
			return -EINVAL;
		json_object_update_new(
			add_row(listing, report->title, rule_names[RULE_CONSOLE], finding->count,
				false, finding->path),
			json_pack("{sI ss sb sb so}", "line", (json_int_t)report->line, "kind",
				  console_kind_name(report->kind), "memory_safety",
				  finding->memory_safety, "truncated", report->truncated, "report",
				  json_from_text(annotated ?: report->text)));
	}
	return 0;
}

/* Replaces @console, the text of the file @path, with its report of this @title, annotated. */
static int annotate_console(struct symbolizer *symbolizer, const char *title, const char *path,
			    char **console)
{
	struct console_reports reports;
	char *annotated = NULL;
	int error = 0;

	console_parse(*console, strlen(*console), &reports);
	for (size_t i = 0; i < reports.count && !error && !annotated; i++) {
		if (!strcmp(reports.list[i].title, title))
			error = annotate(symbolizer, &reports.list[i], path, &annotated);
	}
	console_reports_free(&reports);
	if (annotated) {
		free(*console);
		*console = annotated;
	}
	return error;
}

static int add_stored(struct listing *listing, const struct finding *finding)
{
	bool crash = !strcmp(finding->rule, rule_names[RULE_CONSOLE]);
	bool symbolize = crash && listing->symbolizer;
	AUTO_FREE char *report = finding_file(finding, FINDING_REPORT);
	AUTO_FREE char *raw = finding_file(finding, crash ? FINDING_CONSOLE : FINDING_PROGRAM);
	const char *shown = !symbolize && file_exists(report) ? report : raw;
	AUTO_FREE char *text = NULL;
	bool damaged = file_read(shown, TEXT_FILE_LIMIT, &text, NULL);

	listing->damaged += damaged;
	if (!damaged && symbolize &&
	    annotate_console(listing->symbolizer, finding->check, shown, &text))
		return -EINVAL;
	json_object_update_new(
		add_row(listing, finding->title, finding->rule, finding->count, finding->known,
			finding->path),
		json_pack("{so sb sb sb sb sb so so}", "id", json_from_text(finding->id), "damaged",
			  damaged, "memory_safety", finding->memory_safety, "minimized",
			  finding->minimized, "fixed", finding->fixed, "pmu_model",
			  finding->guest.has_pmu_model, "inexact",
			  json_from_text(finding->guest.inexact), "report", json_from_text(text)));
	return 0;
}

static void add_damage(struct listing *listing, const struct damage *damage)
{
	AUTO_FREE char *title = xasprintf("damaged finding: %s", basename(damage->path));

	log_note("%s", damage->cause);
	listing->damaged++;
	json_object_update_new(
		add_row(listing, title, "damaged", 1, false, damage->path),
		json_pack("{sb so}", "damaged", true, "report", json_from_text(damage->cause)));
}

/* Takes over @list. */
static int add_list(struct listing *listing, struct finding_list *list)
{
	int error = 0;

	for (size_t i = 0; i < list->damaged; i++)
		add_damage(listing, &list->damages[i]);
	for (size_t i = 0; !error && i < list->count; i++)
		error = add_stored(listing, list->items[i]);
	finding_list_free(list);
	return error;
}

int listing_add_campaign(struct listing *listing, const char *folder)
{
	struct finding_list list;

	return store_list(folder, &list) ?: add_list(listing, &list);
}

int listing_add_finding(struct listing *listing, const char *path)
{
	AUTO_FREE char *folder = finding_folder(path);
	struct finding_list list = { 0 };

	finding_list_add(&list, folder);
	return add_list(listing, &list);
}
