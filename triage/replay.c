#include "triage/replay.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/differ/transcript.h"
#include "harness/program/wire.h"
#include "harness/vm/image.h"
#include "harness/vm/qemu.h"
#include "triage/kept.h"

#define TRIES_WHEN_FREE_RUNNING 10

static bool has_hash(const char *kernel, const char *wanted)
{
	AUTO_FREE char *path = NULL;
	AUTO_FREE char *hash = NULL;

	return file_exists(kernel) && !kernel_find(kernel, &path, &hash) && !strcmp(hash, wanted);
}

/* The finding's kernel where it was, or else a fetched or kept copy, or else what replaced it. */
static int locate_kernel(const struct finding *finding, char **path)
{
	const struct finding_guest *guest = &finding->guest;
	AUTO_FREE char *cache = cache_path("kernels");
	struct path_list fetched = { 0 };

	*path = NULL;
	if (!has_hash(guest->options.kernel, guest->kernel_hash) && is_folder(cache))
		folder_list(cache, "", &fetched);
	for (size_t i = 0; i < fetched.count && !*path; i++) {
		AUTO_FREE char *kernel = kernel_fetched_path(basename(fetched.paths[i]));

		if (kernel && has_hash(kernel, guest->kernel_hash))
			*path = xstrdup(kernel);
	}
	path_list_free(&fetched);
	if (!*path && !has_hash(guest->options.kernel, guest->kernel_hash))
		*path = kept_kernel(guest->kernel_hash);
	if (!*path && file_exists(guest->options.kernel))
		*path = xstrdup(guest->options.kernel);
	if (*path)
		return 0;
	return log_error(ENOENT,
			 "%s: its kernel, %s, is not at %s or among the fetched ones; name a copy "
			 "or another kernel with --kernel",
			 finding->path, guest->release, guest->options.kernel);
}

static int find_difference(const struct finding_guest *guest, const struct vm_options *options,
			   const char **difference)
{
	AUTO_FREE char *path = NULL;
	AUTO_FREE char *hash = NULL;
	AUTO_FREE char *version = NULL;
	int error = kernel_find(options->kernel, &path, &hash) ?:
			    qemu_version(options->qemu ?: MACHINE_QEMU, &version);

	*difference = NULL;
	if (error)
		return error;
	if (strcmp(hash, guest->kernel_hash))
		*difference = "the kernel is not the finding's own";
	else if (strcmp(options->append ?: "", guest->options.append ?: ""))
		*difference = "the kernel's arguments are not the finding's own";
	else if (options->cpus != guest->options.cpus || options->accel != guest->options.accel)
		*difference = "the machine is not the finding's own";
	else if (strcmp(version, guest->qemu_version))
		*difference = "this QEMU is not the version that made the finding";
	else if (guest->wire_version != WIRE_VERSION)
		*difference = "the finding's guest is from another release of perfidy";
	return 0;
}

int finding_open_guest(const struct finding *finding, const struct vm_options *given,
		       struct harness **harness, char **differs)
{
	const struct finding_guest *guest = &finding->guest;
	struct vm_options options = *given;
	AUTO_FREE char *kernel = NULL;
	const char *difference;
	int error = 0;

	*differs = NULL;
	/* Equal pointers: no flag has replaced these, and the finding may come from elsewhere. */
	if (options.kernel == guest->options.kernel) {
		error = locate_kernel(finding, &kernel);
		options.kernel = kernel;
	}
	if (options.vmlinux == guest->options.vmlinux && !file_exists(options.vmlinux ?: ""))
		options.vmlinux = NULL;
	if (options.qemu == guest->options.qemu && access(options.qemu, X_OK))
		options.qemu = NULL;
	error = error ?: find_difference(guest, &options, &difference);
	if (error)
		return error;
	if (difference)
		options.snapshot = NULL;
	if (guest->wire_version != WIRE_VERSION)
		options.initramfs = NULL;
	if (!difference && options.accel != ACCEL_EXACT)
		difference = DIFFERS_FREE_RUNNING;
	error = harness_open(&options, harness);
	*differs = error ? NULL : xstrdup(difference);
	return error;
}

static bool ends_epoch(const struct outcome *outcome)
{
	for (unsigned int i = 0; i < outcome->verdict.count; i++) {
		if (outcome->verdict.violations[i].rule == RULE_CONSOLE)
			return true;
	}
	return outcome->end != VM_DONE;
}

const struct violation *verdict_find_same(const struct verdict *verdict,
					  const struct violation *wanted)
{
	const struct violation *same = verdict_find(verdict, wanted->rule, wanted->check);

	for (unsigned int i = 0; !same && wanted->known && i < verdict->count; i++) {
		const struct known_defect *known = verdict->violations[i].known;

		if (known && !strcmp(known->title, wanted->known->title))
			same = &verdict->violations[i];
	}
	return same;
}

/* Why the run, which lacks the example's violation, does not show that it is gone; or NULL. */
static char *find_obstacle(const struct example *example, const struct attempt *attempt,
			   struct replay *replay)
{
	const struct verdict *verdict = attempt->verdict;
	bool cut_short = replay->programs < example->epoch_count || replay->outcome.end != VM_DONE;
	AUTO_FREE char *title = NULL;

	replay->violation = verdict_first_new(verdict);
	if (!replay->violation && cut_short && verdict->count)
		replay->violation = &verdict->violations[verdict->count - 1];
	if (replay->violation) {
		title = violation_title(replay->violation, NULL);
		return xasprintf("another failure is in the way: %s", title);
	}
	if (cut_short)
		return xstrdup("the guest ended before the program did");
	/* A candidate, or a plain program, has no history to fall short of. */
	return example->endings ? why_not_repeated(attempt, example) : NULL;
}

/* A change shows if its observable is still unlike the precedent. */
static void judge_change(const struct example *example, const struct attempt *attempt,
			 struct replay *replay)
{
	const struct precedent *precedent = &example->violation.precedent;
	struct transcript *transcript = transcribe(&replay->outcome.evidence, attempt->facts, NULL);
	const struct observable *seen = transcript_find(transcript, precedent->key);
	AUTO_FREE char *obstacle = why_not_repeated(attempt, example);

	replay->violation = NULL;
	snprintf(replay->obstacle, sizeof(replay->obstacle), "%s",
		 obstacle     ?:
			 seen ? "" :
				"the run does not give the value that had changed");
	if (obstacle || !seen) {
		replay->result = REPLAY_BLOCKED;
	} else if (seen->value >= precedent->low && seen->value <= precedent->high) {
		replay->result = REPLAY_GONE;
	} else {
		replay->result = REPLAY_SHOWS;
		replay->change = example->violation;
		replay->violation = &replay->change;
		observable_print(seen, replay->change.seen, sizeof(replay->change.seen));
	}
	transcript_free(transcript);
}

/* @lack is what an earlier program that the failure needs did not get, or NULL. */
static void judge(const struct example *example, const struct attempt *attempt, const char *lack,
		  struct replay *replay)
{
	AUTO_FREE char *obstacle = NULL;

	*replay->obstacle = '\0';
	replay->violation = verdict_find_same(attempt->verdict, &example->violation);
	if (replay->violation) {
		replay->result = REPLAY_SHOWS;
		return;
	}
	obstacle = find_obstacle(example, attempt, replay);
	if (obstacle)
		snprintf(replay->obstacle, sizeof(replay->obstacle), "%s", obstacle);
	else if (lack)
		snprintf(replay->obstacle, sizeof(replay->obstacle), "in an earlier program, %s",
			 lack);
	replay->result = *replay->obstacle ? REPLAY_BLOCKED : REPLAY_GONE;
}

int example_run(const struct example *example, struct harness *harness,
		const struct run_options *last, struct replay *replay)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	const struct attempt attempt = { .program = program,
					 .facts = harness_facts(harness),
					 .verdict = &replay->outcome.verdict };
	AUTO_FREE char *lack = NULL;

	replay->programs = 0;
	do {
		const struct epoch_entry *entry = &example->epoch[replay->programs++];
		struct run_options options = { 0 };
		int error;

		if (last && replay->programs == example->epoch_count)
			options = *last;
		options.settle = entry->settle;
		options.timing = entry->timing;
		epoch_entry_program(entry, program);
		error = harness_run(harness, program, &options, &replay->outcome);
		if (error)
			return error;
		if (example->is_minimal && !lack && replay->programs < example->epoch_count)
			lack = first_lack(&attempt);
	} while (replay->programs < example->epoch_count && !ends_epoch(&replay->outcome));
	if (example->violation.rule == RULE_CHANGE)
		judge_change(example, &attempt, replay);
	else
		judge(example, &attempt, lack, replay);
	return 0;
}

int example_replay(const struct example *example, struct harness *harness,
		   const struct run_options *last, struct replay *replay)
{
	harness_end_epoch(harness);
	return example_run(example, harness, last, replay);
}

unsigned int replay_patience(const struct harness *harness)
{
	const struct vm_identity *guest = vm_identity(harness_vm(harness));

	return guest->options.accel == ACCEL_EXACT && !guest->inexact ? 1 : TRIES_WHEN_FREE_RUNNING;
}

int finding_provoke(struct harness *harness, const struct program *program,
		    struct finding **finding, struct gaps *gaps)
{
	const struct run_options settled = { .settle = true };
	unsigned int tries = replay_patience(harness);
	struct outcome outcome;
	int error;

	*finding = NULL;
	do {
		harness_end_epoch(harness);
		error = harness_run(harness, program, &settled, &outcome);
	} while (!error && !outcome.verdict.count && --tries);
	if (error)
		return error;
	gaps_find(&(struct attempt){ .program = program,
				     .facts = harness_facts(harness),
				     .verdict = &outcome.verdict },
		  gaps);
	if (outcome.verdict.count)
		*finding = finding_new(harness, &outcome,
				       verdict_first_new(&outcome.verdict) ?:
					       outcome.verdict.violations);
	return 0;
}
