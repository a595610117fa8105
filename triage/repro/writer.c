#include "triage/repro/writer.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "harness/differ/divergence.h"

#define TIME_LIMIT 10 /* seconds for one attempt, besides its own sleeps */

bool repro_expects_hang(const struct violation *violation)
{
	return violation->rule == RULE_HANG ||
	       (violation->rule == RULE_CHANGE && !strcmp(violation->seen, HANG_WORDS));
}

unsigned int repro_time_limit(const struct program *program)
{
	uint64_t microseconds = 0;

	for_each_step(step, program)
		microseconds += step->op == OP_SLEEP ? step->sleep_us : 0;
	return TIME_LIMIT + microseconds / 1000000;
}

/* Ids and addresses do not depend on a step. */
bool measure_is_constant(const struct measure *measure)
{
	return (measure->kind >= MEASURE_ID && measure->kind <= MEASURE_SYMBOL) ||
	       measure->kind == MEASURE_NONE;
}

static unsigned int claimed_step_count(const struct writer *writer)
{
	const struct claim *claim = claim_of(writer);
	const struct program *program = writer->failure->program;
	int last = measure_is_constant(&claim->seen) ? writer->failure->violation->step :
						       claim->seen.step;

	if (!measure_is_constant(&claim->base))
		last = MAX(last, claim->base.step);
	return (unsigned int)last < program->count ? program_block_end(program, last) :
						     program->count;
}

/* Up to and including the block that the guest did not get past. */
static unsigned int reached_step_count(const struct writer *writer)
{
	const struct program *program = writer->failure->program;

	for (unsigned int i = 0; writer->failure->endings && i < program->count; i++) {
		if (writer->endings[i] == ENDING_UNKNOWN || writer->endings[i] == ENDING_KILLED)
			return program_block_end(program, i);
	}
	return program->count;
}

void writer_init(struct writer *writer, const struct repro_case *failure)
{
	enum repro_form form = failure->form;

	*writer = (struct writer){ .failure = failure,
				   .file = template_new(form != FORM_ACTORS),
				   .is_plain = form != FORM_ACTORS,
				   .is_direct = form == FORM_DIRECT || form == FORM_DIRECT_MAPPED,
				   .is_native = form == FORM_DIRECT || form == FORM_CHILD };
	state_init(&writer->state);
	endings_parse(failure->endings, writer->endings);
	writer->step_count = claim_of(writer)->seen.kind != MEASURE_NONE ?
				     claimed_step_count(writer) :
				     reached_step_count(writer);
}

void writer_free(struct writer *writer)
{
	while (writer->text_count)
		free(writer->texts[--writer->text_count]);
	free(writer->texts);
	free(writer->variables);
	template_free(writer->file);
}

const char *writer_keep(struct writer *writer, char *text)
{
	return *ARRAY_APPEND(writer->texts, writer->text_count) = text;
}

const char *writer_format(struct writer *writer, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	return writer_keep(writer, text);
}

const char *writer_literal(struct writer *writer, const char *text)
{
	return writer_keep(writer, text_literal(text));
}

bool writer_has_op(const struct writer *writer, enum op op)
{
	for_each_effective_step(step, writer) {
		if (step->op == (int)op)
			return true;
	}
	return false;
}

bool is_skipped(const struct writer *writer, const struct step *step)
{
	if (ending_of(writer, step) == ENDING_UNKNOWN)
		return !state_admits(&writer->state, step);
	return ending_of(writer, step) == ENDING_SKIPPED;
}

void write_statement(struct writer *writer, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list args;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	if (writer->out)
		fprintf(writer->out, "%s;\n", text);
	else
		template_write(writer->file, SECTION_STEPS, INDENT "%s;\n", text);
}

void write_preamble(struct writer *writer, const char *statement)
{
	AUTO_FREE char *lines = text_indent(writer_format(writer, "%s;", statement), "\t");

	template_write_once(writer->file, SECTION_PREAMBLE, "%s", lines);
}

bool is_declared(const struct writer *writer, const char *name)
{
	for (size_t i = 0; i < writer->variable_count; i++) {
		if (!strcmp(writer->variables[i].name, name))
			return true;
	}
	return false;
}

const char *declare(struct writer *writer, const char *type, const char *name, const char *rest)
{
	writer->is_unfit |= writer->has_executed;
	if (!is_declared(writer, name))
		*ARRAY_APPEND(writer->variables, writer->variable_count) =
			(struct variable){ type, name, rest };
	return name;
}

const char *c_skip_if(struct writer *writer, const char *failed, const char *what)
{
	if (writer->can_assert)
		return writer_format(writer,
				     "if (%s)\n\tSKIP(return, \"%s: %%s\", strerror(errno))",
				     failed, what);
	return writer_format(writer, "if (%s)\n\terr(UNTESTED, \"cannot test: %s\")", failed, what);
}

const char *c_must_succeed(struct writer *writer, const char *result, const char *what)
{
	if (writer->can_assert)
		return writer_format(writer, "ASSERT_LE(0, %s)", result);
	return c_skip_if(writer, writer_format(writer, "%s < 0", result), what);
}

void write_setup_call(struct writer *writer, const char *variable, const char *call)
{
	const char *store = variable ? writer_format(writer, "%s = ", variable) : "";

	if (!writer->is_plain) {
		template_write_once(writer->file, SECTION_PREAMBLE, INDENT "%smust(%s);\n", store,
				    call);
		return;
	}
	if (variable)
		write_preamble(writer, writer_format(writer, "%s%s", store, call));
	write_preamble(writer,
		       writer_format(writer,
				     "if (%s < 0)\n\terr(UNTESTED, \"cannot test: set-up\")",
				     variable ?: call));
}
