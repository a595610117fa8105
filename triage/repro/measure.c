#include "triage/repro/measure.h"

#include <string.h>

#include "triage/repro/meanings.h"
#include "triage/repro/names.h"
#include "triage/repro/readings.h"
#include "triage/repro/tasks.h"

/* The step after which a measure is taken. An event may be closed by the time of the claim. */
static int moment_of(const struct writer *writer, const struct measure *measure)
{
	for (unsigned int i = 0; measure->kind == MEASURE_ID && i < writer->step_count; i++) {
		const struct step *step = &writer->failure->program->steps[i];

		if (step->op == OP_OPEN && step->event == measure->object &&
		    writer->endings[i] != ENDING_FAILED && writer->endings[i] != ENDING_SKIPPED)
			return i;
	}
	return measure_is_constant(measure) ? (int)writer->step_count - 1 : measure->step;
}

static const char *const variables[] = { "seen", "base" };

static const struct measure *measure_of(const struct writer *writer, int side)
{
	return side ? &claim_of(writer)->base : &claim_of(writer)->seen;
}

const char *result_variable(struct writer *writer, int index)
{
	for (int side = 0; side < 2; side++) {
		const struct measure *measure = measure_of(writer, side);

		if (measure->kind == MEASURE_RESULT && measure->step == index)
			return c_kept(writer, variables[side]);
	}
	return NULL;
}

static bool is_taken_in(const struct writer *writer, int side, int first, int end)
{
	const struct measure *measure = measure_of(writer, side);
	int moment = moment_of(writer, measure);

	return measure->kind != MEASURE_NONE && moment >= first && moment < end;
}

/* Both measures may ask for the same statement. */
static void write_unless_repeated(struct writer *writer, const char *statement, const char **last)
{
	if (statement && (!*last || strcmp(statement, *last) != 0))
		write_statement(writer, "%s", statement);
	*last = statement;
}

void write_marks(struct writer *writer, int first, int end)
{
	const char *last = NULL;

	for (int side = 0; side < 2; side++) {
		const struct measure *measure = measure_of(writer, side);
		struct reading reading;

		if (!is_taken_in(writer, side, first, end) || !needs_mark(measure))
			continue;
		tasks_turn(writer, reader_of(writer, measure));
		reading = reading_of(writer, measure);
		write_unless_repeated(writer, reading.mark, &last);
		if (reading.is_difference)
			write_statement(writer, "%s = -%s", c_kept(writer, variables[side]),
					reading.value);
	}
}

/* TEXT_POKE records are followed from the first step on. */
static void write_poke_collection(struct writer *writer, int first)
{
	for (int side = 0; side < 2; side++) {
		const struct measure *measure = measure_of(writer, side);
		int ring = object_of(measure, MAX_EVENTS);

		if (measure->kind != MEASURE_POKE_BREAKS || first > measure->step)
			continue;
		if (first == measure->step ||
		    template_uses(writer->file, writer_format(writer, "ring%d", ring)))
			write_statement(writer, "collect_pokes(&ring%d)", ring);
		return;
	}
}

void write_measures(struct writer *writer, int first, int end)
{
	const char *last = NULL;

	write_poke_collection(writer, first);
	for (int side = 0; side < 2; side++) {
		const struct measure *measure = measure_of(writer, side);
		AUTO_FREE char *comment = NULL;
		struct reading reading;
		const char *variable;

		if (!is_taken_in(writer, side, first, end) || measure->kind == MEASURE_RESULT)
			continue;
		tasks_turn(writer, reader_of(writer, measure));
		reading = reading_of(writer, measure);
		if (writer->is_plain && measure->kind == MEASURE_SIGNAL)
			reading.value = tasks_fatal_signal(writer);
		write_unless_repeated(writer, reading.update, &last);
		comment = text_comment(INDENT, writer_format(writer, "Measure: %s",
							     measure_meaning(writer, measure)));
		if (!writer->is_plain)
			template_write(writer->file, SECTION_STEPS, "%s", comment);
		variable = c_kept(writer, variables[side]);
		write_statement(writer, "%s %s %s", variable, reading.is_difference ? "+=" : "=",
				reading.value);
		tasks_report(writer, variable);
	}
}
