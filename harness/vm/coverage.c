#include "harness/vm/coverage.h"

#include <fnmatch.h>
#include <string.h>

#include "harness/base/log.h"
#include "harness/base/rng.h"

/*
 * A stock kernel does not say which file a function came from. But one file's functions are
 * neighbours, so the names below mark the files, and short gaps between them are filled.
 */
#define LONGEST_GAP 24 /* functions */

static const char *const watched_names[] = {
	"perf_*",	   "*_perf_*",	    "*swevent*",	  "*callchain*",
	"*hw_breakpoint*", "*bp_slot*",	    "*uprobe*",		  "*uretprobe*",
	"*kprobe*",	   "*kretprobe*",   "rethook_*",	  "trace_probe_*",
	"traceprobe_*",	   "filter_pred_*", "filter_match_preds", "unwind_*",
};

static const char *const unwatched_names[] = {
	"perf_trace_*",
};

static bool matches(const char *name, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!fnmatch(patterns[i], name, 0))
			return true;
	}
	return false;
}

static bool is_watched(const char *name)
{
	name += strspn(name, "_");
	return matches(name, watched_names, ARRAY_SIZE(watched_names)) &&
	       !matches(name, unwatched_names, ARRAY_SIZE(unwatched_names));
}

/* Adds the functions from @first to @last, which must not be the final symbol. */
static bool add_range(struct plugin_shared *shared, const struct symbol *first,
		      const struct symbol *last)
{
	struct range *range = &shared->ranges[shared->range_count];
	uint32_t place = shared->range_count ? range[-1].place + range[-1].size : 0;
	uint64_t size = last[1].address - first->address;

	if (shared->range_count == RANGE_LIMIT || size >= NO_PLACE - 1 - place)
		return false;
	*range = (struct range){ first->address, size, place };
	shared->range_count++;
	for (const struct symbol *symbol = first; symbol <= last; symbol++) {
		uint32_t start = place + (symbol->address - first->address);

		shared->function_starts[start / 8] |= BIT(start % 8);
	}
	return true;
}

void coverage_choose(struct plugin_shared *shared, const struct symbols *symbols)
{
	/* Init code, which is gone by now, lies beyond this. */
	uint64_t end = symbols_address(symbols, "_etext") ?: UINT64_MAX;
	const struct symbol *first = NULL, *last = NULL;
	bool fits = true;

	for (size_t i = 0; i + 1 < symbols->count && symbols->list[i].address < end; i++) {
		const struct symbol *symbol = &symbols->list[i];

		if (!is_watched(symbol->name))
			continue;
		if (first && symbol - last > LONGEST_GAP) {
			fits &= add_range(shared, first, last);
			first = NULL;
		}
		first = first ?: symbol;
		last = symbol;
	}
	if (first)
		fits &= add_range(shared, first, last);
	if (!fits)
		log_note("this kernel has more perf and probe code than coverage can watch");
}

void coverage_add_sites(struct plugin_shared *shared, const struct link *link)
{
	const volatile struct link *untrusted = link;
	uint32_t count = untrusted->site_count;

	for (uint32_t i = 0; i < MIN(count, LINK_SITE_LIMIT); i++) {
		uint32_t place = place_of(shared, LINK_SITE_BASE + untrusted->sites[i].offset);

		if (place != NO_PLACE)
			count_edge(shared, place, (uint16_t)(untrusted->sites[i].count - 1) + 1);
	}
}

size_t coverage_take(struct plugin_shared *shared, uint32_t *edges, uint64_t *hash)
{
	size_t count = MIN(shared->edge_count, VM_EDGE_LIMIT);

	*hash = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t edge = shared->edges[i] % VM_EDGE_LIMIT;

		edges[i] = edge;
		*hash += rng_next(&(struct rng){ (uint64_t)edge << 32 | shared->hits[edge] });
		shared->hits[edge] = 0;
	}
	shared->edge_count = 0;
	return count;
}

uint64_t coverage_address(const struct plugin_shared *shared, uint32_t edge)
{
	for (uint32_t i = 0; i < shared->range_count; i++) {
		const struct range *range = &shared->ranges[i];

		if (edge - range->place < range->size)
			return range->start + (edge - range->place);
	}
	return 0;
}
