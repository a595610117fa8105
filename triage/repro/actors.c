#include "triage/repro/actors.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "harness/differ/divergence.h"
#include "triage/repro/bounds.h"
#include "triage/repro/bpf.h"
#include "triage/repro/calls.h"
#include "triage/repro/claim.h"
#include "triage/repro/measure.h"
#include "triage/repro/selftest.h"
#include "triage/repro/values.h"

static void write_program_line(struct writer *writer, const struct step *step, bool skipped)
{
	AUTO_FREE char *line = NULL;
	AUTO_FREE char *comment = NULL;
	size_t size;
	FILE *out = open_memstream(&line, &size);

	fprintf(out, "%d. ", step_index(writer, step) + 1);
	step_print(out, step);
	fputs(skipped ? " (skipped)" : "", out);
	fclose(out);
	comment = text_comment(INDENT, line);
	template_write(writer->file, SECTION_STEPS, "%s", comment);
}

static bool succeeds(const struct writer *writer, const struct step *step)
{
	enum ending ending = writer->endings[step_index(writer, step)];

	return ending != ENDING_FAILED;
}

/* The call, with its result measured or held to what it was. */
static const char *checked(struct writer *writer, const struct step *step, const struct call *call)
{
	enum ending ending = writer->endings[step_index(writer, step)];
	const char *measure = result_variable(writer, step_index(writer, step));
	const char *store = call->variable ? writer_format(writer, "%s = ", call->variable) : "";

	if (call->yields == YIELDS_NOTHING || (call->yields == YIELDS_VALUE && !measure))
		return call->expression;
	if (call->yields == YIELDS_VALUE)
		return writer_format(writer, "%s = %s", measure, call->expression);
	if (measure)
		return writer_format(writer, "%s = %s(%s%s)", measure,
				     call->yields == YIELDS_STATUS ? "result_of" : "error_of",
				     store, call->expression);
	if (ending == ENDING_FAILED)
		return writer_format(writer, "refused(%s)", call->expression);
	if (ending == ENDING_SUCCEEDED || call->afterwards)
		return writer_format(writer, "%smust(%s)", store, call->expression);
	return writer_format(writer, *store ? "%s%s" : "%sunchecked(%s)", store, call->expression);
}

static void write_exit(struct writer *writer, const struct step *step)
{
	write_statement(writer,
			state_has_threads(&writer->state, step->actor) ?
				"wait_for_exit(a%d->tid)" :
				"wait_for_process_exit(a%d)",
			step->actor);
	state_apply(&writer->state, step);
}

/* The steps of a block that are not skipped, with their calls. */
struct block {
	const struct step *steps[MAX_STEPS];
	struct call calls[MAX_STEPS];
	int count;
};

static void write_start(struct writer *writer, const struct block *block, int i)
{
	const struct step *step = block->steps[i];
	const char *call = checked(writer, step, &block->calls[i]);
	bool waits = block->count == 1 && step->op != OP_EXIT;

	write_program_line(writer, step, false);
	if (step->actor == EXECUTOR && block->count > 1)
		write_statement(writer, "await_start(executor)");
	if (step->actor == EXECUTOR)
		write_statement(writer, "%s", call);
	else
		write_statement(writer, "%s(a%d, %s)", waits ? "ON" : "START", step->actor, call);
}

static void write_line_up(struct writer *writer, const struct block *block)
{
	const char *racers = "";

	for (int i = 0; i < block->count; i++)
		racers = writer_format(writer, "%s%s{ %s, %d }", racers, i ? ", " : "",
				       c_performer(writer, block->steps[i]->actor),
				       block->steps[i]->at);
	write_statement(writer, "RACE(%s)", racers);
}

/* Steps that make tasks are finished first, so that a racing exit knows of them. */
static void write_ends(struct writer *writer, const struct block *block)
{
	for (int i = 0; i < block->count; i++) {
		const struct step *step = block->steps[i];
		const char *result = result_variable(writer, step_index(writer, step));
		const char *afterwards = block->calls[i].afterwards;

		if (block->count > 1 && step->actor != EXECUTOR && step->op != OP_EXIT)
			write_statement(writer, "wait_for(a%d)", step->actor);
		if (!succeeds(writer, step))
			continue;
		if (afterwards && result)
			write_statement(writer, "if (!%s)\n" INDENT "\t%s", result, afterwards);
		else if (afterwards)
			write_statement(writer, "%s", afterwards);
		if (step->op != OP_CLOSE && step->op != OP_EXIT) /* those are applied elsewhere */
			state_apply(&writer->state, step);
	}
	for (int i = 0; i < block->count; i++) {
		if (block->steps[i]->op == OP_EXIT)
			write_exit(writer, block->steps[i]);
	}
}

static void write_block(struct writer *writer, int first, int end)
{
	struct block block = { 0 };

	for (int i = first; i < end; i++) {
		const struct step *step = &writer->failure->program->steps[i];

		if (is_skipped(writer, step)) {
			write_program_line(writer, step, true);
			continue;
		}
		block.steps[block.count] = step;
		block.calls[block.count++] = call_of(writer, step);
	}
	if (block.count > 1)
		write_line_up(writer, &block);
	/* The executor starts the actors before it makes a call of its own. */
	for (int own = 0; own < 2; own++) {
		for (int i = 0; i < block.count; i++) {
			if ((block.steps[i]->actor == EXECUTOR) == own)
				write_start(writer, &block, i);
		}
	}
	write_ends(writer, &block);
	if (block.count > 1)
		write_statement(writer, "end_race()");
}

static void write_steps(struct writer *writer)
{
	for (unsigned int first = 0, end; first < writer->step_count; first = end) {
		end = program_block_end(writer->failure->program, first);
		write_bound_mark(writer, first, end);
		write_marks(writer, first, end);
		write_block(writer, first, end);
		write_measures(writer, first, end);
		write_bound(writer, first, end);
		template_write(writer->file, SECTION_STEPS, "\n");
	}
}

/* Defines the program's own names, as far as the steps use them. */
static void write_names(struct writer *writer)
{
	static const struct {
		const char *prefix, *suffix;
		int count;
	} handles[] = {
		{ "e", "", MAX_EVENTS },     { "e", "_dup", MAX_EVENTS }, { "b", "", MAX_PROGS },
		{ "b", "_link", MAX_PROGS }, { "p", "", MAX_PROBES },
	};
	int next = 0;

	for (int i = 0; i <= MAX_ACTORS; i++) {
		const char *name = c_performer(writer, i < MAX_ACTORS ? i : EXECUTOR);

		if (template_uses(writer->file, name))
			template_write(writer->file, SECTION_NAMES,
				       "#define %s (&shared->actors[%d])\n", name, i);
	}
	for (size_t kind = 0; kind < ARRAY_SIZE(handles); kind++) {
		for (int i = 0; i < handles[kind].count; i++) {
			const char *name = writer_format(writer, "%s%d%s", handles[kind].prefix, i,
							 handles[kind].suffix);

			if (template_uses(writer->file, name))
				template_write(writer->file, SECTION_NAMES,
					       "#define %s (shared->handles[%d])\n", name, next++);
		}
	}
	for (int i = 0; i < MAX_EVENTS; i++) {
		if (template_uses(writer->file, writer_format(writer, "ring%d", i)))
			template_write(
				writer->file, SECTION_VARIABLES, "static struct ring ring%d%s;\n",
				i,
				writer->state.events[i] &&
						writer->state.events[i]->attr.write_backward ?
					" = { .backward = true }" :
					"");
	}
}

/*
 * A title is not a quotation: "Read" stands for "Read of size 8", and "NUM" for a number. So the
 * reproducer looks for those of its words that the log had, or failing that for the last one.
 */
static void write_report_words(struct writer *writer)
{
	const char *console = writer->failure->console ?: "", *list = NULL, *word = "";
	const char *title = writer->failure->violation->check;

	title += starts_with(title, LOG_GAINS) ? strlen(LOG_GAINS) : 0;
	for (const char *at = title, *end; *at; at = end) {
		for (end = at; isalnum((unsigned char)*end) || *end == '_' || *end == '-';)
			end++;
		if (end - at >= 3)
			word = writer_format(writer, "%.*s", (int)(end - at), at);
		if (end - at >= 3 && strstr(console, word))
			list = writer_format(writer, "%s%s\"%s\"", list ?: "", list ? ", " : "",
					     word);
		end += end == at;
	}
	template_write(writer->file, SECTION_PROMISE,
		       "static const char *const report_words[] = { %s };\n",
		       list ?: writer_format(writer, "\"%s\"", *word ? word : "BUG"));
}

static void write_settings(struct writer *writer)
{
	template_write(writer->file, SECTION_SETTINGS,
		       "#define TITLE %s\n#define TIME_LIMIT %u /* seconds for the steps */\n",
		       writer_literal(writer, writer->failure->title),
		       repro_time_limit(writer->failure->program));
	if (template_uses(writer->file, "RACE"))
		template_write(writer->file, SECTION_SETTINGS,
			       "#define RACE_SECONDS %d /* how long to keep trying */\n",
			       REPRO_RACE_SECONDS);
}

static void write_judge(struct writer *writer)
{
	const struct violation *violation = writer->failure->violation;

	if (violation->claim.seen.kind != MEASURE_NONE) {
		write_claim(writer);
		return;
	}
	/* The guest's order of tearing down: actors first, then rings and descriptors. */
	write_statement(writer, "kill_actors()");
	if (violation->rule == RULE_CONSOLE || starts_with(violation->check, LOG_GAINS)) {
		template_use(writer->file, "judge_by_log");
		if (!template_uses(writer->file, "RACE"))
			template_use(writer->file, "tries_again");
		write_report_words(writer);
	} else {
		template_use(writer->file,
			     repro_expects_hang(violation) ? "judge_by_time" : "judge_nothing");
	}
}

void write_actors_test(struct writer *writer)
{
	write_steps(writer);
	write_judge(writer);
	if (template_uses(writer->file, "TARGET_FILE")) {
		write_target_file(writer);
		template_write(writer->file, SECTION_PREAMBLE,
			       INDENT "ON(a0, must(map_target(TARGET_FILE, 0)));\n");
	}
	write_bpf_maps(writer);
	write_names(writer);
	write_settings(writer);
	if (writer->failure->selftest)
		write_selftest_around(writer, "run_apart()", "UNTESTED");
}
