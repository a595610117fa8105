#include "fuzz/check/pool.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz/campaign/budget.h"
#include "fuzz/campaign/corpus.h"
#include "fuzz/generator/generator.h"
#include "triage/example.h"

#define AIMED_PERCENT 55
#define FRESH_PERCENT 3 /* keeps the budget's samples current */
#define CROSS_PERCENT 12
#define SAVED_PERCENT 25 /* while an earlier check's inputs are left to run */
#define RENEW_PERCENT 10 /* of the programs that reach a goal, those that become its parent */
#define GOAL_DRAWS 4 /* of which the rarest is taken */

/* A changed line, or an edge in a function that has one. */
struct goal {
	char *text; /* a program that reaches it, or NULL */
	uint64_t runs;
};

enum {
	EDGE_UNSEEN,
	EDGE_ELSEWHERE,
	EDGE_GOALS /* and up: the goals that follow the lines' */
};

struct pool {
	const struct check_plan *plan;
	struct board *board;
	const struct harness *harness;
	struct generator *generator;
	struct budget budget;
	struct seeds parents;
	size_t next_first, next_later;
	bool is_fresh, is_saved; /* the current program */
	struct program donor;

	struct goal *goals; /* one for each line of the patch, and then the edges' */
	size_t goal_count;
	size_t *reached; /* the goals with a program */
	size_t reached_count;
	uint32_t edges[VM_EDGE_LIMIT];
	struct coverage_union reach;
};

int pool_open(const struct check_plan *plan, struct board *board, unsigned int index,
	      const struct harness *harness, struct pool **opened)
{
	struct pool *pool = *opened = xzalloc(sizeof(*pool));

	pool->plan = plan;
	pool->board = board;
	pool->harness = harness;
	pool->next_first = pool->next_later = index;
	while (pool->goal_count < plan->patch.count)
		(void)ARRAY_APPEND(pool->goals, pool->goal_count);
	return generator_open(harness_facts(harness), plan->request->focus, &pool->generator);
}

void pool_close(struct pool *pool)
{
	if (!pool)
		return;
	while (pool->goal_count)
		free(pool->goals[--pool->goal_count].text);
	free(pool->goals);
	free(pool->reached);
	seeds_free(&pool->parents);
	generator_close(pool->generator);
	free(pool);
}

static void parse(const char *text, struct program *program)
{
	epoch_entry_program(&(struct epoch_entry){ (char *)text }, program);
}

static bool take_seed(struct pool *pool, const struct seeds *seeds, size_t *next,
		      struct program *program)
{
	while (*next < seeds->count) {
		parse(seeds->texts[*next], program);
		*next += pool->plan->request->jobs;
		if (focus_admits(pool->plan->request->focus, program))
			return true;
	}
	return false;
}

static const char *draw_aimed(const struct pool *pool, struct rng *rng)
{
	const struct goal *rarest = NULL;

	for (int i = 0; i < GOAL_DRAWS; i++) {
		const struct goal *goal =
			&pool->goals[pool->reached[rng_below(rng, pool->reached_count)]];

		if (!rarest || goal->runs < rarest->runs)
			rarest = goal;
	}
	return rarest->text;
}

static const char *draw_parent(const struct pool *pool, struct rng *rng)
{
	return pool->parents.texts[rng_below(rng, pool->parents.count)];
}

void pool_next(struct pool *pool, struct rng *rng, struct program *program)
{
	bool is_aimed = pool->reached_count && rng_percent(rng, AIMED_PERCENT);

	pool->is_fresh = pool->is_saved = false;
	if (take_seed(pool, &pool->plan->first, &pool->next_first, program))
		return;
	pool->is_saved = rng_percent(rng, SAVED_PERCENT) &&
			 take_seed(pool, &pool->plan->later, &pool->next_later, program);
	pool->is_fresh =
		!pool->is_saved && (budget_is_blind(&pool->budget) || !pool->parents.count ||
				    rng_percent(rng, FRESH_PERCENT));
	if (pool->is_fresh)
		generate_outline(pool->generator, rng, program);
	if (pool->is_fresh || pool->is_saved)
		return;
	parse(is_aimed ? draw_aimed(pool, rng) : draw_parent(pool, rng), program);
	if (rng_percent(rng, CROSS_PERCENT)) {
		parse(draw_parent(pool, rng), &pool->donor);
		cross_programs(pool->generator, rng, program, &pool->donor);
	} else {
		(is_aimed ? vary_program : mutate_program)(pool->generator, rng, program);
	}
}

/* A program that is too costly to mutate still serves a goal that no other has reached. */
static bool reach_goal(struct pool *pool, struct rng *rng, size_t index, const char *text,
		       bool may_mutate)
{
	struct goal *goal = &pool->goals[index];

	if (!goal->runs++)
		*ARRAY_APPEND(pool->reached, pool->reached_count) = index;
	else if (!may_mutate || !rng_percent(rng, RENEW_PERCENT))
		return false;
	free(goal->text);
	goal->text = xstrdup(text);
	return goal->runs == 1;
}

static bool has_run(const struct check_plan *plan, const struct patch_line *line,
		    const struct outcome *outcomes)
{
	const struct vm_options *options = &plan->kernels[line->side].options;

	for (size_t i = 0; i < line->address_count; i++) {
		if (outcomes[line->side].marks_run[addresses_below(
			    options->marks, options->mark_count, line->addresses[i])])
			return true;
	}
	return false;
}

static bool is_in_changed_function(const struct pool *pool, uint32_t edge)
{
	const struct vm_options *options = &pool->plan->kernels[SIDE_NEW].options;
	const struct symbol *function =
		symbols_at(&harness_facts(pool->harness)->symbols,
			   vm_edge_address(harness_vm(pool->harness), edge));

	return function &&
	       addresses_below(options->marks, options->mark_count, function->address) <
		       addresses_below(options->marks, options->mark_count, function[1].address);
}

/* Gives whether a goal was reached for the first time. */
static bool learn_goals(struct pool *pool, struct rng *rng, const char *text,
			const struct outcome *outcomes, bool may_mutate)
{
	const struct patch *patch = &pool->plan->patch;
	bool gains = false;

	for (size_t i = 0; i < patch->count; i++) {
		if (!has_run(pool->plan, &patch->lines[i], outcomes))
			continue;
		pool->board->line_runs[i]++;
		gains |= reach_goal(pool, rng, i, text, may_mutate);
	}
	for (size_t i = 0; patch->count && may_mutate && i < outcomes[SIDE_NEW].edge_count; i++) {
		uint32_t edge = outcomes[SIDE_NEW].edges[i], *state = &pool->edges[edge];

		if (*state == EDGE_UNSEEN && is_in_changed_function(pool, edge)) {
			*state = EDGE_GOALS + pool->goal_count;
			(void)ARRAY_APPEND(pool->goals, pool->goal_count);
		}
		*state = *state ?: EDGE_ELSEWHERE;
		if (*state >= EDGE_GOALS)
			gains |= reach_goal(pool, rng, *state - EDGE_GOALS, text, true);
	}
	return gains;
}

int pool_learn(struct pool *pool, struct rng *rng, const struct program *program,
	       const struct outcome *outcomes)
{
	const struct outcome *outcome = &outcomes[SIDE_NEW];
	bool may_mutate = budget_allows(&pool->budget, outcome->busy_ns) && !outcome->ends_epoch &&
			  !outcomes[SIDE_OLD].ends_epoch;
	AUTO_FREE struct coverage *coverage = coverage_of(outcome, may_mutate);
	AUTO_FREE char *text = program_text(program), *name = corpus_name(text);
	AUTO_FREE char *path =
		xasprintf("%s/" CORPUS_FOLDER "/%s", pool->plan->request->folder, name);
	bool gains = union_add(&pool->reach, coverage) && may_mutate;

	if (pool->is_fresh)
		budget_sample(&pool->budget, outcome->busy_ns);
	if (gains)
		*ARRAY_APPEND(pool->parents.texts, pool->parents.count) = xstrdup(text);
	gains |= learn_goals(pool, rng, text, outcomes, may_mutate);
	/* The corpus stays small by losing what has nothing more to add. */
	if (!gains && pool->is_saved)
		unlink(path);
	return gains && !pool->is_saved ? file_write(path, text, strlen(text)) : 0;
}
