/*
 * Folders are never moved or removed, so a path that was once listed always replays. Which of them
 * show one bug is decided when they are listed, from their contents alone.
 */
#include "triage/store.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/oracle/known.h"
#include "harness/program/features.h"
#include "triage/document.h"

/* A defect may have become known since it was found. */
static void match_known(struct finding *finding, const struct known_list *known)
{
	AUTO_FREE struct program *program = NULL;
	const struct known_defect *defect;

	if (finding->known || !finding->minimized)
		return;
	program = xzalloc(sizeof(*program));
	example_program(&finding->minimal, program);
	defect =
		known_by_title(known, finding->guest.release, &finding->minimal.violation, program);
	if (!defect)
		return;
	finding->known = true;
	free(finding->title);
	finding->title = xstrdup(defect->title);
}

/* A summary that is not minimized has no violation, but a known defect's title names it too. */
static void find_cause(struct finding *finding, const struct known_list *known)
{
	const struct likeness *likeness = &finding->minimal.violation.likeness;
	const struct known_entry *entry =
		likeness_is_evidence(likeness) ? known_find(known, likeness->defect) : NULL;

	for (size_t i = 0; !entry && finding->known && i < known->count; i++) {
		if (!strcmp(known->entries[i].defect.title, finding->title))
			entry = &known->entries[i];
	}
	finding->cause = xstrdup(entry ? known_cause(entry) : NULL);
	finding->is_side_effect = entry && entry->same_cause_as;
}

void finding_list_add(struct finding_list *list, const char *path)
{
	struct finding *finding;
	char *cause = finding_try_summary(path, &finding);

	if (cause)
		*ARRAY_APPEND(list->damages, list->damaged) =
			(struct damage){ .path = xstrdup(path), .cause = cause };
	else
		*ARRAY_APPEND(list->items, list->count) = finding;
}

/* The marker is void once the finding has been saved after all. */
static void add_unsaved(struct finding_list *list, const char *marker)
{
	AUTO_FREE char *folder = xmemdup(marker, strlen(marker) - strlen(SUFFIX_UNSAVED));
	AUTO_FREE char *refuge = cache_path(FOLDER_REFUGE);

	if (is_folder(folder))
		return;
	*ARRAY_APPEND(list->damages, list->damaged) = (struct damage){
		.path = xstrdup(marker),
		.cause =
			xasprintf("%s: this finding could not be saved; look for it in %s/findings "
				  "or in the campaign's output, and then remove this file",
				  marker, refuge),
	};
}

int store_scan(const char *campaign, struct finding_list *list)
{
	AUTO_FREE char *folder = xasprintf("%s/findings", campaign);
	struct path_list entries = { 0 };
	struct known_list known = { 0 };
	int error = 0;

	*list = (struct finding_list){ 0 };
	if (file_exists(folder))
		error = known_load_all(&known) ?: folder_list(folder, "", &entries);
	for (size_t i = 0; i < entries.count; i++) {
		if (is_folder(entries.paths[i]))
			finding_list_add(list, entries.paths[i]);
		else if (ends_with(entries.paths[i], SUFFIX_UNSAVED))
			add_unsaved(list, entries.paths[i]);
	}
	for (size_t i = 0; i < list->count; i++) {
		match_known(list->items[i], &known);
		find_cause(list->items[i], &known);
	}
	known_free(&known);
	path_list_free(&entries);
	return error;
}

static bool is_console(const struct finding *finding)
{
	return !strcmp(finding->rule, rule_names[RULE_CONSOLE]);
}

bool finding_covers(const struct finding *finding, const char *features)
{
	return is_console(finding) || features_include(features, finding->features) ||
	       (finding->variant && features_include(features, finding->variant));
}

static bool has_symptom(const struct finding *finding, const struct finding *of)
{
	size_t length = strlen(of->rule);

	if (!strcmp(finding->rule, of->rule) && !strcmp(finding->check, of->check))
		return true;
	for (size_t i = 0; i < finding->symptom_count; i++) {
		const char *symptom = finding->symptoms[i];

		if (starts_with(symptom, of->rule) && starts_with(symptom + length, ": ") &&
		    !strcmp(symptom + length + 2, of->check))
			return true;
	}
	return false;
}

/* Which of two findings names a bug better. Among equals the older stays, and so does its id. */
static int compare_merit(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left;
	const struct finding *b = *(struct finding *const *)right;
	int order = b->known - a->known;

	order = order ?: a->is_side_effect - b->is_side_effect;
	order = order ?: b->complete - a->complete;
	order = order ?: (int)features_count(a->features) - (int)features_count(b->features);
	order = order ?: strcmp(a->title, b->title);
	order = order ?: (a->serial > b->serial) - (a->serial < b->serial);
	return order ?: strcmp(a->id ?: "", b->id ?: "");
}

static bool same_bug(const struct finding *finding, const struct finding *other)
{
	if (finding->cause && other->cause && finding->known == other->known &&
	    !strcmp(finding->cause, other->cause))
		return true;
	/* Such titles are whole identities, whatever the programs. */
	if (finding->known || other->known || is_console(finding) || is_console(other))
		return !strcmp(finding->title, other->title);
	if (!strcmp(finding->title, other->title))
		return true;
	/* One program showing both checks links them; the features keep two bugs apart. */
	return (has_symptom(other, finding) || has_symptom(finding, other)) &&
	       finding_covers(finding, other->features);
}

bool finding_absorbs(const struct finding *finding, const struct finding *other)
{
	return same_bug(finding, other) && compare_merit(&finding, &other) < 0;
}

static int compare_for_display(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left;
	const struct finding *b = *(struct finding *const *)right;

	return a->known - b->known ?: strcmp(a->title, b->title);
}

static void merge(struct finding_list *list)
{
	AUTO_FREE size_t *heads = xreallocarray(NULL, list->count, sizeof(*heads));
	size_t kept = 0;

	qsort(list->items, list->count, sizeof(struct finding *), compare_merit);
	for (size_t i = 0; i < list->count; i++) {
		struct finding *finding = list->items[i], *head;
		size_t better = 0;

		heads[i] = i;
		while (better < i && !same_bug(list->items[better], finding))
			better++;
		if (better == i)
			continue;
		heads[i] = heads[better];
		head = list->items[heads[i]];
		head->count += finding->count;
		head->memory_safety |= finding->memory_safety;
		head->fixed &= finding->fixed;
	}
	for (size_t i = 0; i < list->count; i++) {
		if (heads[i] == i)
			list->items[kept++] = list->items[i];
		else
			finding_free(list->items[i]);
	}
	list->count = kept;
	qsort(list->items, list->count, sizeof(struct finding *), compare_for_display);
}

int store_list(const char *campaign, struct finding_list *list)
{
	int error = store_scan(campaign, list);

	if (list->count)
		merge(list);
	return error;
}

void finding_list_free(struct finding_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		finding_free(list->items[i]);
	for (size_t i = 0; i < list->damaged; i++) {
		free(list->damages[i].path);
		free(list->damages[i].cause);
	}
	free(list->items);
	free(list->damages);
	*list = (struct finding_list){ 0 };
}
