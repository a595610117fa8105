#include "triage/report.h"

#include <stdlib.h>
#include <string.h>

#include "triage/document.h"
#include "triage/repro/verify.h"
#include "triage/symbolizer.h"

#define MAIL_WIDTH 72
#define EARLIER_PROGRAMS_SHOWN 3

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

char *report_reproducer(const struct finding *finding)
{
	const struct example *example = finding_best(finding);
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));

	struct repro_case failure = { .program = program,
				      .violation = &example->violation,
				      .title = finding->title,
				      .release = finding->guest.release,
				      .endings = example->endings,
				      .console = example->console };
	example_program(example, program);
	failure.form = repro_plainest_form(&failure);
	return repro_text(&failure);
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

/* Prints @text as a paragraph that fits a mail. */
static void print_paragraph(FILE *out, const char *text)
{
	size_t column = 0;

	while (*(text += strspn(text, " \n"))) {
		size_t length = strcspn(text, " \n");

		if (column && column + 1 + length > MAIL_WIDTH) {
			fputc('\n', out);
			column = 0;
		}
		print_safely(out, "%s%.*s", column ? " " : "", (int)length, text);
		column += !!column + length;
		text += length;
	}
	fputs("\n\n", out);
}

static void print_indented(FILE *out, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");

		print_safely(out, "%s%.*s\n", length ? "  " : "", (int)length, text);
		text += length + !!text[length];
	}
	fputc('\n', out);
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

static void print_guest(FILE *out, const struct finding *finding)
{
	const struct finding_guest *guest = &finding->guest;
	const struct vm_options *options = &guest->options;

	print_safely(out, "  kernel:    %s (x86-64)\n", guest->release);
	print_safely(out, "  image:     XXH128 %s\n", guest->kernel_hash);
	if (options->append)
		print_safely(out, "  arguments: %s\n", options->append);
	print_safely(out, "  machine:   QEMU %s, %u CPU%s, --accel %s\n", guest->qemu_version,
		     options->cpus, options->cpus == 1 ? "" : "s", accel_words[options->accel]);
	if (guest->has_pmu_model)
		fputs("  PMU:       " PMU_MODEL_WORDS "; not seen on hardware\n", out);
	if (finding->rate.runs)
		fprintf(out, "  shows in:  %u of %u runs\n", finding->rate.shown,
			finding->rate.runs);
	fputc('\n', out);
	if (guest->inexact) {
		AUTO_FREE char *note = xasprintf(INEXACT_FORMAT ".", guest->inexact);

		print_paragraph(out, note);
	}
}

/* A vmlinux that has gone, or is another kernel's, only costs the file names and lines. */
static char *symbolize(const struct finding *finding, const struct console_report *report)
{
	AUTO_FREE char *vmlinux = finding_vmlinux(finding);
	struct symbolizer *symbolizer = NULL;
	char *text = NULL;

	if (vmlinux && !symbolizer_open(vmlinux, &symbolizer) &&
	    !symbolizer_check_report(symbolizer, report, finding->guest.options.kernel))
		text = symbolizer_annotate(symbolizer, report);
	symbolizer_close(symbolizer);
	return text ?: xstrdup(report->text);
}

static void print_console(FILE *out, const struct finding *finding)
{
	const struct example *example = finding_best(finding);
	struct console_reports reports = { 0 };

	console_parse(example->console, strlen(example->console), &reports);
	for (size_t i = 0; i < reports.count; i++) {
		AUTO_FREE char *text = symbolize(finding, &reports.list[i]);

		fputs("The kernel printed:\n\n", out);
		print_indented(out, text);
	}
	if (!reports.count && *example->console && rule_is_crash(example->violation.rule)) {
		fputs("The console showed:\n\n", out);
		print_indented(out, example->console);
	}
	console_reports_free(&reports);
}

static void print_programs(FILE *out, const struct finding *finding)
{
	const struct example *example = finding_best(finding);
	size_t earlier = example->epoch_count - 1;

	fputs(finding->complete ? "The minimal program:\n\n" :
				  "The program, which is not fully minimized:\n\n",
	      out);
	print_indented(out, example_text(example));
	if (!earlier)
		return;
	fprintf(out,
		"It ran after %zu other program%s in the same boot, which the C\n"
		"reproducer leaves out. %s\n\n",
		earlier, earlier == 1 ? "" : "s",
		finding->minimized ? "Alone, it did not fail." :
				     "\"perfidy minimize\" tries it alone.");
	for (size_t i = 0; earlier <= EARLIER_PROGRAMS_SHOWN && i < earlier; i++) {
		fprintf(out, "Earlier program %zu:\n\n", i + 1);
		print_indented(out, example->epoch[i].text);
	}
}

static void print_rates(FILE *out, const struct finding *finding, const char *reproducer)
{
	struct repro_rates rates;

	if (repro_rates_load(finding->path, reproducer, &rates))
		fprintf(out,
			"In fresh guests it showed the failure in %u of %u runs with an\n"
			"instruction-counted clock, and in %u of %u free-running ones.\n\n",
			rates.exact.counts[REPRO_SHOWS], rates.exact.runs,
			rates.free_running.counts[REPRO_SHOWS], rates.free_running.runs);
}

char *report_text(const struct finding *finding, const char *reproducer)
{
	const struct example *example = finding_best(finding);
	const struct violation *violation = &example->violation;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	print_safely(out, "Subject: [BUG] perf: %s\n\n", finding->title);
	if (finding->memory_safety)
		print_paragraph(out,
				"This looks like a memory-safety bug, which may be a security "
				"bug. Do not post it to a public list: write in private to "
				"security@kernel.org, as Documentation/process/security-bugs.rst "
				"in the kernel's source describes.");
	fputs("The perf_event fuzzer perfidy found this in a QEMU guest:\n\n", out);
	print_guest(out, finding);
	if (violation->promise)
		print_paragraph(out, violation->promise);
	report_violation(out, example);
	if (violation->rule != RULE_CONSOLE || violation->step >= 0)
		fputc('\n', out);
	if (violation->known) {
		AUTO_FREE char *note = xasprintf(
			"This is a known defect%s. %s",
			violation->known->disputed ? ", and upstream disputes that it is a bug" :
			violation->known->arguable ? ", although an arguable one" :
						     "",
			violation->known->explanation);

		print_paragraph(out, note);
	}
	if (violation->likeness.standing != STANDING_NONE) {
		AUTO_FREE char *clause = likeness_describe(&violation->likeness);
		AUTO_FREE char *note = xasprintf("Known defects: %s.", clause);

		print_paragraph(out, note);
	}
	print_console(out, finding);
	print_programs(out, finding);
	print_safely(out,
		     "To replay it, in the campaign's folder (--kernel tries another kernel):\n\n"
		     "  perfidy replay findings/%s\n\n",
		     finding->id);
	fputs("The C reproducer needs no part of perfidy. Run it as root in a virtual\n"
	      "machine that you can afford to lose:\n\n"
	      "  cc -static -o repro repro.c && ./repro\n\n",
	      out);
	print_rates(out, finding, reproducer);
	fprintf(out, "---- repro.c ----\n%s", reproducer);
	fclose(out);
	return text;
}
