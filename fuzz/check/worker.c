#include "fuzz/check/worker.h"

#include <stdlib.h>

#include "fuzz/check/changes.h"
#include "fuzz/check/failures.h"
#include "fuzz/check/pool.h"
#include "harness/base/log.h"
#include "harness/program/wire.h"

#define EPOCH_PROGRAMS 1500
#define MAX_FAULTS_IN_A_ROW 6

struct check_worker {
	struct inquiry inquiry;
	struct pool *pool;
	struct rng rng;
	unsigned int rows_seen;
	struct program program;
	struct outcome outcomes[NR_SIDES];
};

static void count_program(struct check_counts *counts, const struct outcome *outcomes, bool rules)
{
	const struct tally *tally = &outcomes[SIDE_NEW].verdict.tally;

	counts->programs++;
	counts->with_events +=
		tally->opens_succeeded && outcomes[SIDE_OLD].verdict.tally.opens_succeeded;
	for (int rule = 0; rules && rule < NR_RULES; rule++)
		counts->judged[rule] += tally->judged[rule];
}

/* A defect of records that may break any check of theirs has put fields out of place. */
static bool shows_garbled_records(const struct check_worker *worker, enum side side)
{
	const struct known_list *known = harness_known(pair_warm(worker->inquiry.pair, side));

	for_each_violation(violation, &worker->outcomes[side].verdict) {
		if (violation->known && starts_with(violation->known->title, "record: ") &&
		    known_excuses(known_find(known, violation->likeness.defect),
				  &(struct violation){ RULE_RECORD }))
			return true;
	}
	return false;
}

static int follow_up(struct check_worker *worker, struct trials *trials)
{
	struct inquiry *inquiry = &worker->inquiry;
	const struct outcome *outcomes = worker->outcomes;
	const struct suspicion suspicion = {
		outcomes[SIDE_OLD].verdict.variants_met | outcomes[SIDE_NEW].verdict.variants_met,
		shows_garbled_records(worker, SIDE_OLD) && shows_garbled_records(worker, SIDE_NEW),
	};
	bool has_row = false;
	int error = 0;

	if (worker->rows_seen != inquiry->board->rows_saved) {
		worker->rows_seen = inquiry->board->rows_saved;
		error = rows_refresh(&inquiry->rows);
	}
	if (!error && !inquiry->plan->request->no_rules)
		error = failures_examine(inquiry, &worker->program, outcomes, &has_row);
	if (!error && !has_row)
		error = changes_examine(inquiry, &worker->program, trials, &suspicion);
	if (!error)
		inquiry_end(inquiry, &worker->program);
	return error;
}

/* A program without steps only waits for what the earlier ones have put off. */
static int examine(struct check_worker *worker)
{
	struct inquiry *inquiry = &worker->inquiry;
	uint32_t phase = rng_next(&worker->rng);
	const struct run_options options = { .settle = !worker->program.count,
					     .timing = TIMING(phase, 0, 0) };
	struct trials trials = { 0 };
	int error = pair_run(inquiry->pair, GUESTS_WARM, false, &worker->program, &options,
			     worker->outcomes, &trials);

	if (!error && worker->program.count) {
		count_program(&inquiry->desk->counts, worker->outcomes,
			      !inquiry->plan->request->no_rules);
		error = pool_learn(worker->pool, &worker->rng, &worker->program, worker->outcomes);
	}
	error = error ?: follow_up(worker, &trials);
	trials_free(&trials);
	return error;
}

/* A QEMU that died says nothing of the kernel, so the program runs again. */
static int examine_patiently(struct check_worker *worker)
{
	int error;

	for (int faults = 1; (error = examine(worker)) == -ECHILD; faults++) {
		worker->inquiry.desk->counts.harness_faults++;
		if (faults == MAX_FAULTS_IN_A_ROW)
			return log_error(EIO, "QEMU has died %d times in a row", faults);
	}
	return error;
}

static int end_epochs(struct check_worker *worker)
{
	int error;

	worker->program.count = 0;
	error = examine_patiently(worker);
	for (int side = 0; side < NR_SIDES; side++)
		harness_end_epoch(pair_warm(worker->inquiry.pair, side));
	return error;
}

static bool is_epoch_full(const struct check_worker *worker)
{
	size_t lengths[NR_SIDES];

	for (int side = 0; side < NR_SIDES; side++)
		harness_epoch(pair_warm(worker->inquiry.pair, side), &lengths[side]);
	return MAX(lengths[SIDE_OLD], lengths[SIDE_NEW]) >= EPOCH_PROGRAMS;
}

static int run_programs(struct check_worker *worker)
{
	struct board *board = worker->inquiry.board;
	uint64_t limit = worker->inquiry.plan->request->runs ?: UINT64_MAX;
	int error = 0;

	while (!error && !board->stop && board->started++ < limit) {
		pool_next(worker->pool, &worker->rng, &worker->program);
		error = examine_patiently(worker);
		if (!error && is_epoch_full(worker))
			error = end_epochs(worker);
	}
	return error ?: end_epochs(worker);
}

int check_work(const struct check_plan *plan, struct board *board, unsigned int index,
	       uint64_t seed)
{
	AUTO_FREE struct check_worker *worker = xzalloc(sizeof(*worker));
	AUTO_FREE char *name = xasprintf("%u", index);
	struct inquiry *inquiry = &worker->inquiry;
	int error;

	worker->rng.state = seed;
	*inquiry = (struct inquiry){ .plan = plan,
				     .board = board,
				     .desk = &board->desks[index],
				     .rows = { plan->request->folder, name, &plan->accepted },
				     .logs_tried = json_object() };
	error = rows_refresh(&inquiry->rows) ?: pair_open(plan, &inquiry->pair);
	error = error ?:
			pool_open(plan, board, index, pair_warm(inquiry->pair, SIDE_NEW),
				  &worker->pool);
	error = error ?: run_programs(worker);
	/* What time has cut short stays in its pending file. */
	error = error == -ETIME ? 0 : error;
	if (error)
		snprintf(inquiry->desk->failure, sizeof(inquiry->desk->failure), "%s", log_last());
	pool_close(worker->pool);
	pair_close(inquiry->pair);
	rows_free(&inquiry->rows);
	json_decref(inquiry->logs_tried);
	return error;
}
