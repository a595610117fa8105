/* A seeded random generator (SplitMix64). Equal seeds give equal sequences on every host. */
#ifndef PERFIDY_BASE_RNG_H
#define PERFIDY_BASE_RNG_H

#include "harness/base/util.h"

struct rng {
	uint64_t state; /* any value is a good seed */
};

static inline uint64_t rng_next(struct rng *rng)
{
	uint64_t mixed = rng->state += 0x9e3779b97f4a7c15ULL;

	mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9ULL;
	mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebULL;
	return mixed ^ (mixed >> 31);
}

/* From 0 to @limit - 1; 0 if there is no such number. */
static inline uint64_t rng_below(struct rng *rng, uint64_t limit)
{
	return limit ? rng_next(rng) % limit : 0;
}

static inline int64_t rng_between(struct rng *rng, int64_t low, int64_t high)
{
	return low + (int64_t)rng_below(rng, high - low + 1);
}

static inline bool rng_percent(struct rng *rng, unsigned int chance)
{
	return rng_below(rng, 100) < chance;
}

#define RNG_PICK(rng, array) ((array)[rng_below(rng, ARRAY_SIZE(array))])

#endif
