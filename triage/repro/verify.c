#include "triage/repro/verify.h"

#include <inttypes.h>

#include <stdlib.h>
#include <string.h>

#include <unistd.h>
#include <xxhash.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/base/process.h"
#include "harness/oracle/console/console.h"
#include "harness/vm/standalone.h"

#define RATES_FILE "%s/repro.json"
#define RATES_VERSION 1

#define TRIAL_RUNS 2 /* free-running, besides one in exact mode */

/* More than a reproducer's look-ups, its cleaning up and its wait for a watchdog's report. */
#define SPARE_SECONDS 180

/* The shell splits $CC, which may hold flags; the paths reach it only as arguments. */
static int compile(const char *source, const char *executable, const char *flags)
{
	const char *const argv[] = {
		"sh",
		"-c",
		"exec ${CC:-cc} $3 -I \"$(dirname -- \"$2\")/..\" -static -o \"$1\" \"$2\" >&2",
		"sh",
		executable,
		source,
		flags,
		NULL,
	};
	AUTO_FREE char *output = NULL;

	return process_output(argv, NULL, &output);
}

int repro_compile(const char *source, const char *executable)
{
	int status = compile(source, executable, "-Wall -Wextra -Werror");

	if (status <= 0)
		return status;
	return log_error(
		ENOEXEC,
		"the reproducer does not build; it needs a C compiler for x86-64 (cc, "
		"or set CC), a static libc and the kernel's headers: apt install gcc libc6-dev");
}

/* What a crash, which leaves the reproducer no time to speak, or a report means for the test. */
static bool judge_console(const struct repro_case *failure, const struct standalone_run *run,
			  enum repro_status *status, char **reason)
{
	struct console_reports reports;
	bool same = false;

	console_parse(run->console, strlen(run->console), &reports);
	for (size_t i = 0; i < reports.count && !same; i++) {
		same = !failure ? run->end != VM_DONE :
				  failure->violation->rule == RULE_CONSOLE &&
					  !strcmp(reports.list[i].title, failure->violation->check);
		if (same || (!i && run->end != VM_DONE)) {
			free(*reason);
			*reason = xasprintf("the kernel reports: %s", reports.list[i].title);
		}
	}
	console_reports_free(&reports);
	if (same)
		*status = REPRO_SHOWS;
	return same;
}

static enum repro_status judge(const struct repro_case *failure, const struct standalone_run *run,
			       char **reason)
{

	enum repro_status status = REPRO_UNTESTED;
	size_t length = strlen(run->output) - ends_with(run->output, "\n");
	const char *newline = memrchr(run->output, '\n', length);
	const char *last_line = newline ? newline + 1 : run->output;

	*reason = xmemdup(last_line, run->output + length - last_line);
	if (judge_console(failure, run, &status, reason))
		return status;
	if (run->end == VM_STUCK && failure && repro_expects_hang(failure->violation))
		return REPRO_SHOWS;
	if (run->end != VM_DONE || run->timed_out || (unsigned int)run->status > REPRO_UNTESTED)
		return REPRO_UNTESTED;
	/* A selftest that skips exits with 0. */
	if (!run->status && strstr(run->output, " # SKIP"))
		return REPRO_UNTESTED;
	/* The reproducer goes by words in the log; here the whole title must match. */
	if (run->status == REPRO_SHOWS && failure && failure->violation->rule == RULE_CONSOLE) {
		free(*reason);
		*reason = xstrdup("the kernel's report has another title");
		return REPRO_UNTESTED;
	}
	return run->status;
}

static int run_in_guests(const struct repro_case *failure, const char *executable,
			 const struct vm_options *options, unsigned int runs,
			 struct repro_rate *rate)
{
	const struct standalone_job job = {
		executable, .runs = runs,
		.seconds = REPRO_RACE_SECONDS +
			   (failure ? 2 * repro_time_limit(failure->program) : 0) + SPARE_SECONDS
	};
	struct standalone_result result;
	int error = standalone_run(options, &job, &result);

	if (error)
		return error;
	*rate = (struct repro_rate){ .runs = result.count };
	for (size_t i = 0; i < result.count; i++) {
		AUTO_FREE char *reason = NULL;
		enum repro_status status = judge(failure, &result.runs[i], &reason);

		rate->counts[status]++;
		snprintf(rate->reasons[status], sizeof(rate->reasons[status]), "%s",
			 *reason ? reason : "it printed nothing");
	}
	standalone_result_free(&result);
	return 0;
}

/* What to build, and how often to run it. */
struct trial {
	const struct repro_case *failure;
	const char *source; /* the user's file, or NULL */
	const struct vm_options *options;
	unsigned int exact_runs, free_runs;
};

static int build_in(const char *folder, const struct trial *trial, const char *executable)
{
	AUTO_FREE char *source = xasprintf("%s/repro.c", folder);
	AUTO_FREE char *text = trial->source ? NULL : repro_text(trial->failure);
	int status;

	if (text)
		return file_write(source, text, strlen(text)) ?: repro_compile(source, executable);
	status = compile(trial->source, executable, "-Wall");
	return status <= 0 ? status : log_error(EINVAL, "%s does not build", trial->source);
}

static int run_trial(const struct trial *trial, struct repro_rates *rates)
{
	AUTO_FREE char *folder = xasprintf("%s/perfidy-repro-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	struct vm_options exact = *trial->options, free_running = *trial->options;
	AUTO_FREE char *executable = NULL;
	int error;

	if (!mkdtemp(folder))
		return log_errno(folder);
	executable = xasprintf("%s/repro", folder);
	exact.accel = ACCEL_EXACT;
	free_running.accel = trial->options->accel == ACCEL_KVM ? ACCEL_KVM : ACCEL_TCG;
	error = build_in(folder, trial, executable);
	error = error ?:
			run_in_guests(trial->failure, executable, &exact, trial->exact_runs,
				      &rates->exact);
	error = error ?:
			run_in_guests(trial->failure, executable, &free_running, trial->free_runs,
				      &rates->free_running);
	folder_remove(folder);
	return error;
}

int repro_verify(const struct repro_case *failure, const struct vm_options *options,
		 unsigned int runs, struct repro_rates *rates)
{
	return repro_verify_file(NULL, failure, options, runs, rates);
}

int repro_verify_file(const char *source, const struct repro_case *failure,
		      const struct vm_options *options, unsigned int runs,
		      struct repro_rates *rates)
{
	return run_trial(&(struct trial){ failure, source, options, runs, runs }, rates);
}

int repro_choose_form(struct repro_case *failure, const struct vm_options *options,
		      struct repro_rates *rates)
{
	struct repro_case candidate = *failure;
	AUTO_FREE char *last = NULL;
	int most = -1;

	candidate.selftest = NULL;
	for (int form = FORM_COUNT - 1; form >= 0 && most < 1 + TRIAL_RUNS; form--) {
		struct repro_rates tried;
		char *text;
		int shown, error;

		candidate.form = form;
		text = repro_text(&candidate);
		if (!text || (last && !strcmp(text, last))) {
			free(text);
			continue;
		}
		free(last);
		last = text;
		error = run_trial(&(struct trial){ &candidate, NULL, options, 1, TRIAL_RUNS },
				  &tried);
		if (error)
			return error;
		shown = tried.exact.counts[REPRO_SHOWS] + tried.free_running.counts[REPRO_SHOWS];
		/* If none shows, the most faithful has the best chance elsewhere. */
		if (shown > most || !most) {
			most = shown;
			failure->form = form;
			*rates = tried;
		}
	}
	return 0;
}

#define RATE_FORMAT "{si si si si}"
#define RATE_MEMBERS(of)                                                                        \
	"runs", of(runs), "shown", of(counts[REPRO_SHOWS]), "passed", of(counts[REPRO_PASSES]), \
		"untested", of(counts[REPRO_UNTESTED])
#define VALUE(member) rate->member
#define PLACE(member) &rate->member

json_t *repro_rate_to_json(const struct repro_rate *rate)
{
	return json_pack(RATE_FORMAT, RATE_MEMBERS(VALUE));
}

static bool rate_from_json(json_t *json, struct repro_rate *rate)
{
	*rate = (struct repro_rate){ 0 };
	return json && !json_unpack(json, RATE_FORMAT, RATE_MEMBERS(PLACE));
}

static char *hash_of(const char *text)
{
	return xasprintf("%016" PRIx64, XXH3_64bits(text, strlen(text)));
}

/* NULL if there is no readable record. */
static json_t *load_record(const char *path, json_int_t *version)
{
	json_t *json = json_load_file(path, 0, NULL);

	*version = json_integer_value(json_object_get(json, "version"));
	return json;
}

int repro_rates_save(const char *folder, const char *text, const struct repro_rates *rates)
{
	AUTO_FREE char *path = xasprintf(RATES_FILE, folder);
	AUTO_FREE char *hash = hash_of(text);
	AUTO_FREE char *document = NULL;
	json_int_t version;
	json_t *json;

	json_decref(load_record(path, &version));
	if (version > RATES_VERSION)
		return log_error(EINVAL, "%s: a newer perfidy wrote this; it stays as it is", path);
	json = json_pack("{si ss so so}", "version", RATES_VERSION, "source_hash", hash, "exact",
			 repro_rate_to_json(&rates->exact), "free_running",
			 repro_rate_to_json(&rates->free_running));
	document = json_dumps(json, JSON_INDENT(2));
	json_decref(json);
	return file_write(path, document, strlen(document));
}

bool repro_rates_load(const char *folder, const char *text, struct repro_rates *rates)
{
	AUTO_FREE char *path = xasprintf(RATES_FILE, folder);
	AUTO_FREE char *hash = hash_of(text);
	json_int_t version;
	json_t *json = load_record(path, &version);
	bool found = version == RATES_VERSION &&
		     !strcmp(json_string_value(json_object_get(json, "source_hash")) ?: "", hash) &&
		     rate_from_json(json_object_get(json, "exact"), &rates->exact) &&
		     rate_from_json(json_object_get(json, "free_running"), &rates->free_running);

	json_decref(json);
	return found;
}
