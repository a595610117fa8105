/* Memory that the plugin shares with perfidy. The guest cannot reach it. */
#ifndef PERFIDY_VM_PLUGIN_SHARED_H
#define PERFIDY_VM_PLUGIN_SHARED_H

#include "harness/vm/plugin/race_log.h"

#define RANGE_LIMIT 4096
#define LOCK_LIMIT 32

/* The environment variable that tells the plugin QEMU's version, before QEMU can. */
#define PLUGIN_QEMU_VERSION "PERFIDY_QEMU_VERSION"

/* Watched kernel text. A byte's place is its offset in all the ranges, laid end to end. */
struct text_range {
	uint64_t start;
	uint32_t size;
	uint32_t place;
};

/* Kernel functions whose calls tell what a vCPU is doing. */
enum landmark {
	LANDMARK_TIMER_INTERRUPT,
	LANDMARK_TIMER_PASS,
	LANDMARK_IPI,
	LANDMARK_INTERRUPT_EXIT,
	NR_LANDMARKS,
};

struct plugin_shared {
	/* Set before QEMU starts. */
	uint32_t range_count;
	struct text_range ranges[RANGE_LIMIT]; /* by address */
	uint8_t function_starts[VM_EDGE_LIMIT / 8]; /* a bit for each place */
	uint32_t mark_count;
	uint64_t marks[VM_MARK_LIMIT]; /* addresses of instructions, rising */
	uint32_t lock_count;
	struct text_range locks[LOCK_LIMIT]; /* each has a place such as PLACE_LOCK */
	uint64_t landmarks[NR_LANDMARKS]; /* addresses, or 0 */

	/* Set while the guest waits at the doorbell. */
	uint32_t turn_length; /* see vm_set_turn_length() */
	struct switch_point switches[VM_STEP_LIMIT]; /* the plugin uses them up */

	/* Set by the plugin. */
	char inexact[160]; /* once QEMU has started: why it cannot be made exact, or empty */
	bool helps_caches; /* once the guest has rung: globals.c and calls.c are at work */
	bool can_switch; /* likewise, for switches.c */

	/* Counted by the plugin; perfidy clears them while the guest waits at the doorbell. */
	uint64_t work; /* instructions, with a surcharge on those that are slow to emulate */
	uint32_t edge_count;
	uint32_t edges[VM_EDGE_LIMIT]; /* those with hits */
	uint32_t hits[VM_EDGE_LIMIT];
	bool marks_run[VM_MARK_LIMIT];
	bool had_timer_storm;
	struct race_log race;
};

static inline uint32_t place_of(const struct plugin_shared *shared, uint64_t address)
{
	uint32_t low = 0, high = shared->range_count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;
		const struct text_range *range = &shared->ranges[middle];

		if (address < range->start)
			high = middle;
		else if (address - range->start >= range->size)
			low = middle + 1;
		else
			return range->place + (address - range->start);
	}
	return NO_PLACE;
}

static inline size_t marks_below(const struct plugin_shared *shared, uint64_t address)
{
	return addresses_below(shared->marks, shared->mark_count, address);
}

static inline void count_edge(struct plugin_shared *shared, uint32_t edge, uint32_t hits)
{
	if (!shared->hits[edge])
		shared->edges[shared->edge_count++ % VM_EDGE_LIMIT] = edge;
	shared->hits[edge] += hits;
}

#endif
