/* Titles that stay the same across boots, builds and compilers. */
#ifndef PERFIDY_ORACLE_CONSOLE_TITLE_H
#define PERFIDY_ORACLE_CONSOLE_TITLE_H

#include "harness/base/util.h"

#define TITLE_LIMIT 160

/* Whether @function only reports, allocates, locks or copies on behalf of its caller. */
bool title_skips(const char *function);

/* "START ACCESS in FUNCTION", less all that varies. The last two may be NULL. */
char *title_make(const char *start, const char *access, const char *function);

#endif
