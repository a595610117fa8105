/* What the rules give: broken promises, and counts of what they could and could not check. */
#ifndef PERFIDY_RULES_VIOLATION_H
#define PERFIDY_RULES_VIOLATION_H

#include "harness/oracle/model/cause.h"
#include "harness/oracle/rules/claim.h"

enum rule {
	RULE_COUNT,
	RULE_SCOPE,
	RULE_RECORD,
	RULE_READ,
	RULE_NOTIFY,
	RULE_CALLCHAIN,
	RULE_SIDEBAND,
	RULE_TEXTPOKE,
	RULE_BPF,
	RULE_RESTORE,
	RULE_CONTRACT,
	RULE_TRANSPARENT,
	RULE_CONSOLE,
	RULE_HANG,
	NR_RULES,
	RULE_CHANGE = NR_RULES, /* no promise is broken, but another kernel did otherwise */
};

extern const char *const rule_names[RULE_CHANGE + 1];

/* Whether the kernel's log is what tells of such a violation. */
static inline bool rule_is_crash(enum rule rule)
{
	return rule == RULE_CONSOLE || rule == RULE_HANG;
}

/* How the check ends of a step that does not give what its expect= states. */
#define STATED_CHECK "does not give what is expected"

struct known_defect;

/* How a known defect stands on one kernel. */
enum known_standing {
	STANDING_NONE,
	STANDING_PRESENT, /* its witness shows it */
	STANDING_ASSUMED, /* its witness cannot tell, and the version is one that has it */
	STANDING_UNEXPECTED, /* its witness cannot tell, and the version is not */
	STANDING_ABSENT,
	STANDING_RELAPSED, /* its witness shows it, although it had been fixed */
	NR_STANDINGS
};

/* The known defect that a violation looks like, whether or not this kernel is excused by it. */
struct likeness {
	enum known_standing standing; /* STANDING_NONE if there is none */
	char defect[96]; /* the name of its entry */
	char cause[96]; /* that of the main entry with its cause; not stored */
};

/* Of RULE_CHANGE: the values of one observable that are like the other kernel's. */
struct precedent {
	uint64_t key; /* see harness/differ/transcript.h */
	int64_t low, high;
};

struct violation {
	enum rule rule;
	/* What differed, without numbers; for RULE_CONSOLE, the report's whole title. */
	char check[160];
	const char *source; /* the kind of event, such as "uretprobe", or NULL */
	int step; /* from 0, or -1 */
	int event; /* or -1 */
	char expected[96], seen[96];
	const char *promise; /* one sentence, with where it comes from */
	struct claim claim;
	struct precedent precedent;
	bool memory_safety;
	const struct known_defect *known; /* the one that explains it, or NULL */
	struct likeness likeness;
};

/* Counts for status displays: all are 64-bit sums. */
struct tally {
	uint64_t programs;
	uint64_t syscalls; /* the program's own */
	uint64_t opens, opens_succeeded;
	uint64_t records;
	uint64_t samples, samples_judged;
	uint64_t reads, reads_judged; /* counter values */
	uint64_t with_records, with_judged_samples, with_probes; /* programs */
	uint64_t judged[NR_RULES], not_judged[NR_RULES]; /* checks */
	/*
	 * Those that were held to one value, or to a range of at most a tenth of its upper end, and
	 * the others. A campaign that an earlier release began has fewer of these than of the
	 * above.
	 */
	uint64_t tight[NR_RULES], loose[NR_RULES];
	uint64_t reads_tight, reads_loose;
	uint64_t samples_tight, samples_loose; /* whether its hit is known, and so its fields */
};

/* The checks of tally.not_judged, by their cause. */
struct skipped_checks {
	uint32_t count[NR_RULES][NR_CAUSES];
};

#define MAX_VIOLATIONS 12

#endif
