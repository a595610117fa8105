#include "harness/oracle/console/lines.h"

#include <stdlib.h>
#include <string.h>

#include "harness/oracle/console/pattern.h"

#define KEPT_OF_LONG_LINE 1024 /* at each end */

#define CLOCK "\\d\\d:\\d\\d:\\d\\d"

enum {
	GROUP_STAMP = 1,
	GROUP_RECORD,
	GROUP_RECORD_CALLER,
	GROUP_CALLER,
	GROUP_PROGRAM
};

/* clang-format off */
static struct pattern prefix = {
	/* Mail quoting, but not the ">" with which KASAN marks a row of shadow memory. */
	"^(?:[ \\t]*+>(?!f{4}[0-9a-f]+:) ?)*+"
	/* Whatever precedes printk's own time stamp: a login prompt, a console server's clock. */
	"(?:(?:[^[]*+\\[(?! *+\\d++\\.\\d{6}\\]))*+[^[]*+(?=\\[))?+"
	"("
		/* printk's stamp, and those of dmesg -T, -H and -d. */
		"[ \\t]*+\\[[^]]*?\\d[:.]\\d[^]]*+\\](?: (?=\\[ *+\\d++\\.)|(?=\\[)| ?)|"
		/* A record of /dev/kmsg or netconsole. */
		"(\\d++,\\d++,\\d++,[-c+])(?:,caller=([TC]\\d++))?[^;]*+;|"
		"[ \\t]*+\\[ *+([TC]\\d++)\\] ?|"
		/* dmesg -r, -x and --time-format iso. */
		"<\\d{1,3}>|"
		"\\w++ *+:(?:emerg|alert|crit|err|warn|notice|info|debug) *+: |"
		"\\d{4}-\\d\\d-\\d\\dT" CLOCK ",\\S++ |"
		/* syslog and journalctl: a time, a host and the sender. */
		"[ \\t]*+(?:(?:[^\\s:]++ ++){0,3}[^\\s:]*?" CLOCK "\\S*+ |\\d++\\.\\d{6} )"
			"(?:[\\w.+-]++ ){0,3}(?:kernel:(?: |$)|([\\w./@()-]++\\[\\d++\\]): )|"
		"(?:[\\w.-]++ )?kernel:(?: |$)"
	")*+"
};
/* clang-format on */

/* Terminal escapes, byte order marks, and control characters other than tab. */
static struct pattern noise = {
	"\\e\\[[0-?]*+[ -/]*+[@-~]|\\e\\][^\\a\\e]*+\\a|\\e\\(?[0-~]|"
	"^(?:\\xef\\xbb\\xbf|\\xff\\xfe|\\xfe\\xff)|[\\x01-\\x08\\x0b-\\x1f]"
};

/* Web pages and mail programs keep indentation with these. */
static struct pattern no_break_space = { "\\xc2\\xa0" };

static void deliver(struct line_reader *reader, char *text, bool stamped)
{
	char *end = text + strlen(text);
	struct log_line line = { text, text, reader->lines_done + 1, reader->caller, stamped };

	while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
		*--end = '\0';
	while (*line.words == ' ' || *line.words == '\t')
		line.words++;
	reader->take(&line, reader->context);
}

/* /dev/kmsg writes a message of several lines as one, with \xNN for each unprintable byte. */
static void deliver_record(struct line_reader *reader, char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (*in == '\\' && starts_with(in, "\\x0a")) {
			*out = '\0';
			deliver(reader, text, true);
			in += 3;
			out = text;
		} else if (*in == '\\' && (starts_with(in, "\\x09") || starts_with(in, "\\x5c"))) {
			*out++ = in[2] == '0' ? '\t' : '\\';
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	deliver(reader, text, true);
}

static void strip_prefix(struct line_reader *reader, char *text)
{
	const char *caller;

	if (!pattern_match(&prefix, text) || pattern_group(&prefix, GROUP_PROGRAM).start)
		return;
	/* A line with no caller id continues the one before, as when a mail program wraps it. */
	caller = pattern_group(&prefix, GROUP_CALLER).start ?:
			 pattern_group(&prefix, GROUP_RECORD_CALLER).start;
	if (caller)
		reader->caller = strtoull(caller + 1, NULL, 10) << 8 | *caller;
	text += pattern_group(&prefix, 0).length;
	if (pattern_group(&prefix, GROUP_RECORD).start)
		deliver_record(reader, text);
	else
		deliver(reader, text, pattern_group(&prefix, GROUP_STAMP).start);
}

static void end_line(struct line_reader *reader)
{
	reader->buffer[reader->length] = '\0';
	if (reader->needs_cleaning) {
		AUTO_FREE char *quiet = pattern_replace(&noise, reader->buffer, "");
		AUTO_FREE char *clean = pattern_replace(&no_break_space, quiet, " ");

		strip_prefix(reader, clean);
	} else {
		strip_prefix(reader, reader->buffer);
	}
	reader->length = 0;
	reader->needs_cleaning = reader->after_return = false;
}

static void append(struct line_reader *reader, const char *data, size_t size)
{
	const size_t capacity = sizeof(reader->buffer) - 1;

	/* A lone CR ends a line, but an editor counts it only in a file that has no LF. */
	if (reader->after_return) {
		end_line(reader);
		reader->lines_done += !reader->seen_newline;
	}
	while (size) {
		size_t part;

		if (reader->length == capacity) {
			memcpy(reader->buffer + KEPT_OF_LONG_LINE,
			       reader->buffer + capacity - KEPT_OF_LONG_LINE, KEPT_OF_LONG_LINE);
			reader->length = 2 * KEPT_OF_LONG_LINE;
		}
		part = MIN(size, capacity - reader->length);
		memcpy(reader->buffer + reader->length, data, part);
		reader->length += part;
		data += part;
		size -= part;
	}
}

static bool is_plain(unsigned char byte)
{
	return (byte >= ' ' && byte < 0x7f) || byte == '\t';
}

void line_reader_feed(struct line_reader *reader, const char *data, size_t size)
{
	for (size_t at = 0; at < size; at++) {
		size_t start = at;

		while (at < size && is_plain(data[at]))
			at++;
		if (at > start)
			append(reader, data + start, at - start);
		if (at == size)
			break;
		if (data[at] == '\n') {
			end_line(reader);
			reader->lines_done++;
			reader->seen_newline = true;
		} else if (data[at] == '\r') {
			reader->after_return = reader->length;
		} else if (data[at]) { /* a crash leaves runs of NULs in a file */
			append(reader, data + at, 1);
			reader->needs_cleaning = true;
		}
	}
}

void line_reader_finish(struct line_reader *reader)
{
	if (reader->length)
		end_line(reader);
}
