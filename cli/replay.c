#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "harness/base/json.h"
#include "triage/report.h"
#include "triage/sweep.h"

struct request {
	struct guest_flags guest;
	uint64_t times;
	bool json, original, trace, gdb;
	const char *gdb_socket;
};

struct summary {
	unsigned int runs, shown;
	char *differs; /* why the replay is not exact, or NULL */
	const char *inexact; /* of this QEMU, or else of the finding's */
	char *obstacle; /* what blocked it last */
	struct example seen; /* the last run that showed it */
	uint64_t digest;
};

static void add_run(struct summary *summary, const struct example *example,
		    const struct harness *harness, const struct replay *replay)
{
	summary->runs++;
	summary->digest = replay->outcome.digest;
	if (replay->result == REPLAY_SHOWS) {
		summary->shown++;
		example_free(&summary->seen);
		example_take(&summary->seen, harness, &replay->outcome, replay->violation);
	} else if (replay->result == REPLAY_BLOCKED) {
		free(summary->obstacle);
		summary->obstacle = xstrdup(replay->obstacle);
	}
	if (!summary->differs && summary->digest != example->digest)
		summary->differs = xstrdup("the run's digest is not the recorded one");
}

/* A console report names no step, but a minimal program cannot fail before its last one. */
static int failing_step(const struct finding *finding, const struct example *example)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	int step = example->violation.step, last;

	example_program(example, program);
	last = (int)program->count - 1;
	if (step < 0 && finding->complete && example == &finding->minimal)
		step = last;
	return MAX(MIN(step, last), 0);
}

static int run(const struct request *request, const struct example *example, int step,
	       struct harness *harness, struct summary *summary)
{
	const struct run_options options = {
		.pause = request->gdb,
		.pause_step = step,
		.trace = request->trace ? (request->json ? stderr : stdout) : NULL,
	};
	uint64_t limit = request->times ?: request->gdb ? 1 : replay_patience(harness);

	while (summary->runs < limit && (request->times || !summary->shown)) {
		struct replay replay;
		int error = example_replay(example, harness, &options, &replay);

		if (!error && summary->runs == limit - 1 && !summary->shown && !request->gdb)
			error = example_sweep(example, harness, &replay);
		if (error)
			return error;
		add_run(summary, example, harness, &replay);
	}
	return 0;
}

static enum exit_status status_of(const struct summary *summary)
{
	return exit_status_for(summary->shown, !summary->obstacle);
}

static void print_json(const struct finding *finding, const char *release,
		       const struct summary *summary)
{
	AUTO_FREE char *digest = xasprintf("%016" PRIx64, summary->digest);
	const char *result = summary->shown ? "shows" : summary->obstacle ? "blocked" : "gone";

	output_json(json_pack(
		"{so so so so ss si si sb so so so ss}", "title", json_from_text(finding->title),
		"rule", json_from_text(finding->rule), "path", json_from_text(finding->path),
		"kernel", json_from_text(release), "result", result, "runs", summary->runs, "shown",
		summary->shown, "exact", !summary->differs, "not_exact",
		json_from_text(summary->differs), "inexact", json_from_text(summary->inexact),
		"blocked_by", json_from_text(summary->obstacle), "digest", digest));
}

static void print_text(const struct finding *finding, const char *release,
		       const struct summary *summary)
{
	print_safely(stdout, "%s\n", finding->title);
	if (summary->shown) {
		report_violation(stdout, &summary->seen);
		if (rule_is_crash(summary->seen.violation.rule))
			print_safely(stdout, "%s", summary->seen.console);
	}
	print_safely(stdout, "It showed in %u of %u run%s on %s.\n", summary->shown, summary->runs,
		     summary->runs == 1 ? "" : "s", release);
	if (status_of(summary) == EXIT_UNTESTED)
		puts("It is untested, not gone.");
	if (summary->differs)
		print_safely(stdout, "The replay is not exact: %s.\n", summary->differs);
	else
		puts("The replay is exact.");
}

/* A run can have the recorded digest by luck, on a QEMU that cannot promise it. */
static void note_inexactness(struct summary *summary, const struct finding *finding,
			     const struct harness *harness)
{
	const char *here = vm_identity(harness_vm(harness))->inexact;
	char *other = summary->differs;

	summary->inexact = here ?: finding->guest.inexact;
	if (!summary->inexact)
		return;
	summary->differs =
		xasprintf("%s%s%s QEMU may not repeat a run: %s", other ?: "",
			  other ? ", and " : "", here ? "this" : "the finding's", summary->inexact);
	free(other);
}

static int replay_finding(const struct request *request, const struct finding *finding)
{
	const struct example *example =
		request->original ? &finding->original : finding_best(finding);
	struct vm_options options = finding->guest.options;
	struct summary summary = { 0 };
	struct harness *harness = NULL;
	int step = failing_step(finding, example);
	int error;

	guest_flags_apply(&request->guest, &options);
	options.gdb_socket = request->gdb_socket;
	error = finding_open_guest(finding, &options, &harness, &summary.differs);
	if (error)
		return error;
	if (request->gdb) {
		bool is_own = !request->guest.given.kernel && !request->guest.given.vmlinux;
		AUTO_FREE char *own = is_own ? finding_vmlinux(finding) : NULL;
		const char *vmlinux = own ?: vm_identity(harness_vm(harness))->options.vmlinux;

		log_note("once the guest has stopped before step %d, run: gdb %s -ex 'target "
			 "remote %s'",
			 step + 1, vmlinux ?: "vmlinux", request->gdb_socket);
		free(summary.differs);
		summary.differs = xstrdup("a debugger stopped the guest");
	}
	note_inexactness(&summary, finding, harness);
	error = run(request, example, step, harness, &summary);
	if (!summary.shown && !summary.obstacle && finding_never_shows(finding))
		summary.obstacle = xstrdup(NEVER_SHOWS);
	if (!error)
		(request->json ? print_json : print_text)(finding, harness_facts(harness)->release,
							  &summary);
	if (!error && status_of(&summary) == EXIT_UNTESTED)
		log_note("could not test: %s", summary.obstacle);
	harness_close(harness);
	example_free(&summary.seen);
	free(summary.differs);
	free(summary.obstacle);
	return error ?: (int)status_of(&summary);
}

/* Whoever can reach the socket controls QEMU, so by default it lies in a private folder. */
static int replay_with_gdb(struct request *request, const struct finding *finding)
{
	AUTO_FREE char *folder = xasprintf("%s/perfidy-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	AUTO_FREE char *socket = NULL;
	int result;

	if (!mkdtemp(folder))
		return log_errno(folder);
	request->gdb_socket = socket = xasprintf("%s/gdb", folder);
	result = replay_finding(request, finding);
	request->gdb_socket = NULL;
	rmdir(folder);
	return result;
}

/* QEMU removes whatever is at the path of its socket. */
static int check_socket(const char *path)
{
	struct stat status;

	if (path && !lstat(path, &status) && !S_ISSOCK(status.st_mode))
		return log_error(EINVAL, "%s: is not a socket, so it will not be replaced", path);
	return 0;
}

static int replay_main(int argc, char **argv)
{
	struct request request = { 0 };
	const struct flag flags[] = {
		{ "times", 0, "N", "run it N times, each in a fresh guest, and count",
		  .number = &request.times, .min = 1, .max = 1000000 },
		{ "original", .help = "run the programs as they were found, not the minimal one",
		  .boolean = &request.original },
		{ "trace", .help = "show each step and what was observed",
		  .boolean = &request.trace },
		{ "gdb", .help = "stop just before the failing step, and wait for gdb",
		  .boolean = &request.gdb },
		{ "gdb-socket", 0, "PATH", "where to wait for it; implies --gdb",
		  .string = &request.gdb_socket },
		{ "json", .help = "print one JSON document", .boolean = &request.json },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "[FLAG...] FINDING",
		.about = "Run a finding again, in its own guest unless flags say otherwise. Exit "
			 "with 1\n"
			 "if it shows, 0 if it is gone, and 125 if it could not be tested, as when "
			 "the\n"
			 "kernel refuses a step that succeeded in the finding.\n",
		.examples = "perfidy replay campaign/findings/bpf-1f0c52e7a9 --times 20\n"
			    "perfidy replay FINDING --kernel arch/x86/boot/bzImage\n"
			    "perfidy replay FINDING --gdb --vmlinux vmlinux\n"
			    "git bisect run sh -c 'make -j8 bzImage || exit 125\n"
			    "  perfidy replay FINDING --kernel arch/x86/boot/bzImage\n"
			    "  status=$?; exit $((status == 2 ? 128 : status))'\n",
		.flags = flags,
		.guest = &request.guest,
		.operand = "FINDING",
		.min_operands = 1,
		.max_operands = 1,
	};
	struct operands operands;
	struct finding *finding;
	int result =
		options_parse(&usage, argc, argv, &operands) ?: check_socket(request.gdb_socket);

	if (result)
		return result;
	if (ends_with(operands.list[0], PROGRAM_SUFFIX) && !is_finding(operands.list[0]))
		return log_error(EINVAL, "%s: not a finding; \"perfidy run\" takes programs",
				 operands.list[0]);
	result = finding_load(operands.list[0], &finding);
	if (result)
		return result;
	request.gdb |= !!request.gdb_socket;
	if (request.gdb && !request.gdb_socket)
		result = replay_with_gdb(&request, finding);
	else
		result = replay_finding(&request, finding);
	finding_free(finding);
	return result;
}

const struct command replay_command = { "replay", "run a finding again", replay_main };
