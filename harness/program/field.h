/* A named part of a step. Rows of these drive the parser, printer, generator and minimizer. */
#ifndef PERFIDY_PROGRAM_FIELD_H
#define PERFIDY_PROGRAM_FIELD_H

#include "harness/base/util.h"
#include "harness/program/step.h"

/* A list of these ends with a NULL name. */
struct name {
	const char *name;
	int64_t value;
};

enum field_kind {
	FIELD_SWITCH, /* written as its bare name */
	FIELD_CHOICE, /* one of its names */
	FIELD_NUMBER, /* a number, or one of its names */
	FIELD_FLAGS, /* names and numbers joined by | */
	FIELD_TEXT,
};

struct field {
	const char *name;
	enum field_kind kind;
	unsigned int bit, width; /* within struct step */
	const struct name *names;
	int64_t fallback; /* its value when it is left out */
	int64_t min, max; /* both 0: whatever fits */
	bool positional; /* required, and written without its name */
	/* Where rows share their bits, as a union's members do, the one that this step uses. */
	bool (*applies)(const struct step *step);
	unsigned int wire; /* of an operation's own field: its offset in struct wire_step */
	enum object object; /* what its values name, if anything */
	bool untitled; /* it only says how much or where, so a finding's title leaves it out */
	bool is_hexadecimal;
	bool only_named; /* of FIELD_FLAGS: no other bit may be set */
	bool is_late; /* the guests of the first releases lack it; see guest_is_late() */
	/* Its lowest bits that have rows of their own too. It can set them, but reads them as 0. */
	unsigned int named_bits;
};

/* For a row's initializer: the member of struct step that holds it. */
#define STORED_IN(member) \
	.bit = 8 * offsetof(struct step, member), .width = 8 * sizeof(((struct step *)0)->member)

int64_t field_get(const struct field *field, const struct step *step);
void field_set(const struct field *field, struct step *step, int64_t value);
char *field_text(const struct field *field, const struct step *step);

bool field_applies(const struct field *field, const struct step *step);
bool field_accepts(const struct field *field, int64_t value);

/* It applies, and differs from its fallback. */
bool field_is_set(const struct field *field, const struct step *step);
void field_clear(const struct field *field, struct step *step);

/* The bits of all of @names. */
uint64_t names_mask(const struct name *names);

/* NULL if @value has no name. */
const char *name_of(const struct name *names, int64_t value);

/* Letter case does not matter. NULL if there is no such name. */
const struct name *name_find(const struct name *names, const char *name);
size_t name_count(const struct name *names);

#endif
