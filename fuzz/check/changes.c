#include "fuzz/check/changes.h"

#include <stdlib.h>
#include <string.h>

#include "fuzz/check/sieve.h"
#include "harness/base/log.h"
#include "harness/program/features.h"
#include "harness/program/target.h"
#include "triage/minimizer/minimizer.h"
#include "triage/symptoms.h"

#define JITTERED_RUNS 6
#define RUNS_WHILE_MINIMIZING 3
#define MINIMIZING_BUDGET 3000 /* in plain runs */

/* A minimal program keeps this much of a difference, so that it shows on another machine too. */
#define CLEAR_NS 20000
#define CLEAR_TICKS 4
#define SPINS 8 /* of 50 us each */

/* A difference that has passed every stage. */
struct change {
	struct finding *finding; /* NULL if there is none */
	json_t *table;
	struct sieve sieve;
};

struct search {
	struct inquiry *inquiry;
	const struct sieve *original;
	const struct suspect *wanted;
	char **accepted; /* each candidate that showed it, the smallest last */
	size_t accepted_count;
	char *variant; /* their features, for as long as the search only took some away */
	unsigned int spent;
	int error;
};

static void change_free(struct change *change)
{
	finding_free(change->finding);
	json_decref(change->table);
}

static struct violation violation_of(const char *check)
{
	struct violation violation = { .rule = RULE_CHANGE };

	snprintf(violation.check, sizeof(violation.check), "%s", check);
	return violation;
}

/* The stages that follow the jitter. */
static int confirm(struct change *change)
{
	struct sieve *sieve = &change->sieve;
	int error = sieve_by_delays(sieve, GUESTS_SLOW);

	change->table = json_array();
	if (!error && sieve->count)
		error = sieve_by_restoring(sieve, &change->finding, change->table);
	return error;
}

static enum answer still_differs(const struct program *candidate, void *context)
{
	struct search *search = context;
	const struct suspect *wanted = search->wanted;
	struct sieve sieve = { search->inquiry, candidate, search->original->restores,
			       .suspects = { *wanted }, .count = 1 };
	uint64_t clear = wanted->nature == NATURE_TIME	? CLEAR_NS :
			 wanted->nature == NATURE_TICKS ? CLEAR_TICKS :
							  0;
	struct trials trials = { 0 };
	char *features;

	if (search->error || search->spent >= MINIMIZING_BUDGET ||
	    inquiry_check_time(search->inquiry))
		return ANSWER_STOP;
	search->error = sieve_by_jitter(&sieve, &trials, RUNS_WHILE_MINIMIZING);
	search->spent += sieve.cost;
	trials_free(&trials);
	if (search->error || !sieve.count || sieve.has_lone_failure ||
	    sieve.suspects[0].excess < MIN(wanted->excess / 2, clear))
		return ANSWER_NO;
	*ARRAY_APPEND(search->accepted, search->accepted_count) = program_text(candidate);
	features = program_features(candidate);
	if (features_include(search->variant, features)) {
		free(search->variant);
		search->variant = features;
	} else {
		free(features);
	}
	return ANSWER_YES;
}

/*
 * Steps that only let time pass would stay for that, and their features would enter the title. A
 * spin before the step that shows the difference can do their work.
 */
static void try_spinning(struct search *search, struct program *program, int step)
{
	AUTO_FREE struct program *longer = xzalloc(sizeof(*longer));
	struct step spin = step_new(OP_HIT, 0);

	spin.target = TARGET_SPIN;
	spin.calls = SPINS;
	program_copy(longer, program);
	program_insert(longer, step, &spin);
	program_tidy(longer);
	if (search->wanted->nature >= NATURE_TICKS && still_differs(longer, search) == ANSWER_YES)
		program_copy(program, longer);
}

/* Puts all that differs in @program through every stage. */
static int examine_afresh(struct change *change, const struct search *search,
			  const struct program *program)
{
	struct sieve *sieve = &change->sieve;
	struct trials trials = { 0 };
	int error;

	*change = (struct change){ .sieve = { search->inquiry, program,
					      search->original->restores } };
	error = sieve_add_all(sieve) ?: sieve_by_jitter(sieve, &trials, JITTERED_RUNS);
	trials_free(&trials);
	error = error ?: sieve_by_delays(sieve, GUESTS_WARM);
	return error || !sieve_find(sieve, search->wanted->check) ? error : confirm(change);
}

/* The search's own test is quicker than the stages, so its last candidates may fail them. */
static int take_smallest(struct change *change, struct search *search, struct program *program)
{
	for (size_t back = 1; back <= search->accepted_count; back *= 2) {
		struct change smaller;
		int error;

		epoch_entry_program(
			&(struct epoch_entry){ search->accepted[search->accepted_count - back] },
			program);
		error = examine_afresh(&smaller, search, program);
		if (!error && smaller.finding) {
			change_free(change);
			*change = smaller;
			return 0;
		}
		change_free(&smaller);
		if (error || inquiry_check_time(search->inquiry))
			return error;
	}
	return 0;
}

static void add_symptoms(struct finding *finding, const struct sieve *sieve)
{
	for (size_t i = 0; i < sieve->count; i++) {
		const struct violation violation = violation_of(sieve->suspects[i].check);

		symptoms_add(finding, &violation);
	}
}

/* Gives each event its times, a control page and a last read. */
static void add_views(struct program *program)
{
	for (unsigned int i = program->count; i--;) {
		struct step *open = &program->steps[i], map = step_new(OP_MMAP, EXECUTOR);

		if (open->op != OP_OPEN)
			continue;
		open->attr.read_format |=
			PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		map.event = open->event;
		program_insert(program, i + 1, &map);
	}
	symptoms_add_reads(program);
	program_tidy(program);
}

/* One cause shows in a read as it does in a sample or on the page, which links their rows. */
static int look_through_more_views(struct change *change, struct inquiry *inquiry)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	struct sieve sieve = { inquiry, program };
	struct trials trials = { 0 };
	int error;

	if (change->sieve.is_costly)
		return 0;
	example_program(&change->finding->original, program);
	add_views(program);
	error = sieve_add_all(&sieve) ?: sieve_by_jitter(&sieve, &trials, RUNS_WHILE_MINIMIZING);
	trials_free(&trials);
	add_symptoms(change->finding, &sieve);
	return error;
}

static int minimize_and_save(struct inquiry *inquiry, struct change *change)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	const struct sieve original = change->sieve;
	const struct violation cause = violation_of(original.suspects[0].check);
	struct search search = { inquiry, &original, original.suspects,
				 .variant = program_features(original.program) };
	struct finding *finding;
	bool is_complete;
	int error;

	inquiry->desk->activity = "minimizing";
	program_copy(program, original.program);
	try_spinning(&search, program, change->finding->original.violation.step);
	is_complete = minimize(program, MINIMIZE_SWAPS, still_differs, &search);
	error = search.error ?: take_smallest(change, &search, program);
	finding = change->finding;
	example_copy(&finding->minimal, &finding->original);
	finding->minimized = true;
	finding->complete = is_complete;
	finding->variant = search.variant;
	finding_describe(finding);
	add_symptoms(finding, &change->sieve);
	error = error ?: look_through_more_views(change, inquiry);
	while (search.accepted_count)
		free(search.accepted[--search.accepted_count]);
	free(search.accepted);
	/* What was confirmed is saved, whatever went wrong since. */
	return inquiry_conclude(inquiry, LIST_CHANGES, finding, change->table, &cause) ?: error;
}

/* Whether the difference is of a kind that the defect makes, by the checks that it can break. */
static bool may_explain(const struct known_entry *entry, const struct divergence *divergence)
{
	enum nature nature = divergence->before->nature;

	for (size_t i = 0; i < entry->excuses.count; i++) {
		const char *check = entry->excuses.items[i];
		bool is_a_result = starts_with(check, "contract") ||
				   starts_with(check, "transparent") ||
				   starts_with(check, "notify");

		if (nature == NATURE_RESULT	     ? is_a_result :
		    divergence_is_in_log(divergence) ? starts_with(check, "console") :
		    nature == NATURE_TIME ? strstr(check, "time") || strstr(check, "count") ||
						    ends_with(check, ": *") :
					    !strstr(check, "time"))
			return true;
	}
	return false;
}

/* Whether the program meets a known defect that is in @list, and that may explain @divergence if
 * given. */
static bool meets_listed_defect(struct inquiry *inquiry, enum row_list list, variant_set variants,
				const struct divergence *divergence)
{
	const struct known_list *known = harness_known(pair_warm(inquiry->pair, SIDE_NEW));

	for (const struct known_entry *entry = known->entries;
	     entry < known->entries + known->count; entry++) {
		if (entry->variant != NONE && variants & VARIANT(entry->variant) &&
		    (!divergence || may_explain(entry, divergence)) &&
		    rows_find_cause(&inquiry->rows, list, known_cause(entry)))
			return true;
	}
	return false;
}

/*
 * Counts the program with the first row that it repeats, and suspects the rest. A fix is meant to
 * change what its defect has spoiled, and the rules hold the new kernel to the right values there.
 */
static int gather_suspects(struct sieve *sieve, const struct divergences *found,
			   const struct suspicion *suspicion)
{
	struct inquiry *inquiry = sieve->inquiry;
	AUTO_FREE char *features = program_features(sieve->program);
	const char *repeated = NULL;
	bool is_explained = false;

	if (meets_listed_defect(inquiry, LIST_REGRESSIONS, suspicion->variants, NULL))
		return 0;
	for (const struct divergence *divergence = found->list;
	     divergence < found->list + found->count; divergence++) {
		const struct violation violation = violation_of(divergence->check);
		const char *row = rows_find(&inquiry->rows, LIST_CHANGES, &violation, features);

		if (suspicion->has_garbled_records &&
		    divergence->before->claim.seen.kind == MEASURE_RECORD)
			continue;
		if (meets_listed_defect(inquiry, LIST_FIXED, suspicion->variants, divergence)) {
			is_explained = true;
			continue;
		}
		repeated = repeated ?: row;
		if (!row)
			sieve_add(sieve, divergence);
	}
	inquiry->desk->counts.explained += is_explained;
	return repeated ? rows_count(&inquiry->rows, repeated) : 0;
}

/* Many lines are logged once in a boot, so each new one gets a second chance in fresh guests. */
static int retry_log(struct sieve *sieve, const struct divergences *found)
{
	const struct divergence *last = &found->list[found->count - 1];
	json_t *tried = sieve->inquiry->logs_tried;
	AUTO_FREE char *features = program_features(sieve->program);
	const struct violation violation = violation_of(last->check);
	struct trials trials = { 0 };
	int error;

	if (sieve->count || !divergence_is_in_log(last) || json_object_get(tried, last->check) ||
	    rows_find(&sieve->inquiry->rows, LIST_CHANGES, &violation, features))
		return 0;
	json_object_set_new_nocheck(tried, last->check, json_true());
	sieve->restores = true;
	sieve_add(sieve, last);
	error = sieve_by_jitter(sieve, &trials, JITTERED_RUNS);
	trials_free(&trials);
	return error;
}

int changes_examine(struct inquiry *inquiry, const struct program *program, struct trials *trials,
		    const struct suspicion *suspicion)
{
	struct change change = { .sieve = { inquiry, program } };
	struct check_counts *counts = &inquiry->desk->counts;
	struct sieve *sieve = &change.sieve;
	struct divergences found;
	int error;

	divergences_find(trials, &found);
	counts->values += found.compared;
	counts->cut_short += found.is_cut_short;
	error = found.count ? gather_suspects(sieve, &found, suspicion) : 0;
	if (error || !sieve->count)
		return error;
	error = inquiry_begin(inquiry, program) ?: sieve_by_jitter(sieve, trials, JITTERED_RUNS);
	error = error ?: retry_log(sieve, &found);
	error = error ?: sieve_by_delays(sieve, GUESTS_WARM);
	if (!error && sieve->count) {
		error = confirm(&change);
		/* What an earlier program left in one guest would go on making differences. */
		for (int side = 0; !change.finding && side < NR_SIDES; side++)
			harness_end_epoch(pair_warm(inquiry->pair, side));
	}
	counts->dismissed += !change.finding;
	if (!error && change.finding)
		error = minimize_and_save(inquiry, &change);
	change_free(&change);
	return error;
}
