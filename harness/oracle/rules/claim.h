/*
 * A broken promise in a form that a C reproducer can test by itself: on a correct kernel,
 * "seen - base" lies between low and high, as signed 64-bit numbers.
 */
#ifndef PERFIDY_RULES_CLAIM_H
#define PERFIDY_RULES_CLAIM_H

#include "harness/base/util.h"

/* "During the step" covers a whole race block, and runs from the end of the step before. */
enum measure_kind {
	MEASURE_NONE, /* zero */
	MEASURE_RESULT, /* the step's result, as in struct wire_result */
	MEASURE_SIGNAL, /* the signal that killed the step's actor, or 0 */
	MEASURE_DATA, /* @size bytes at @offset of the step's NOTE_DATA; see wire.h */
	MEASURE_RECORDS, /* how many records of @type ring @object got during the step */
	MEASURE_RECORD, /* @size bytes at @offset of the @index'th of those, lowest position first
			 */
	MEASURE_MALFORMED, /* 1 if the headers of its records do not add up to the new bytes */
	MEASURE_POKE_BREAKS, /* TEXT_POKEs so far whose old bytes are not the last new ones there */
	MEASURE_RUNS, /* how often BPF program @object ran during the step */
	MEASURE_STATE, /* the word at @offset of its struct bpf_state, after the step */
	MEASURE_SIGIO, /* @size bytes at @offset of @object's wire_sigio, then its wire_signals */
	MEASURE_TRAP, /* the word at @offset of actor @object's wire_trap for the step */
	MEASURE_ID, /* of event @object */
	MEASURE_PID, /* of actor @object */
	MEASURE_TID,
	MEASURE_CGROUP, /* the id of cgroup @object */
	MEASURE_SYMBOL, /* the address of @symbol in the kernel */
	MEASURE_TIME, /* in ns, just after the step: CLOCK_MONOTONIC, or the clock of id @type - 1
		       */
	MEASURE_PAGE, /* @size bytes at @offset of ring @object's control page, after the step */
	MEASURE_SAMPLED, /* @index, a period, times all the samples that ring @object has got */
};

struct measure {
	enum measure_kind kind;
	int step; /* the value is taken just after this one */
	int object; /* a ring goes by the number of the event that was mapped */
	unsigned int type, index, offset, size;
	char symbol[64];
};

struct claim {
	struct measure seen, base; /* seen is MEASURE_NONE if only the console or a hang shows it */
	int64_t low, high;
	bool outside; /* the other way round: it must not lie between them */
	bool is_timed; /* the bounds follow from how this run went, and may not hold at another
			  speed */
};

/* Whether it is that a time lies between the start of the step and its end. */
static inline bool claim_is_about_the_step(const struct claim *claim)
{
	return claim->base.kind == MEASURE_TIME && claim->low < 0 && !claim->high;
}

#endif
