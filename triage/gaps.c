#include "triage/gaps.h"

#include "harness/base/json.h"
#include "triage/repro/endings.h"

static const struct fate *fate_of(const struct attempt *attempt, unsigned int index)
{
	return &attempt->verdict->fates[index];
}

/* A kernel that cannot fail allocations runs such a step as a plain one. */
static bool lacks_injection(const struct attempt *attempt, unsigned int index)
{
	return attempt->program->steps[index].fail && !attempt->facts->has[FEATURE_FAIL_NTH];
}

static char *describe(const struct attempt *attempt, unsigned int index)
{
	const char *op = ops[attempt->program->steps[index].op].name;
	AUTO_FREE char *fate =
		fate_describe(attempt->program, attempt->facts, attempt->verdict->fates, index);

	if (!fate && lacks_injection(attempt, index))
		return xasprintf("step %u (%s) skipped its fail=: this kernel lacks %s", index + 1,
				 op, features[FEATURE_FAIL_NTH].description);
	if (!fate && fate_of(attempt, index)->misses_switch)
		return xasprintf("step %u (%s) was not held at its switch point, %s", index + 1, op,
				 attempt->program->steps[index].switch_point);
	return xasprintf("step %u (%s) %s", index + 1, op, fate ?: "succeeded");
}

char *first_lack(const struct attempt *attempt)
{
	for (unsigned int i = 0; i < attempt->program->count; i++) {
		if (fate_of(attempt, i)->lacks_feature || lacks_injection(attempt, i))
			return describe(attempt, i);
	}
	return NULL;
}

/* A multi-probe or raw tracepoint link is a source of hits, as an event is. */
static bool opens_source(const struct step *step)
{
	return step->op == OP_OPEN || step->op == OP_LINK_MULTI || step->op == OP_LINK_RAW;
}

/*
 * The step that best explains why no event was opened, or NONE if the program tested something all
 * the same: a refused open tests the contract, unless the kernel is too old for it.
 */
static int find_blocker(const struct attempt *attempt)
{
	int lacking = NONE, skipped = NONE;
	bool tried_open = false, tried_any = false;

	for (unsigned int i = 0; i < attempt->program->count; i++) {
		const struct fate *fate = fate_of(attempt, i);
		bool opens = opens_source(&attempt->program->steps[i]);

		if (opens && fate->kind == FATE_SUCCEEDED)
			return NONE;
		if (lacking == NONE && fate->lacks_feature)
			lacking = i;
		if (skipped == NONE && opens && fate->kind == FATE_SKIPPED)
			skipped = fate->cause == NONE ? (int)i : fate->cause;
		tried_open |= opens && fate->kind != FATE_SKIPPED;
		tried_any |= fate->kind != FATE_SKIPPED;
	}
	if (lacking != NONE)
		return lacking;
	if (skipped != NONE && !tried_open)
		return skipped;
	return tried_any ? NONE : 0;
}

static char *why_untested(const struct attempt *attempt)
{
	unsigned int count = attempt->program->count;
	AUTO_FREE char *cause = NULL;
	int blocker;

	if (!count)
		return xstrdup("it has no steps");
	if (fate_of(attempt, count - 1)->kind == FATE_NOT_REACHED)
		return xstrdup("the guest's report ends before the program does");
	blocker = find_blocker(attempt);
	if (blocker == NONE)
		return NULL;
	cause = describe(attempt, blocker);
	return xasprintf("no event was opened: %s", cause);
}

void gaps_find(const struct attempt *attempt, struct gaps *gaps)
{
	AUTO_FREE char *untested = attempt->verdict->count ? NULL : why_untested(attempt);

	snprintf(gaps->untested, sizeof(gaps->untested), "%s", untested ?: "");
	gaps->count = 0;
	for (unsigned int i = 0; i < attempt->program->count; i++) {
		const struct fate *fate = fate_of(attempt, i);
		struct gap *gap = &gaps->skipped[gaps->count];
		AUTO_FREE char *reason = NULL;

		if (fate->kind != FATE_SKIPPED && !fate->lacks_feature &&
		    !(fate->kind == FATE_SUCCEEDED &&
		      (lacks_injection(attempt, i) || fate->misses_switch)))
			continue;
		reason = describe(attempt, i);
		gap->step = i;
		snprintf(gap->reason, sizeof(gap->reason), "%s", reason);
		gaps->count++;
	}
}

void gaps_print(FILE *out, const struct gaps *gaps)
{
	for (unsigned int i = 0; i < gaps->count; i++)
		print_safely(out, "  %s\n", gaps->skipped[i].reason);
}

void gaps_note(const char *path, const struct gaps *gaps)
{
	if (gaps->count)
		log_note("%s: %u step%s skipped:", path, gaps->count,
			 gaps->count == 1 ? " was" : "s were");
	gaps_print(stderr, gaps);
}

void gaps_add_to_json(const struct gaps *gaps, json_t *object)
{
	json_t *skipped = json_array();

	for (const struct gap *gap = gaps->skipped; gap < gaps->skipped + gaps->count; gap++)
		json_array_append_new(skipped, json_pack("{si so}", "step", gap->step + 1, "reason",
							 json_from_text(gap->reason)));
	json_object_set_new(object, "skipped", skipped);
	json_object_set_new(object, "untested",
			    json_from_text(*gaps->untested ? gaps->untested : NULL));
}

/* Where the violation is the step's own result, a fix has to change how the step ends. */
static bool gives_promised_result(const struct fate *fate, const struct claim *claim)
{
	bool must_fail = claim->high < 0 && !claim->outside;

	return !fate->lacks_feature && fate->kind == (must_fail ? FATE_FAILED : FATE_SUCCEEDED);
}

/* Whether step @index did less in this run than when it had @ending. */
static bool falls_short(const struct attempt *attempt, unsigned int index, enum ending ending,
			const struct example *example)
{
	const struct step *step = &attempt->program->steps[index];
	const struct claim *claim = &example->violation.claim;
	const struct fate *fate = fate_of(attempt, index);

	if (ending == ENDING_SKIPPED)
		return false;
	if (lacks_injection(attempt, index) && (example->is_minimal || ending == ENDING_UNKNOWN))
		return true;
	if (claim->seen.kind == MEASURE_RESULT && claim->seen.step == (int)index &&
	    example->violation.rule == RULE_CONTRACT)
		return !gives_promised_result(fate, claim);
	/* How the step ends may be the very thing that has changed. */
	if (example->violation.rule == RULE_CHANGE && example->violation.step == (int)index)
		return false;
	switch (ending) {
	case ENDING_SUCCEEDED:
		return fate->kind != FATE_SUCCEEDED;
	case ENDING_FAILED:
		/* An injected failure that no longer strikes leaves the error path untried. */
		return fate->kind == FATE_SKIPPED || (step->fail && fate->kind == FATE_SUCCEEDED);
	case ENDING_KILLED:
		return fate->kind == FATE_SKIPPED || fate->kind == FATE_FAILED;
	default:
		/* The kernel died in this step. To refuse the call may be the fix. */
		return fate->lacks_feature || (fate->kind == FATE_SKIPPED && !step->race);
	}
}

char *why_not_repeated(const struct attempt *attempt, const struct example *example)
{
	static const char *const before[] = {
		[ENDING_UNKNOWN] = "was made",
		[ENDING_SUCCEEDED] = "succeeded",
		[ENDING_FAILED] = "failed",
		[ENDING_KILLED] = "was made",
	};
	const struct program *program = attempt->program;
	enum ending endings[MAX_STEPS];

	endings_parse(example->endings, endings);
	for (unsigned int first = 0, end; first < program->count; first = end) {
		end = program_block_end(program, first);
		for (unsigned int i = first; i < end; i++) {
			AUTO_FREE char *now = NULL;

			if (!falls_short(attempt, i, endings[i], example))
				continue;
			now = describe(attempt, i);
			return xasprintf("%s; where the failure showed, it %s", now,
					 before[endings[i]]);
		}
		/* What follows the violation, or the kernel's death, had no part in it. */
		if (endings[end - 1] == ENDING_UNKNOWN ||
		    (example->violation.step >= 0 && example->violation.step < (int)end))
			break;
	}
	return NULL;
}
