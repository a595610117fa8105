/* Which kernel code is watched, and what a request reached of it. */
#ifndef PERFIDY_VM_COVERAGE_H
#define PERFIDY_VM_COVERAGE_H

#include "harness/program/link.h"
#include "harness/program/symbols.h"
#include "harness/vm/plugin/shared.h"

/*
 * Fills in the ranges and function starts of @shared. The functions with its marks are watched.
 * @is_late is what guest_is_late() says.
 */
void coverage_choose(struct plugin_shared *shared, const struct symbols *symbols, bool is_late);

/* Fill in its locks, and its landmarks. */
void coverage_choose_locks(struct plugin_shared *shared, const struct symbols *symbols);
void coverage_choose_landmarks(struct plugin_shared *shared, const struct symbols *symbols);

/* Counts the KCOV sites that the guest left in @link as edges. */
void coverage_add_sites(struct plugin_shared *shared, const struct link *link);

/* Moves the counted edges to @edges, which has room for VM_EDGE_LIMIT, and says how many. */
size_t coverage_take(struct plugin_shared *shared, uint32_t *edges, uint64_t *hash);

uint64_t coverage_address(const struct plugin_shared *shared, uint32_t edge);

#endif
