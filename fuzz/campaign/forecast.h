/*
 * Says which of several programs is most worth a run. Making a program costs a hundredth of running
 * it, so a worker makes a few for each run. The forecast learns from a program's traits what it
 * will cost and how rare its coverage will be, and counts how often each trait, and each pair
 * of them, has run.
 */
#ifndef PERFIDY_CAMPAIGN_FORECAST_H
#define PERFIDY_CAMPAIGN_FORECAST_H

#include "fuzz/campaign/coverage.h"
#include "harness/program/program.h"

struct forecast;

/* Free it with free(). */
struct forecast *forecast_new(void);

/* Higher is better. It depends only on the programs that were learned, never on the host. */
double forecast_worth(const struct forecast *forecast, const struct program *program);

/* The event whose traits have led to the rarest coverage, or NONE. */
int forecast_best_event(const struct forecast *forecast, const struct program *program);

/* @ends_epoch: the run has also cost a fresh guest. */
void forecast_learn(struct forecast *forecast, const struct program *program,
		    const struct coverage *coverage, bool ends_epoch);

#endif
