#include "harness/oracle/console/pattern.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/log.h"

static void compile(struct pattern *pattern)
{
	PCRE2_SIZE offset;
	int error;

	pattern->code = pcre2_compile((PCRE2_SPTR)pattern->source, PCRE2_ZERO_TERMINATED, 0, &error,
				      &offset, NULL);
	if (pattern->code)
		pattern->match = pcre2_match_data_create_from_pattern(pattern->code, NULL);
	if (!pattern->match) {
		log_note("cannot compile a console pattern, at \"%.40s\"",
			 pattern->source + offset);
		exit(EXIT_UNTESTED);
	}
	pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
}

bool pattern_match(struct pattern *pattern, const char *text)
{
	if (!pattern->code)
		compile(pattern);
	pattern->subject = text;
	pattern->groups = pcre2_match(pattern->code, (PCRE2_SPTR)text, strlen(text), 0, 0,
				      pattern->match, NULL);
	return pattern->groups > 0;
}

struct span pattern_group(const struct pattern *pattern, int number)
{
	const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(pattern->match) + 2 * number;

	if (number >= pattern->groups || bounds[0] == PCRE2_UNSET)
		return (struct span){ 0 };
	return (struct span){ pattern->subject + bounds[0], bounds[1] - bounds[0] };
}

char *pattern_copy(const struct pattern *pattern, int number)
{
	struct span group = pattern_group(pattern, number);

	return group.start ? xmemdup(group.start, group.length) : NULL;
}

const char *pattern_mark(const struct pattern *pattern)
{
	return (const char *)pcre2_get_mark(pattern->match);
}

static char *substitute(struct pattern *pattern, const char *text, const char *format,
			uint32_t options)
{
	PCRE2_SIZE size = 128;
	char *result = NULL;
	int status;

	if (!pattern->code)
		compile(pattern);
	options |= PCRE2_SUBSTITUTE_OVERFLOW_LENGTH | PCRE2_SUBSTITUTE_UNSET_EMPTY;
	do {
		result = xreallocarray(result, size, 1);
		status = pcre2_substitute(pattern->code, (PCRE2_SPTR)text, strlen(text), 0, options,
					  pattern->match, NULL, (PCRE2_SPTR)format, strlen(format),
					  (PCRE2_UCHAR *)result, &size);
	} while (status == PCRE2_ERROR_NOMEMORY && size != PCRE2_UNSET);
	if (status >= 0)
		return result;
	free(result);
	return xstrdup(text);
}

char *pattern_expand(struct pattern *pattern, const char *text, const char *format)
{
	return substitute(pattern, text, format, PCRE2_SUBSTITUTE_REPLACEMENT_ONLY);
}

char *pattern_replace(struct pattern *pattern, const char *text, const char *format)
{
	return substitute(pattern, text, format, PCRE2_SUBSTITUTE_GLOBAL);
}
