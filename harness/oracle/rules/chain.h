/* The callchain of a sample that is being judged. */
#ifndef PERFIDY_RULES_CHAIN_H
#define PERFIDY_RULES_CHAIN_H

#include "harness/oracle/rules/judge.h"

struct chain {
	struct judge *judge;
	const struct event *event;
	const struct record *sample;
	unsigned int length;
	unsigned int kernel, kernel_count; /* the first frame of each part, after its marker */
	unsigned int user, user_count;
	unsigned int cookie; /* its place after PERF_CONTEXT_USER_DEFERRED, or 0 */
};

static inline size_t offset_of(const struct chain *chain, int index)
{
	return chain->sample->parts[PART_CALLCHAIN] + 8 + 8 * index;
}

static inline uint64_t entry(const struct chain *chain, int index)
{
	return record_get(chain->sample, offset_of(chain, index), 8);
}

/* Entry -1 is the length. */
static inline struct check at(const struct chain *chain, const struct promise *promise,
			      const char *what, int index)
{
	return check_of(promise, what, chain->event,
			record_measure(chain->judge, chain->sample, offset_of(chain, index), 8));
}

/*
 * user_chain.c: fills in up to MAX_USER_FRAMES, and gives their number. With @is_late, the walk
 * starts wherever a uprobe's handling has left the task.
 */
#define MAX_USER_FRAMES 8
unsigned int user_frames(const struct chain *chain, const struct hit *hit, bool is_late,
			 uint64_t *frames);

/* deferred.c: a sample's cookie, and the records that answer it. @hit may be NULL. */
void check_deferred_part(const struct chain *chain, const struct hit *hit);

/* kernel_chain.c. @hit may be NULL. */
void check_kernel_part(const struct chain *chain, const struct hit *hit);

/* A precise sample has the ip of its PEBS record, but the chain of its PMI. */
static inline bool is_from_later(const struct chain *chain)
{
	return is_counter(chain->event) && chain->event->attr.precise_ip;
}

#endif
