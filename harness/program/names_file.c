#include "harness/program/names_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/log.h"
#include "harness/program/attr.h"
#include "harness/program/declared.h"
#include "harness/program/program.h"
#include "harness/program/typed.h"

#define HEADER "perfidy-names"
#define NAMES_VERSION 1
#define BLANKS " \t"

/* A line is "KIND NAME NUMBER". */
static const struct kind {
	const char *name;
	const char *field;
	const char *meaning; /* of the number */
	uint64_t least, most;
	bool is_bit;
} kinds[] = {
	{ "flag", "__reserved_1", "a bit", FIRST_RESERVED_FLAG, 63, true },
	{ "word", NULL, "an offset in the attr", PERF_ATTR_SIZE_VER10,
	  sizeof(struct event_attr) - 8 },
	{ "sample_type", "sample_type", "a bit", 0, 62, true },
	{ "read_format", "read_format", "a bit", 0, 62, true },
	{ "open_flag", "flags", "a bit", 0, 62, true },
	{ "software", "config", "a config", 0, 62 },
	{ "ioctl", "request", "a request", 0, UINT32_MAX },
};

struct reader {
	const char *path;
	unsigned int line;
	char *rest; /* of that line */
};

#define refuse(reader, format, ...) \
	log_error(EINVAL, "%s:%u: " format, (reader)->path, (reader)->line, ##__VA_ARGS__)

static const char *next_word(struct reader *reader)
{
	return strtok_r(NULL, BLANKS, &reader->rest) ?: "";
}

static bool next_number(struct reader *reader, uint64_t *number)
{
	const char *word = next_word(reader);
	char *end;

	*number = strtoull(word, &end, strcasestr(word, "0x") ? 16 : 10);
	return isdigit((unsigned char)*word) && !*end;
}

static bool is_name(const char *word)
{
	size_t length = 0;

	while (isalnum((unsigned char)word[length]) || word[length] == '_')
		length++;
	return length && !word[length] && !isdigit((unsigned char)*word) &&
	       length < sizeof(declared.list->name);
}

/* The rest of its line has the fields of an "ioctl" step. */
static int read_ioctl(struct reader *reader, struct declaration *new)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	AUTO_FREE char *text = xasprintf("perfidy 1\nioctl e0 %ld %s", new->value, reader->rest);
	struct parse_error error;

	if (!program_parse(text, strlen(text), program, &error))
		return refuse(reader, "%s", error.message);
	new->step = program->steps[0];
	new->field = step_field(&new->step, "request");
	return 0;
}

static int read_attr_part(struct reader *reader, const struct kind *kind, struct declaration *new)
{
	AUTO_FREE char *word = xasprintf("word%ld", new->value);
	const char *extra = next_word(reader);
	struct step open = step_new(OP_OPEN, EXECUTOR);

	open.attr.type = PERF_TYPE_SOFTWARE;
	new->field = step_field(&open, kind->field ?: word);
	if (!new->field)
		return refuse(reader, "a word's offset is a multiple of 8");
	if (*extra)
		return refuse(reader, "expected the end of the line, found \"%s\"", extra);
	if (kind == kinds) {
		new->kind = DECLARES_FLAG;
		new->value = BIT(new->value - FIRST_RESERVED_FLAG);
	} else if (kind->is_bit) {
		new->value = BIT(new->value);
	} else if (!kind->field) {
		new->kind = DECLARES_WORD;
	}
	return 0;
}

static int read_declaration(struct reader *reader, const char *word)
{
	struct declaration new = { .kind = DECLARES_VALUE };
	const struct kind *kind = kinds;
	const char *name = next_word(reader);
	const struct declaration *old = declaration_named(name);
	uint64_t number;
	int error;

	while (strcasecmp(kind->name, word) != 0) {
		if (++kind == kinds + ARRAY_SIZE(kinds))
			return refuse(reader,
				      "expected flag, word, sample_type, read_format, open_flag, "
				      "software or ioctl, found \"%s\"",
				      word);
	}
	if (!is_name(name))
		return refuse(reader, "expected a name after \"%s\", found \"%s\"", word, name);
	if (!next_number(reader, &number) || number < kind->least || number > kind->most)
		return refuse(reader, "expected %s for %s, from %lu to %lu", kind->meaning, name,
			      kind->least, kind->most);
	strcpy(new.name, name); /* NOLINT: is_name() has measured it */
	new.value = number;
	error = strcmp(kind->name, "ioctl") ? read_attr_part(reader, kind, &new) :
					      read_ioctl(reader, &new);
	if (error)
		return error;
	/* An ioctl has a line for each argument that is worth trying. */
	if (old && (old->field != new.field || old->value != new.value))
		return refuse(reader, "%s has another meaning above", name);
	if (declared.count == MAX_DECLARED)
		return refuse(reader, "more than the limit of %d declarations", MAX_DECLARED);
	declared.list[declared.count++] = new;
	return 0;
}

static int read_header(struct reader *reader, const char *word)
{
	uint64_t version;

	if (strcasecmp(word, HEADER) != 0 || !next_number(reader, &version) || !version)
		return refuse(reader, "expected \"" HEADER " 1\" first (comments start with #)");
	if (version > NAMES_VERSION)
		return refuse(reader, "format %lu needs a newer perfidy", version);
	return 0;
}

int names_load(void)
{
	struct reader reader = { .path = getenv(NAMES_VARIABLE) };
	AUTO_FREE char *text = NULL;
	bool has_header = false;
	int error;

	declared.count = 0;
	if (!reader.path || !*reader.path)
		return 0;
	error = typed_file_read(reader.path, &text);
	for (char *lines = text, *line; !error && (line = strsep(&lines, "\n"));) {
		const char *word = strtok_r(strsep(&line, "#"), BLANKS, &reader.rest);

		reader.line++;
		if (word)
			error = (has_header ? read_declaration : read_header)(&reader, word);
		has_header |= word != NULL;
	}
	return error ?: has_header ? 0 : read_header(&reader, "");
}
