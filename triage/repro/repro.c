#include "triage/repro/repro.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "harness/differ/divergence.h"
#include "harness/program/target.h"
#include "triage/repro/bpf.h"
#include "triage/repro/claim.h"
#include "triage/repro/measure.h"
#include "triage/repro/steps.h"
#include "triage/repro/values.h"

#define TIME_LIMIT 10 /* seconds for one attempt, besides its own sleeps */

static void write_paragraph(struct writer *writer, const char *label, const char *text)
{
	AUTO_FREE char *lines = text_comment_lines(
		writer_format(writer, " * %s", label),
		writer_format(writer, " * %*s", (int)strlen(label), ""), text ?: "");

	template_write(writer->file, SECTION_HEAD, "%s", lines);
}

static void write_head(struct writer *writer)
{
	const struct repro_case *failure = writer->failure;
	const struct violation *violation = failure->violation;

	template_write(writer->file, SECTION_HEAD, "/*\n");
	write_paragraph(writer, "", failure->title);
	template_write(writer->file, SECTION_HEAD, " *\n");
	write_paragraph(writer, "Promise:  ", violation->promise);
	write_paragraph(writer, "Expected: ", violation->expected);
	write_paragraph(writer, "Seen:     ", violation->seen);
	write_paragraph(writer, "Kernel:   ", failure->release);
	if (violation->claim.is_timed)
		write_paragraph(
			writer, "Speed:    ",
			"The test's bound follows from how long the steps took in perfidy's "
			"guest, where an instruction takes a nanosecond. At another speed a "
			"correct kernel may fail it.");
	template_write(
		writer->file, SECTION_HEAD,
		" *\n"
		" * Build it for x86-64, and run it as root on a machine that may crash:\n"
		" *\n"
		" *\tcc -Wall -Wextra -static -o repro repro.c && ./repro\n"
		" *\n"
		" * It exits 1 if the defect shows, 0 if not, and 2 if it cannot test.\n"
		" * The test is in steps(); what comes before is its helpers. Made by perfidy.\n"
		" */\n");
}

static void write_assembly(struct writer *writer, enum section section, const char *lines)
{
	for (const char *line = lines; *line;) {
		int length = strcspn(line, "\n");

		template_write(writer->file, section, "\t\"\t%.*s\\n\"\n", length, line);
		line += length + !!line[length];
	}
}

static void write_target(struct writer *writer, int target)
{
	template_write(writer->file, SECTION_ASSEMBLY,
		       "\t\".org target_code + %#lx, 0xcc\\n\"\n\t\"target_%s:\\n\"\n",
		       target_offset(target), targets[target].name);
	write_assembly(writer, SECTION_ASSEMBLY, targets[target].assembly);
}

static bool calls_target(int caller, int callee)
{
	AUTO_FREE char *call = xasprintf("call target_%s\n", targets[callee].name);

	return strstr(targets[caller].assembly, call);
}

static void use_with_callees(bool used[TARGET_COUNT], int target)
{
	used[target] = true;
	for (int callee = 0; callee < TARGET_COUNT; callee++) {
		if (!used[callee] && calls_target(target, callee))
			use_with_callees(used, callee);
	}
}

static void write_targets(struct writer *writer)
{
	bool used[TARGET_COUNT] = { 0 };

	use_with_callees(used, TARGET_ENTER);
	for (int target = 0; target < TARGET_COUNT; target++) {
		const char *name = c_target(writer, target);

		if (!template_uses(writer->file, name))
			continue;
		template_write(writer->file, SECTION_OFFSETS, "#define %s %#lx\n", name,
			       target_offset(target));
		if (!target_is_i386(target))
			use_with_callees(used, target);
	}
	for (uint64_t offset = 0; offset < GUEST_PAGE; offset += TARGET_SLOT / 2) {
		for (int target = 0; target < TARGET_COUNT; target++) {
			if (!used[target] || target_offset(target) != offset)
				continue;
			write_target(writer, target);
			if (strstr(targets[target].assembly, "0x300000"))
				template_use(writer->file, "variables");
		}
	}
	write_assembly(writer, SECTION_I386,
		       template_uses(writer->file, "I386_FILE") ? i386_assembly : "");
	if (used[TARGET_FAULT])
		template_use(writer->file, "fault_pages");
	template_write(writer->file, SECTION_PREAMBLE,
		       "\t\tON(a0, must(map_target(TARGET_FILE, 0)));\n");
}

static void write_maps(struct writer *writer)
{
	if (template_uses(writer->file, "state_map")) {
		write_bpf_state(writer);
		template_write(writer->file, SECTION_PREAMBLE, "\t\tmake_state_map();\n");
	}
	if (template_uses(writer->file, "event_map") || template_uses(writer->file, "put_event"))
		template_write(
			writer->file, SECTION_PREAMBLE,
			"\t\tevent_map = must(make_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, %d, "
			"0));\n",
			SLOT_COUNT);
	if (template_uses(writer->file, "stack_map"))
		template_write(
			writer->file, SECTION_PREAMBLE,
			"\t\tstack_map = must(make_map(BPF_MAP_TYPE_STACK_TRACE, 4 * 8, 2, 0));\n");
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

bool repro_expects_hang(const struct violation *violation)
{
	return violation->rule == RULE_HANG ||
	       (violation->rule == RULE_CHANGE && !strcmp(violation->seen, HANG_WORDS));
}

static void write_test(struct writer *writer)
{
	const struct violation *violation = writer->failure->violation;
	bool has_claim = violation->claim.seen.kind != MEASURE_NONE;

	writer->step_count = has_claim ? claim_step_count(writer) : reached_step_count(writer);
	write_steps(writer);
	if (has_claim) {
		write_claim(writer);
		return;
	}
	/* The guest's order of tearing down: actors first, then rings and descriptors. */
	write_statement(writer, "kill_actors()");
	if (violation->rule == RULE_CONSOLE || starts_with(violation->check, LOG_GAINS)) {
		template_use(writer->file, "judge_by_log");
		write_report_words(writer);
	} else {
		template_use(writer->file,
			     repro_expects_hang(violation) ? "judge_by_time" : "judge_nothing");
	}
}

unsigned int repro_time_limit(const struct program *program)
{
	uint64_t microseconds = 0;

	for_each_step(step, program)
		microseconds += step->op == OP_SLEEP ? step->sleep_us : 0;
	return TIME_LIMIT + microseconds / 1000000;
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

char *repro_text(const struct repro_case *failure)
{
	struct writer writer = { failure, template_new() };

	state_init(&writer.state);
	endings_parse(failure->endings, writer.endings);
	write_head(&writer);
	write_test(&writer);
	if (template_uses(writer.file, "TARGET_FILE"))
		write_targets(&writer);
	write_maps(&writer);
	write_names(&writer);
	write_settings(&writer);
	for (size_t i = 0; i < writer.text_count; i++)
		free(writer.texts[i]);
	free(writer.texts);
	return template_finish(writer.file);
}
