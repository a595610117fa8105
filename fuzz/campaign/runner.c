#include "fuzz/campaign/runner.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz/campaign/edges.h"
#include "fuzz/campaign/relapses.h"
#include "fuzz/campaign/state.h"
#include "harness/base/log.h"

#define EPOCH_PROGRAMS 1500
#define FIRST_DISTILLING 1000 /* inputs */
#define TRIES 2 /* of a program under which QEMU dies */
#define MAX_FAULTS_IN_A_ROW 6
#define LISTING_SECONDS 1
#define SCAN_SECONDS 3
#define SCAN_SHARE 0.005 /* of a worker's time, at most, on a large or slow folder */

static bool should_stop(void *context)
{
	struct runner *runner = context;
	const struct shared *shared = runner->shared;
	double now = clock_seconds();
	bool is_late =
		runner->self == shared->slots && shared->rechecking && now > shared->recheck_until;

	runner->self->heartbeat = now;
	runner->self->stats.minimizing = !shared->stop && shared->minimize && !is_late;
	return !runner->self->stats.minimizing;
}

static void on_finding(const char *title, const char *path, bool known, void *context)
{
	struct runner *runner = context;

	log_note("%s finding after %" PRIu64 " programs and %.1f s: %s: %s",
		 known ? "known" : "new", (uint64_t)runner->shared->runs,
		 shared_clock(runner->shared), path, title);
	if (!known && runner->shared->stop_on_finding)
		runner->shared->stop = true;
}

static void on_unsaved(const char *text, void *context)
{
	struct runner *runner = context;
	FILE *user = fdopen(dup(USER_FD), "w");

	runner->shared->unsaved = runner->shared->stop = true;
	print_safely(user ?: stderr, "\n%s", text);
	if (user)
		fclose(user);
}

/* A QEMU that died says nothing of the kernel. Gives 0 if @error was that, and work can go on. */
static int absorb_fault(struct runner *runner, int error)
{
	if (error != -ECHILD)
		return error;
	/* The signal that stops a campaign may have gone to its guests too. */
	runner->self->stats.counts.harness_faults += !runner->shared->stop;
	runner->epoch_length = 0;
	runner->settled = true;
	if (++runner->faults_in_a_row < MAX_FAULTS_IN_A_ROW)
		return 0;
	return log_error(EIO, "QEMU has died %d times in a row", MAX_FAULTS_IN_A_ROW);
}

/* Rechecks the findings of other guests, and minimizes those that were left raw. */
static int resume_findings(struct runner *runner)
{
	for (int tries = 0; tries < TRIES; tries++) {
		int error = intake_resume(runner->intake, runner->harness);

		if (error != -ECHILD)
			return error;
		error = absorb_fault(runner, error);
		if (error)
			return error;
	}
	return 0;
}

/* Coverage that is saved under another kernel's key would get the wrong inputs distilled away. */
static int open_campaign(struct runner *runner)
{
	int error = campaign_open(runner->shared->folder, &runner->campaign);

	if (!error && strcmp(runner->campaign->coverage_key, runner->shared->coverage_key))
		return log_error(ESTALE,
				 "the campaign has been resumed with another kernel or build");
	return error;
}

int runner_open(struct runner *runner, struct shared *shared, unsigned int index)
{
	const struct intake_options intake = {
		.campaign = shared->folder,
		.worker = shared->slots[index].stats.name,
		.should_stop = should_stop,
		.kernel = shared->kernel,
		.vmlinux = *shared->vmlinux ? shared->vmlinux : NULL,
		.on_finding = on_finding,
		.never_minimizes = !shared->minimize,
		.on_unsaved = on_unsaved,
		.context = runner,
	};
	struct vm_options guest;
	int error;

	runner->shared = shared;
	runner->self = &shared->slots[index];
	runner->settled = true;
	runner->distill_at = FIRST_DISTILLING;
	runner->forecast = forecast_new();
	runner->races = race_search_new(runner->self->seed);
	runner->guest = json_loads(shared->guest, 0, NULL);
	guest = guest_from_json(runner->guest);
	error = open_campaign(runner);
	error = error ?: harness_open(&guest, &runner->harness);
	error = error ?: relapses_recall(runner->campaign, runner->harness);
	error = error ?: intake_open(&intake, &runner->intake);
	if (error)
		return error;
	runner->corpus = corpus_open(runner->campaign);
	if (index)
		return 0;
	shared->rechecking = true;
	error = resume_findings(runner);
	shared->rechecking = false;
	return error;
}

void runner_close(struct runner *runner)
{
	free(runner->forecast);
	race_search_free(runner->races);
	corpus_close(runner->corpus);
	intake_close(runner->intake);
	harness_close(runner->harness);
	campaign_close(runner->campaign);
	json_decref(runner->guest);
}

int runner_flush(struct runner *runner)
{
	const struct coverage_union *reach = corpus_reach(runner->corpus);
	const struct vm *vm = harness_vm(runner->harness);
	AUTO_FREE struct saved_edge *edges = NULL;
	size_t count = 0;

	if (reach->edges == runner->listed_edges)
		return 0;
	edges = xreallocarray(NULL, reach->edges, sizeof(*edges));
	for (uint32_t edge = 0; count < reach->edges; edge++) {
		if (reach->levels[edge])
			edges[count++] = (struct saved_edge){ edge, vm_edge_address(vm, edge) };
	}
	runner->listed_edges = count;
	runner->next_listing = clock_seconds() + LISTING_SECONDS;
	return edges_save(runner->campaign, runner->self->stats.name, edges, count);
}

int runner_share(struct runner *runner, uint64_t turn)
{
	double now = clock_seconds();

	runner->self->heartbeat = now;
	runner->self->stats.minimizing = false;
	if (now >= runner->next_scan) {
		int queued = corpus_scan(runner->corpus, turn);
		double took = 0;

		if (queued < 0)
			return queued;
		if (runner->next_scan) { /* the first scan reads all that earlier runs saved */
			runner->self->stats.counts.imported += queued;
			took = clock_seconds() - now;
		}
		runner->next_scan = now + MAX(SCAN_SECONDS, took / SCAN_SHARE);
	}
	return now >= runner->next_listing ? runner_flush(runner) : 0;
}

bool runner_is_done(const struct runner *runner)
{
	return !runner->self->runs_left || (runner->shared->stop && runner->settled);
}

static void count_run(struct runner *runner, const struct outcome *outcome)
{
	struct counts *counts = &runner->self->stats.counts;
	uint64_t campaign_runs = ++runner->shared->runs;

	runner->self->runs_left--;
	counts->runs++;
	counts->busy_ns += outcome->busy_ns;
	counts->costly += !budget_allows(&runner->budget, outcome->busy_ns);
	tally_add(&counts->tally, &outcome->verdict.tally);
	if (!verdict_first_new(&outcome->verdict))
		return;
	if (runner->shared->stop_on_finding && !runner->shared->minimize)
		runner->shared->stop = true;
	if (!counts->first_finding_runs) {
		counts->first_finding = shared_clock(runner->shared);
		counts->first_finding_runs = campaign_runs;
	}
}

static int save_input(struct runner *runner, const struct candidate *candidate,
		      const struct coverage *coverage)
{
	struct counts *counts = &runner->self->stats.counts;
	size_t edges = corpus_reach(runner->corpus)->edges;
	int saved = corpus_offer(runner->corpus, candidate->name, candidate->text, coverage);

	runner->fruitless_runs = saved ? 0 : runner->fruitless_runs + !candidate->is_aimed;
	if (saved <= 0)
		return saved;
	counts->saved++;
	if (corpus_reach(runner->corpus)->edges > edges)
		counts->last_edge = shared_clock(runner->shared);
	return 0;
}

/* Counts alone decide when, so that a campaign repeats. */
static int distill_if_due(struct runner *runner)
{
	int error;

	if (runner->self->stats.counts.runs % EPOCH_PROGRAMS ||
	    corpus_size(runner->corpus) < runner->distill_at)
		return 0;
	error = corpus_distill(runner->corpus);
	runner->distill_at = MAX(FIRST_DISTILLING, corpus_size(runner->corpus) * 5 / 4);
	return error;
}

/* Gives -ECHILD if QEMU died under the program each time. */
static int run_in_guest(struct runner *runner, const struct candidate *candidate,
			struct outcome *outcome)
{
	for (int tries = 0; tries < TRIES; tries++) {
		const struct run_options options = {
			.settle = runner->epoch_length + 1 >= EPOCH_PROGRAMS ||
				  runner->self->runs_left == 1 || runner->shared->stop,
		};
		int error = harness_run(runner->harness, &candidate->program, &options, outcome);

		if (!error) {
			harness_epoch(runner->harness, &runner->epoch_length);
			runner->settled = options.settle;
			runner->faults_in_a_row = 0;
			return 0;
		}
		error = absorb_fault(runner, error);
		if (error)
			return error;
	}
	return log_error(ECHILD, "QEMU died %d times under this program, so it is left out:\n%s",
			 TRIES, candidate->text);
}

static int record_violations(struct runner *runner, const struct candidate *candidate,
			     const struct outcome *outcome)
{
	int error = intake_record(runner->intake, runner->harness, &candidate->program, outcome);

	/* The finding was saved before minimizing began. */
	return error == -ECHILD ? absorb_fault(runner, error) ?: resume_findings(runner) : error;
}

int runner_run(struct runner *runner, const struct candidate *candidate, struct coverage **coverage)
{
	struct outcome outcome;
	bool may_mutate;
	int error = run_in_guest(runner, candidate, &outcome);

	if (error == -ECHILD)
		*coverage = xzalloc(sizeof(**coverage));
	if (error)
		return error == -ECHILD ? 0 : error;
	if (candidate->fresh)
		budget_sample(&runner->budget, outcome.busy_ns);
	count_run(runner, &outcome);

	/* Most children of a program that fails, or costs a fresh guest, would do the same. */
	may_mutate = budget_allows(&runner->budget, outcome.busy_ns) && !outcome.ends_epoch &&
		     !verdict_first_new(&outcome.verdict);
	*coverage = coverage_of(&outcome, may_mutate);
	if (runner->shared->feedback)
		race_search_observe(runner->races, &candidate->program, &outcome, may_mutate);
	if (runner->shared->feedback && !candidate->is_aimed)
		forecast_learn(runner->forecast, &candidate->program, *coverage,
			       outcome.ends_epoch);
	error = save_input(runner, candidate, *coverage);
	/* Minimizing may take a while, in which the list of edges should not lag. */
	if (!error && verdict_first_new(&outcome.verdict))
		error = runner_flush(runner);
	/* Even after an error: a full disk must not cost the finding. */
	if (outcome.verdict.count)
		error = record_violations(runner, candidate, &outcome) ?: error;
	if (runner->settled) {
		harness_end_epoch(runner->harness);
		runner->epoch_length = 0;
	}
	return error ?: distill_if_due(runner);
}
