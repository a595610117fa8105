#include "triage/report.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/log.h"
#include "triage/repro/verify.h"

const struct output_kind reproducer_output = {
	.name = "a C reproducer",
	.pattern = "^(//[^\n]*\n)?/[*]\n( [*]([^/\n][^\n]*)?\n)* [*] [^\n]*Made by perfidy[.]",
};

/* Any further comment or empty line is somebody's work, as in a known defect's file. */
const struct output_kind program_output = {
	.name = "a minimized program",
	.pattern = "^perfidy [0-9]+\n# known: [^\n]*\n(# if-silent: unknown\n)?"
		   "(# Expected: [^\n]*\n)?([^#\n][^\n]*\n)*$",
};

struct repro_case report_case(const struct finding *finding, struct program *program)
{
	const struct example *example = finding_best(finding);
	struct repro_case failure = { program,		&example->violation,
				      finding->title,	finding->guest.release,
				      example->endings, example->console };

	example_program(example, program);
	failure.form = finding->has_tried_forms ? finding->form : repro_plainest_form(&failure);
	return failure;
}

char *report_reproducer(const struct finding *finding)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	const struct repro_case failure = report_case(finding, program);

	return repro_text(&failure);
}

void report_recall(struct finding *finding)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	struct repro_case failure = report_case(finding, program);

	for (failure.form = 0; failure.form < FORM_COUNT; failure.form++) {
		AUTO_FREE char *text = repro_text(&failure);
		struct repro_rates rates;

		if (!text || !repro_rates_load(finding->path, text, &rates))
			continue;
		finding->has_tried_forms = true;
		finding->form = failure.form;
		finding->reproduced = (struct rate){ rates.free_running.counts[REPRO_SHOWS],
						     rates.free_running.runs };
	}
}

char *report_program(const struct finding *finding)
{
	const struct example *example = finding_best(finding);
	const struct violation *violation = &example->violation;
	const char *text = example_text(example), *steps = strchrnul(text, '\n');
	char *result;
	size_t size;
	FILE *out = open_memstream(&result, &size);

	fprintf(out, "%.*s\n", (int)(steps - text), text);
	print_safely(out, "# known: %.*s\n", (int)strcspn(finding->title, "\n"), finding->title);
	if (example->epoch_count > 1 || finding->rate.shown < finding->rate.runs)
		fputs("# if-silent: unknown\n", out);
	if (*violation->expected && violation->rule != RULE_CONSOLE)
		print_safely(out, "# Expected: %.*s. Seen: %.*s.\n",
			     (int)strcspn(violation->expected, "\n"), violation->expected,
			     (int)strcspn(violation->seen, "\n"), violation->seen);
	fputs(steps + !!*steps, out);
	fclose(out);
	return result;
}

void report_violation(FILE *out, const struct example *example)
{
	const struct violation *violation = &example->violation;
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));

	example_program(example, program);
	if (violation->step >= 0 && violation->step < (int)program->count) {
		fprintf(out, "  at step %d: ", violation->step + 1);
		step_print(out, &program->steps[violation->step]);
		fputc('\n', out);
	}
	/* The kernel's own words say more. */
	if (violation->rule == RULE_CONSOLE)
		return;
	if (violation->event >= 0)
		fprintf(out, "  event:     e%d\n", violation->event);
	if (*violation->expected)
		print_safely(out, "  expected:  %s\n", violation->expected);
	if (*violation->seen)
		print_safely(out, "  seen:      %s\n", violation->seen);
}
