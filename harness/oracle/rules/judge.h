/* What a rule has to work with: the model, and ways to hold an observation against it. */
#ifndef PERFIDY_RULES_JUDGE_H
#define PERFIDY_RULES_JUDGE_H

#include "harness/oracle/model/model.h"
#include "harness/oracle/rules/violation.h"

/* A byte of kernel text that an event has seen change. */
struct poked_byte {
	uint64_t address;
	int event;
	uint8_t original, current;
	bool from_arming; /* first seen as the only kprobe was armed, so "original" is pristine */
	bool was_jump;
	bool in_slot; /* of a kprobe's out-of-line code */
};

/* A value that a later one is compared with. */
struct observation {
	struct measure measure; /* MEASURE_NONE until there is one */
	uint64_t value;
};

/* What an event's ring has shown since its count was last known. See ledger.c. */
struct ledger {
	bool is_spoiled, has_losses;
	bool is_from_open;
	uint64_t count, lost; /* at its start */
	uint64_t samples, periods, last_period;
};

/* See refresh.c. */
struct refreshing {
	uint64_t left; /* of the REFRESH count */
	bool is_spent; /* and nothing has enabled the event since */
	bool is_unknown;
};

/* See throttle.c. */
struct throttling {
	enum maybe is_throttled;
	unsigned int samples; /* since the last THROTTLE or UNTHROTTLE record */
};

/* What a control page may hold. See page.c. */
struct page_memory {
	const struct wire_page *page; /* or NULL */
	bool is_shared;
	struct range count, enabled, running;
};

/* What the rules remember of an event. The model is not theirs to write to. */
struct event_memory {
	struct observation time_enabled, record_time, sampled_time;
	struct observation count, lost; /* what this block has read; MEASURE_NONE if nothing */
	struct ledger ledger;
	struct refreshing refreshing;
	struct throttling throttling;
	struct page_memory page;
	/* For notify.c: its signals that wait for each process, and for each thread; and where they
	 * go now. */
	struct range pending[2][MAX_ACTORS], *last_pending;
	/* For twins.c: its last read, whether it may have counted since, and its lead over each. */
	struct observation last_count;
	bool has_moved;
	int64_t lead[MAX_EVENTS]; /* at most */
	int alike_since[MAX_EVENTS]; /* a step */
	unsigned int twins; /* as bits: the events for which that lead is known */
	unsigned int judged_by; /* enum rule, as bits */
};

struct judge {
	const struct model *model;
	FILE *expectations; /* or NULL */
	struct violation *violations; /* room for MAX_VIOLATIONS */
	unsigned int violation_count;
	struct tally *tally;
	struct skipped_checks *skipped;
	variant_set variants_met;
	struct event_memory events[MAX_EVENTS];
	/* The first record with a time by perf's own clock, and when it may have been written. */
	struct observation first_time;
	struct range first_window;
	int last_spinner; /* the actor, for counter_samples.c */
	struct poked_byte *poked; /* the textpoke rule's memory */
	size_t poked_count;
};

struct promise {
	enum rule rule;
	const char *text;
};

/* One comparison. @what says what differed, if it fails; @event may be NULL. */
struct check {
	const struct promise *promise;
	const char *what;
	const struct event *event;
	struct measure measure;
	bool is_timed; /* see struct claim */
};

static inline struct check timed(struct check check)
{
	check.is_timed = true;
	return check;
}

static inline struct check check_of(const struct promise *promise, const char *what,
				    const struct event *event, struct measure measure)
{
	return (struct check){
		.promise = promise, .what = what, .event = event, .measure = measure
	};
}

/* For a check that sets its own measure, or that a reproducer cannot measure. */
#define NO_MEASURE ((struct measure){ .kind = MEASURE_NONE })

/* Each gives false after adding a violation. A range from 0 up is skipped, under its cause. */
bool expect_range(struct judge *judge, struct check check, uint64_t seen, struct range expected);
bool expect_value(struct judge *judge, struct check check, uint64_t seen, uint64_t expected);

/* Whether a range is one value, or at most a tenth as wide as it is high. */
bool range_is_tight(struct range range);

/* For what differs from run to run, such as ids: @seen - @value must lie from @low to @high. */
struct offset_from {
	struct measure base;
	uint64_t value;
	int64_t low, high;
	bool outside;
	const char *meaning; /* of the expected value, if a number alone would say little */
};

bool expect_offset(struct judge *judge, struct check check, uint64_t seen, struct offset_from from);

/* From @low to @high bytes into the kernel function at @address. */
struct offset_from in_function(const struct judge *judge, uint64_t address, int64_t low,
			       int64_t high);

/* @seen must be the tid, or the tgid, of @actor as the check's event sees it. */
bool expect_task(struct judge *judge, struct check check, uint64_t seen, int actor, bool tgid);
bool expect_id(struct judge *judge, struct check check, uint64_t seen, const struct event *event);

/* The number of records of @type that the check's event wrote in this block. */
bool expect_records(struct judge *judge, struct check check, int ring, uint32_t type,
		    struct range expected);

/* Adds a line to the list of expectations, if one is being made. */
void note_expectation(const struct judge *judge, struct check check, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Counts a check as skipped if there is a @cause, and gives whether there is. */
bool skipped(struct judge *judge, enum rule rule, enum cause cause);

/* Like model_imitates(), for a defect that changes no state. */
bool judge_imitates(struct judge *judge, enum variant variant);

/* Counts a check that held. If not, gives the violation to fill in, or NULL if there is one. */
struct violation *judged(struct judge *judge, struct check check, bool held);

/* Measures of the block's @nth step, and of the block's notes. */
struct measure result_measure(const struct judge *judge, int nth);
struct measure data_measure(const struct judge *judge, int nth, size_t offset, size_t size);
struct measure note_measure(const struct judge *judge, enum measure_kind kind, int object,
			    size_t offset, size_t size);
struct measure record_measure(const struct judge *judge, const struct record *record, size_t offset,
			      size_t size);

#endif
