/*
 * Known defects. Each entry is a program that shows the defect, its witness, with comment lines
 * that describe it. docs/findings.md has the format.
 */
#ifndef PERFIDY_ORACLE_KNOWN_H
#define PERFIDY_ORACLE_KNOWN_H

#include "harness/oracle/verdict.h"
#include "harness/program/program.h"

struct strings {
	char **items;
	size_t count;
};

struct known_entry {
	struct known_defect defect;
	char *name; /* of its file, without folder and suffix */
	char *text; /* of its file */
	char *same_cause_as; /* the name of the entry that has the cause and status, or NULL */
	/* For a mail; each may be NULL. */
	char *subject, *file, *perf_command;
	char *proof; /* the name of the fix that has confirmed the cause */
	int variant; /* or NONE: the features in its title are its only precondition */
	struct strings excuses; /* patterns for "RULE: CHECK" */
	struct strings effects; /* the same, but only from the step of an excused violation on */
	bool silence_is_unknown; /* the witness shows the defect only on some builds */

	unsigned int first_version, last_version; /* KERNEL_VERSION() */
	struct strings fixed_in; /* "6.19" is that and all later ones, "6.18.2" its series only */
	struct strings seen_on; /* the releases on which the witness has shown it */
	struct strings fix_commits, public_reports;
	bool was_gone; /* an earlier kernel of this campaign had lost it */
};

/* What its witness says of a defect. */
enum presence {
	PRESENCE_UNKNOWN,
	PRESENCE_PRESENT,
	PRESENCE_ABSENT,
};

struct known_list {
	struct known_entry *entries;
	size_t count;
	/* Called only for a defect that would explain a violation. If NULL, all are unknown. */
	enum presence (*measure)(const struct known_entry *entry, void *context);
	void *context;
};

/* Adds one file, or each program in a folder. */
int known_load(struct known_list *list, const char *path);

/* Adds those that perfidy ships, and the user's from $PERFIDY_KNOWN. */
int known_load_all(struct known_list *list);
void known_free(struct known_list *list);

/* NULL if there is none of that name. */
struct known_entry *known_find(const struct known_list *list, const char *name);
const char *known_cause(const struct known_entry *entry); /* the name of its main entry */
void known_witness(const struct known_entry *entry, struct program *program);

/* The rest is in excuse.c. @release is the kernel's "uname -r". */

/* Whether a kernel of this release ought to be free of the defect. */
bool known_is_fixed(const struct known_entry *entry, const char *release);
bool known_was_seen_on(const struct known_entry *entry, const char *release); /* on its series */
enum known_standing known_standing(const struct known_list *list, const struct known_entry *entry,
				   const char *release);

/* Whether @violation is of a check that the entry's variant may explain. */
bool known_excuses(const struct known_entry *entry, const struct violation *violation);

/* Whether @program has all the features in the entry's title. */
bool known_covers(const struct known_entry *entry, const struct program *program);

/*
 * Marks the violations that an entry fits without a change of the model: by its title, or as
 * console reports in a program that has @met its variant's precondition.
 */
void known_match(const struct known_list *list, const char *release, const struct program *program,
		 variant_set met, struct verdict *verdict);

/* For a stored violation, with no guest at hand: only an entry of its own title, or NULL. */
const struct known_defect *known_by_title(const struct known_list *list, const char *release,
					  const struct violation *violation,
					  const struct program *program);

/* Notes on @violation that it looks like @entry, and makes it known if @standing allows. */
void known_mark(const struct known_entry *entry, enum known_standing standing,
		struct violation *violation);

#endif
