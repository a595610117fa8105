#include "fuzz/campaign/race_search.h"

#include <stdlib.h>

#include "harness/base/map.h"
#include "harness/conflicts.h"

#define MOST_AIMS 20 /* for one program */
/*
 * The tries at one place after which a new pair there has half the chance. Most races come between
 * two uses of one word, or between two critical sections, so those places get more.
 */
#define HALVING_TRIES(conflict) ((conflict)->splits_a_pair ? 12 : 1)
#define OTHER_PLACES_PERCENT 35
#define SECOND_SWITCH_PERCENT 5 /* of the runs in which a step was held */

struct aim {
	struct conflict conflict;
	uint64_t rank; /* the lowest is tried first */
};

struct race_search {
	struct rng rng;
	struct map pair_tries, place_tries;
	struct map place_wastes; /* tries that missed the place, or only made the rival wait */

	struct program program;
	struct aim *aims; /* for that program; the best is last */
	size_t aim_count;
	unsigned int aims_left;
	struct map done;

	/* Its first conflict is always tried, as the other order may take other paths. */
	bool has_first;
	struct conflict first;

	/* The run that was handed out last, until it is observed. */
	bool is_running;
	struct conflict running;

	/* One in which the rival has a switch point too, and so lets the first step go on. */
	bool has_second;
	struct conflict second;
	struct program second_program;
};

struct race_search *race_search_new(uint64_t seed)
{
	struct race_search *search = xzalloc(sizeof(*search));

	search->rng.state = seed;
	return search;
}

void race_search_free(struct race_search *search)
{
	if (!search)
		return;
	map_free(&search->pair_tries);
	map_free(&search->place_tries);
	map_free(&search->place_wastes);
	map_free(&search->done);
	free(search->aims);
	free(search);
}

/* Two places do different harm in different calls, so the race's operations are part of a pair. */
static uint64_t pair_of(const struct race_search *search, const struct conflict *conflict)
{
	uint64_t operations = 0;

	for_each_step(step, &search->program) {
		if (step->race == search->program.steps[conflict->step].race)
			operations += (step->op + 1) * (step->op + 1) * (step->op + 1);
	}
	return (operations * VM_EDGE_LIMIT + conflict->place) * VM_EDGE_LIMIT +
	       conflict->rival_place;
}

static uint64_t site_of(const struct conflict *conflict)
{
	return ((uint64_t)conflict->skip * MAX_STEPS + conflict->step) * VM_EDGE_LIMIT +
	       conflict->place;
}

static uint64_t tries_of(const struct race_search *search, const struct conflict *conflict)
{
	return (!conflict->splits_a_pair +
		map_get(&search->pair_tries, pair_of(search, conflict))) *
		       8 +
	       map_get(&search->place_tries, conflict->place);
}

static int compare_aims(const void *left, const void *right)
{
	const struct aim *a = left, *b = right;

	return (a->rank < b->rank) - (a->rank > b->rank);
}

static void add_aims(struct race_search *search, const struct conflict *conflicts, size_t count)
{
	search->aims =
		xreallocarray(search->aims, search->aim_count + count + 1, sizeof(*search->aims));
	for (size_t i = 0; i < count; i++)
		search->aims[search->aim_count++] =
			(struct aim){ conflicts[i], tries_of(search, &conflicts[i]) << 40 |
							    rng_below(&search->rng, BIT(40)) };
	qsort(search->aims, search->aim_count, sizeof(*search->aims), compare_aims);
}

/* The step takes another path when it goes first, so the rest of its aims would miss too. */
static void drop_aims_of(struct race_search *search, unsigned int step)
{
	size_t kept = 0;

	for (size_t i = 0; i < search->aim_count; i++) {
		if (search->aims[i].conflict.step != step)
			search->aims[kept++] = search->aims[i];
	}
	search->aim_count = kept;
}

static void plan_second(struct race_search *search, const struct program *program,
			const struct conflict *conflicts, size_t count)
{
	const struct step *held = &program->steps[search->running.step];
	unsigned int seen = 0;

	for (size_t i = 0; i < count; i++) {
		const struct step *step = &program->steps[conflicts[i].step];

		if (step != held && step->race == held->race && !rng_below(&search->rng, ++seen))
			search->second = conflicts[i];
	}
	search->has_second = seen;
	program_copy(&search->second_program, program);
}

void race_search_observe(struct race_search *search, const struct program *program,
			 const struct outcome *outcome, bool is_promising)
{
	enum switch_outcome result = outcome->switches[search->running.step].outcome;
	bool was_aimed = search->is_running;
	AUTO_FREE struct conflict *conflicts = NULL;
	size_t count;

	search->is_running = false;
	if (was_aimed && result != SWITCH_HELD)
		++*map_at(&search->place_wastes, search->running.place);
	if (!is_promising || !outcome->race->count)
		return;
	if (!was_aimed) {
		program_copy(&search->program, program);
		map_free(&search->done);
		search->aim_count = 0;
		search->aims_left = MOST_AIMS;
	}
	if (was_aimed && result == SWITCH_MISSED)
		drop_aims_of(search, search->running.step);
	/* Another order takes other paths, with conflicts of their own. */
	conflicts = conflicts_find(program, outcome, &count);
	add_aims(search, conflicts, count);
	if (!was_aimed && count) {
		search->has_first = true;
		search->first = conflicts[0];
	}
	if (was_aimed && result == SWITCH_HELD && rng_percent(&search->rng, SECOND_SWITCH_PERCENT))
		plan_second(search, program, conflicts, count);
}

/* A pair may depend on more of the program than its two places, so old ones get further tries. */
static bool is_worth_a_run(struct race_search *search, const struct conflict *conflict)
{
	uint64_t tries = map_get(&search->pair_tries, pair_of(search, conflict));
	uint64_t here = map_get(&search->place_tries, conflict->place);

	/* The odds fall with the tries of this pair, of this place, and those that it has wasted.
	 */
	if (rng_below(&search->rng, 1 + tries * tries / (conflict->splits_a_pair ? 3 : 1)))
		return false;
	if (!conflict->splits_a_pair && !rng_percent(&search->rng, OTHER_PLACES_PERCENT))
		return false;
	if (rng_below(&search->rng, HALVING_TRIES(conflict) + here) >= HALVING_TRIES(conflict))
		return false;
	return rng_below(&search->rng, here + 1) >=
	       MIN(map_get(&search->place_wastes, conflict->place), here);
}

static bool hand_out(struct race_search *search, const struct conflict *conflict,
		     const struct harness *harness, bool keeps_order, struct program *program)
{
	search->running = *conflict;
	search->is_running = conflict_aim(conflict, harness, keeps_order, program);
	return search->is_running;
}

bool race_search_next(struct race_search *search, const struct harness *harness,
		      struct program *program)
{
	if (search->has_first) {
		search->has_first = false;
		++*map_at(&search->done, site_of(&search->first));
		program_copy(program, &search->program);
		if (hand_out(search, &search->first, harness, false, program))
			return true;
	}
	if (search->has_second) {
		search->has_second = false;
		program_copy(program, &search->second_program);
		if (hand_out(search, &search->second, harness, true, program))
			return true;
	}
	while (search->aim_count && search->aims_left) {
		const struct conflict *conflict = &search->aims[--search->aim_count].conflict;

		if ((*map_at(&search->done, site_of(conflict)))++ ||
		    !is_worth_a_run(search, conflict))
			continue;
		program_copy(program, &search->program);
		if (!hand_out(search, conflict, harness, false, program))
			continue;
		/* One run splits all the pairs of its instruction. */
		for (size_t i = 0; i <= search->aim_count; i++) {
			const struct conflict *other = &search->aims[i].conflict;

			if (site_of(other) == site_of(conflict) &&
			    !(*map_at(&search->done, ~pair_of(search, other)))++)
				++*map_at(&search->pair_tries, pair_of(search, other));
		}
		++*map_at(&search->place_tries, conflict->place);
		search->aims_left--;
		return true;
	}
	return false;
}
