#include "triage/shrink.h"

#include <stdlib.h>
#include <string.h>

#include "harness/program/declared.h"
#include "harness/program/features.h"
#include "harness/program/ops.h"
#include "triage/minimizer/minimizer.h"
#include "triage/replay.h"
#include "triage/repro/endings.h"
#include "triage/symptoms.h"

/* Against the budget, in runs of one program. */
#define RESTORE_COST 40
#define HANG_COST 40
#define BUSY_NS_PER_RUN 2000000

#define RATE_RUNS 10

struct shrinker {
	struct harness *harness;
	const struct shrink_options *options;
	struct example best; /* it has shown in a fresh guest, once "confirmed" is set */
	bool confirmed;
	size_t subject; /* the program of the epoch that the minimizer is changing */
	bool in_epoch; /* candidates run one after another, with no restore between them */
	unsigned int tries; /* runs before a candidate counts as harmless */
	unsigned int spent;
	struct shrink_progress progress;
	char *variant;
	bool stopped, complete;
	int error;
};

static bool must_stop(struct shrinker *shrinker)
{
	const struct shrink_options *options = shrinker->options;

	shrinker->progress.programs = shrinker->best.epoch_count;
	shrinker->stopped = shrinker->stopped || shrinker->error ||
			    (options->budget && shrinker->spent >= options->budget) ||
			    (options->should_stop &&
			     options->should_stop(&shrinker->progress, options->context));
	return shrinker->stopped;
}

static const char *known_title(const struct violation *violation)
{
	return violation->known ? violation->known->title : "";
}

static bool is_approved(const struct shrinker *shrinker, const struct example *candidate,
			const struct replay *replay)
{
	AUTO_FREE char *endings = endings_text(replay->outcome.reply, replay->outcome.reply_size);
	const struct example shown = { .epoch = candidate->epoch,
				       .epoch_count = replay->programs,
				       .violation = *replay->violation,
				       .endings = endings };

	return shrinker->options->approves(&shown, shrinker->options->context);
}

/* What shows in a fresh guest becomes the best example. */
static bool run_once(struct shrinker *shrinker, struct epoch_entry *epoch, size_t count, bool fresh)
{
	struct example candidate = { epoch, count, shrinker->best.violation };
	struct replay replay;
	size_t since_restore;

	if (fresh)
		harness_end_epoch(shrinker->harness);
	shrinker->error =
		shrinker->error ?: example_run(&candidate, shrinker->harness, NULL, &replay);
	if (shrinker->error)
		return false;
	harness_epoch(shrinker->harness, &since_restore);
	fresh = since_restore == replay.programs;
	shrinker->spent += replay.programs + fresh * RESTORE_COST +
			   (replay.outcome.end == VM_DONE ?
				    MIN(replay.outcome.busy_ns / BUSY_NS_PER_RUN, HANG_COST) :
				    HANG_COST);
	/* A known defect can have the same check, and is still another bug. */
	if (replay.result != REPLAY_SHOWS ||
	    strcmp(replay.violation->check, candidate.violation.check) ||
	    (shrinker->confirmed &&
	     strcmp(known_title(replay.violation), known_title(&candidate.violation))))
		return false;
	if (shrinker->options->approves && !is_approved(shrinker, &candidate, &replay))
		return false;
	if (fresh) {
		example_take(&candidate, shrinker->harness, &replay.outcome, replay.violation);
		example_free(&shrinker->best);
		shrinker->best = candidate;
		shrinker->confirmed = true;
	}
	return true;
}

static bool shows(struct shrinker *shrinker, struct epoch_entry *epoch, size_t count, bool fresh)
{
	shrinker->progress.attempts++;
	for (unsigned int i = 0; i < shrinker->tries; i++) {
		if (run_once(shrinker, epoch, count, fresh && (!i || count > 1)))
			return true;
	}
	return false;
}

/* The entries, not their texts. */
static struct epoch_entry *copy_epoch(const struct example *example)
{
	return xmemdup(example->epoch, example->epoch_count * sizeof(*example->epoch));
}

static bool shows_alone(struct shrinker *shrinker)
{
	struct epoch_entry last = shrinker->best.epoch[shrinker->best.epoch_count - 1];

	last.settle = true;
	return shows(shrinker, &last, 1, true);
}

/* Deferred work may have complained during a later program. Settled, the run ends at its cause. */
static bool find_culprit(struct shrinker *shrinker)
{
	AUTO_FREE struct epoch_entry *epoch = copy_epoch(&shrinker->best);

	if (!rule_is_crash(shrinker->best.violation.rule) || shrinker->best.epoch_count == 1)
		return false;
	for (size_t i = 0; i < shrinker->best.epoch_count; i++)
		epoch[i].settle = true;
	return shows(shrinker, epoch, shrinker->best.epoch_count, true);
}

static size_t cut_programs(size_t first, size_t count, void *context)
{
	struct shrinker *shrinker = context;
	AUTO_FREE struct epoch_entry *epoch = copy_epoch(&shrinker->best);
	size_t left = shrinker->best.epoch_count - count;

	memmove(epoch + first, epoch + first + count, (left - first) * sizeof(*epoch));
	if (!must_stop(shrinker))
		shows(shrinker, epoch, left, true);
	return shrinker->best.epoch_count - 1;
}

static void shrink_epoch(struct shrinker *shrinker)
{
	if (shows_alone(shrinker) || (find_culprit(shrinker) && shows_alone(shrinker)))
		return;
	if (shrinker->confirmed ||
	    shows(shrinker, shrinker->best.epoch, shrinker->best.epoch_count, true))
		cut_in_chunks(shrinker->best.epoch_count - 1, cut_programs, shrinker);
}

/* The variant follows the search for as long as that only takes features away. */
static void note_progress(struct shrinker *shrinker, const struct program *program)
{
	char *features = program_features(program);

	shrinker->progress.steps = program->count;
	if (shrinker->variant && !features_include(shrinker->variant, features)) {
		free(features);
		return;
	}
	free(shrinker->variant);
	shrinker->variant = features;
}

static bool program_shows(struct shrinker *shrinker, const struct program *program, bool fresh)
{
	AUTO_FREE struct epoch_entry *epoch = copy_epoch(&shrinker->best);
	AUTO_FREE char *text = program_text(program);
	size_t count = shrinker->best.epoch_count;
	bool is_last = shrinker->subject + 1 == count;

	epoch[shrinker->subject].text = text;
	if (!shows(shrinker, epoch, count, fresh))
		return false;
	if (is_last)
		note_progress(shrinker, program);
	return true;
}

/*
 * An answer that a program states rests on all that comes before it, so nothing may be cut. That of
 * a declared ioctl holds anywhere, as long as it is the same call.
 */
static bool keeps_statements(const struct shrinker *shrinker, const struct program *candidate)
{
	if (!ends_with(shrinker->best.violation.check, STATED_CHECK))
		return true;
	for_each_step(step, candidate) {
		const struct declaration *declaration = declaration_of_ioctl(step);

		if (step->expect != EXPECT_NOTHING &&
		    (!declaration || declaration->step.expect != step->expect ||
		     declaration->step.expect_word != step->expect_word))
			return false;
	}
	return starts_with(shrinker->best.violation.check, ops[OP_IOCTL].name);
}

static enum answer predicate(const struct program *candidate, void *context)
{
	struct shrinker *shrinker = context;

	/* The epoch gets shorter if an earlier program comes to crash the guest by itself. */
	if (must_stop(shrinker) || shrinker->subject >= shrinker->best.epoch_count)
		return ANSWER_STOP;
	return keeps_statements(shrinker, candidate) &&
			       program_shows(shrinker, candidate, !shrinker->in_epoch) ?
		       ANSWER_YES :
		       ANSWER_NO;
}

static void start_on(struct shrinker *shrinker, size_t subject, struct program *program)
{
	shrinker->subject = subject;
	epoch_entry_program(&shrinker->best.epoch[subject], program);
	if (subject + 1 < shrinker->best.epoch_count)
		return;
	free(shrinker->variant);
	shrinker->variant = NULL;
	note_progress(shrinker, program);
}

/* False if the guest's state turned out to matter, which leaves the best example sound. */
static bool shrink_in_epoch(struct shrinker *shrinker, enum minimizer_depth depth,
			    struct program *program)
{
	start_on(shrinker, shrinker->best.epoch_count - 1, program);
	if (!program_shows(shrinker, program, false))
		return false;
	shrinker->in_epoch = true;
	minimize(program, depth, predicate, shrinker);
	shrinker->in_epoch = false;
	return program_shows(shrinker, program, true);
}

/* What ran before shifts the timer's phase, so a cut of such a program may work only when alone. */
static bool depends_on_timing(const struct program *program)
{
	for_each_step(step, program) {
		if (step->race || step_is_clock(step))
			return true;
	}
	return false;
}

static void shrink_programs(struct shrinker *shrinker)
{
	enum minimizer_depth depth = shrinker->options->cuts_only ? MINIMIZE_CUTS : MINIMIZE_SWAPS;
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));

	if (!shrink_in_epoch(shrinker, depth, program)) {
		start_on(shrinker, shrinker->best.epoch_count - 1, program);
		minimize(program, depth, predicate, shrinker);
	} else if (shrinker->options->thorough && shrinker->tries == 1 &&
		   depends_on_timing(program)) {
		minimize(program, MINIMIZE_CUTS, predicate, shrinker);
	}
	/* The title and the reproducer come from the last program, so it alone decides this. */
	shrinker->complete = !shrinker->stopped;
	for (size_t i = 0; i + 1 < shrinker->best.epoch_count; i++) {
		start_on(shrinker, i, program);
		minimize(program, MINIMIZE_CUTS, predicate, shrinker);
	}
}

static struct rate measure_rate(struct shrinker *shrinker, bool fresh)
{
	struct rate rate = { 0 };

	do
		rate.shown += run_once(shrinker, shrinker->best.epoch, shrinker->best.epoch_count,
				       fresh || shrinker->best.epoch_count > 1);
	while (++rate.runs < RATE_RUNS && !shrinker->error);
	return rate;
}

int shrink_finding(struct finding *finding, struct harness *harness,
		   const struct shrink_options *options)
{
	struct shrinker shrinker = { harness, options, .tries = replay_patience(harness) };
	bool exact = shrinker.tries == 1;
	struct rate rate = { 0 };

	example_copy(&shrinker.best, finding_best(finding));
	shrink_epoch(&shrinker);
	if (!shrinker.confirmed) {
		rate.runs = shrinker.tries;
	} else {
		/* What shows every time needs no second chances. */
		if (!exact && measure_rate(&shrinker, false).shown == RATE_RUNS)
			shrinker.tries = 1;
		shrink_programs(&shrinker);
		if (!exact)
			rate = measure_rate(&shrinker, true);
	}
	if (shrinker.error) {
		example_free(&shrinker.best);
		free(shrinker.variant);
		return shrinker.error;
	}
	finding_forget_minimal(finding);
	finding->minimized = true;
	finding->complete = shrinker.complete;
	finding->minimal = shrinker.best;
	finding->rate = rate;
	finding_describe(finding);
	finding->variant = shrinker.variant ?: xstrdup(finding->features);
	if (finding->complete)
		symptoms_gather(finding, harness);
	return 0;
}
