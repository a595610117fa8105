#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/subject.h"
#include "harness/base/file.h"
#include "harness/base/json.h"
#include "harness/vm/identity.h"
#include "triage/gaps.h"
#include "triage/report.h"
#include "triage/repro/options.h"
#include "triage/repro/selftest.h"
#include "triage/repro/verify.h"
#include "triage/save.h"

#define SOURCE_LIMIT (16 << 20)

struct request {
	struct guest_flags guest;
	const char *input; /* a finding or a program, or NULL */
	const char *source; /* a C file of the user's, or NULL */
	const char *output;
	uint64_t runs;
	bool verify, json, selftest;
};

static void print_rate(const char *mode, const struct repro_rate *rate)
{
	static const char *const outcomes[] = { "passed", "showed", "could not test" };

	log_note("%s: shows in %u of %u runs", mode, rate->counts[REPRO_SHOWS], rate->runs);
	for (int status = 0; status < REPRO_STATUS_COUNT; status++) {
		if (rate->counts[status])
			print_safely(stderr, "  %u %s: %s\n", rate->counts[status],
				     outcomes[status], rate->reasons[status]);
	}
}

/* @finding and @rates may be NULL. Gives the exit status. */
static int conclude(const struct request *request, const struct finding *finding, const char *text,
		    const struct repro_rates *rates, json_t *more)
{
	json_t *json = json_pack(
		"{so so so so so}", "title", json_from_text(finding ? finding->title : NULL),
		"rule", json_from_text(finding ? finding->rule : NULL), "source",
		json_from_text(text), "exact",
		rates ? repro_rate_to_json(&rates->exact) : json_null(), "free_running",
		rates ? repro_rate_to_json(&rates->free_running) : json_null());

	json_object_update_new(json, more);
	if (request->json)
		output_json(json_incref(json));
	json_decref(json);
	if (!rates)
		return EXIT_CLEAN;
	print_rate("exact", &rates->exact);
	print_rate("free-running", &rates->free_running);
	return exit_status_for(
		rates->exact.counts[REPRO_SHOWS] || rates->free_running.counts[REPRO_SHOWS],
		rates->exact.counts[REPRO_PASSES] || rates->free_running.counts[REPRO_PASSES]);
}

static const struct vm_options *options_of(const struct subject *subject)
{
	return &vm_identity(harness_vm(subject->harness))->options;
}

/* @subject is all NULL if the file stands alone. Nothing is recorded, as it is not the finding's
 * text. */
static int verify_source(const struct request *request, const struct subject *subject)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	AUTO_FREE char *text = NULL, *path = absolute_path(request->source);
	struct repro_case failure;
	struct repro_rates rates;
	int error = file_read(request->source, SOURCE_LIMIT, &text, NULL);

	if (subject->finding)
		failure = report_case(subject->finding, program);
	error = error ?:
			repro_verify_file(path, subject->finding ? &failure : NULL,
					  subject->finding ? options_of(subject) :
							     &request->guest.options,
					  request->runs, &rates);
	return error ?: conclude(request, subject->finding, text, &rates, json_object());
}

/* A finding's figures are those of the kernel that has the defect. */
static int record(struct finding *finding, const char *text, const struct repro_rates *rates)
{
	int error;

	finding->reproduced =
		(struct rate){ rates->free_running.counts[REPRO_SHOWS], rates->free_running.runs };
	error = repro_rates_save(finding->path, text, rates) ?: finding_save_report(finding);
	if (!error)
		log_note("recorded in %s", finding->path);
	return error;
}

/* A selftest is named after its file, as its Makefile needs. */
static char *name_selftest(const struct request *request, const struct finding *finding)
{
	const struct violation *violation = &finding_best(finding)->violation;
	const char *file = request->output ? basename(request->output) : "";
	AUTO_FREE char *stem = ends_with(file, ".c") ? xmemdup(file, strlen(file) - 2) : NULL;

	if (stem)
		return xstrdup(stem);
	return selftest_name(violation->known && *violation->likeness.defect ?
				     violation->likeness.defect :
				     violation->check);
}

static json_t *describe(const struct repro_case *failure)
{
	AUTO_FREE char *config = repro_kernel_options(failure, "\n");
	AUTO_FREE char *makefile = xasprintf(SELFTEST_MAKEFILE_FORMAT, failure->selftest ?: "");
	json_t *json =
		json_pack("{ss ss}", "form", repro_form_names[failure->form], "config", config);

	if (failure->selftest)
		json_object_set_new(json, "makefile", json_from_text(makefile));
	return json;
}

static void note_limits(const struct finding *finding)
{
	if (finding_best(finding)->epoch_count > 1)
		log_note("the reproducer leaves out the programs that ran before this one, so it "
			 "may not show%s",
			 finding->minimized ? "" : "; \"perfidy minimize\" may do without them");
	if (finding->guest.inexact)
		log_note(INEXACT_FORMAT, finding->guest.inexact);
}

static int deliver(const struct request *request, struct subject *subject)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	struct finding *finding = subject->finding;
	AUTO_FREE char *name = request->selftest ? name_selftest(request, finding) : NULL;
	AUTO_FREE char *text = NULL;
	struct repro_case failure;
	struct repro_rates rates;
	int error = 0;

	subject_try_forms(subject);
	failure = report_case(finding, program);
	failure.selftest = name;
	text = repro_text(&failure);
	note_limits(finding);
	if (request->output)
		error = output_write(&reproducer_output, request->output, text, strlen(text));
	else if (!request->json)
		fputs(text, stdout);
	fflush(stdout);
	if (!error && request->verify)
		error = repro_verify(&failure, options_of(subject), request->runs, &rates);
	if (!error && request->verify && finding->path && subject_is_on_own_kernel(subject))
		error = record(finding, text, &rates);
	return error ?:
		       conclude(request, finding, text, request->verify ? &rates : NULL,
				describe(&failure));
}

/* A finding's own repro.c stands for the finding, as any of its files does, unless it is to be run.
 */
static int take_operands(struct request *request, const struct operands *operands)
{
	const char *last = operands->list[operands->count - 1];

	if (ends_with(last, ".c") && (request->verify || operands->count > 1 || !is_finding(last)))
		request->source = last;
	if (!request->source || operands->count > 1 || is_finding(last))
		request->input = operands->list[0];
	if (operands->count > 1 && !request->source)
		return log_error(EINVAL, "%s: expected a C file, after the finding or program",
				 last);
	if (request->source && (!request->verify || request->output || request->selftest))
		return log_error(
			EINVAL,
			"%s: a C file goes with --verify, and with neither -o nor --selftest",
			last);
	if (request->selftest && request->verify)
		return log_error(
			EINVAL, "a selftest builds in a kernel's tree: write it to " SELFTEST_FOLDER
				" there, and give that file to --verify");
	if (request->output && is_regular_file(request->output) &&
	    is_same_file(request->input, request->output))
		return log_error(EINVAL, "%s: would overwrite the original; name another file",
				 request->output);
	if (request->guest.given.kernel && !request->verify && names_finding(request->input))
		log_note("--kernel tests nothing without --verify");
	return output_check(&reproducer_output, request->output);
}

static int repro_main(int argc, char **argv)
{
	struct request request = { .runs = 10 };
	const struct flag flags[] = {
		{ "output", 'o', "FILE", "write the C here, not on standard output",
		  .string = &request.output },
		{ "selftest", .help = "write it for the kernel's kselftest_harness.h",
		  .boolean = &request.selftest },
		{ "verify", .help = "build it and see how often it shows in fresh guests",
		  .boolean = &request.verify },
		{ "runs", 0, "N", "guests for each mode (default 10); implies --verify",
		  .number = &request.runs, .min = 1, .max = 1000, .given = &request.verify },
		{ "json", .help = "print one JSON document", .boolean = &request.json },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "[FLAG...] [FINDING|PROGRAM] [FILE.c]",
		.about = "Print a standalone C program that shows a failure. A PROGRAM is run "
			 "first, to\n"
			 "see how it fails. With --verify, exit with 1 if the C program shows the "
			 "defect,\n"
			 "in exact mode or free-running, with 0 if it passes, and with 125 if no "
			 "run\n"
			 "could test. With a FILE.c, such as one that you have edited, run that "
			 "instead.\n",
		.examples =
			"perfidy repro campaign/findings/bpf-1f0c52e7a9 -o repro.c\n"
			"perfidy repro small.prog --kernel 6.1 -o repro.c --verify\n"
			"perfidy repro FINDING --verify --kernel fixed/bzImage\n"
			"perfidy repro edited.c --verify --kernel 7.3\n"
			"perfidy repro FINDING --selftest -o linux/" SELFTEST_FOLDER "/mine.c\n",
		.flags = flags,
		.guest = &request.guest,
		.operand = "FINDING or PROGRAM",
		.min_operands = 1,
		.max_operands = 2,
	};
	struct subject subject = { 0 };
	struct operands operands;
	int result =
		options_parse(&usage, argc, argv, &operands) ?: take_operands(&request, &operands);

	if (!result && (request.input || !request.source))
		result = subject_open(&subject, request.input, &request.guest, request.verify);
	if (!result)
		result = request.source ? verify_source(&request, &subject) :
					  deliver(&request, &subject);
	subject_close(&subject);
	return result;
}

const struct command repro_command = { "repro", "print a standalone C reproducer", repro_main };
