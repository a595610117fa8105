#include <inttypes.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options.h"
#include "harness/base/file.h"
#include "harness/base/json.h"
#include "harness/harness.h"

struct run {
	struct harness *harness;
	json_t *results; /* NULL without --json */
	bool quiet;
	bool found;
};

static void print_violation(const struct violation *violation, const char *title)
{
	const struct known_defect *known = violation->known;

	print_safely(stdout, "%s %s\n",
		     !known	     ? "FINDING" :
		     known->disputed ? "KNOWN, DISPUTED" :
				       "KNOWN",
		     title);
	if (violation->step >= 0)
		printf("  at:       step %d%s%s\n", violation->step + 1,
		       violation->event >= 0 ? ", event " : "",
		       violation->event >= 0 ? event_names[violation->event].name : "");
	print_safely(stdout, "  expected: %s\n  seen:     %s\n  promise:  %s\n",
		     violation->expected, violation->seen, violation->promise);
	if (known)
		print_safely(stdout, "  see:      %s\n", known->path);
}

static json_t *violation_json(const struct violation *violation, const char *title)
{
	return json_pack("{s:o, s:s, s:b, s:o, s:o, s:o, s:s}", "title", json_from_text(title),
			 "rule", rule_names[violation->rule], "known", violation->known != NULL,
			 "step",
			 violation->step >= 0 ? json_integer(violation->step + 1) : json_null(),
			 "expected", json_from_text(violation->expected), "seen",
			 json_from_text(violation->seen), "promise", violation->promise);
}

static void show(struct run *run, const char *path, const struct outcome *outcome)
{
	const struct verdict *verdict = &outcome->verdict;
	AUTO_FREE char *digest = xasprintf("%016" PRIx64, outcome->digest);
	json_t *findings = json_array();

	if (!run->results && !run->quiet && *outcome->console)
		print_safely(stdout, "kernel log:\n%s", outcome->console);
	for (unsigned int i = 0; i < verdict->count; i++) {
		AUTO_FREE char *title = violation_title(&verdict->violations[i], NULL);

		json_array_append_new(findings, violation_json(&verdict->violations[i], title));
		if (!run->results)
			print_violation(&verdict->violations[i], title);
	}
	if (run->results) {
		json_array_append_new(run->results,
				      json_pack("{s:o, s:s, s:O}", "program", json_from_text(path),
						"digest", digest, "findings", findings));
	} else {
		print_safely(stdout, "%s: %s; %zu edges, digest %s\n", path,
			     verdict->count ? "not clean" : "clean", outcome->edge_count, digest);
		fflush(stdout);
	}
	json_decref(findings);
	run->found |= verdict->count;
}

static int run_one(struct run *run, const char *path, struct program *program)
{
	struct run_options options = { .settle = true,
				       .trace = run->results || run->quiet ? NULL : stdout };
	AUTO_FREE struct outcome *outcome = xzalloc(sizeof(*outcome));
	int error;

	harness_end_epoch(run->harness);
	error = harness_run(run->harness, program, &options, outcome);
	if (!error)
		show(run, path, outcome);
	return error;
}

static int gather(const struct operands *operands, struct path_list *paths)
{
	for (size_t i = 0; i < operands->count; i++) {
		const char *path = operands->list[i];
		size_t before = paths->count;

		if (!is_folder(path))
			*ARRAY_APPEND(paths->paths, paths->count) = xstrdup(path);
		else if (folder_list(path, PROGRAM_SUFFIX, paths))
			return -EINVAL;
		if (paths->count == before)
			return log_error(EINVAL, "%s: holds no *%s files", path, PROGRAM_SUFFIX);
	}
	return 0;
}

/* All are read before any guest boots, so that a typo costs no time. */
static int run_all(struct run *run, const struct vm_options *options, const struct path_list *paths)
{
	AUTO_FREE struct program *programs = xreallocarray(NULL, paths->count, sizeof(*programs));
	int error = 0;

	for (size_t i = 0; i < paths->count; i++)
		error = program_load(paths->paths[i], &programs[i]) ?: error;
	error = error ?: harness_open(options, &run->harness);
	for (size_t i = 0; i < paths->count && !error; i++)
		error = run_one(run, paths->paths[i], &programs[i]);
	harness_close(run->harness);
	return error;
}

static int run_main(int argc, char **argv)
{
	struct guest_flags guest = { 0 };
	struct path_list paths = { 0 };
	struct operands operands;
	struct run run = { 0 };
	bool json = false;
	const struct flag flags[] = {
		{ "json", .help = "print one JSON document", .boolean = &json },
		{ "quiet", 'q', .help = "show only the verdicts", .boolean = &run.quiet },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "[FLAG...] PROGRAM|FOLDER...",
		.about = "Run each program in a fresh guest, and show its steps, what was observed "
			 "and\n"
			 "the verdict. Exit with 1 if any has a finding, known or new.\n",
		.examples = "perfidy run corpus/known/uretprobe-bpf-leak.prog\n"
			    "perfidy run --kernel arch/x86/boot/bzImage --quiet corpus/seeds\n",
		.flags = flags,
		.guest = &guest,
		.operand = "PROGRAM",
		.min_operands = 1,
		.max_operands = ANY_NUMBER,
	};
	int error = options_parse(&usage, argc, argv, &operands) ?: gather(&operands, &paths);

	run.results = json ? json_array() : NULL;
	error = error ?: run_all(&run, &guest.options, &paths);
	if (json && !error)
		output_json(run.results);
	else
		json_decref(run.results);
	path_list_free(&paths);
	return error ?: run.found ? EXIT_FINDING : EXIT_CLEAN;
}

const struct command run_command = { "run", "run programs and show what was observed", run_main };
