/* Splits the text of a program into tokens. */
#ifndef PERFIDY_PROGRAM_LEXER_H
#define PERFIDY_PROGRAM_LEXER_H

#include "harness/program/program.h"

enum token_kind {
	TOKEN_WORD,
	TOKEN_STRING,
	TOKEN_EQUALS,
	TOKEN_BAR,
	TOKEN_COLON,
	TOKEN_NEWLINE,
	TOKEN_END,
};

struct token {
	enum token_kind kind;
	unsigned int line, column;
	char text[MAX_TEXT]; /* padded with NULs */
};

struct lexer {
	const char *at, *end, *line_start;
	unsigned int line;
	struct token token; /* the current one */
	struct parse_error *error;
};

/* Each of these gives false once it has filled in the error. */
bool lexer_start(struct lexer *lexer, const char *text, size_t size, struct parse_error *error);
bool lexer_next(struct lexer *lexer);
bool lexer_fail(struct lexer *lexer, const struct token *where, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Fails with "expected WHAT, found TOKEN". */
bool lexer_expected(struct lexer *lexer, const char *what);

#endif
