#include "triage/compare.h"

#include <stdlib.h>
#include <string.h>

#include "triage/replay.h"

struct input {
	const struct example *example;
	const struct finding *finding; /* NULL for a plain program */
	const char *path;
	struct replay runs[2];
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

static enum change classify(const struct input *input, int side, const struct violation *violation)
{
	const struct replay *other = &input->runs[!side];

	if (verdict_find_same(&other->outcome.verdict, violation))
		return CHANGE_UNCHANGED;
	if (other->outcome.end != VM_DONE || other->programs < input->example->epoch_count ||
	    other->unsupported != input->runs[side].unsupported)
		return CHANGE_UNTESTED;
	return side ? CHANGE_NEW : CHANGE_FIXED;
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
static bool consider(struct comparison *comparison, const struct input *input, int side,
		     const struct violation *violation, bool record)
{
	enum change change = classify(input, side, violation);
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

static bool consider_all(struct comparison *comparison, const struct input *input, bool record)
{
	bool news = false;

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
	struct input input = { &example, .path = path };
	int error = run_both(comparison, &input, example_run);

	if (!error && consider_all(comparison, &input, false))
		error = run_both(comparison, &input, example_replay);
	if (!error)
		consider_all(comparison, &input, true);
	comparison->inputs++;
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
	struct example alone = { &last, 1, best->violation };
	struct input input = { finding->minimized ? best : &alone, finding, finding->path };
	int error = check_both(comparison, &input);

	if (!error && input.example != best && input.runs[0].result != REPLAY_SHOWS &&
	    input.runs[1].result != REPLAY_SHOWS) {
		input.example = best;
		error = check_both(comparison, &input);
	}
	if (!error)
		consider_all(comparison, &input, true);
	comparison->inputs++;
	return error;
}

void comparison_free(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->count; i++) {
		free(comparison->list[i].title);
		free(comparison->list[i].path);
	}
	free(comparison->list);
}
