#include <inttypes.h>
#include <stdlib.h>

#include "harness/program/program.h"

static void print_number(FILE *out, const struct field *field, int64_t value)
{
	if (field->min < 0 || (value >= 0 && value <= 10000000 && !field->is_hexadecimal))
		fprintf(out, "%" PRId64, value);
	else
		fprintf(out, "%#" PRIx64, value);
}

static void print_flags(FILE *out, const struct field *field, uint64_t value)
{
	const char *separator = "";

	for (const struct name *name = field->names; name->name; name++) {
		if (value & name->value) {
			fprintf(out, "%s%s", separator, name->name);
			value &= ~name->value;
			separator = "|";
		}
	}
	if (value || !*separator)
		fprintf(out, "%s%#" PRIx64, separator, value);
}

static void print_value(FILE *out, const struct field *field, int64_t value)
{
	const char *name = name_of(field->names, value);

	if (field->kind == FIELD_FLAGS)
		print_flags(out, field, value);
	else if (name)
		fputs(name, out);
	else
		print_number(out, field, value);
}

static void print_text(FILE *out, const char *text)
{
	fputc('"', out);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

/* Some fallbacks are worth stating: nobody reads a missing config as "CPU clock". */
static bool is_shown(const struct field *field, const struct step *step)
{
	bool names_the_event =
		field->bit == 8 * offsetof(struct step, attr.type) ||
		(field->bit == 8 * offsetof(struct step, attr.config) && field->names);
	bool names_the_site = field->bit == 8 * offsetof(struct step, target) &&
			      (step->attr.type == TYPE_UPROBE || step->probe_type == TYPE_UPROBE);
	bool names_the_task = step->op == OP_OPEN && field->bit == 8 * offsetof(struct step, task);

	if (field->positional || names_the_event || names_the_site || names_the_task)
		return field_applies(field, step);
	return field_is_set(field, step);
}

void step_print(FILE *out, const struct step *step)
{
	const struct field *field;

	if (step->actor != EXECUTOR)
		fprintf(out, "a%d: ", step->actor);
	fputs(ops[step->op].name, out);
	for (unsigned int i = 0; (field = op_field(step->op, i)); i++) {
		if (!is_shown(field, step))
			continue;
		fputc(' ', out);
		if (!field->positional)
			fprintf(out, "%s%s", field->name, field->kind == FIELD_SWITCH ? "" : "=");
		if (field->kind == FIELD_TEXT)
			print_text(out, field_text(field, step));
		else if (field->kind != FIELD_SWITCH)
			print_value(out, field, field_get(field, step));
	}
}

char *program_text(const struct program *program)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fprintf(out, "perfidy %d\n", PROGRAM_VERSION);
	for (unsigned int i = 0; i < program->count;) {
		unsigned int end = program_block_end(program, i);
		bool race = program->steps[i].race;

		fputs(race ? "race\n" : "", out);
		for (; i < end; i++) {
			fputs(race ? "\t" : "", out);
			step_print(out, &program->steps[i]);
			fputc('\n', out);
		}
		fputs(race ? "end\n" : "", out);
	}
	fclose(out);
	return text;
}
