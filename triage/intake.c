#include "triage/intake.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/log.h"
#include "harness/program/features.h"
#include "triage/repeats.h"
#include "triage/replay.h"
#include "triage/save.h"
#include "triage/shrink.h"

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

/* Minimizes a repeat, and gives it a folder only if it then says something new. */
static int audit(struct intake *intake, struct harness *harness, struct finding *finding)
{
	const struct violation *violation = &finding->original.violation;
	int error = shrink(intake, harness, finding, BUDGET_REPEAT);

	if (error || !finding->complete || is_absorbed(&intake->findings, finding) ||
	    !has_room_for(&intake->findings, violation))
		return error;
	error = finding_create(finding, intake->options.campaign, intake->options.worker);
	if (error)
		return error == -EEXIST ? 0 : error;
	return conclude(intake, finding);
}

static int count_repeat(struct intake *intake, const struct harness *harness,
			struct finding *finding, uint64_t *repeats)
{
	int error = finding_count_repeat(finding, intake->options.worker, repeats);

	if (error || !finding->fixed)
		return error;
	return finding_save_recheck(finding, vm_identity(harness_vm(harness))->kernel_hash, false);
}

/* Counts or saves one violation. *@pending gets a finding to minimize; it has a path unless a
 * repeat. */
static int admit(struct intake *intake, const struct harness *harness, const char *features,
		 const struct outcome *outcome, const struct violation *violation,
		 struct finding **pending)
{
	struct finding *repeated = find_repeated(&intake->findings, violation, features), *finding;
	uint64_t repeats = 0;
	int error = 0;

	/* Another worker may have found it since. */
	if (!repeated && !(error = refresh(intake)))
		repeated = find_repeated(&intake->findings, violation, features);
	if (repeated)
		error = count_repeat(intake, harness, repeated, &repeats);
	if (error || (repeated && !is_due_for_audit(violation, repeats)))
		return error;
	finding = finding_new(harness, outcome, violation);
	finding->serial = intake->findings.count + intake->findings.damaged;
	if (!repeated)
		error = finding_create(finding, intake->options.campaign, intake->options.worker);
	if (!error && finding->known) {
		announce(intake, finding);
	} else if (!error) {
		*pending = finding;
		return 0;
	}
	if (error == -EEXIST)
		error = finding_count_repeat(finding, intake->options.worker, NULL);
	finding_free(finding);
	return error;
}

/*
 * Each known defect once, and the first new violation, as those after it may be its effects. The
 * kernel's first complaint is never passed over.
 */
static bool is_worth_admitting(const struct verdict *verdict, const struct violation *violation)
{
	for (const struct violation *before = verdict->violations; before < violation; before++) {
		if (before->known == violation->known &&
		    (violation->known || violation->rule != RULE_CONSOLE ||
		     before->rule == RULE_CONSOLE))
			return false;
	}
	return true;
}

static int minimize_saved(struct intake *intake, struct harness *harness, struct finding *finding)
{
	if (is_stopping(intake))
		return 0;
	return shrink(intake, harness, finding, BUDGET_NEW) ?: conclude(intake, finding);
}

static int minimize_one_known(struct intake *intake, struct harness *harness)
{
	const char *kernel_hash = vm_identity(harness_vm(harness))->kernel_hash;
	struct finding *finding = NULL;
	int error = refresh(intake);

	for (size_t i = 0; !error && !finding && i < intake->findings.count; i++) {
		const struct finding *summary = intake->findings.items[i];

		if (summary->known && !summary->minimized &&
		    !strcmp(summary->guest.kernel_hash, kernel_hash))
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

	/* All are saved before any is minimized, which overwrites the outcome. */
	for (unsigned int i = 0; i < verdict->count && !error; i++) {
		if (is_worth_admitting(verdict, &verdict->violations[i]))
			error = admit(intake, harness, features, outcome, &verdict->violations[i],
				      &pending[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(pending); i++) {
		if (pending[i] && !error)
			error = pending[i]->path ? minimize_saved(intake, harness, pending[i]) :
						   audit(intake, harness, pending[i]);
		finding_free(pending[i]);
	}
	if (!error && ++intake->failures % FAILURES_PER_KNOWN == 0)
		error = minimize_one_known(intake, harness);
	return error;
}

static int recheck(struct harness *harness, struct finding *finding, const char *kernel_hash)
{
	struct replay replay;

	return example_check(finding_best(finding), harness, &replay) ?:
		       finding_save_recheck(finding, kernel_hash, replay.result == REPLAY_GONE);
}

static int resume_finding(struct intake *intake, struct harness *harness,
			  const struct finding *summary)
{
	const char *kernel_hash = vm_identity(harness_vm(harness))->kernel_hash;
	bool is_checked = !strcmp(summary->checked_on ?: summary->guest.kernel_hash, kernel_hash);
	bool never_shows = summary->rate.runs && !summary->rate.shown;
	bool is_unfinished = !summary->complete && !summary->known && !never_shows &&
			     !strcmp(summary->guest.kernel_hash, kernel_hash) &&
			     !is_absorbed(&intake->findings, summary);
	struct finding *finding;
	int error = 0;

	/* A damaged finding has been named, and need not stop the campaign. */
	if ((is_checked && !is_unfinished) || finding_load(summary->path, &finding))
		return 0;
	if (!is_checked)
		error = recheck(harness, finding, kernel_hash);
	if (!error && is_unfinished)
		error = minimize_saved(intake, harness, finding);
	finding_free(finding);
	harness_end_epoch(harness);
	return error;
}

int intake_resume(struct intake *intake, struct harness *harness)
{
	struct finding_list findings;
	int error = store_scan(intake->options.campaign, &findings);

	for (size_t i = 0; i < findings.count && !error && !is_stopping(intake); i++)
		error = resume_finding(intake, harness, findings.items[i]);
	finding_list_free(&findings);
	return error ?: refresh(intake);
}
