/*
 * All that one run let a program observe, as a flat list that can be held against another kernel's.
 * It needs no model. Ids, pids and kernel addresses stand as what they name.
 */
#ifndef PERFIDY_DIFFER_TRANSCRIPT_H
#define PERFIDY_DIFFER_TRANSCRIPT_H

#include "harness/oracle/evidence.h"
#include "harness/oracle/rules/claim.h"
#include "harness/program/facts.h"

/* How two values are compared. The amounts come in the order of their tolerance. */
enum nature {
	NATURE_BUILD, /* no behaviour: if it differs, the rest of the program means something else
		       */
	NATURE_RESULT, /* how a step ended, on which the later ones build */
	NATURE_EXACT,
	NATURE_COUNT, /* an amount that timing need not move */
	NATURE_TICKS, /* an amount that a timer drives */
	NATURE_TIME, /* nanoseconds */
};

/* Values of NATURE_RESULT besides a call's own. */
#define RESULT_SKIPPED INT64_MIN
#define RESULT_HUNG (INT64_MIN + 1)
#define RESULT_CRASHED (INT64_MIN + 2)
#define HANG_WORDS "a hang" /* RESULT_HUNG, for people */
#define RESULT_KILLED(signal) (INT64_MIN + 3 + ((signal)&0xff))

/* The "what" of the kernel's log, and its name if that is empty. */
#define LOG_TEXT "the text"
#define LOG_SILENCE "nothing"

struct observable {
	/* The same in every run of the program. Findings store it, so no wording
	 * here may change. */
	uint64_t key;
	enum nature nature;
	bool is_timed; /* of NATURE_COUNT: a timer that gets another period may move it */
	int step; /* the program's length for what follows its last step */
	int since; /* the first step whose timing bears on it; of NATURE_BUILD, that it bears on */
	int event; /* or NONE */
	const char *what, *of; /* "time_enabled", "a read" */
	int64_t value;
	const char *name; /* if the value is only the hash of this */
	struct claim claim; /* tests for this value in C; MEASURE_NONE if nothing can */
};

struct transcript {
	struct observable *list; /* by step */
	size_t count;
	uint64_t durations[MAX_STEPS + 1];
	uint64_t shortest_period; /* of the program's timers and the tick, in ns */
	bool has_timer; /* an event samples at the pace of time */
	bool has_frequency; /* an event's period follows how quickly its hits come */
	char **texts;
	size_t text_count;
};

/*
 * @other is the kernel to compare with, or NULL if that is the same image. What only depends on
 * code that differs between them is left out. @facts must outlive the result.
 */
struct transcript *transcribe(const struct evidence *evidence, const struct facts *facts,
			      const struct facts *other);
void transcript_free(struct transcript *transcript); /* takes NULL */

/* NULL if the run has no such observable. */
const struct observable *transcript_find(const struct transcript *transcript, uint64_t key);

/* The same for one of another transcript's, and quick if it is near *@hint, which it moves. */
const struct observable *transcript_match(const struct transcript *transcript,
					  const struct observable *wanted, size_t *hint);

/* The value, for people. */
void observable_print(const struct observable *observable, char *text, size_t size);

#endif
