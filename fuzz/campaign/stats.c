#include "fuzz/campaign/stats.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "fuzz/campaign/state.h"
#include "harness/base/file.h"

static const struct sum {
	const char *key;
	size_t offset;
} sums[] = {
	{ "runs", offsetof(struct counts, runs) },
	{ "syscalls", offsetof(struct counts, tally.syscalls) },
	{ "busy_ns", offsetof(struct counts, busy_ns) },
	{ "costly", offsetof(struct counts, costly) },
	{ "saved", offsetof(struct counts, saved) },
	{ "imported", offsetof(struct counts, imported) },
	{ "deaths", offsetof(struct counts, deaths) },
	{ "harness_faults", offsetof(struct counts, harness_faults) },
	{ "programs", offsetof(struct counts, tally.programs) },
	{ "opens", offsetof(struct counts, tally.opens) },
	{ "opens_succeeded", offsetof(struct counts, tally.opens_succeeded) },
	{ "records", offsetof(struct counts, tally.records) },
	{ "samples", offsetof(struct counts, tally.samples) },
	{ "samples_judged", offsetof(struct counts, tally.samples_judged) },
	{ "reads", offsetof(struct counts, tally.reads) },
	{ "reads_judged", offsetof(struct counts, tally.reads_judged) },
	{ "samples_tight", offsetof(struct counts, tally.samples_tight) },
	{ "samples_loose", offsetof(struct counts, tally.samples_loose) },
	{ "reads_tight", offsetof(struct counts, tally.reads_tight) },
	{ "reads_loose", offsetof(struct counts, tally.reads_loose) },
	{ "with_records", offsetof(struct counts, tally.with_records) },
	{ "with_judged_samples", offsetof(struct counts, tally.with_judged_samples) },
	{ "with_probes", offsetof(struct counts, tally.with_probes) },
};

static uint64_t *member(const struct counts *counts, const struct sum *sum)
{
	return (uint64_t *)((char *)counts + sum->offset);
}

void counts_add(struct counts *sum, const struct counts *more)
{
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		*member(sum, &sums[i]) += *member(more, &sums[i]);
	for (int rule = 0; rule < NR_RULES; rule++) {
		sum->tally.judged[rule] += more->tally.judged[rule];
		sum->tally.not_judged[rule] += more->tally.not_judged[rule];
		sum->tally.tight[rule] += more->tally.tight[rule];
		sum->tally.loose[rule] += more->tally.loose[rule];
	}
	sum->last_edge = MAX(sum->last_edge, more->last_edge);
	if (more->first_finding_runs &&
	    (!sum->first_finding_runs || more->first_finding < sum->first_finding)) {
		sum->first_finding = more->first_finding;
		sum->first_finding_runs = more->first_finding_runs;
	}
}

void counts_to_json(const struct counts *counts, json_t *object)
{
	json_t *rules = json_object(), *first = json_null();

	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		json_object_set_new(object, sums[i].key, json_integer(*member(counts, &sums[i])));
	for (int rule = 0; rule < NR_RULES; rule++)
		json_object_set_new(
			rules, rule_names[rule],
			json_pack("{s:I, s:I, s:I, s:I}", "judged", counts->tally.judged[rule],
				  "not_judged", counts->tally.not_judged[rule], "tight",
				  counts->tally.tight[rule], "loose", counts->tally.loose[rule]));
	if (counts->first_finding_runs)
		first = json_pack("{s:f, s:I}", "seconds", counts->first_finding, "runs",
				  counts->first_finding_runs);
	json_object_update_new(object, json_pack("{s:f, s:o, s:o}", "last_edge", counts->last_edge,
						 "first_finding", first, "rules", rules));
}

static void counts_from_json(struct counts *counts, const json_t *object)
{
	const json_t *first = json_object_get(object, "first_finding");
	const json_t *rules = json_object_get(object, "rules");

	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		*member(counts, &sums[i]) = state_count(object, sums[i].key);
	for (int rule = 0; rule < NR_RULES; rule++) {
		const json_t *checks = json_object_get(rules, rule_names[rule]);

		counts->tally.judged[rule] = state_count(checks, "judged");
		counts->tally.not_judged[rule] = state_count(checks, "not_judged");
		counts->tally.tight[rule] = state_count(checks, "tight");
		counts->tally.loose[rule] = state_count(checks, "loose");
	}
	counts->last_edge = state_real(object, "last_edge");
	counts->first_finding = state_real(first, "seconds");
	counts->first_finding_runs = state_count(first, "runs");
}

void stats_load(const char *folder, struct worker_stats *stats)
{
	AUTO_FREE char *path = xasprintf("%s/stats.json", folder);
	json_t *object;

	*stats = (struct worker_stats){ 0 };
	snprintf(stats->name, sizeof(stats->name), "%s", basename(folder));
	if (!file_exists(path) || state_read(path, &object))
		return;
	snprintf(stats->engine, sizeof(stats->engine), "%s", state_string(object, "engine") ?: "");
	SET_TEXT(stats->start, state_string(object, "start") ?: "");
	counts_from_json(&stats->counts, object);
	stats->starts = state_count(object, "starts");
	stats->seconds = state_real(object, "seconds");
	stats->running = json_is_true(json_object_get(object, "running")) &&
			 (double)time(NULL) < state_real(object, "written") + SILENCE_SECONDS;
	stats->minimizing = stats->running && json_is_true(json_object_get(object, "minimizing"));
	stats->speed = stats->running ? state_real(object, "speed") : 0;
	json_decref(object);
}

int stats_save(const char *folder, const struct worker_stats *stats)
{
	AUTO_FREE char *path = xasprintf("%s/stats.json", folder);
	json_t *object = json_pack("{s:s, s:I, s:f, s:f, s:b, s:b, s:I}", "engine", stats->engine,
				   "starts", stats->starts, "seconds", stats->seconds, "speed",
				   stats->speed, "running", stats->running, "minimizing",
				   stats->minimizing, "written", (json_int_t)time(NULL));

	json_object_set_new(object, "start", json_string(stats->start));
	counts_to_json(&stats->counts, object);
	return state_write(path, object);
}
