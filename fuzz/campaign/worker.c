#include "fuzz/campaign/worker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/campaign/runner.h"
#include "fuzz/generator/generator.h"
#include "harness/base/log.h"

/* These keep the budget's samples current, and try what the forecast shuns. */
#define FRESH_PERCENT 10
#define CHILD_PERCENT 30 /* of the other runs */
#define CHILDREN 3 /* that are made, for one to run */
#define OUTLINES 6 /* likewise */
#define GROWTH_ROUNDS 12
#define SHOOTS 4 /* that are made in each round, for one to stay */
#define PATIENCE 60 /* runs that save nothing, after which half of the outlines are grown */
#define EARLY_SEEDS 32 /* of the user's: they run before the budget can tell what they cost */
#define CROSS_PERCENT 25 /* of the times that the engine offers a donor */

/* An engine's memory and scratch files only grow, so it is replaced after about a day. */
#define LIFETIME_RUNS 10000000

/* An engine may skip a program, but one that skips them all has been told to cut or change them. */
#define MAX_SKIPPED_IN_A_ROW 1000

struct worker {
	struct shared *shared;
	struct runner runner;
	const char *focus; /* or NULL */
	struct generator *generator;
	struct rng rng;
	uint64_t runs;
	unsigned int skipped; /* programs given to the engine since one last ran */
	int error;

	/* The latest program, and its coverage once that is known. */
	struct candidate current;
	struct coverage *coverage;

	struct program parent, donor, candidate;
	uint32_t places_used;
	uint16_t places[COVERAGE_LIMIT]; /* 0 until a feature is seen */
};

static int start(struct worker *worker, unsigned int index)
{
	int error = shared_join(&worker->shared);

	error = error ?: runner_open(&worker->runner, worker->shared, index);
	if (error)
		return error;
	worker->rng.state = worker->runner.self->seed;
	worker->focus = *worker->shared->focus ? worker->shared->focus : NULL;
	return generator_open(harness_facts(worker->runner.harness), worker->focus,
			      &worker->generator);
}

struct worker *worker_open(const char *index)
{
	struct worker *worker = xzalloc(sizeof(*worker));

	worker->error = start(worker, strtoul(index ?: "", NULL, 10) % MAX_JOBS);
	return worker;
}

int worker_close(struct worker *worker)
{
	struct runner *runner = &worker->runner;
	int error = worker->error ?: runner_flush(runner);

	if (!error)
		runner->self->end = runner_is_done(runner) ? WORKER_DONE : WORKER_RETIRED;
	else if (runner->self)
		runner->self->end = WORKER_FAILED;
	if (worker->generator)
		generator_close(worker->generator);
	runner_close(runner);
	shared_leave(worker->shared);
	free(worker->current.text);
	free(worker->coverage);
	free(worker);
	return error ? exit_status_of(error) : EXIT_CLEAN;
}

static void parse_or_empty(struct bytes input, struct program *program)
{
	struct parse_error ignored;

	if (!input.size || !program_parse(input.data, input.size, program, &ignored))
		program->count = 0;
}

/* Call it after changing the current program. It takes @coverage. */
static void renew(struct worker *worker, bool fresh, struct coverage *coverage)
{
	free(worker->current.text);
	free(worker->coverage);
	worker->current.text = program_text(&worker->current.program);
	worker->current.fresh = fresh;
	worker->current.is_aimed = false;
	worker->coverage = coverage;
}

static void run_current(struct worker *worker)
{
	worker->runs++;
	worker->skipped = 0;
	worker->error = runner_run(&worker->runner, &worker->current, &worker->coverage);
}

static bool take_from_corpus(struct worker *worker)
{
	struct queued_input input;

	/* An earlier run's inputs outside the focus stay in the folder, but take no part. */
	for (;;) {
		if (!corpus_next(worker->runner.corpus, &worker->current.program, &input))
			return false;
		if (focus_admits(worker->focus, &worker->current.program))
			break;
		free(input.coverage);
		free(input.name);
	}
	renew(worker, false, input.coverage);
	worker->current.name = input.name;
	if (!input.coverage)
		run_current(worker);
	worker->current.name = NULL;
	free(input.name);
	return true;
}

/* Makes the candidate the current program, if it is worth more than *@best. */
static void consider(struct worker *worker, double *best)
{
	double worth = forecast_worth(worker->runner.forecast, &worker->candidate);

	if (worth <= *best)
		return;
	*best = worth;
	program_copy(&worker->current.program, &worker->candidate);
}

/* Grown programs cost twice as much, and meet the rarest defects several times as often. */
static void grow(struct worker *worker)
{
	double best = forecast_worth(worker->runner.forecast, &worker->current.program);

	for (int round = 0; round < GROWTH_ROUNDS; round++) {
		program_copy(&worker->parent, &worker->current.program);
		for (int i = 0; i < SHOOTS; i++) {
			program_copy(&worker->candidate, &worker->parent);
			grow_program(worker->generator, &worker->rng, &worker->candidate);
			consider(worker, &best);
		}
	}
}

/* Outlines are compared, as the events that fill one would drown what is rare in it. */
static void choose_outline(struct worker *worker)
{
	double best = -INFINITY;

	for (int i = 0; i < OUTLINES; i++) {
		generate_outline(worker->generator, &worker->rng, &worker->candidate);
		consider(worker, &best);
	}
	fill_outline(worker->generator, &worker->rng, &worker->current.program);
	if (rng_below(&worker->rng, PATIENCE + worker->runner.fruitless_runs) >= PATIENCE &&
	    !program_has_race(&worker->current.program))
		grow(worker);
}

static void choose_child(struct worker *worker, struct bytes parent, struct bytes donor)
{
	struct program *candidate = &worker->candidate;
	bool crosses = donor.size && rng_percent(&worker->rng, CROSS_PERCENT);
	double best = -INFINITY;
	int event = NONE;

	parse_or_empty(parent, &worker->parent);
	if (crosses)
		parse_or_empty(donor, &worker->donor);
	else
		event = forecast_best_event(worker->runner.forecast, &worker->parent);
	for (int i = 0; i < CHILDREN; i++) {
		program_copy(candidate, &worker->parent);
		if (crosses)
			cross_programs(worker->generator, &worker->rng, candidate, &worker->donor);
		else
			vary_event(worker->generator, &worker->rng, candidate, event);
		consider(worker, &best);
	}
}

static void choose_next(struct worker *worker, struct bytes parent, struct bytes donor)
{
	struct program *program = &worker->current.program;
	bool fresh = !worker->shared->feedback || budget_is_blind(&worker->runner.budget);
	bool is_early = worker->shared->seeds_first && worker->runs < EARLY_SEEDS;

	if (race_search_next(worker->runner.races, worker->runner.harness, program)) {
		renew(worker, false, NULL);
		worker->current.is_aimed = true;
		return;
	}
	if ((!fresh || is_early) && take_from_corpus(worker))
		return;
	fresh = fresh || rng_percent(&worker->rng, FRESH_PERCENT);
	if (fresh)
		generate_program(worker->generator, &worker->rng, program);
	else if (rng_percent(&worker->rng, CHILD_PERCENT))
		choose_child(worker, parent, donor);
	else
		choose_outline(worker);
	renew(worker, fresh, NULL);
}

static bool may_run(const struct worker *worker)
{
	return !worker->error && !runner_is_done(&worker->runner);
}

const char *worker_mutate(struct worker *worker, struct bytes parent, struct bytes donor)
{
	if (!worker->error && !worker->coverage && ++worker->skipped > MAX_SKIPPED_IN_A_ROW)
		worker->error =
			log_error(EIO, "the engine runs none of its programs; check its flags");
	do {
		if (may_run(worker))
			worker->error = runner_share(&worker->runner, worker->runner.self->seed);
		if (!may_run(worker) || (worker->runs >= LIFETIME_RUNS && worker->runner.settled))
			return NULL;
		choose_next(worker, parent, donor);
	} while (strlen(worker->current.text) >= GENERATED_TEXT_LIMIT); /* a user's seed */
	return worker->current.text;
}

static bool is_current(const struct worker *worker, struct bytes input)
{
	const char *text = worker->current.text;

	return text && strlen(text) == input.size && !memcmp(text, input.data, input.size);
}

/* For an input that the engine came by on its own, as when AFL++ reads a peer's queue. */
static bool adopt(struct worker *worker, struct bytes input)
{
	AUTO_FREE char *name = NULL;

	parse_or_empty(input, &worker->current.program);
	if (!focus_admits(worker->focus, &worker->current.program))
		worker->current.program.count = 0;
	renew(worker, false, NULL);
	name = corpus_name(worker->current.text);
	worker->coverage = coverage_load(worker->runner.campaign, name);
	return worker->current.program.count;
}

static uint16_t place_of(struct worker *worker, uint32_t feature)
{
	if (!worker->places[feature])
		worker->places[feature] = 1 + worker->places_used++ % (ENGINE_MAP_SIZE - 1);
	return worker->places[feature];
}

void worker_execute(struct worker *worker, struct bytes input, uint8_t *map)
{
	map[0] = 1; /* both engines refuse a target that covers nothing */
	if (worker->error || (!is_current(worker, input) && !adopt(worker, input)))
		return;
	if (!worker->coverage && may_run(worker))
		run_current(worker);
	if (!worker->coverage || !worker->coverage->may_mutate || !worker->shared->feedback)
		return;
	for (size_t i = 0; i < worker->coverage->count; i++)
		map[place_of(worker, worker->coverage->features[i])] = 1;
}
