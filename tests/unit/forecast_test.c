/* What the forecast learns to prefer. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/campaign/forecast.h"
#include "tests/support/cli.h"

#define CHEAP 500000
#define EDGES 200

static struct program programs[2];

static double advantage_of_first(const struct forecast *forecast)
{
	return forecast_worth(forecast, &programs[0]) - forecast_worth(forecast, &programs[1]);
}

static void learn(struct forecast *forecast, int which, uint64_t cost, uint32_t first_edge,
		  bool ends_epoch)
{
	AUTO_FREE struct coverage *coverage = xzalloc(sizeof(*coverage) + EDGES * sizeof(uint32_t));

	coverage->cost = cost;
	while (coverage->count < EDGES)
		coverage->features[coverage->count++] = first_edge++;
	forecast_learn(forecast, &programs[which], coverage, ends_epoch);
}

/* The two programs differ only in their target, and the second runs as each row says. Each row is
 * held against the first. */
static void it_prefers_what_is_cheap_rare_and_untried(void **state)
{
	static const struct {
		uint64_t cost;
		bool is_rare, ends_epoch;
		int runs, sign;
	} rows[] = {
		{ CHEAP, false, false, 1, 0 },	{ 100 * CHEAP, false, false, 1, 1 },
		{ CHEAP, false, true, 1, 1 },	{ CHEAP, true, false, 1, -1 },
		{ CHEAP, false, false, 30, 1 },
	};

	double baseline = 0;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		AUTO_FREE struct forecast *forecast = forecast_new();
		double advantage;

		for (int round = 1; round <= 100; round++) {
			learn(forecast, 0, CHEAP, 0, false);
			for (int run = 0; run < rows[i].runs; run++)
				learn(forecast, 1, rows[i].cost, rows[i].is_rare * round * EDGES,
				      rows[i].ends_epoch);
		}
		baseline = i ? baseline : advantage_of_first(forecast);
		advantage = advantage_of_first(forecast) - baseline;
		assert_int_equal((advantage > 0.2) - (advantage < -0.2), rows[i].sign);
	}
}

static void the_best_event_is_like_those_that_reached_rare_code(void **state)
{
	static const char text[] = "perfidy 1\nopen e0 pid=a0 type=uprobe target=push\n"
				   "open e1 pid=a0 type=uprobe target=call\n";
	static struct program both;
	struct parse_error error;

	(void)state;
	assert_true(program_parse(text, strlen(text), &both, &error));
	for (int rare = 0; rare < 2; rare++) {
		AUTO_FREE struct forecast *forecast = forecast_new();

		for (int round = 1; round <= 100; round++) {
			learn(forecast, rare, CHEAP, round * EDGES, false);
			learn(forecast, !rare, CHEAP, 0, false);
		}
		assert_int_equal(forecast_best_event(forecast, &both), rare);
	}
}

int main(void)
{
	static const char *const texts[] = {
		"perfidy 1\nopen e0 pid=a0 type=uprobe target=push\na0: hit push\nread e0\n",
		"perfidy 1\nopen e0 pid=a0 type=uprobe target=call\na0: hit call\nread e0\n",
	};
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_prefers_what_is_cheap_rare_and_untried),
		cmocka_unit_test(the_best_event_is_like_those_that_reached_rare_code),
	};
	struct parse_error error;

	for (int i = 0; i < 2; i++) {
		if (!program_parse(texts[i], strlen(texts[i]), &programs[i], &error))
			return 1;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
