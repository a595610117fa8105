#include "harness/oracle/model/kstrtox.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

int kstrto(const char *text, size_t length, bool is_signed, uint64_t *value)
{
	AUTO_FREE char *copy = xmemdup(text, length);
	bool is_negative = is_signed && *copy == '-';
	const char *digits = copy + (is_negative || *copy == '+');
	char *end;

	if (!isdigit((unsigned char)*digits))
		return EINVAL;
	errno = 0;
	*value = strtoull(digits, &end, 0);
	if (errno)
		return ERANGE;
	if (*end)
		return EINVAL;
	if (is_signed && *value > (uint64_t)INT64_MAX + is_negative)
		return ERANGE;
	*value = is_negative ? -*value : *value;
	return 0;
}
