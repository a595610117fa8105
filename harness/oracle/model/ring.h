/* A ring, after struct perf_buffer. It goes by the number of the event that was mapped. */
#ifndef PERFIDY_MODEL_RING_H
#define PERFIDY_MODEL_RING_H

#include "harness/oracle/model/range.h"

/* What the current block does to a ring. */
struct ring_changes {
	unsigned int writers; /* the events that may write to it, as bits */
	bool wrote, malformed;
	bool redirected; /* a step changed how it takes records */
	enum cause undecodable; /* why its new bytes cannot be cut into records */
	enum cause incomplete; /* why we cannot see all that was written, or who wrote it */
	enum cause may_lose;
	struct range lost;
};

struct ring {
	bool mapped, overwrite, backward;
	bool was_mapped; /* before this block */
	bool has_newer_records; /* than abi.h, which it may also have lost */
	bool is_scribbled; /* the program has written to its control page */
	enum maybe paused, poll;
	uint64_t size, head, tail;
	uint64_t watermark, wakeup;
	int32_t events; /* samples since the last wake-up */
	struct range lost; /* records that no LOST record has told of */
	/* Both last until the ring is mapped anew. */
	enum cause contents_unknown, wakeups_unknown;
	struct ring_changes now;
};

#endif
