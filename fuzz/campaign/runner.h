/* Runs a worker's programs in its guest, and saves what they reach and find. */
#ifndef PERFIDY_CAMPAIGN_RUNNER_H
#define PERFIDY_CAMPAIGN_RUNNER_H

#include "fuzz/campaign/budget.h"
#include "fuzz/campaign/corpus.h"
#include "fuzz/campaign/forecast.h"
#include "fuzz/campaign/race_search.h"
#include "fuzz/campaign/shared.h"
#include "triage/intake.h"

struct runner {
	struct shared *shared;
	struct slot *self;
	struct campaign *campaign;
	json_t *guest;
	struct harness *harness;
	struct intake *intake;
	struct corpus *corpus;
	struct budget budget;
	struct forecast *forecast;
	struct race_search *races;
	size_t epoch_length;
	unsigned int faults_in_a_row;
	unsigned int fruitless_runs; /* since an input was last saved */
	bool settled; /* no deferred kernel work is left unjudged */
	size_t distill_at; /* the corpus size */
	size_t listed_edges;
	double next_listing, next_scan;
};

/* @runner must be zeroed, and must not move. Close it even if this fails. */
int runner_open(struct runner *runner, struct shared *shared, unsigned int index);
void runner_close(struct runner *runner);

struct candidate {
	struct program program;
	char *text;
	const char *name; /* of its file, if it comes from the corpus */
	bool fresh; /* generated, and neither mutated nor chosen among others */
	bool is_aimed; /* the race search has only moved its switch points */
};

/* The caller frees @coverage. It is empty if QEMU kept dying under the program. */
int runner_run(struct runner *runner, const struct candidate *candidate,
	       struct coverage **coverage);

/* When it is time, looks for other workers' inputs and lists this one's edges. */
int runner_share(struct runner *runner, uint64_t turn);

/* Whether the campaign has no further run for this worker. */
bool runner_is_done(const struct runner *runner);

/* Lists the edges that are still unlisted. */
int runner_flush(struct runner *runner);

#endif
