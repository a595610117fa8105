/* A read buffer that is being judged: that of a step, or part of a record. */
#ifndef PERFIDY_RULES_READING_H
#define PERFIDY_RULES_READING_H

#include <string.h>

#include "harness/oracle/rules/judge.h"

struct reading {
	struct judge *judge;
	const struct event *event;
	const uint8_t *bytes;
	size_t words;
	struct measure start;
	const struct record *sample; /* a sample or a READ record, or NULL */
};

static inline uint64_t word(const struct reading *reading, int index)
{
	uint64_t value = 0;

	if ((size_t)index < reading->words)
		memcpy(&value, reading->bytes + 8 * index, 8);
	return value;
}

static inline struct measure word_measure(const struct reading *reading, int index)
{
	struct measure measure = reading->start;

	measure.offset += 8 * index;
	return measure;
}

static inline struct check word_check(const struct reading *reading, const struct promise *promise,
				      const char *what, int index)
{
	return check_of(promise, what, reading->event, word_measure(reading, index));
}

/* read_times.c: time_enabled and time_running, which are those of @leader in a read
 * of its group. */
void check_times(const struct reading *reading, const struct event *leader,
		 struct read_layout layout);

/* counters.c: the count and the times of an event of the modelled PMU. */
void check_counter_times(const struct reading *reading, const struct event *leader,
			 struct read_layout layout);

/* counters.c: gives whether the block's @nth step, a read, rightly gives end of file. */
bool check_error_state(struct judge *judge, int nth);

#endif
