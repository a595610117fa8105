/*
 * What one run of a program reached, and at what cost. The corpus keeps one for each input, so
 * that resuming, importing and distilling run nothing.
 */
#ifndef PERFIDY_CAMPAIGN_FOOTPRINT_H
#define PERFIDY_CAMPAIGN_FOOTPRINT_H

#include "fuzz/campaign/campaign.h"
#include "harness/harness.h"

/* A mark is an edge, or VM_EDGE_LIMIT plus one of the verdict's combinations. */
#define MARK_LIMIT (VM_EDGE_LIMIT + COMBINATION_LIMIT)

/* One allocation, which its holder frees. */
struct footprint {
	uint64_t cost;
	uint32_t breeds; /* engines may see the marks, and so make children of the program */
	uint32_t count;
	uint32_t marks[];
};

struct footprint *footprint_of(const struct outcome *outcome, bool breeds);

/* @input is the file name in corpus/. NULL if it has none; a damaged one is removed. */
struct footprint *footprint_load(const struct campaign *campaign, const char *input);

/*
 * Gives -EEXIST, and logs nothing, if @input has one already. A footprint never changes, because
 * another worker may have removed other inputs on its word.
 */
int footprint_save(const struct campaign *campaign, const char *input,
		   const struct footprint *footprint);

char *footprint_path(const struct campaign *campaign, const char *input);

/* The union of some footprints. Start from a zeroed struct. */
struct reach {
	size_t edges;
	uint8_t levels[MARK_LIMIT]; /* 0 unreached, 1 reached, 2 reached by a program that breeds */
};

/* Whether @footprint has a new mark, or is the first to let engines breed towards one. */
bool reach_gains(const struct reach *reach, const struct footprint *footprint);

/* Gives what reach_gains() would have. */
bool reach_add(struct reach *reach, const struct footprint *footprint);

#endif
