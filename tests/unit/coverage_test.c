#include "harness/vm/coverage.h"

#include <stdio.h>
#include <stdlib.h>

#include "harness/base/rng.h"
#include "tests/support/cli.h"

#define TEXT 0xffffffff81000000ULL
#define FUNCTION(index) (TEXT + 0x100 * (index))
#define FUNCTIONS 200

static const char *const names[FUNCTIONS] = {
	[10] = "perf_event_alloc",   [15] = "__uprobe_register", [80] = "perf_trace_sched_switch",
	[120] = "unwind_next_frame", [190] = "_etext",		 [195] = "perf_event_init",
};

static struct plugin_shared *choose(void)
{
	struct plugin_shared *shared = xzalloc(sizeof(*shared));
	AUTO_FREE char *kallsyms = NULL;
	struct symbols symbols;
	size_t size;
	FILE *out = open_memstream(&kallsyms, &size);

	for (int i = 0; i < FUNCTIONS; i++)
		fprintf(out, "%llx T %s\n", FUNCTION(i), names[i] ?: "other");
	fclose(out);
	symbols_parse(&symbols, kallsyms);
	coverage_choose(shared, &symbols, true);
	symbols_free(&symbols);
	return shared;
}

static void only_named_functions_and_short_gaps_are_watched(void **state)
{
	AUTO_FREE struct plugin_shared *shared = choose();

	(void)state;
	for (int i = 0; i < FUNCTIONS; i++) {
		uint32_t place = place_of(shared, FUNCTION(i) + 0xff);

		assert_int_equal(place != NO_PLACE, (i >= 10 && i <= 15) || i == 120);
		assert_int_equal(coverage_address(shared, place),
				 place == NO_PLACE ? 0 : FUNCTION(i) + 0xff);
	}
}

/* The KCOV sites come straight from guest memory. */
static void garbage_sites_give_distinct_watched_edges(void **state)
{
	AUTO_FREE struct plugin_shared *shared = choose();
	AUTO_FREE struct link *link = aligned_alloc(_Alignof(struct link), sizeof(*link));
	AUTO_FREE uint32_t *edges = xreallocarray(NULL, VM_EDGE_LIMIT, sizeof(*edges));
	AUTO_FREE bool *seen = xzalloc(VM_EDGE_LIMIT);
	struct rng rng = { 1 };
	uint64_t hash;
	size_t count;

	(void)state;
	link->site_count = UINT32_MAX;
	for (size_t i = 0; i < LINK_SITE_LIMIT; i++) {
		uint32_t near = TEXT - LINK_SITE_BASE + rng_below(&rng, 0x100 * FUNCTIONS);

		link->sites[i] = (struct link_site){ i % 2 ? near : rng_next(&rng),
						     i % 3 ? rng_next(&rng) : 0 };
	}
	coverage_add_sites(shared, link);
	count = coverage_take(shared, edges, &hash);
	assert_true(count > 0);
	for (size_t i = 0; i < count; i++) {
		assert_true(coverage_address(shared, edges[i]));
		assert_false(seen[edges[i]]);
		seen[edges[i]] = true;
	}
	assert_int_equal(coverage_take(shared, edges, &hash), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_named_functions_and_short_gaps_are_watched),
		cmocka_unit_test(garbage_sites_give_distinct_watched_edges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
