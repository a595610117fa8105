#include <stdlib.h>

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/state.h"
#include "harness/base/json.h"

static int sum_workers(const struct campaign *campaign, struct summary *summary)
{
	AUTO_FREE char *folder = campaign_path(campaign, "workers");
	struct path_list list = { 0 };
	int error = is_folder(folder) ? folder_list(folder, "", &list) : 0;

	for (size_t i = 0; i < list.count; i++) {
		struct worker_stats *stats = ARRAY_APPEND(summary->workers, summary->worker_count);

		stats_load(list.paths[i], stats);
		counts_add(&summary->counts, &stats->counts);
		summary->seconds = MAX(summary->seconds, stats->seconds);
		summary->speed += stats->speed;
		summary->running += stats->running;
		summary->minimizing += stats->minimizing;
	}
	path_list_free(&list);
	return error;
}

int campaign_summary(const struct campaign *campaign, struct summary *summary)
{
	AUTO_FREE struct saved_edge *edges = NULL;
	struct path_list corpus = { 0 };
	int error;

	*summary = (struct summary){ 0 };
	error = sum_workers(campaign, summary);
	error = error ?: campaign_edges(campaign, &edges, &summary->edges);
	error = error ?: campaign_corpus(campaign, &corpus);
	error = error ?: store_list(campaign->path, &summary->findings);
	summary->corpus = corpus.count;
	path_list_free(&corpus);
	for (size_t i = 0; !error && i < summary->findings.count; i++) {
		const struct finding *finding = summary->findings.items[i];

		if (finding->fixed)
			summary->fixed_findings++;
		else if (finding->known)
			summary->known_findings++;
		else
			summary->new_findings++;
	}
	if (error)
		summary_free(summary);
	return error;
}

void summary_free(struct summary *summary)
{
	finding_list_free(&summary->findings);
	free(summary->workers);
	*summary = (struct summary){ 0 };
}

static json_t *workers_json(const struct summary *summary)
{
	json_t *list = json_array();

	for (size_t i = 0; i < summary->worker_count; i++) {
		const struct worker_stats *stats = &summary->workers[i];

		json_array_append_new(
			list, json_pack("{s:o, s:o, s:b, s:f, s:I, s:I, s:I, s:I}", "name",
					json_from_text(stats->name), "engine",
					json_from_text(stats->engine), "running", stats->running,
					"speed", stats->speed, "runs", stats->counts.runs, "saved",
					stats->counts.saved, "imported", stats->counts.imported,
					"deaths", stats->counts.deaths));
	}
	return list;
}

json_t *summary_json(const struct campaign *campaign, const struct summary *summary)
{
	json_t *object = json_pack(
		"{s:f, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:f, s:s, s:o}", "seconds",
		summary->seconds, "edges", summary->edges, "corpus", summary->corpus, "findings",
		summary->findings.count, "new_findings", summary->new_findings, "known_findings",
		summary->known_findings, "fixed_findings", summary->fixed_findings, "running",
		summary->running, "speed", summary->speed, "release", campaign->release, "guest",
		guest_to_json(&campaign->guest));

	counts_to_json(&summary->counts, object);
	json_object_set_new(object, "workers", workers_json(summary));
	return object;
}
