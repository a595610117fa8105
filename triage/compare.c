#include "triage/compare.h"

#include <stdlib.h>
#include <string.h>

#include "triage/repro/endings.h"
#include "triage/sweep.h"

struct input {
	const struct example *example;
	const struct finding *finding; /* NULL for a plain program */
	const struct program *program; /* the example's last */
	const char *path;
	struct replay runs[2];
	char *untested; /* why it says nothing about one kernel, or NULL */
};

/* The title of a known defect or of a console report says which bug it is, whatever the program. */
static bool is_whole_identity(const struct violation *violation)
{
	return violation->known || violation->rule == RULE_CONSOLE;
}

static bool is_own(const struct input *input, const struct violation *violation)
{
	const struct violation *own = &input->example->violation;

	return input->finding && violation->rule == own->rule &&
	       !strcmp(violation->check, own->check);
}

static struct attempt attempt_on(const struct comparison *comparison, const struct input *input,
				 int side)
{
	return (struct attempt){ .program = input->program,
				 .facts = harness_facts(comparison->sides[side]),
				 .verdict = &input->runs[side].outcome.verdict };
}

/* Why the other kernel's run says nothing about a violation that only @side showed; or NULL. */
static char *why_unanswered(const struct comparison *comparison, const struct input *input,
			    int side, const struct violation *violation)
{
	const struct replay *own = &input->runs[side], *other = &input->runs[!side];
	const struct attempt attempt = attempt_on(comparison, input, !side);
	const struct violation *rival = verdict_first_new(attempt.verdict);
	AUTO_FREE char *endings = endings_text(own->outcome.reply, own->outcome.reply_size);
	const struct example seen = { .violation = *violation,
				      .endings = endings,
				      .is_minimal = input->example->is_minimal };

	if (other->outcome.end != VM_DONE || other->programs < input->example->epoch_count)
		return xstrdup("the guest ended before the program did");
	if (is_own(input, violation) && other->result == REPLAY_BLOCKED && !other->violation)
		return xstrdup(other->obstacle);
	/* A failure that only B has may hide A's. One that only A has does not excuse B's. */
	if (!side && rival && !verdict_find_same(&own->outcome.verdict, rival))
		return xstrdup("another failure is in the way");
	/* An earlier program failed, and the other kernel got past it. */
	if (own->programs < other->programs)
		return NULL;
	return why_not_repeated(&attempt, &seen);
}

/* Only an input's first reason is kept. */
static void note_untested(struct input *input, int side, const char *reason)
{
	if (!input->untested)
		input->untested = xasprintf("on %c, %s", 'A' + side, reason);
}

/* A program may show a known defect on only one of two kernels that both have it. */
static bool has_defect(struct harness *harness, const struct known_defect *known)
{
	enum presence presence;

	return known && !harness_presence(harness, known->title, &presence) &&
	       presence == PRESENCE_PRESENT;
}

static enum change classify(const struct comparison *comparison, struct input *input, int side,
			    const struct violation *violation)
{
	AUTO_FREE char *reason = NULL;

	if (verdict_find_same(&input->runs[!side].outcome.verdict, violation))
		return CHANGE_UNCHANGED;
	reason = why_unanswered(comparison, input, side, violation);
	if (!reason && !input->finding && has_defect(comparison->sides[!side], violation->known))
		return CHANGE_UNCHANGED;
	if (!reason)
		return side ? CHANGE_NEW : CHANGE_FIXED;
	note_untested(input, !side, reason);
	return CHANGE_UNTESTED;
}

static struct difference *find_difference(const struct comparison *comparison, const char *title,
					  enum change change, bool any_change)
{
	for (size_t i = 0; i < comparison->count; i++) {
		struct difference *difference = &comparison->list[i];

		if (!strcmp(difference->title, title) &&
		    (any_change || difference->change == change))
			return difference;
	}
	return NULL;
}

/* A bug that some program shows on each kernel is on both. */
static enum change combine(enum change a, enum change b)
{
	if (a == CHANGE_UNTESTED || b == CHANGE_UNTESTED)
		return MIN(a, b);
	return a == b ? a : CHANGE_UNCHANGED;
}

/* Gives whether the violation is news: a difference that the comparison did not have. */
static bool consider(struct comparison *comparison, struct input *input, int side,
		     const struct violation *violation, bool record)
{
	enum change change = classify(comparison, input, side, violation);
	AUTO_FREE char *title = is_own(input, violation) && !violation->known ?
					xstrdup(input->finding->title) :
					violation_title(violation, NULL);
	struct difference *difference =
		find_difference(comparison, title, change, is_whole_identity(violation));
	bool news = !difference || combine(difference->change, change) != difference->change;

	if (!record || (side && change == CHANGE_UNCHANGED))
		return news;
	if (!difference) {
		difference = ARRAY_APPEND(comparison->list, comparison->count);
		*difference = (struct difference){ change, xstrdup(title), violation->rule,
						   violation->known, xstrdup(input->path) };
	}
	difference->change = combine(difference->change, change);
	difference->count++;
	return news;
}

static bool consider_all(struct comparison *comparison, struct input *input, bool record)
{
	bool news = false;

	free(input->untested);
	input->untested = NULL;
	for (int side = 0; side < 2; side++) {
		const struct verdict *verdict = &input->runs[side].outcome.verdict;

		for (unsigned int i = 0; i < verdict->count; i++) {
			const struct violation *violation = &verdict->violations[i];

			/* The rest may be mere effects of the first. */
			if (is_whole_identity(violation) || is_own(input, violation) ||
			    violation == verdict_first_new(verdict))
				news |= consider(comparison, input, side, violation, record);
		}
	}
	return news;
}

/* Where neither kernel fails, each must have had the chance to. */
static void check_silence(const struct comparison *comparison, struct input *input)
{
	AUTO_FREE struct gaps *gaps = xzalloc(sizeof(*gaps));
	const struct replay *runs = input->runs;

	if (runs[0].outcome.verdict.count || runs[1].outcome.verdict.count)
		return;
	for (int side = 0; side < 2; side++) {
		const struct attempt attempt = attempt_on(comparison, input, side);

		gaps_find(&attempt, gaps);
		if (*gaps->untested)
			note_untested(input, side, gaps->untested);
	}
}

/* The same for a finding that shows on neither. */
static void check_absence(const struct comparison *comparison, struct input *input)
{
	const struct finding *finding = input->finding;
	const struct replay *runs = input->runs;

	if (runs[0].result == REPLAY_SHOWS || runs[1].result == REPLAY_SHOWS)
		return;
	for (int side = 0; side < 2; side++) {
		const struct vm_identity *guest = vm_identity(harness_vm(comparison->sides[side]));

		if (runs[side].result == REPLAY_BLOCKED)
			note_untested(input, side, runs[side].obstacle);
		else if (guest->options.cpus < finding->guest.options.cpus)
			note_untested(input, side, "there are fewer CPUs than where it was found");
		else if (finding_never_shows(finding))
			note_untested(input, side, "its absence proves nothing: " NEVER_SHOWS);
	}
}

static void conclude(struct comparison *comparison, struct input *input)
{
	consider_all(comparison, input, true);
	(input->finding ? check_absence : check_silence)(comparison, input);
	comparison->inputs++;
	if (input->untested)
		*ARRAY_APPEND(comparison->untested, comparison->untested_count) =
			(struct untested_input){ .path = xstrdup(input->path),
						 .reason = xstrdup(input->untested) };
}

typedef int example_runner(const struct example *example, struct harness *harness,
			   const struct run_options *last, struct replay *replay);

static int run_both(const struct comparison *comparison, struct input *input, example_runner *run)
{
	return run(input->example, comparison->sides[0], NULL, &input->runs[0]) ?:
		       run(input->example, comparison->sides[1], NULL, &input->runs[1]);
}

/* Programs share an epoch for speed, so news is first confirmed in fresh guests. */
int compare_program(struct comparison *comparison, const struct program *program, const char *path)
{
	AUTO_FREE char *text = program_text(program);
	struct epoch_entry entry = { text, .settle = true };
	struct example example = { &entry, 1 };
	struct input input = { .example = &example, .program = program, .path = path };
	int error = run_both(comparison, &input, example_run);

	if (!error && consider_all(comparison, &input, false))
		error = run_both(comparison, &input, example_replay);
	if (!error)
		conclude(comparison, &input);
	free(input.untested);
	return error;
}

static int check_both(const struct comparison *comparison, struct input *input)
{
	return example_check(input->example, comparison->sides[0], &input->runs[0]) ?:
		       example_check(input->example, comparison->sides[1], &input->runs[1]);
}

/* An epoch that was never minimized is long, and its last program mostly fails alone. */
int compare_finding(struct comparison *comparison, const struct finding *finding)
{
	const struct example *best = finding_best(finding);
	struct epoch_entry last = { (char *)example_text(best), .settle = true };
	struct example alone = { .epoch = &last,
				 .epoch_count = 1,
				 .violation = best->violation,
				 .endings = best->endings };
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	struct input input = { .example = finding->minimized ? best : &alone,
			       .finding = finding,
			       .program = program,
			       .path = finding->path };
	int error;

	example_program(best, program);
	error = check_both(comparison, &input);
	if (!error && input.example != best && input.runs[0].result != REPLAY_SHOWS &&
	    input.runs[1].result != REPLAY_SHOWS) {
		input.example = best;
		error = check_both(comparison, &input);
	}
	if (!error)
		conclude(comparison, &input);
	free(input.untested);
	return error;
}

void comparison_free(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->count; i++) {
		free(comparison->list[i].title);
		free(comparison->list[i].path);
	}
	for (size_t i = 0; i < comparison->untested_count; i++) {
		free(comparison->untested[i].path);
		free(comparison->untested[i].reason);
	}
	free(comparison->untested);
	free(comparison->list);
}
