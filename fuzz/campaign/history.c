#include "fuzz/campaign/history.h"

#include "fuzz/campaign/state.h"

/* A point is due when the campaign has aged by this share. */
#define SPACING 0.005

int campaign_history(const struct campaign *campaign, struct history_point **points, size_t *count)
{
	AUTO_FREE char *path = campaign_path(campaign, "history.json");
	json_t *document, *row;
	size_t i;

	*points = NULL;
	*count = 0;
	/* A damaged history has been logged, and is not worth a campaign: it starts afresh. */
	if (!file_exists(path) || state_read(path, &document))
		return 0;
	json_array_foreach(json_object_get(document, "points"), i, row) {
		*ARRAY_APPEND(*points, *count) = (struct history_point){
			.seconds = state_real(row, "seconds"),
			.runs = state_count(row, "runs"),
			.syscalls = state_count(row, "syscalls"),
			.edges = state_count(row, "edges"),
			.corpus = state_count(row, "corpus"),
			.findings = state_count(row, "findings"),
		};
	}
	json_decref(document);
	return 0;
}

static int history_save(const struct campaign *campaign, const struct history_point *points,
			size_t count)
{
	AUTO_FREE char *path = campaign_path(campaign, "history.json");
	json_t *rows = json_array();

	for (size_t i = 0; i < count; i++) {
		const struct history_point *point = &points[i];

		if (count > HISTORY_LIMIT && i % 2 && i != count - 1)
			continue;
		json_array_append_new(rows,
				      json_pack("{s:f, s:I, s:I, s:I, s:I, s:I}", "seconds",
						point->seconds, "runs", point->runs, "syscalls",
						point->syscalls, "edges", point->edges, "corpus",
						point->corpus, "findings", point->findings));
	}
	return state_write(path, json_pack("{s:o}", "points", rows));
}

int history_add(const struct campaign *campaign, const struct summary *summary, bool last)
{
	AUTO_FREE struct history_point *points = NULL;
	double gap = last ? 0.001 : summary->seconds * SPACING;
	size_t count;
	int error = campaign_history(campaign, &points, &count);

	if (error || (count && summary->seconds <= points[count - 1].seconds + gap))
		return error;
	*ARRAY_APPEND(points, count) = (struct history_point){
		.seconds = summary->seconds,
		.runs = summary->counts.runs,
		.syscalls = summary->counts.tally.syscalls,
		.edges = summary->edges,
		.corpus = summary->corpus,
		.findings = summary->findings.count,
	};
	return history_save(campaign, points, count);
}
