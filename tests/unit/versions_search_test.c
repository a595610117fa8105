/* The search for the releases between which a finding comes and goes. */
#include <stdlib.h>
#include <string.h>

#include "harness/base/rng.h"
#include "tests/support/cli.h"
#include "triage/versions.h"

struct history {
	const struct versions *versions;
	size_t first_bad, last_bad;
	uint64_t untested; /* by index */
	unsigned int tries;
};

static int answer(struct version *version, void *context)
{
	struct history *history = context;
	size_t at = version - history->versions->list;

	assert_int_equal(version->result, VERSION_UNTRIED);
	history->tries++;
	version->result = history->untested >> at & 1			      ? VERSION_UNTESTED :
			  at >= history->first_bad && at <= history->last_bad ? VERSION_BAD :
										VERSION_GOOD;
	return 0;
}

/* Four series of sixteen, added out of order. */
static void fill(struct versions *versions)
{
	static const char *const series[] = { "7.3", "6.1", "6.12", "5.10" };

	for (int i = 0; i < 64; i++) {
		AUTO_FREE char *package =
			xasprintf("%s.%d-1~bpo13+1", series[i % 4], 120 - i / 4 * 7);

		assert_non_null(versions_add(versions, package));
	}
}

static void releases_sort_by_their_numbers(void **state)
{
	struct versions versions = { 0 };

	(void)state;
	fill(&versions);
	assert_ptr_equal(versions_add(&versions, "5.10.15+deb12-cloud-amd64"), versions.list);
	assert_null(versions_add(&versions, "mine"));
	assert_int_equal(versions.count, 64);
	assert_string_equal(versions.list[15].name, "5.10.120");
	assert_string_equal(versions.list[16].name, "6.1.15");
	assert_string_equal(versions.list[32].name, "6.12.15");
	free(versions.list);
}

static void check_edge(const struct history *history, struct version_edge edge, size_t last_bad,
		       int direction)
{
	const struct version *list = history->versions->list;

	if (!edge.good) {
		assert_true(history->untested || last_bad == (direction < 0 ? 0 : 63));
		return;
	}
	assert_int_equal(edge.bad->result, VERSION_BAD);
	for (const struct version *between = edge.bad + direction; between != edge.good;
	     between += direction)
		assert_int_equal(between->result, VERSION_UNTESTED);
	if (!history->untested)
		assert_ptr_equal(edge.bad, list + last_bad);
}

static void both_edges_are_found_between_neighbours(void **state)
{
	struct rng rng = { 1 };

	(void)state;
	for (int round = 0; round < 300; round++) {
		struct versions versions = { 0 };
		size_t own = rng_below(&rng, 64);
		struct history history = { &versions, rng_below(&rng, own + 1),
					   own + rng_below(&rng, 64 - own) };

		for (size_t i = 0; round % 2 && i < 64; i++)
			history.untested |= i != own && !rng_below(&rng, 4) ? BIT(i) : 0;
		fill(&versions);
		versions.list[own].result = VERSION_BAD;
		assert_int_equal(versions_search(&versions, versions.list + own, answer, &history),
				 0);
		check_edge(&history, versions_edge(&versions, versions.list + own, -1),
			   history.first_bad, -1);
		check_edge(&history, versions_edge(&versions, versions.list + own, 1),
			   history.last_bad, 1);
		assert_true(history.untested || history.tries <= 16);
		free(versions.list);
	}
}

static void stored_results_come_back(void **state)
{
	struct versions versions = { 0 }, loaded = { 0 };
	json_t *json, *damaged = json_pack("[{ss ss}]", "version", "6.1", "result", "fine");

	(void)state;
	fill(&versions);
	versions.list[3].result = VERSION_GOOD;
	versions.list[40].result = VERSION_BAD;
	json = versions_to_json(&versions);
	assert_true(versions_from_json(json, &loaded));
	assert_int_equal(loaded.count, 2);
	assert_memory_equal(&loaded.list[1], &versions.list[40], sizeof(*loaded.list));
	assert_false(versions_from_json(damaged, &loaded));
	json_decref(json);
	json_decref(damaged);
	free(versions.list);
	free(loaded.list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(releases_sort_by_their_numbers),
		cmocka_unit_test(both_edges_are_found_between_neighbours),
		cmocka_unit_test(stored_results_come_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
