#include "fuzz/report/html.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/json.h"

static const char *const entities[] = {
	['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;",
};

static const char *entity_of(unsigned char byte)
{
	return byte < ARRAY_SIZE(entities) ? entities[byte] : NULL;
}

static bool is_plain(unsigned char byte)
{
	return byte < ' ' ? byte == '\n' || byte == '\t' : byte < 0x7f && !entity_of(byte);
}

/* A run of bytes beyond ASCII, made valid UTF-8. Gives its length. */
static size_t print_unicode(FILE *out, const char *text, const char *end)
{
	size_t length = 0;
	json_t *valid;

	while (text + length < end && text[length] & 0x80)
		length++;
	valid = json_from_bytes(text, length);
	fputs(json_string_value(valid), out);
	json_decref(valid);
	return length;
}

static void print_escaped(FILE *out, const char *text, size_t size)
{
	for (const char *end = text + size; text < end; text++) {
		const char *start = text;

		while (text < end && is_plain(*text))
			text++;
		fwrite(start, 1, text - start, out);
		if (text == end)
			break;
		if (*text & 0x80)
			text += print_unicode(out, text, end) - 1;
		else if (entity_of(*text))
			fputs(entity_of(*text), out);
		else if (*text != '\r' || text + 1 == end || text[1] != '\n')
			fprintf(out, "\\x%02x", *text);
	}
}

static void print_number(FILE *out, uint64_t number, bool grouped)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, number);

	for (int i = 0; i < length; i++) {
		if (grouped && i && (length - i) % 3 == 0)
			fputc(',', out);
		fputc(digits[i], out);
	}
}

/* @flags is what stands between the % and the letter @kind. */
static void print_argument(FILE *out, const char *flags, char kind, va_list *args)
{
	if (kind == 's') {
		int length = *flags == '.' ? va_arg(*args, int) : -1;
		const char *text = va_arg(*args, const char *);

		print_escaped(out, text, length < 0 ? strlen(text) : (size_t)length);
	} else if (kind == 'u') {
		bool grouped = *flags == '\'', wide = flags[grouped] != 'u';
		uint64_t number = wide ? va_arg(*args, uint64_t) : va_arg(*args, unsigned int);

		print_number(out, number, grouped);
	} else if (kind == 'd') {
		fprintf(out, "%d", va_arg(*args, int));
	} else if (kind == 'f') {
		fprintf(out, "%.*f", flags[1] - '0', va_arg(*args, double));
	} else if (kind == '%') {
		fputc('%', out);
	} else {
		abort();
	}
}

void html(FILE *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	for (const char *percent; (percent = strchr(format, '%'));) {
		const char *flags = percent + 1, *kind = flags + strspn(flags, "'.*0123456789lz");

		fwrite(format, 1, percent - format, out);
		print_argument(out, flags, *kind, &args);
		format = kind + 1;
	}
	fputs(format, out);
	va_end(args);
}

void html_share(FILE *out, uint64_t part, uint64_t whole)
{
	/* Rounded down, so that 100% means all. */
	unsigned int percent = whole ? 100.0 * MIN(part, whole) / whole : 0;

	if (!whole)
		html(out, "<td colspan=3 class=dim>none");
	else
		html(out,
		     "<td class=bar><span><i style=\"width:%u%%\"></i></span><td class=n>%u%%"
		     "<td class=\"n dim\">%'" PRIu64 " of %'" PRIu64,
		     percent, percent, part, whole);
}
