/* When a known defect excuses a violation. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/oracle/known.h"
#include "harness/program/facts.h"
#include "harness/program/features.h"

struct release {
	unsigned int series; /* KERNEL_VERSION() */
	unsigned int point; /* 0 if there is none, as in Debian's "6.1.0-40" */
	bool is_candidate;
};

static struct release release_of(const char *text)
{
	unsigned int numbers[3] = { 0 };
	char *rest = (char *)text;

	for (size_t i = 0; i < ARRAY_SIZE(numbers) && (!i || *rest == '.'); i++)
		numbers[i] = strtoul(rest + !!i, &rest, 10) % 1000;
	return (struct release){ .series = KERNEL_VERSION(numbers[0], numbers[1]),
				 .point = numbers[2],
				 .is_candidate = !numbers[2] && strstr(rest, "rc") };
}

/* A release candidate may be older than any fix of its release. */
static bool has_fix(struct release kernel, struct release fix)
{
	if (kernel.series != fix.series)
		return !fix.point && kernel.series > fix.series;
	return kernel.point >= fix.point && !kernel.is_candidate;
}

bool known_is_fixed(const struct known_entry *entry, const char *release)
{
	struct release kernel = release_of(release);

	for (size_t i = 0; i < entry->fixed_in.count; i++) {
		if (has_fix(kernel, release_of(entry->fixed_in.items[i])))
			return true;
	}
	return entry->was_gone || kernel.series > entry->last_version;
}

bool known_was_seen_on(const struct known_entry *entry, const char *release)
{
	for (size_t i = 0; i < entry->seen_on.count; i++) {
		if (release_of(entry->seen_on.items[i]).series == release_of(release).series)
			return true;
	}
	return false;
}

enum known_standing known_standing(const struct known_list *list, const struct known_entry *entry,
				   const char *release)
{
	bool is_fixed = known_is_fixed(entry, release);

	switch (list->measure ? list->measure(entry, list->context) : PRESENCE_UNKNOWN) {
	case PRESENCE_PRESENT:
		return is_fixed ? STANDING_RELAPSED : STANDING_PRESENT;
	case PRESENCE_ABSENT:
		return STANDING_ABSENT;
	default:
		return is_fixed || release_of(release).series < entry->first_version ?
			       STANDING_UNEXPECTED :
			       STANDING_ASSUMED;
	}
}

static bool names_check(const struct strings *patterns, const struct violation *violation)
{
	AUTO_FREE char *check = xasprintf("%s: %s", rule_names[violation->rule], violation->check);

	for (size_t i = 0; i < patterns->count; i++) {
		if (!fnmatch(patterns->items[i], check, 0))
			return true;
	}
	return false;
}

bool known_excuses(const struct known_entry *entry, const struct violation *violation)
{
	return !entry->excuses.count || names_check(&entry->excuses, violation);
}

/* @list is what follows a title's wording: nothing, or " (FEATURES)". */
static bool has_features(const char *list, const struct program *program)
{
	AUTO_FREE char *needed = NULL, *present = NULL;

	if (!starts_with(list, " (") || !ends_with(list, ")"))
		return !*list;
	needed = xmemdup(list + 2, strlen(list) - 3);
	present = program_features(program);
	return features_include(present, needed);
}

bool known_covers(const struct known_entry *entry, const struct program *program)
{
	const char *title = entry->defect.title, *list = strrchr(title, '(');

	return !list || list == title || list[-1] != ' ' || !ends_with(list, ")") ||
	       has_features(list - 1, program);
}

static bool fits(const struct known_entry *entry, const struct program *program, variant_set met,
		 const struct violation *violation)
{
	AUTO_FREE char *wording = NULL;

	if (entry->variant != NONE)
		return met & VARIANT(entry->variant) && violation->rule == RULE_CONSOLE &&
		       names_check(&entry->excuses, violation);
	if (entry->excuses.count)
		return names_check(&entry->excuses, violation) && known_covers(entry, program);
	wording = violation_title(violation, "");
	return starts_with(entry->defect.title, wording) &&
	       has_features(entry->defect.title + strlen(wording), program);
}

static void mark_effects(const struct known_entry *entry, const struct violation *cause,
			 struct verdict *verdict)
{
	for_each_violation(violation, verdict) {
		if (!violation->known && violation->step >= cause->step &&
		    names_check(&entry->effects, violation))
			known_mark(entry, cause->likeness.standing, violation);
	}
}

void known_match(const struct known_list *list, const char *release, const struct program *program,
		 variant_set met, struct verdict *verdict)
{
	for_each_violation(violation, verdict) {
		for (size_t i = 0; i < list->count && !violation->known; i++) {
			const struct known_entry *entry = &list->entries[i];

			if (fits(entry, program, met, violation))
				known_mark(entry, known_standing(list, entry, release), violation);
			if (violation->known)
				mark_effects(entry, violation, verdict);
		}
	}
}

/* The witness was asked when the violation was found, and gave it no excuse. */
static bool was_refused(const struct known_entry *entry, const struct likeness *likeness)
{
	return (likeness->standing == STANDING_ABSENT || likeness->standing == STANDING_RELAPSED) &&
	       !strncmp(entry->name, likeness->defect, sizeof(likeness->defect) - 1);
}

const struct known_defect *known_by_title(const struct known_list *list, const char *release,
					  const struct violation *violation,
					  const struct program *program)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct known_entry *entry = &list->entries[i];

		if (!entry->excuses.count && !was_refused(entry, &violation->likeness) &&
		    fits(entry, program, 0, violation) &&
		    standing_excuses(known_standing(list, entry, release)))
			return &entry->defect;
	}
	return NULL;
}

void known_mark(const struct known_entry *entry, enum known_standing standing,
		struct violation *violation)
{
	struct likeness *likeness = &violation->likeness;

	if (standing_excuses(standing))
		violation->known = &entry->defect;
	else if (likeness->standing == STANDING_RELAPSED)
		return;
	likeness->standing = standing;
	snprintf(likeness->defect, sizeof(likeness->defect), "%s", entry->name);
	snprintf(likeness->cause, sizeof(likeness->cause), "%s", known_cause(entry));
}
