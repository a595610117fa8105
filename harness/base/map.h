/* A hash table from numbers to numbers. A zeroed one is empty. */
#ifndef PERFIDY_BASE_MAP_H
#define PERFIDY_BASE_MAP_H

#include "harness/base/util.h"

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

/* The value of @key, which starts as 0. The pointer lasts until the next call. */
uint64_t *map_at(struct map *map, uint64_t key);

/* The same value, without adding the key. */
uint64_t map_get(const struct map *map, uint64_t key);

void map_free(struct map *map);

#endif
