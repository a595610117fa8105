#include "triage/repro/repro.h"

#include <stdlib.h>
#include <string.h>

#include "triage/repro/actors.h"
#include "triage/repro/bounds.h"
#include "triage/repro/options.h"
#include "triage/repro/plain.h"
#include "triage/repro/selftest.h"

const char *const repro_form_names[FORM_COUNT] = {
	[FORM_ACTORS] = "actors",
	[FORM_CHILD_MAPPED] = "child-mapped",
	[FORM_DIRECT_MAPPED] = "direct-mapped",
	[FORM_CHILD] = "child",
	[FORM_DIRECT] = "direct",
};

#define print(writer, ...) template_write((writer)->file, SECTION_HEAD, __VA_ARGS__)

static void write_paragraph(struct writer *writer, const char *text)
{
	AUTO_FREE char *lines = text_comment_lines(" * ", " * ", text ?: "");

	print(writer, "%s", lines);
}

static void write_head(struct writer *writer)
{
	const struct repro_case *failure = writer->failure;
	AUTO_FREE char *options = repro_kernel_options(failure, " ");

	print(writer, "%s/*\n", failure->selftest ? "// SPDX-License-Identifier: GPL-2.0\n" : "");
	write_paragraph(writer, writer_format(writer, "%s.", failure->title));
	if (claim_of(writer)->is_timed && own_bound_of(writer) == BOUND_STORED)
		write_paragraph(
			writer,
			"The test's bound comes from a machine on which an instruction "
			"takes a nanosecond. At another speed a correct kernel may fail it.");
	for_each_step(step, failure->program) {
		if (*step->switch_point)
			write_paragraph(
				writer,
				writer_format(
					writer,
					"This is a narrow race, which showed while a CPU stood "
					"still at %s of Linux %s. An mdelay(40) there widens it.",
					step->switch_point, failure->release));
	}
	if (failure->selftest) {
		AUTO_FREE char *makefile = text_comment_lines(
			" * Makefile: ", " *           ",
			writer_format(writer, SELFTEST_MAKEFILE_FORMAT, failure->selftest));
		AUTO_FREE char *lines =
			text_comment_lines(" * config:   ", " *           ", options);

		print(writer,
		      " * Made by perfidy. For x86-64, in " SELFTEST_FOLDER ":\n"
		      "%s%s */\n",
		      makefile, lines);
		write_selftest_include(writer);
		return;
	}
	print(writer, " * cc -static -o repro repro.c && ./repro (x86-64, as root, on a machine "
		      "that may crash)\n"
		      " * It exits 1 if the defect shows, 0 if not, and 2 if it cannot test. "
		      "Made by perfidy.\n */\n");
}

char *repro_text(const struct repro_case *failure)
{
	AUTO_FREE char *code = NULL, *renamed = NULL;
	struct writer writer;

	writer_init(&writer, failure);
	write_head(&writer);
	(writer.is_plain ? write_plain_test : write_actors_test)(&writer);
	if (!writer.is_plain || !writer.is_unfit)
		code = template_render(writer.file);
	if (code && writer.is_plain)
		renamed = text_rename(code, "UNTESTED", failure->selftest ? "KSFT_SKIP" : "2");
	writer_free(&writer);
	return code ? text_lay_out(renamed ?: code) : NULL;
}

enum repro_form repro_plainest_form(const struct repro_case *failure)
{
	struct repro_case candidate = *failure;

	for (candidate.form = FORM_COUNT - 1; candidate.form; candidate.form--) {
		AUTO_FREE char *text = repro_text(&candidate);

		if (text)
			break;
	}
	return candidate.form;
}
