/* What the oracle says about one run of one program. */
#ifndef PERFIDY_ORACLE_VERDICT_H
#define PERFIDY_ORACLE_VERDICT_H

#include "harness/oracle/fate.h"
#include "harness/oracle/model/variants.h"
#include "harness/oracle/rules/violation.h"

struct known_defect {
	char *title;
	char *path;
	char *explanation;
	bool disputed; /* upstream does not agree that it is a bug */
	bool arguable; /* no document promises otherwise in so many words */
};

extern const char *const known_standing_names[NR_STANDINGS];

static inline bool standing_excuses(enum known_standing standing)
{
	return standing == STANDING_PRESENT || standing == STANDING_ASSUMED;
}

/* Whether the violation is that defect, as far as can be told, excused or not. */
static inline bool likeness_is_evidence(const struct likeness *likeness)
{
	return likeness->standing != STANDING_NONE && likeness->standing != STANDING_ABSENT;
}

#define MAX_COMBINATIONS 1024
#define COMBINATION_LIMIT (1U << 15)

struct verdict {
	/* In the order found, each check once. Later ones may be mere effects of a new one. */
	struct violation violations[MAX_VIOLATIONS];
	unsigned int count;
	bool may_linger; /* a defect that outlasts the program may have been set off */
	variant_set variants_met; /* the known defects whose preconditions held */
	struct fate fates[MAX_STEPS]; /* one for each step of the program */
	struct tally tally;
	struct skipped_checks skipped;
	/* Numbers below COMBINATION_LIMIT for each pair of rule and features that was judged. */
	uint32_t combinations[MAX_COMBINATIONS];
	unsigned int combination_count;
};

#define for_each_violation(violation, verdict)                                                     \
	for (__typeof__(&(verdict)->violations[0]) violation = (verdict)->violations; /* NOLINT */ \
	     (violation) < (verdict)->violations + (verdict)->count; (violation)++)

/* The first violation that no known defect explains, or NULL. */
const struct violation *verdict_first_new(const struct verdict *verdict);

/*
 * Whether @violation is worth a finding: each known defect once, and the first new violation, as
 * those after it may be its effects. The kernel's first complaint is never passed over.
 */
bool verdict_leads_with(const struct verdict *verdict, const struct violation *violation);

/* The violation of this rule and check, or NULL. */
const struct violation *verdict_find(const struct verdict *verdict, enum rule rule,
				     const char *check);

/*
 * "rule: check (features)"; with NULL for @features, the kind of event stands in. A console
 * report and a known defect have their own titles. The caller frees it.
 */
char *violation_title(const struct violation *violation, const char *features);

/* What was measured of that defect, as a clause; NULL for none. The caller frees it. */
char *likeness_describe(const struct likeness *likeness);

void tally_add(struct tally *sum, const struct tally *more);

#endif
