/* A place in the kernel's text as its reports write it: "function" or "function+0x4a". */
#ifndef PERFIDY_PROGRAM_LOCATION_H
#define PERFIDY_PROGRAM_LOCATION_H

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/util.h"

static inline size_t location_name_length(const char *location)
{
	return strcspn(location, "+");
}

/* Negative if it is malformed. */
static inline long location_offset(const char *location)
{
	const char *plus = location + location_name_length(location);
	char *end;
	long offset;

	if (!*plus)
		return 0;
	if (!isdigit((unsigned char)plus[1]))
		return -1;
	offset = strtol(plus + 1, &end, strpbrk(plus, "xX") ? 16 : 10);
	return *end ? -1 : offset;
}

static inline bool location_is_valid(const char *location)
{
	for (size_t i = 0; i < location_name_length(location); i++) {
		if (!isalnum((unsigned char)location[i]) && !strchr("_.", location[i]))
			return false;
	}
	return location_name_length(location) && location_offset(location) >= 0;
}

#endif
