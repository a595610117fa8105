/* A PCRE2 pattern that is compiled at its first use and lasts as long as the process. */
#ifndef PERFIDY_ORACLE_CONSOLE_PATTERN_H
#define PERFIDY_ORACLE_CONSOLE_PATTERN_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "harness/base/util.h"

/* As in: static struct pattern oops = { "^Oops: (\\w+)" }; */
struct pattern {
	const char *source;
	pcre2_code *code;
	pcre2_match_data *match;
	const char *subject;
	int groups;
};

struct span {
	const char *start; /* NULL for a group that took no part in the match */
	size_t length;
};

bool pattern_match(struct pattern *pattern, const char *text);

/* These describe the last match, for as long as its text lasts. */
struct span pattern_group(const struct pattern *pattern, int number);
char *pattern_copy(const struct pattern *pattern, int number); /* NULL if it took no part */
const char *pattern_mark(const struct pattern *pattern);

/* New strings, in which "$1" stands for a group: @format alone, or @text with
 * each match replaced. */
char *pattern_expand(struct pattern *pattern, const char *text, const char *format);
char *pattern_replace(struct pattern *pattern, const char *text, const char *format);

#endif
