/* The record that a trace event makes for one hit, after struct trace_entry, as far as
 * it is known. */
#ifndef PERFIDY_MODEL_ENTRY_H
#define PERFIDY_MODEL_ENTRY_H

#include <string.h>

#include "harness/base/util.h"

#define ENTRY_LIMIT 384

/* The offsets of the common fields that can be known, and of the event's own. */
#define ENTRY_TYPE 0
#define ENTRY_PID 4
#define ENTRY_FIELDS 8

struct entry {
	size_t size; /* 0 if it is not known */
	uint8_t bytes[ENTRY_LIMIT];
	bool is_known[ENTRY_LIMIT];
};

static inline void entry_put(struct entry *entry, size_t offset, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size && offset + i < ENTRY_LIMIT; i++) {
		entry->bytes[offset + i] = value >> 8 * i;
		entry->is_known[offset + i] = true;
	}
}

/* Up to 8 bytes. False unless all of them are known. */
static inline bool entry_get(const struct entry *entry, size_t offset, size_t size, uint64_t *value)
{
	*value = 0;
	if (offset + size > ENTRY_LIMIT || memchr(entry->is_known + offset, false, size))
		return false;
	memcpy(value, entry->bytes + offset, size);
	return true;
}

#endif
