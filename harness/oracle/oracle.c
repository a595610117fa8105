#include "harness/oracle/oracle.h"

#include <string.h>

#include "harness/oracle/model/variants.h"
#include "harness/oracle/pass.h"

struct trial {
	struct pass pass;
	struct observations observations;
	const struct known_list *known;
	variant_set met; /* the variants that the plain model met */
	struct verdict plain, scratch;
	/* For each variant, the first of its entries that the kernel has not ruled out. */
	const struct known_entry *entries[VARIANT_COUNT];
};

#define for_each_variant(variant, set)                                             \
	for (int variant = 0; (variant) < VARIANT_COUNT; (variant)++) /* NOLINT */ \
		if ((set)&VARIANT(variant))

/* The next entry of @variant after @after, or with NULL its first. */
static const struct known_entry *next_entry(const struct known_list *known, int variant,
					    const struct known_entry *after)
{
	for (size_t i = after ? after - known->entries + 1 : 0; i < known->count; i++) {
		if (known->entries[i].variant == variant)
			return &known->entries[i];
	}
	return NULL;
}

/* Those of @variants whose entries name the check of @violation. */
static variant_set excusing(const struct trial *trial, variant_set variants,
			    const struct violation *violation)
{
	variant_set found = 0;

	for_each_variant(variant, variants) {
		if (trial->entries[variant] && known_excuses(trial->entries[variant], violation))
			found |= VARIANT(variant);
	}
	return found;
}

/* Judges with @variants. What they make vanish, though no entry of theirs names it, is put back. */
static variant_set judge_with(struct trial *trial, variant_set variants, struct verdict *verdict)
{
	variant_set met = pass_judge(&trial->pass, variants, verdict);

	for_each_violation(violation, &trial->plain) {
		if (verdict->count < MAX_VIOLATIONS && !excusing(trial, variants, violation) &&
		    !verdict_find(verdict, violation->rule, violation->check))
			verdict->violations[verdict->count++] = *violation;
	}
	return met;
}

/* Imitating one defect may bring another to light, so this goes on until no more turn up. */
static variant_set find_candidates(struct trial *trial)
{
	const struct verdict *verdict = &trial->plain;
	variant_set met = trial->met, candidates = 0;

	for (;;) {
		variant_set before = candidates;

		for_each_violation(violation, verdict)
			candidates |= excusing(trial, met, violation);
		if (candidates == before)
			return candidates;
		met |= judge_with(trial, candidates, &trial->scratch);
		verdict = &trial->scratch;
	}
}

/* Lower is better. Explaining the first violation helps even if another then comes to light. */
static unsigned int score(const struct verdict *verdict, const struct violation *first,
			  variant_set variants)
{
	bool remains = verdict_find(verdict, first->rule, first->check);
	unsigned int points = (2 * verdict->count + remains) * VARIANT_COUNT;

	for_each_variant(variant, variants)
		points++;
	return points;
}

/* The fewest known defects that leave the fewest violations. */
static variant_set best_variants(struct trial *trial)
{
	const struct violation *first = trial->plain.violations;
	variant_set candidates = find_candidates(trial), best = 0;
	unsigned int best_score = score(&trial->plain, first, 0);

	for (variant_set subset = candidates; subset; subset = (subset - 1) & candidates) {
		judge_with(trial, subset, &trial->scratch);
		if (score(&trial->scratch, first, subset) < best_score) {
			best = subset;
			best_score = score(&trial->scratch, first, subset);
		}
	}
	return best;
}

static enum known_standing standing_of(const struct trial *trial, int variant)
{
	return known_standing(trial->known, trial->entries[variant], trial->pass.facts->release);
}

/* Drops the entries of @variants that this kernel may not plead. False if there is none. */
static bool rule_out(struct trial *trial, variant_set variants)
{
	bool any = false;

	judge_with(trial, variants, &trial->scratch);
	for_each_variant(variant, variants) {
		const struct known_entry *entry = trial->entries[variant];
		enum known_standing standing = standing_of(trial, variant);

		if (standing_excuses(standing))
			continue;
		for_each_violation(violation, &trial->plain) {
			if (known_excuses(entry, violation) &&
			    !verdict_find(&trial->scratch, violation->rule, violation->check))
				known_mark(entry, standing, violation);
		}
		trial->entries[variant] = next_entry(trial->known, variant, entry);
		any = true;
	}
	return any;
}

/* Puts first in @verdict the violation that shows when the model does not imitate @variant. */
static void add_known(struct trial *trial, variant_set variants, int variant,
		      struct verdict *verdict)
{
	const struct known_entry *entry = trial->entries[variant];

	judge_with(trial, variants & ~VARIANT(variant), &trial->scratch);
	for_each_violation(violation, &trial->scratch) {
		const struct violation *same =
			verdict_find(verdict, violation->rule, violation->check);

		if ((same && !same->known) || !known_excuses(entry, violation))
			continue;
		verdict->count = MIN(verdict->count + 1, MAX_VIOLATIONS);
		memmove(verdict->violations + 1, verdict->violations,
			(verdict->count - 1) * sizeof(*violation));
		verdict->violations[0] = *violation;
		known_mark(entry, standing_of(trial, variant), verdict->violations);
		return;
	}
}

static void explain(struct trial *trial, struct verdict *verdict)
{
	variant_set best;

	trial->plain = *verdict;
	for (int variant = 0; variant < VARIANT_COUNT; variant++)
		trial->entries[variant] = next_entry(trial->known, variant, NULL);
	/* Only a defect that would explain something has its witness run. */
	do
		best = best_variants(trial);
	while (best && rule_out(trial, best));
	if (best)
		judge_with(trial, best, verdict);
	for_each_violation(violation, verdict) {
		const struct violation *plain =
			verdict_find(&trial->plain, violation->rule, violation->check);

		if (plain)
			violation->likeness = plain->likeness;
	}
	for_each_variant(variant, best)
		add_known(trial, best, variant, verdict);
	known_match(trial->known, trial->pass.facts->release, trial->pass.evidence->program,
		    trial->met, verdict);
}

void oracle_judge(const struct evidence *evidence, const struct facts *facts,
		  const struct known_list *known, struct verdict *verdict, FILE *trace)
{
	AUTO_FREE struct trial *trial = xreallocarray(NULL, 1, sizeof(*trial));

	trial->pass = (struct pass){ .evidence = evidence,
				     .observations = &trial->observations,
				     .facts = facts,
				     .trace = trace,
				     .expectations = evidence->expectations };
	trial->known = known;
	observations_parse(&trial->observations, evidence->reply, evidence->reply_size,
			   evidence->program->count);
	fates_find(evidence->program, &trial->observations, facts, verdict->fates);
	trial->met = pass_judge(&trial->pass, 0, verdict);
	trial->pass.trace = trial->pass.expectations = NULL;
	if (verdict->count)
		explain(trial, verdict);
	verdict->variants_met = trial->met;
	verdict->may_linger = trial->met & LINGERING_VARIANTS;
}
