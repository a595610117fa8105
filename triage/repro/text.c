#include "triage/repro/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COLUMNS 100
#define TAB 8

char *text_vformat(const char *format, va_list args)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	vfprintf(out, format, args);
	fclose(out);
	return text;
}

static bool is_plain(char character)
{
	return character >= ' ' && character <= '~';
}

char *text_literal(const char *text)
{
	char *literal = xzalloc(4 * strlen(text) + 3), *to = literal;

	*to++ = '"';
	for (const char *at = text; *at; at++) {
		bool trigraph = at > text && at[-1] == '?' && *at == '?';

		if (*at == '"' || *at == '\\' || trigraph)
			*to++ = '\\';
		if (is_plain(*at))
			*to++ = *at;
		else
			to += sprintf(to, "\\%03o", (unsigned char)*at);
	}
	*to = '"';
	return literal;
}

/* A backslash keeps apart the pairs that open or close a comment or start a trigraph. */
static char *defuse(const char *text)
{
	char *safe = xzalloc(4 * strlen(text) + 1), *to = safe;

	for (const char *at = text; *at; at++) {
		if (is_plain(*at))
			*to++ = *at;
		else
			to += sprintf(to, "\\x%02x", (unsigned char)*at);
		if (starts_with(at, "*/") || starts_with(at, "/*") || starts_with(at, "??"))
			*to++ = '\\';
	}
	return safe;
}

static size_t width_of(const char *text, size_t length)
{
	size_t width = 0;

	for (size_t i = 0; i < length; i++)
		width += text[i] == '\t' ? TAB - width % TAB : 1;
	return width;
}

/* How much of @text to put in @room columns: up to a space, or else just past a bar. */
static size_t fitting_length(const char *text, size_t room)
{
	const char *space, *bar;

	if (strlen(text) <= room)
		return strlen(text);
	space = memrchr(text, ' ', room + 1);
	bar = memrchr(text, '|', room);
	if (space && space > text)
		return space - text;
	return bar ? (size_t)(bar + 1 - text) : room;
}

char *text_comment_lines(const char *first, const char *later, const char *text)
{
	AUTO_FREE char *safe = defuse(text);
	const char *at = safe;
	char *lines;
	size_t size;
	FILE *out = open_memstream(&lines, &size);

	for (const char *prefix = first; *at; prefix = later) {
		size_t length = fitting_length(at, COLUMNS - width_of(prefix, strlen(prefix)));

		fprintf(out, "%s%.*s\n", prefix, (int)length, at);
		at += length + strspn(at + length, " ");
	}
	fclose(out);
	return lines;
}

char *text_comment(const char *indent, const char *text)
{
	AUTO_FREE char *safe = defuse(text);
	AUTO_FREE char *first = xasprintf("%s * ", indent);
	AUTO_FREE char *later = xasprintf("%s *     ", indent);
	AUTO_FREE char *lines = text_comment_lines(first, later, text);

	if (width_of(indent, strlen(indent)) + strlen(safe) + strlen("/*  */") <= COLUMNS)
		return xasprintf("%s/* %s */\n", indent, safe);
	return xasprintf("%s/*\n%s%s */\n", indent, lines, indent);
}

char *text_indent(const char *text, const char *indent)
{
	char *lines;
	size_t size;
	FILE *out = open_memstream(&lines, &size);

	for (const char *line = text; *line;) {
		int length = strcspn(line, "\n");

		fprintf(out, "%s%.*s\n", indent, length, line);
		line += length + !!line[length];
	}
	fclose(out);
	return lines;
}

char *text_in_capitals(const char *text)
{
	char *copy = xstrdup(text);

	for (char *at = copy; *at; at++)
		*at = toupper((unsigned char)*at);
	return copy;
}

char *text_rename(const char *code, const char *name, const char *replacement)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (const char *at = code, *end; *at; at = end) {
		end = text_token_end(at);
		if ((size_t)(end - at) == strlen(name) && starts_with(at, name))
			fputs(replacement, out);
		else
			fwrite(at, 1, end - at, out);
	}
	fclose(out);
	return text;
}

const char *text_token_end(const char *code)
{
	const char *at = code + 1;

	if (starts_with(code, "//"))
		return strchrnul(code, '\n');
	if (starts_with(code, "/*")) {
		at = strstr(code + 2, "*/");
		return at ? at + 2 : strchr(code, '\0');
	}
	if (*code == '"' || *code == '\'') {
		while (*at && *at != *code)
			at += *at == '\\' && at[1] ? 2 : 1;
		return at + !!*at;
	}
	if (isalnum((unsigned char)*code) || *code == '_') {
		while (isalnum((unsigned char)*at) || *at == '_')
			at++;
	}
	return at;
}

/* The last space after a comma or an operator that leaves the start of @line within @room. */
static const char *break_point(const char *line, size_t room)
{
	const char *best = NULL;

	for (const char *at = line; *at; at = text_token_end(at)) {
		if (*at != ' ' || at == line || !strchr(",|=", at[-1]))
			continue;
		if (best && (size_t)(at - line) > room)
			break;
		if (best && at[-1] == '=')
			continue;
		best = at;
	}
	return best;
}

static void put_line(FILE *out, const char *line)
{
	int tabs = strspn(line, "\t"), depth = tabs;
	const char *at = line + tabs, *end;
	bool is_code = *at != '#' && !starts_with(at, " *") && !ends_with(at, "\\");

	for (;; at = end + 1, depth = tabs + 1) {
		size_t room = COLUMNS - TAB * depth;

		end = is_code && strlen(at) > room ? break_point(at, room) : NULL;
		for (int i = 0; i < depth; i++)
			fputc('\t', out);
		if (!end)
			break;
		fprintf(out, "%.*s\n", (int)(end - at), at);
	}
	fprintf(out, "%s\n", at);
}

char *text_lay_out(const char *code)
{
	AUTO_FREE char *copy = xstrdup(code);
	const char *last = "{";
	char *rest = copy, *text;
	bool gap = false;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (*line && gap && !ends_with(last, "{") && !ends_with(last, "case 0:") &&
		    line[strspn(line, "\t")] != '}')
			fputc('\n', out);
		gap = !*line;
		if (*line)
			put_line(out, last = line);
	}
	fclose(out);
	return text;
}
