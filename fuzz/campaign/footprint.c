#include "fuzz/campaign/footprint.h"

#include <stdlib.h>
#include <unistd.h>

#include "fuzz/campaign/sealed.h"
#include "harness/base/log.h"

static size_t footprint_size(size_t count)
{
	return sizeof(struct footprint) + count * sizeof(uint32_t);
}

struct footprint *footprint_of(const struct outcome *outcome, bool breeds)
{
	const struct verdict *verdict = &outcome->verdict;
	struct footprint *footprint =
		xzalloc(footprint_size(outcome->edge_count + verdict->combination_count));

	footprint->cost = outcome->busy_ns;
	footprint->breeds = breeds;
	for (size_t i = 0; i < outcome->edge_count; i++)
		footprint->marks[footprint->count++] = outcome->edges[i];
	for (size_t i = 0; i < verdict->combination_count; i++)
		footprint->marks[footprint->count++] = VM_EDGE_LIMIT + verdict->combinations[i];
	return footprint;
}

char *footprint_path(const struct campaign *campaign, const char *input)
{
	return campaign_coverage_path(campaign, input, ".marks");
}

static bool is_sound(const struct footprint *footprint, size_t size)
{
	if (size < sizeof(*footprint) || size != footprint_size(footprint->count))
		return false;
	for (size_t i = 0; i < footprint->count; i++) {
		if (footprint->marks[i] >= MARK_LIMIT)
			return false;
	}
	return footprint->breeds <= 1;
}

struct footprint *footprint_load(const struct campaign *campaign, const char *input)
{
	AUTO_FREE char *path = footprint_path(campaign, input);
	size_t size;
	struct footprint *footprint = sealed_read(path, &size);

	if (footprint ? is_sound(footprint, size) : errno != EBADMSG)
		return footprint;
	log_note("%s: damaged; its program will run again", path);
	unlink(path);
	free(footprint);
	return NULL;
}

int footprint_save(const struct campaign *campaign, const char *input,
		   const struct footprint *footprint)
{
	AUTO_FREE char *hidden = xasprintf(".%08x%08x", arc4random(), arc4random());
	AUTO_FREE char *draft = campaign_coverage_path(campaign, hidden, ".tmp");
	AUTO_FREE char *path = footprint_path(campaign, input);
	int error = sealed_write(draft, footprint, footprint_size(footprint->count));

	/* As atomic as a rename, on NFS too, but it replaces nothing. */
	if (!error && link(draft, path))
		error = errno == EEXIST ? -EEXIST : log_errno(path);
	unlink(draft);
	return error;
}

bool reach_gains(const struct reach *reach, const struct footprint *footprint)
{
	for (size_t i = 0; i < footprint->count; i++) {
		if (reach->levels[footprint->marks[i]] <= footprint->breeds)
			return true;
	}
	return false;
}

bool reach_add(struct reach *reach, const struct footprint *footprint)
{
	bool gained = false;

	for (size_t i = 0; i < footprint->count; i++) {
		uint32_t mark = footprint->marks[i];

		if (reach->levels[mark] > footprint->breeds)
			continue;
		reach->edges += !reach->levels[mark] && mark < VM_EDGE_LIMIT;
		reach->levels[mark] = footprint->breeds + 1;
		gained = true;
	}
	return gained;
}
