#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "harness/base/log.h"
#include "harness/program/declared.h"
#include "harness/program/lexer.h"
#include "harness/program/typed.h"

static bool at_word(const struct lexer *lexer, const char *word)
{
	return lexer->token.kind == TOKEN_WORD && (*lexer->token.text | 0x20) == (*word | 0x20) &&
	       !strcasecmp(lexer->token.text, word);
}

static bool at_line_end(const struct lexer *lexer)
{
	return lexer->token.kind == TOKEN_NEWLINE || lexer->token.kind == TOKEN_END;
}

static bool skip_blank_lines(struct lexer *lexer)
{
	while (lexer->token.kind == TOKEN_NEWLINE) {
		if (!lexer_next(lexer))
			return false;
	}
	return true;
}

/* Steps over the last word of a line. */
static bool finish_line(struct lexer *lexer)
{
	return lexer_next(lexer) &&
	       (at_line_end(lexer) || lexer_expected(lexer, "the end of the line"));
}

/* Decimal or hexadecimal: a leading zero does not mean octal. */
static bool parse_number(const char *text, int64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strcasestr(text, "0x") ? 16 : 10);
	return *text && !*end && !errno;
}

static bool expected_value(struct lexer *lexer, const struct field *field)
{
	size_t count = name_count(field->names);
	AUTO_FREE char *what = NULL;
	size_t size;
	FILE *out = open_memstream(&what, &size);

	if (field->kind == FIELD_SWITCH)
		fputs("0 or 1", out);
	else if (field->min || field->max)
		fprintf(out, "a number from %" PRId64 " to %" PRId64, field->min, field->max);
	else if (field->kind != FIELD_CHOICE)
		fprintf(out, "a number of at most %u bits", field->width);
	if (count)
		fputs(field->kind == FIELD_CHOICE ? "one of" : " or one of", out);
	for (size_t i = 0; i < count; i++) {
		if (ftell(out) > 140) {
			fputs(", ...", out);
			break;
		}
		fprintf(out, "%s %s", i ? "," : "", field->names[i].name);
	}
	fprintf(out, " for %s", field->name);
	fclose(out);
	return lexer_expected(lexer, what);
}

static bool parse_term(struct lexer *lexer, const struct step *step, const struct field *field,
		       int64_t *value)
{
	const struct name *name = name_find(field->names, lexer->token.text);
	const struct declaration *own = declaration_named(lexer->token.text);
	const struct field *twin;

	/* "config" has a row, with its own names, for each kind of event. */
	for (unsigned int i = 0;
	     !name && !isdigit(*lexer->token.text) && (twin = op_field(step->op, i)); i++) {
		if (!strcmp(twin->name, field->name))
			name = name_find(twin->names, lexer->token.text);
	}
	if (name)
		*value = name->value;
	else if (own && own->kind == DECLARES_VALUE && !strcmp(own->field->name, field->name))
		*value = own->value;
	else if (field->kind == FIELD_CHOICE || !parse_number(lexer->token.text, value) ||
		 !field_accepts(field, *value))
		return expected_value(lexer, field);
	return lexer_next(lexer);
}

static bool parse_value(struct lexer *lexer, struct step *step, const struct field *field)
{
	int64_t value = 0, term = 0;

	if (field->kind == FIELD_TEXT) {
		if (lexer->token.kind != TOKEN_WORD && lexer->token.kind != TOKEN_STRING)
			return lexer_expected(lexer, "text in double quotes");
		memcpy(field_text(field, step), lexer->token.text, MAX_TEXT);
		return lexer_next(lexer);
	}
	for (;;) {
		if (!parse_term(lexer, step, field, &term))
			return false;
		value |= term;
		if (field->kind != FIELD_FLAGS || lexer->token.kind != TOKEN_BAR)
			break;
		if (!lexer_next(lexer))
			return false;
	}
	field_set(field, step, value);
	return true;
}

/* @given has all bits set in the fields that this line has named so far. */
static bool parse_named_field(struct lexer *lexer, struct step *step, struct step *given)
{
	const struct declaration *own =
		ops[step->op].has_attr ? declaration_named(lexer->token.text) : NULL;
	struct token name = lexer->token;
	const struct field *field;

	for (unsigned int i = 0; (field = op_field(step->op, i)); i++) {
		if (!field->positional && at_word(lexer, field->name))
			break;
	}
	if (!field && own && own->kind == DECLARES_FLAG) {
		field_set(own->field, step, field_get(own->field, step) | own->value);
		return lexer_next(lexer);
	}
	if (!field && own && own->kind == DECLARES_WORD)
		field = own->field;
	if (!field) {
		AUTO_FREE char *what = xasprintf("a field of \"%s\"", ops[step->op].name);

		return lexer_expected(lexer, what);
	}
	if (field_get(field, given))
		return lexer_fail(lexer, &name, "%s is given twice, perhaps under another name",
				  field->name);
	field_set(field, given, -BIT(field->named_bits));
	if (!lexer_next(lexer))
		return false;
	if (lexer->token.kind == TOKEN_EQUALS)
		return lexer_next(lexer) && parse_value(lexer, step, field);
	if (field->kind != FIELD_SWITCH)
		return lexer_expected(lexer, "\"=\" and a value");
	field_set(field, step, 1);
	return true;
}

static bool parse_head(struct lexer *lexer, struct step *step)
{
	const struct name *actor = name_find(actor_names, lexer->token.text);

	if (actor && !lexer_next(lexer))
		return false;
	if (actor && lexer->token.kind == TOKEN_COLON && !lexer_next(lexer))
		return false;
	for (int op = 0; op < OP_COUNT; op++) {
		if (at_word(lexer, ops[op].name)) {
			*step = step_new(op, actor ? actor->value : EXECUTOR);
			return lexer_next(lexer);
		}
	}
	return lexer_expected(lexer,
			      actor ? "an operation, such as hit" :
				      "an operation, such as open, or an actor from a0 to a3");
}

static bool parse_step(struct lexer *lexer, struct program *program, int race)
{
	struct token start = lexer->token;
	struct step step = { 0 }, given = { 0 };
	const struct field *field;

	if (!parse_head(lexer, &step))
		return false;
	step.race = race;
	for (unsigned int i = 0; (field = op_field(step.op, i))->positional; i++) {
		if (!parse_value(lexer, &step, field))
			return false;
	}
	while (!at_line_end(lexer)) {
		if (!parse_named_field(lexer, &step, &given))
			return false;
	}
	if (step_problem(&step))
		return lexer_fail(lexer, &start, "%s", step_problem(&step));
	for_each_step(rival, program) {
		if (race && rival->race == race && rival->actor == step.actor)
			return lexer_fail(lexer, &start,
					  "a race block takes one step from each actor");
	}
	if (!program_insert(program, program->count, &step))
		return lexer_fail(lexer, &start, "more than the limit of %d steps", MAX_STEPS);
	return true;
}

static bool parse_race(struct lexer *lexer, struct program *program, int race)
{
	struct token start = lexer->token;
	unsigned int first = program->count;

	if (!finish_line(lexer))
		return false;
	for (;;) {
		if (!skip_blank_lines(lexer))
			return false;
		if (at_word(lexer, "end"))
			break;
		if (lexer->token.kind == TOKEN_END)
			return lexer_fail(lexer, &start,
					  "expected \"end\" to close this race block");
		if (!parse_step(lexer, program, race))
			return false;
	}
	if (program->count < first + 2)
		return lexer_fail(lexer, &start, "expected at least two steps in this race block");
	return finish_line(lexer);
}

static bool parse_header(struct lexer *lexer)
{
	int64_t version;

	if (!skip_blank_lines(lexer))
		return false;
	if (!at_word(lexer, "perfidy"))
		return lexer_expected(lexer, "\"perfidy 1\" first (comments start with #)");
	if (!lexer_next(lexer))
		return false;
	if (!parse_number(lexer->token.text, &version) || version < 1)
		return lexer_expected(lexer, "a format version");
	if (version > PROGRAM_VERSION)
		return lexer_fail(lexer, &lexer->token, "format %" PRId64 " needs a newer perfidy",
				  version);
	return finish_line(lexer);
}

bool program_parse(const char *text, size_t size, struct program *program,
		   struct parse_error *error)
{
	struct lexer lexer;
	int races = 0;

	program->count = 0;
	if (!lexer_start(&lexer, text, size, error) || !parse_header(&lexer))
		return false;
	while (skip_blank_lines(&lexer)) {
		if (lexer.token.kind == TOKEN_END)
			return true;
		if (at_word(&lexer, "race") ? !parse_race(&lexer, program, ++races) :
					      !parse_step(&lexer, program, 0))
			break;
	}
	return false;
}

int program_load(const char *path, struct program *program)
{
	AUTO_FREE char *text = NULL;
	struct parse_error problem;
	int error = typed_file_read(path, &text);

	if (error)
		return error;
	if (!program_parse(text, strlen(text), program, &problem))
		return log_error(EINVAL, "%s:%u:%u: %s", path, problem.line, problem.column,
				 problem.message);
	return 0;
}
