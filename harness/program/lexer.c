#include "harness/program/lexer.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

bool lexer_fail(struct lexer *lexer, const struct token *where, const char *format, ...)
{
	va_list args;

	lexer->error->line = where->line;
	lexer->error->column = where->column;
	va_start(args, format);
	vsnprintf(lexer->error->message, sizeof(lexer->error->message), format, args);
	va_end(args);
	return false;
}

bool lexer_expected(struct lexer *lexer, const char *what)
{
	const struct token *token = &lexer->token;

	if (token->kind == TOKEN_NEWLINE || token->kind == TOKEN_END)
		return lexer_fail(lexer, token, "expected %s, found the end of the %s", what,
				  token->kind == TOKEN_END ? "file" : "line");
	/* That encoding writes each "=" as "=3D". */
	if (starts_with(token->text, "3D"))
		return lexer_fail(lexer, token,
				  "\"=3D\" is quoted-printable mail; decode it first");
	return lexer_fail(lexer, token, "expected %s, found \"%s\"", what, token->text);
}

static int peek(const struct lexer *lexer, size_t ahead)
{
	return ahead < (size_t)(lexer->end - lexer->at) ? (unsigned char)lexer->at[ahead] : EOF;
}

/* Steps over LF, CRLF or CR. */
static bool take_newline(struct lexer *lexer)
{
	if (peek(lexer, 0) != '\n' && peek(lexer, 0) != '\r')
		return false;
	lexer->at += peek(lexer, 0) == '\r' && peek(lexer, 1) == '\n' ? 2 : 1;
	lexer->line_start = lexer->at;
	lexer->line++;
	return true;
}

/* Steps over a backslash that ends its line, but for blanks. */
static bool take_continuation(struct lexer *lexer)
{
	size_t length = 1;

	while (peek(lexer, length) == ' ' || peek(lexer, length) == '\t')
		length++;
	if (peek(lexer, length) != '\n' && peek(lexer, length) != '\r')
		return false;
	lexer->at += length;
	return take_newline(lexer);
}

static void skip_space(struct lexer *lexer)
{
	for (;;) {
		int next = peek(lexer, 0);

		if (next == ' ' || next == '\t') {
			lexer->at++;
		} else if (next == '#') {
			while (lexer->at < lexer->end && *lexer->at != '\n' && *lexer->at != '\r')
				lexer->at++;
		} else if (next != '\\' || !take_continuation(lexer)) {
			return;
		}
	}
}

static bool take_character(struct lexer *lexer, size_t *length)
{
	if (*length == MAX_TEXT - 1)
		return lexer_fail(lexer, &lexer->token, "longer than %d characters", MAX_TEXT - 1);
	lexer->token.text[(*length)++] = *lexer->at++;
	return true;
}

static bool take_string(struct lexer *lexer)
{
	size_t length = 0;

	lexer->token.kind = TOKEN_STRING;
	for (lexer->at++; peek(lexer, 0) != '"';) {
		if (peek(lexer, 0) == '\\')
			lexer->at++;
		if (peek(lexer, 0) < ' ' || peek(lexer, 0) > '~')
			return lexer_fail(lexer, &lexer->token,
					  "expected printable ASCII up to a closing quote");
		if (!take_character(lexer, &length))
			return false;
	}
	lexer->at++;
	return true;
}

static bool is_word_character(int character)
{
	return character > 0 && character < 0x80 &&
	       (isalnum(character) || character == '_' || strchr("-./+", character));
}

static bool take_word(struct lexer *lexer, bool is_value)
{
	size_t length = 0;

	lexer->token.kind = TOKEN_WORD;
	while (is_word_character(peek(lexer, 0)) || (is_value && peek(lexer, 0) == ':')) {
		if (!take_character(lexer, &length))
			return false;
	}
	return true;
}

bool lexer_next(struct lexer *lexer)
{
	static const char marks[] = "=|:";
	bool is_value = lexer->token.kind == TOKEN_EQUALS;
	struct token *token = &lexer->token;
	int next;

	skip_space(lexer);
	*token = (struct token){ TOKEN_END, lexer->line, lexer->at - lexer->line_start + 1 };
	next = peek(lexer, 0);
	if (next == EOF)
		return true;
	if (take_newline(lexer)) {
		token->kind = TOKEN_NEWLINE;
		return true;
	}
	if (next == '"')
		return take_string(lexer);
	if (is_word_character(next))
		return take_word(lexer, is_value);
	if (next && strchr(marks, next)) {
		token->kind = TOKEN_EQUALS + (strchr(marks, next) - marks);
		token->text[0] = *lexer->at++;
		return true;
	}
	if (next == '\033')
		return lexer_fail(lexer, token,
				  "expected plain text, found a terminal colour code");
	if (next > ' ' && next <= '~')
		return lexer_fail(lexer, token, "expected a name or a number, found '%c'", next);
	return lexer_fail(lexer, token, "expected plain ASCII text, found the byte 0x%02x", next);
}

bool lexer_start(struct lexer *lexer, const char *text, size_t size, struct parse_error *error)
{
	const char *end = text + size;

	if (size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3))
		text += 3;
	*lexer = (struct lexer){ text, end, text, 1, .error = error };
	return lexer_next(lexer);
}
