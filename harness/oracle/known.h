/*
 * Known defects. Each is a program with these comment lines; docs/oracle.md has the details.
 *
 *	# known: TITLE		required
 *	# kernels: 6.1-6.11	the versions that it is expected on
 *	# variant: NAME		the variant of the model that imitates it
 *	# status: disputed
 */
#ifndef PERFIDY_ORACLE_KNOWN_H
#define PERFIDY_ORACLE_KNOWN_H

#include "harness/oracle/verdict.h"
#include "harness/program/program.h"

struct known_entry {
	struct known_defect defect;
	unsigned int first_version, last_version;
	int variant; /* or NONE: it is matched by its title */
};

struct known_list {
	struct known_entry *entries;
	size_t count;
};

/* Adds one file, or each program in a folder. */
int known_load(struct known_list *list, const char *path);

/* Adds those that perfidy ships, and the user's from $PERFIDY_KNOWN. */
int known_load_all(struct known_list *list);
void known_free(struct known_list *list);

const struct known_defect *known_by_variant(const struct known_list *list, unsigned int version,
					    int variant);

/* The same rule and check, in a program that has all the features of the title. */
const struct known_defect *known_by_title(const struct known_list *list, unsigned int version,
					  const struct violation *violation,
					  const struct program *program);

#endif
