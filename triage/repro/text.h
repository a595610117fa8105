/* C source as text. The caller frees each result. */
#ifndef PERFIDY_TRIAGE_REPRO_TEXT_H
#define PERFIDY_TRIAGE_REPRO_TEXT_H

#include <stdarg.h>

#include "harness/base/util.h"

char *text_vformat(const char *format, va_list args);

/* A string literal that holds @text, whatever its bytes. */
char *text_literal(const char *text);

/*
 * @text as lines of a comment, which nothing in it can end. @first starts the first line and
 * @later the others.
 */
char *text_comment_lines(const char *first, const char *later, const char *text);

/* A whole comment at this indentation, on one line if it fits. */
char *text_comment(const char *indent, const char *text);

/* Each line of @text, with @indent before it and a newline after it. */
char *text_indent(const char *text, const char *indent);

char *text_in_capitals(const char *text);

/* @code with @replacement wherever it has the identifier @name. */
char *text_rename(const char *code, const char *name, const char *replacement);

/* The end of the word, literal, comment or single character that starts at @code. */
const char *text_token_end(const char *code);

/* Breaks long lines of code, and drops blank lines that are doubled or next to a brace. */
char *text_lay_out(const char *code);

#endif
