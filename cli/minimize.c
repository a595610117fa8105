#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "harness/base/file.h"
#include "harness/base/json.h"
#include "triage/report.h"
#include "triage/save.h"
#include "triage/shrink.h"
#include "triage/sweep.h"

struct request {
	struct guest_flags guest;
	const char *input, *output, *campaign;
	double seconds;
	bool json;
	struct gaps gaps; /* of the input's first run */
};

struct watch {
	double start, limit, last_line;
	unsigned int attempts;
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal)
{
	(void)signal;
	interrupted = true;
}

/* Until there is a failure to keep, a signal may as well end the process. */
static void catch_interrupts(void)
{
	const struct sigaction action = { .sa_handler = note_interrupt, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
}

static bool show_progress(const struct shrink_progress *progress, void *context)
{
	struct watch *watch = context;
	double now = clock_seconds();
	bool terminal = isatty(STDERR_FILENO);

	watch->attempts = progress->attempts;
	if (progress->steps && now - watch->last_line >= (terminal ? 0.1 : 2)) {
		watch->last_line = now;
		fprintf(stderr, "%3.0f s, %u attempts: %u steps", now - watch->start,
			progress->attempts, progress->steps);
		if (progress->programs > 1)
			fprintf(stderr, " after %zu other programs", progress->programs - 1);
		fputs(terminal ? "\033[K\r" : "\n", stderr);
	}
	return interrupted || (watch->limit && now - watch->start >= watch->limit);
}

static int shrink(const struct request *request, struct finding *finding, struct harness *harness,
		  struct watch *watch)
{
	const struct shrink_options options = { .thorough = true,
						.should_stop = show_progress,
						.context = watch };

	int error;

	*watch = (struct watch){ .start = clock_seconds(), .limit = request->seconds };

	error = shrink_finding(finding, harness, &options);
	if (isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
	return error;
}

static json_t *result_json(const struct finding *finding, const struct watch *watch,
			   const char *text, unsigned int steps, bool saved)
{
	return json_pack("{so so sb so si si si sf sb so}", "title", json_from_text(finding->title),
			 "rule", json_from_text(finding->rule), "known", finding->known, "program",
			 json_from_text(text), "steps", steps, "earlier_programs",
			 (int)finding->minimal.epoch_count - 1, "attempts", watch->attempts,
			 "seconds", clock_seconds() - watch->start, "complete", finding->complete,
			 "path", json_from_text(saved ? finding->path : NULL));
}

/* Takes over @document. */
static void print_json(json_t *document, const struct harness *harness, const struct gaps *gaps)
{
	gaps_add_to_json(gaps, document);
	json_object_set_new(document, "inexact",
			    json_from_text(vm_identity(harness_vm(harness))->inexact));
	output_json(document);
}

static int print_result(const struct request *request, const struct finding *finding,
			const struct harness *harness, const struct watch *watch, bool saved)
{
	const char *inexact = vm_identity(harness_vm(harness))->inexact;
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	AUTO_FREE char *text = report_program(finding);
	size_t earlier = finding->minimal.epoch_count - 1;
	int error = 0;

	example_program(&finding->minimal, program);
	log_note("%s: %u step%s after %u attempts in %.1f s%s", finding->title, program->count,
		 program->count == 1 ? "" : "s", watch->attempts, clock_seconds() - watch->start,
		 finding->complete	      ? "" :
		 finding_never_shows(finding) ? "; " NEVER_SHOWS :
						"; stopped early, so it may shrink further");
	if (earlier)
		log_note("it fails only after %zu other program%s, which \"replay\" runs too",
			 earlier, earlier == 1 ? "" : "s");
	if (inexact)
		log_note(INEXACT_FORMAT, inexact);
	if (saved)
		log_note("saved in %s", finding->path);
	if (request->output)
		error = output_write(&program_output, request->output, text, strlen(text));
	if (request->json)
		print_json(result_json(finding, watch, text, program->count, saved), harness,
			   &request->gaps);
	else if (!request->output || error) /* the search was too dear to lose */
		fputs(text, stdout);
	return error ?: EXIT_FINDING;
}

static int nothing_to_do(const struct request *request, const struct harness *harness)
{
	const struct gaps *gaps = &request->gaps;
	const char *release = harness_facts(harness)->release;

	if (*gaps->untested)
		log_note("%s: could not test on %s: %s", request->input, release, gaps->untested);
	else
		log_note("%s: does not fail on %s, so there is nothing to minimize", request->input,
			 release);
	if (request->json)
		print_json(json_pack("{sn sn sn}", "title", "rule", "program"), harness, gaps);
	return exit_status_for(false, !*gaps->untested);
}

/* On another guest the result is only printed: the folder describes its own. */
static int minimize_loaded(struct request *request, struct finding *finding,
			   struct harness *harness, bool is_own_guest)
{
	struct replay replay;
	struct watch watch;
	bool was_complete = finding->complete, save;
	int result, error = example_check(finding_best(finding), harness, &replay);

	if (error)
		return error;
	if (replay.result != REPLAY_SHOWS) {
		snprintf(request->gaps.untested, sizeof(request->gaps.untested), "%s",
			 !*replay.obstacle && finding_never_shows(finding) ? NEVER_SHOWS :
									     replay.obstacle);
		return nothing_to_do(request, harness);
	}
	catch_interrupts();
	error = shrink(request, finding, harness, &watch);
	if (error)
		return error;
	save = is_own_guest && (finding->complete || !was_complete);
	error = save ? finding_save_minimal(finding) : 0;
	result = print_result(request, finding, harness, &watch, save && !error);
	return error ?: result;
}

static int minimize_finding(struct request *request)
{
	AUTO_FREE char *differs = NULL;
	struct vm_options options;
	struct finding *finding;
	struct harness *harness;
	int result;

	if (request->campaign)
		return log_error(EINVAL, "--save is for a program; a finding has a folder already");
	result = finding_load(request->input, &finding);
	if (result)
		return result;
	if (finding->original.violation.rule == RULE_CHANGE) {
		finding_free(finding);
		return log_error(EINVAL,
				 "%s: only \"perfidy check\", which has both kernels, minimizes a "
				 "change; see its " FINDING_MINIMAL,
				 request->input);
	}
	options = finding->guest.options;
	guest_flags_apply(&request->guest, &options);
	result = finding_open_guest(finding, &options, &harness, &differs);
	if (!result) {
		bool own = !differs || !strcmp(differs, DIFFERS_FREE_RUNNING);

		if (!own)
			log_note("%s, so its folder stays as it is", differs);
		result = minimize_loaded(request, finding, harness, own);
		harness_close(harness);
	}
	finding_free(finding);
	return result;
}

static int minimize_new(const struct request *request, struct finding *finding,
			struct harness *harness)
{
	struct watch watch;
	int result, error;

	catch_interrupts();
	error = request->campaign ? finding_create(finding, request->campaign, "minimize") : 0;
	if (error == -EEXIST)
		return log_error(EINVAL, "%s: holds this finding already", finding->path);
	error = error ?: shrink(request, finding, harness, &watch);
	if (error)
		return error;
	error = request->campaign ? finding_save_minimal(finding) : 0;
	result = print_result(request, finding, harness, &watch, request->campaign && !error);
	return error ?: result;
}

static int minimize_program(struct request *request)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	struct finding *finding;
	struct harness *harness;
	int result = program_load(request->input, program) ?:
			     harness_open(&request->guest.options, &harness);

	if (result)
		return result;
	result = finding_provoke(harness, program, &finding, &request->gaps);
	gaps_note(request->input, &request->gaps);
	if (!result)
		result = finding ? minimize_new(request, finding, harness) :
				   nothing_to_do(request, harness);
	finding_free(finding);
	harness_close(harness);
	return result;
}

static int check_output(const struct request *request)
{
	const char *path = request->output;

	if (path && is_regular_file(path) &&
	    (is_same_file(request->input, path) || is_finding(path)))
		return log_error(EINVAL, "%s: would overwrite the original; name another file",
				 path);
	return output_check(&program_output, path);
}

static int minimize_main(int argc, char **argv)
{
	struct request request = { 0 };
	const struct flag flags[] = {
		{ "time", 0, "TIME", "stop after this long with the best so far: 90s, 5m",
		  .seconds = &request.seconds },
		{ "output", 'o', "FILE", "write the program here, not on standard output",
		  .string = &request.output },
		{ "save", 0, "DIR", "also make a finding of the program, in DIR/findings",
		  .string = &request.campaign },
		{ "json", .help = "print one JSON document", .boolean = &request.json },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "[FLAG...] FINDING|PROGRAM",
		.about = "Shrink a failure until no single cut keeps it, and print the program. A\n"
			 "finding also keeps the result, beside its original. Ctrl-C keeps the "
			 "best so\n"
			 "far. Exit with 1 if there was a failure to shrink, with 0 if not, and "
			 "with "
			 "125\n"
			 "if the program could not be tested.\n",
		.examples = "perfidy minimize campaign/findings/bpf-1f0c52e7a9\n"
			    "perfidy minimize big.prog -o small.prog --time 30s\n"
			    "perfidy minimize big.prog --kernel bzImage --save mine\n",
		.flags = flags,
		.guest = &request.guest,
		.operand = "FINDING or PROGRAM",
		.min_operands = 1,
		.max_operands = 1,
	};
	struct operands operands;
	int error = options_parse(&usage, argc, argv, &operands);

	if (error)
		return error;
	request.input = operands.list[0];
	if (check_output(&request) || output_check_folder(request.campaign))
		return -EINVAL;
	if (names_finding(request.input))
		return minimize_finding(&request);
	return minimize_program(&request);
}

const struct command minimize_command = { "minimize", "shrink a finding or a failing program",
					  minimize_main };
