#include "harness/oracle/fate.h"

#include <string.h>

#include "harness/oracle/model/versions.h"
#include "harness/oracle/reply/observations.h"
#include "harness/program/encode.h"

#define MAX_ERRNO 4095

/* Something that a step names, and that an earlier step has to make. */
struct need {
	enum object kind;
	int number;
};

#define MAX_NEEDS (OBJECT_PROBE * MAX_MENTIONS)

static unsigned int needs_of(const struct step *step, struct need *needs)
{
	unsigned int count = 0;

	for_each_named_kind(kind) {
		int32_t *found[MAX_MENTIONS];
		unsigned int named = step_mentions(step, kind, found);

		/* The first actor is there from the start. */
		for (unsigned int i = ops[step->op].makes == kind; i < named; i++) {
			if (kind != OBJECT_ACTOR || *found[i])
				needs[count++] = (struct need){ .kind = kind, .number = *found[i] };
		}
	}
	return count;
}

/* The step before @end that made it, or else the first that tried to; NONE if none did. */
static int maker_of(const struct program *program, const struct fate *fates, unsigned int end,
		    const struct need *need)
{
	int maker = NONE;

	for (unsigned int i = 0; i < end; i++) {
		if (step_makes(&program->steps[i], need->kind) == need->number &&
		    (maker == NONE || fates[i].kind == FATE_SUCCEEDED))
			maker = i;
	}
	return maker;
}

/* False if all that step @index names was made. */
static bool find_unmet_need(const struct program *program, const struct fate *fates,
			    unsigned int index, struct need *unmet, int *maker)
{
	struct need needs[MAX_NEEDS];
	unsigned int count = needs_of(&program->steps[index], needs);

	for (unsigned int i = 0; i < count; i++) {
		*unmet = needs[i];
		*maker = maker_of(program, fates, index, unmet);
		if (*maker == NONE || fates[*maker].kind != FATE_SUCCEEDED)
			return true;
	}
	*maker = NONE;
	return false;
}

/* What the kernel lacks for a step that it has refused, or NULL. */
static const char *lack_behind_refusal(const struct step *step, const struct facts *facts)
{
	uint32_t type = step->attr.type;

	if (ops[step->op].has_attr && kernel_predates(facts, step))
		return "what the attr asks for";
	if (step->by_fd && kernel_has(facts, LINKS_BY_PATH_FD) != YES)
		return "links by descriptor";
	if (step->op != OP_OPEN)
		return NULL;
	if ((type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW) &&
	    !facts->has[FEATURE_HARDWARE])
		return features[FEATURE_HARDWARE].description;
	if (type == PERF_TYPE_BREAKPOINT && !facts->has[FEATURE_BREAKPOINT])
		return features[FEATURE_BREAKPOINT].description;
	if (type == TYPE_KPROBE && *step->text && !symbols_address(&facts->symbols, step->text))
		return step->text;
	return step->cpu == 1 && !facts->has[FEATURE_SMP] ? features[FEATURE_SMP].description :
							    NULL;
}

void fates_find(const struct program *program, const struct observations *observations,
		const struct facts *facts, struct fate *fates)
{
	for (unsigned int i = 0; i < program->count; i++) {
		const struct observed_step *seen = &observations->steps[i];
		const struct step *step = &program->steps[i];
		struct fate *fate = &fates[i];
		struct need unmet;

		*fate = (struct fate){ .kind = FATE_NOT_REACHED, .cause = NONE };
		if (i >= observations->count)
			continue;
		if (seen->status == STEP_KILLED) {
			fate->kind = FATE_KILLED;
		} else if (seen->status == STEP_SKIPPED) {
			fate->kind = FATE_SKIPPED;
			fate->lacks_feature = !step_is_supported(step, facts);
			if (!fate->lacks_feature &&
			    find_unmet_need(program, fates, i, &unmet, &fate->cause))
				fate->lacks_feature =
					fate->cause != NONE && fates[fate->cause].lacks_feature;
		} else if (seen->result < 0 && seen->result >= -MAX_ERRNO && step->op != OP_HIT) {
			fate->kind = FATE_FAILED;
			fate->error = -seen->result;
			fate->lacks_feature = lack_behind_refusal(step, facts);
		} else {
			fate->kind = FATE_SUCCEEDED;
		}
	}
}

/* The one feature with which the step would have run. */
static const char *missing_feature(const struct step *step, const struct facts *facts)
{
	for (int i = 0; i < FEATURE_COUNT; i++) {
		struct facts with = *facts;

		with.has[i] = true;
		if (step_is_supported(step, &with))
			return features[i].description;
	}
	if (step->insn)
		return "such an instruction in the functions that are searched";
	if (step->op == OP_MIGRATE)
		return "that CPU";
	return *step->text ? step->text : "what it needs";
}

static char *describe_skip(const struct program *program, const struct facts *facts,
			   const struct fate *fates, unsigned int index)
{
	const struct step *step = &program->steps[index];
	struct need unmet;
	int maker;

	if (step->op >= facts->op_count)
		return xstrdup("skipped: the finding's guest is older than this operation");
	if (!step_is_supported(step, facts))
		return xasprintf("skipped: this kernel lacks %s", missing_feature(step, facts));
	if (!find_unmet_need(program, fates, index, &unmet, &maker))
		return xstrdup(step->op == OP_OPEN || step->op == OP_FORK ?
				       "skipped: its name is in use, or what it names is gone" :
				       "skipped: what it names is gone, or in no state for it");
	if (maker == NONE)
		return xasprintf("skipped: no earlier \"%s\" makes %s",
				 ops[object_maker(unmet.kind)].name,
				 name_of(object_names(unmet.kind), unmet.number));
	return xasprintf("skipped: step %d did not make %s", maker + 1,
			 name_of(object_names(unmet.kind), unmet.number));
}

char *fate_describe(const struct program *program, const struct facts *facts,
		    const struct fate *fates, unsigned int index)
{
	const struct fate *fate = &fates[index];
	const char *lack;

	switch (fate->kind) {
	case FATE_NOT_REACHED:
		return xstrdup("not reached");
	case FATE_FAILED:
		lack = lack_behind_refusal(&program->steps[index], facts);
		return xasprintf("failed: %s%s%s", strerrorname_np(fate->error) ?: "unknown error",
				 lack ? ", as this kernel lacks " : "", lack ?: "");
	case FATE_KILLED:
		return xstrdup("killed its actor");
	case FATE_SKIPPED:
		return describe_skip(program, facts, fates, index);
	default:
		return NULL;
	}
}
