#include "fuzz/campaign/budget.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_SAMPLES 32
#define TIMES_THE_MEDIAN 3

static int compare_costs(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

bool budget_is_blind(const struct budget *budget)
{
	return budget->samples < FIRST_SAMPLES;
}

void budget_sample(struct budget *budget, uint64_t fresh_cost)
{
	uint64_t sorted[ARRAY_SIZE(budget->costs)];
	size_t count;

	budget->costs[budget->samples++ % ARRAY_SIZE(sorted)] = fresh_cost;
	count = MIN(budget->samples, ARRAY_SIZE(sorted));
	memcpy(sorted, budget->costs, sizeof(sorted));
	qsort(sorted, count, sizeof(*sorted), compare_costs);
	budget->limit = TIMES_THE_MEDIAN * sorted[count / 2];
}

bool budget_allows(const struct budget *budget, uint64_t cost)
{
	return budget_is_blind(budget) || cost <= budget->limit;
}
