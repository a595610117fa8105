/* Markup comes only from format strings, so no text from a user or a guest can become any. */
#ifndef PERFIDY_REPORT_HTML_H
#define PERFIDY_REPORT_HTML_H

#include <inttypes.h>
#include <stdio.h>

#include "harness/base/util.h"

/*
 * Like fprintf, with %s, %.*s, %d, %u, %zu, %lu, %.Nf and %%. Strings are escaped, for text or for
 * a quoted attribute, and %.*s takes exactly that many bytes. The ' flag groups thousands.
 */
void html(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Three table cells: a bar, a percentage, and "PART of WHOLE". */
void html_share(FILE *out, uint64_t part, uint64_t whole);

#endif
