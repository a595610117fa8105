/* The layout of a trace event's record: " OFFSET:SIZE:KIND:NAME" for each field but the common. */
#ifndef PERFIDY_PROGRAM_FIELDS_H
#define PERFIDY_PROGRAM_FIELDS_H

#include <stdbool.h>

enum {
	TRACED_UNSIGNED = 'u',
	TRACED_SIGNED = 'i',
	TRACED_CHARS = 's',
	TRACED_DATA_LOC = 'd', /* the length and place of a string */
	TRACED_POINTER = 'p', /* to a string */
	TRACED_OTHER =
		'n', /* in a guest of the first two releases, also the numbers and pointers */
};

struct traced_field {
	unsigned int offset, size;
	char kind;
	char name[64];
};

/* Takes the next field off *@layout; false if there is none. */
bool next_traced_field(const char **layout, struct traced_field *field);

#endif
