#include "triage/intake.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/log.h"
#include "harness/program/features.h"
#include "triage/repeats.h"
#include "triage/save.h"
#include "triage/shrink.h"
#include "triage/sweep.h"

/* In runs of one program; see shrink.h. */
#define BUDGET_NEW 3000
#define BUDGET_REPEAT 1000
#define BUDGET_KNOWN 500

/* Known defects are in no hurry: one is minimized after each so many failing programs. */
#define FAILURES_PER_KNOWN 2000

struct intake {
	struct intake_options options;
	struct finding_list findings; /* as last read */
	uint64_t failures;
};

static int refresh(struct intake *intake)
{
	finding_list_free(&intake->findings);
	return store_scan(intake->options.campaign, &intake->findings);
}

int intake_open(const struct intake_options *options, struct intake **opened)
{
	struct intake *intake = xzalloc(sizeof(*intake));
	int error;

	intake->options = *options;
	error = refresh(intake);
	if (error)
		intake_close(intake);
	else
		*opened = intake;
	return error;
}

void intake_close(struct intake *intake)
{
	if (intake)
		finding_list_free(&intake->findings);
	free(intake);
}

static bool should_stop(const struct shrink_progress *progress, void *context)
{
	const struct intake_options *options = context;

	(void)progress;
	return options->should_stop && options->should_stop(options->context);
}

static int shrink(struct intake *intake, struct harness *harness, struct finding *finding,
		  unsigned int budget)
{
	const struct shrink_options options = {
		.budget = finding->known ? BUDGET_KNOWN : budget,
		.cuts_only = finding->known,
		.should_stop = should_stop,
		.context = &intake->options,
	};
	int error = shrink_finding(finding, harness, &options);

	harness_end_epoch(harness);
	return error;
}

static void announce(const struct intake *intake, const struct finding *finding)
{
	const struct intake_options *options = &intake->options;

	if (options->on_finding)
		options->on_finding(finding->title, finding->path, finding->known,
				    options->context);
}

/* Stores what minimizing made of a finding that has a folder. */
static int conclude(struct intake *intake, const struct finding *finding)
{
	int error = finding_save_minimal(finding) ?: refresh(intake);
	struct finding listed = *finding;
	const struct finding *older;

	if (error || is_absorbed(&intake->findings, finding))
		return error;
	/* The older one takes the better program, so the bug keeps its id. */
	older = find_displaced(&intake->findings, finding);
	if (older) {
		listed.path = older->path;
		listed.id = older->id;
		error = finding_save_minimal(&listed);
	}
	if (!listed.known && !(older && older->complete))
		announce(intake, &listed);
	return error ?: refresh(intake);
}

static bool is_stopping(struct intake *intake)
{
	return should_stop(NULL, &intake->options);
}

static int create(const struct intake *intake, struct finding *finding)
{
	const struct intake_options *options = &intake->options;
	int error = finding_create(finding, options->campaign, options->worker);
	AUTO_FREE char *text = NULL;

	if (!error || error == -EEXIST)
		return error;
	text = finding_rescue(finding, options->worker);
	if (options->on_unsaved)
		options->on_unsaved(text, options->context);
	else
		print_safely(stderr, "%s", text);
	return error;
}

/* Minimizes a repeat, and gives it a folder only if it then says something new. */
static int audit(struct intake *intake, struct harness *harness, struct finding *finding)
{
	const struct violation *violation = &finding->original.violation;
	int error = shrink(intake, harness, finding, BUDGET_REPEAT);

	if (error || !finding->complete || is_absorbed(&intake->findings, finding) ||
	    !has_room_for(&intake->findings, violation))
		return error;
	error = create(intake, finding);
	if (error)
		return error == -EEXIST ? 0 : error;
	return conclude(intake, finding);
}

static char *key_of(const struct harness *harness)
{
	const struct vm_identity *identity = vm_identity(harness_vm(harness));

	return guest_key(identity->kernel_hash, &identity->options);
}

static bool was_found_on(const struct finding *finding, const char *guest)
{
	AUTO_FREE char *own = guest_key(finding->guest.kernel_hash, &finding->guest.options);

	return !strcmp(own, guest);
}

/* Another worker may have marked a finding from another guest as fixed since the list was read. */
static int count_repeat(struct intake *intake, const struct harness *harness,
			struct finding *finding, uint64_t *repeats)
{
	AUTO_FREE char *guest = key_of(harness);
	int error = finding_count_repeat(finding, intake->options.worker, repeats);

	if (error || (!finding->fixed && was_found_on(finding, guest)))
		return error;
	return finding_save_recheck(finding, guest, false);
}

/* The folder of this id holds the bug already, perhaps under another title by now. */
static int count_namesake(struct intake *intake, const struct harness *harness, const char *path)
{
	struct finding *finding = NULL;
	int error = finding_load(path, &finding) ?: count_repeat(intake, harness, finding, NULL);

	finding_free(finding);
	return error;
}

/*
 * Counts or saves one violation. *@pending gets a finding to minimize, which has a path unless it
 * is a repeat.
 */
static int admit(struct intake *intake, const struct harness *harness, const char *features,
		 const struct outcome *outcome, const struct violation *violation,
		 struct finding **pending)
{
	struct finding *repeated = find_repeated(&intake->findings, violation, features), *finding;
	uint64_t repeats = 0;
	int error = 0;

	/* Another worker may have found it since. If that cannot be told, it is saved anyway. */
	if (!repeated && !refresh(intake))
		repeated = find_repeated(&intake->findings, violation, features);
	if (repeated)
		error = count_repeat(intake, harness, repeated, &repeats);
	if (error || (repeated && !is_due_for_audit(violation, repeats)))
		return error;
	finding = finding_new(harness, outcome, violation);
	if (intake->options.kernel)
		finding_name_kernel(finding, intake->options.kernel, intake->options.vmlinux);
	finding->serial = intake->findings.count + intake->findings.damaged;
	if (!repeated)
		error = create(intake, finding);
	if (!error && finding->known) {
		announce(intake, finding);
	} else if (!error) {
		*pending = finding;
		return 0;
	}
	if (error == -EEXIST)
		error = count_namesake(intake, harness, finding->path);
	finding_free(finding);
	return error;
}

static int minimize_saved(struct intake *intake, struct harness *harness, struct finding *finding)
{
	if (is_stopping(intake))
		return 0;
	return shrink(intake, harness, finding, BUDGET_NEW) ?: conclude(intake, finding);
}

static int minimize_one_known(struct intake *intake, struct harness *harness)
{
	AUTO_FREE char *guest = key_of(harness);
	struct finding *finding = NULL;
	int error = refresh(intake);

	for (size_t i = 0; !error && !finding && i < intake->findings.count; i++) {
		const struct finding *summary = intake->findings.items[i];

		if (summary->known && !summary->minimized && was_found_on(summary, guest))
			finding_load(summary->path, &finding);
	}
	if (finding)
		error = minimize_saved(intake, harness, finding);
	finding_free(finding);
	return error;
}

int intake_record(struct intake *intake, struct harness *harness, const struct program *program,
		  const struct outcome *outcome)
{
	const struct verdict *verdict = &outcome->verdict;
	AUTO_FREE char *features = program_features(program);
	struct finding *pending[MAX_VIOLATIONS] = { 0 };
	int error = 0;

	/* Each is saved or handed over before any is minimized, which overwrites the outcome. */
	for (unsigned int i = 0; i < verdict->count; i++) {
		if (verdict_leads_with(verdict, &verdict->violations[i]))
			error = admit(intake, harness, features, outcome, &verdict->violations[i], &pending[i]) ?:
					error;
	}
	for (size_t i = 0; i < ARRAY_SIZE(pending); i++) {
		if (pending[i] && pending[i]->path && intake->options.never_minimizes)
			announce(intake, pending[i]);
		else if (pending[i] && !error)
			error = pending[i]->path ? minimize_saved(intake, harness, pending[i]) :
						   audit(intake, harness, pending[i]);
		finding_free(pending[i]);
	}
	if (!error && ++intake->failures % FAILURES_PER_KNOWN == 0)
		error = minimize_one_known(intake, harness);
	return error;
}

static bool was_checked_on(const struct finding *finding, const char *guest)
{
	return finding->checked_on && !strcmp(finding->checked_on, guest);
}

static int recheck(struct harness *harness, struct finding *finding, const char *guest)
{
	struct replay replay;

	return example_check(finding_best(finding), harness, &replay) ?:
		       finding_save_recheck(finding, guest, replay.result == REPLAY_GONE);
}

static int resume_finding(struct intake *intake, struct harness *harness,
			  const struct finding *summary, const char *guest)
{
	bool is_own = was_found_on(summary, guest);
	bool is_unchecked = !is_own && !was_checked_on(summary, guest);
	bool is_unfinished = is_own && !summary->complete && !summary->known &&
			     !is_absorbed(&intake->findings, summary);
	struct finding *finding;
	int error;

	/* A damaged finding has been named, and need not stop the campaign. */
	if (finding_never_shows(summary) || (!is_unchecked && !is_unfinished) ||
	    finding_load(summary->path, &finding))
		return 0;
	error = is_own ? minimize_saved(intake, harness, finding) :
			 recheck(harness, finding, guest);
	finding_free(finding);
	harness_end_epoch(harness);
	return error;
}

int intake_resume(struct intake *intake, struct harness *harness)
{
	AUTO_FREE char *guest = key_of(harness);
	struct finding_list findings;
	int error = store_scan(intake->options.campaign, &findings);

	/* "Fixed" held for another guest. The rechecks may not get far, so this comes first. */
	for (size_t i = 0; i < findings.count && !error; i++) {
		if (!was_checked_on(findings.items[i], guest))
			error = finding_forget_recheck(findings.items[i]);
	}
	for (size_t i = 0; i < findings.count && !error && !is_stopping(intake); i++)
		error = resume_finding(intake, harness, findings.items[i], guest);
	finding_list_free(&findings);
	return error ?: refresh(intake);
}
