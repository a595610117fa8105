#include "harness/base/map.h"

#include <stdlib.h>

#include "harness/base/rng.h"

#define FIRST_CAPACITY 1024

struct map_entry {
	uint64_t key, value;
	bool is_used;
};

static struct map_entry *find(const struct map *map, uint64_t key)
{
	size_t i = rng_next(&(struct rng){ key }) & (map->capacity - 1);

	while (map->entries[i].is_used && map->entries[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return &map->entries[i];
}

static void grow(struct map *map)
{
	const struct map old = *map;

	map->capacity = MAX(FIRST_CAPACITY, 4 * old.capacity);
	map->entries = xzalloc(map->capacity * sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++) {
		if (old.entries[i].is_used)
			*find(map, old.entries[i].key) = old.entries[i];
	}
	free(old.entries);
}

uint64_t *map_at(struct map *map, uint64_t key)
{
	struct map_entry *entry;

	if (2 * map->count >= map->capacity)
		grow(map);
	entry = find(map, key);
	map->count += !entry->is_used;
	entry->is_used = true;
	entry->key = key;
	return &entry->value;
}

uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? find(map, key)->value : 0;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}
