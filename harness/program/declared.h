/*
 * Names that a user has declared for what is newer than abi.h. The parser reads them and the
 * generator draws them, but programs are written with numbers, so a finding needs no such file.
 */
#ifndef PERFIDY_PROGRAM_DECLARED_H
#define PERFIDY_PROGRAM_DECLARED_H

#include "harness/program/field.h"

#define MAX_DECLARED 64

struct declaration {
	char name[64];
	enum {
		DECLARES_FLAG, /* a switch, which sets @value in @field */
		DECLARES_WORD, /* another name for @field */
		DECLARES_VALUE, /* one of @field's names */
	} kind;
	const struct field *field;
	int64_t value;
	struct step step; /* of an ioctl: how it is called, and what it must give */
};

/* One list for the whole process; names_load() fills it. */
extern struct declarations {
	struct declaration list[MAX_DECLARED];
	unsigned int count;
} declared;

#define for_each_declaration(each)                                        \
	for (const struct declaration *each = declared.list; /* NOLINT */ \
	     (each) < declared.list + declared.count; (each)++)

/* Letter case does not matter. NULL if there is none of that name. */
const struct declaration *declaration_named(const char *name);

/* The declaration of the very call that an "ioctl" step makes, or NULL. */
const struct declaration *declaration_of_ioctl(const struct step *step);

#endif
