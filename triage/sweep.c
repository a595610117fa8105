#include "triage/sweep.h"

#include <stdlib.h>

#include "harness/base/log.h"
#include "harness/base/map.h"
#include "harness/conflicts.h"

#define AFTER_ALL_RIVALS_NS 100000000

struct sweep {
	const struct example *example;
	struct harness *harness;
	struct program original, trial;
	int step; /* that is held first */
	struct map tried;
	bool has_held;
};

static int first_held_step(const struct program *program)
{
	const struct step *first = NULL;

	for_each_step(step, program) {
		if (*step->switch_point &&
		    (!first || (step->race == first->race && step->at < first->at)))
			first = step;
	}
	return first ? first - program->steps : NONE;
}

static int run_trial(struct sweep *sweep, struct replay *replay)
{
	AUTO_FREE char *text = program_text(&sweep->trial);
	struct epoch_entry entry = { text, .settle = true };
	struct example candidate = *sweep->example;

	candidate.epoch = &entry;
	candidate.epoch_count = 1;
	return example_run(&candidate, sweep->harness, NULL, replay);
}

/* Which memory a step touches depends on whether it comes before its rivals or after them. */
static int sweep_order(struct sweep *sweep, bool comes_last, struct replay *replay)
{
	AUTO_FREE struct conflict *conflicts = NULL;
	size_t count = 0;
	int error;

	program_copy(&sweep->trial, &sweep->original);
	for_each_step(step, &sweep->trial)
		step_clear_switch(step);
	if (comes_last)
		sweep->trial.steps[sweep->step].at = AFTER_ALL_RIVALS_NS;
	error = run_trial(sweep, replay);
	if (!error)
		conflicts = conflicts_find(&sweep->trial, &replay->outcome, &count);
	for (const struct conflict *conflict = conflicts;
	     conflict != conflicts + count && !error && !replay->violation; conflict++) {
		program_copy(&sweep->trial, &sweep->original);
		if ((int)conflict->step != sweep->step ||
		    (*map_at(&sweep->tried, (uint64_t)conflict->skip << 32 | conflict->place))++ ||
		    !conflict_aim(conflict, sweep->harness, false, &sweep->trial))
			continue;
		error = run_trial(sweep, replay);
		sweep->has_held |=
			!error && !replay->outcome.verdict.fates[sweep->step].misses_switch;
	}
	return error;
}

static int sweep_conflicts(struct sweep *sweep, struct replay *replay)
{
	const struct step *held = &sweep->trial.steps[sweep->step];
	unsigned int switches = 0;
	int error = sweep_order(sweep, false, replay);

	if (!error && !replay->violation)
		error = sweep_order(sweep, true, replay);
	if (error || replay->violation) {
		if (!error && replay->result == REPLAY_SHOWS && *held->switch_point)
			log_note("it shows with the switch point at %s", held->switch_point);
		return error;
	}
	for_each_step(step, &sweep->original)
		switches += !!*step->switch_point;
	error = example_replay(sweep->example, sweep->harness, NULL, replay);
	if (error || replay->result != REPLAY_GONE || (sweep->has_held && switches == 1))
		return error;
	replay->result = REPLAY_BLOCKED;
	snprintf(replay->obstacle, sizeof(replay->obstacle), "%s",
		 sweep->has_held ? "it needs several switch points, and only one is searched for" :
				   "no step could be held at a switch point; that takes "
				   "--accel exact and --cpus 2");
	return 0;
}

int example_sweep(const struct example *example, struct harness *harness, struct replay *replay)
{
	AUTO_FREE struct sweep *sweep = xzalloc(sizeof(*sweep));
	int error;

	sweep->example = example;
	sweep->harness = harness;
	example_program(example, &sweep->original);
	sweep->step = first_held_step(&sweep->original);
	if (sweep->step == NONE || replay->result != REPLAY_GONE ||
	    example->violation.rule == RULE_CHANGE)
		return 0;
	error = sweep_conflicts(sweep, replay);
	map_free(&sweep->tried);
	return error;
}

int example_check(const struct example *example, struct harness *harness, struct replay *replay)
{
	unsigned int tries = replay_patience(harness);
	int error;

	do
		error = example_replay(example, harness, NULL, replay);
	while (!error && replay->result != REPLAY_SHOWS && --tries);
	return error ?: example_sweep(example, harness, replay);
}
