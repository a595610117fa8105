/* The stored form of an example. Kinds go by name, so that the enums may change. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/json.h"
#include "triage/document.h"
#include "triage/example.h"

static const char *const measure_names[] = {
	[MEASURE_NONE] = "none",
	[MEASURE_RESULT] = "result",
	[MEASURE_SIGNAL] = "signal",
	[MEASURE_DATA] = "data",
	[MEASURE_RECORDS] = "records",
	[MEASURE_RECORD] = "record",
	[MEASURE_MALFORMED] = "malformed",
	[MEASURE_POKE_BREAKS] = "poke_breaks",
	[MEASURE_RUNS] = "runs",
	[MEASURE_STATE] = "state",
	[MEASURE_SIGIO] = "sigio",
	[MEASURE_TRAP] = "trap",
	[MEASURE_ID] = "id",
	[MEASURE_PID] = "pid",
	[MEASURE_TID] = "tid",
	[MEASURE_CGROUP] = "cgroup",
	[MEASURE_SYMBOL] = "symbol",
	[MEASURE_TIME] = "time",
	[MEASURE_PAGE] = "page",
	[MEASURE_SAMPLED] = "sampled",
};
_Static_assert(ARRAY_SIZE(measure_names) == MEASURE_SAMPLED + 1, "each measure needs a name");

#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%s", text)

static json_t *measure_to_json(const struct measure *measure)
{
	return json_pack("{ss si si si si si si so}", "kind", measure_names[measure->kind], "step",
			 measure->step, "object", measure->object, "type", measure->type, "index",
			 measure->index, "offset", measure->offset, "size", measure->size, "symbol",
			 json_from_text(measure->symbol));
}

json_t *likeness_to_json(const struct likeness *likeness)
{
	if (likeness->standing == STANDING_NONE)
		return json_null();
	return json_pack("{so ss}", "name", json_from_text(likeness->defect), "standing",
			 known_standing_names[likeness->standing]);
}

static json_t *violation_to_json(const struct violation *violation)
{
	const struct claim *claim = &violation->claim;
	const struct known_defect *known = violation->known;
	json_t *json = json_pack(
		"{ss so so si si so so so sb s{so so sI sI sb}}", "rule",
		rule_names[violation->rule], "check", json_from_text(violation->check), "source",
		json_from_text(violation->source), "step", violation->step, "event",
		violation->event, "expected", json_from_text(violation->expected), "seen",
		json_from_text(violation->seen), "promise", json_from_text(violation->promise),
		"memory_safety", violation->memory_safety, "claim", "seen",
		measure_to_json(&claim->seen), "base", measure_to_json(&claim->base), "low",
		(json_int_t)claim->low, "high", (json_int_t)claim->high, "outside", claim->outside);

	if (claim->is_timed)
		json_object_set_new(json_object_get(json, "claim"), "timed", json_true());
	if (violation->rule == RULE_CHANGE)
		json_object_set_new(json, "precedent",
				    json_pack("[III]", (json_int_t)violation->precedent.key,
					      (json_int_t)violation->precedent.low,
					      (json_int_t)violation->precedent.high));
	if (known)
		json_object_set_new(json, "known",
				    json_pack("{so so sb sb}", "title",
					      json_from_text(known->title), "explanation",
					      json_from_text(known->explanation), "disputed",
					      known->disputed, "arguable", known->arguable));
	if (violation->likeness.standing != STANDING_NONE)
		json_object_set_new(json, "defect", likeness_to_json(&violation->likeness));
	return json;
}

static json_t *entry_to_json(const struct epoch_entry *entry)
{
	json_t *json = json_pack("{so sb}", "program", json_from_text(entry->text), "settle",
				 entry->settle);

	if (entry->timing)
		json_object_set_new(json, "timing", json_integer(entry->timing));
	return json;
}

json_t *example_to_json(const struct example *example)
{
	AUTO_FREE char *digest = xasprintf("%016" PRIx64, example->digest);
	json_t *epoch = json_array();

	for (size_t i = 0; i < example->epoch_count; i++)
		json_array_append_new(epoch, entry_to_json(&example->epoch[i]));
	return json_pack("{so ss ss so so}", "violation", violation_to_json(&example->violation),
			 "digest", digest, "endings", example->endings, "console",
			 json_from_text(example->console), "epoch", epoch);
}

static int measure_from_json(json_t *json, const char *path, struct measure *measure)
{
	const char *name, *symbol;
	int kind;

	if (document_unpack(path, json, "{ss si si si si si si ss}", "kind", &name, "step",
			    &measure->step, "object", &measure->object, "type", &measure->type,
			    "index", &measure->index, "offset", &measure->offset, "size",
			    &measure->size, "symbol", &symbol))
		return -EINVAL;
	kind = name_index(measure_names, ARRAY_SIZE(measure_names), name);
	if (kind < 0 || measure->step < NONE || measure->step >= MAX_STEPS ||
	    measure->object < NONE || measure->object >= MAX_EVENTS)
		return document_damaged(path, "a claim measures something that cannot exist");
	measure->kind = kind;
	COPY_TEXT(measure->symbol, symbol);
	return 0;
}

static int claim_from_json(json_t *json, const char *path, struct claim *claim)
{
	json_int_t low, high;
	json_t *seen, *base;
	int outside;

	if (document_unpack(path, json, "{so so sI sI sb}", "seen", &seen, "base", &base, "low",
			    &low, "high", &high, "outside", &outside))
		return -EINVAL;
	*claim = (struct claim){ .low = low,
				 .high = high,
				 .outside = outside,
				 .is_timed = json_is_true(json_object_get(json, "timed")) };
	return measure_from_json(seen, path, &claim->seen) ?:
		       measure_from_json(base, path, &claim->base);
}

/* @json is NULL if the violation looks like no known defect. */
static int likeness_from_json(json_t *json, const char *path, struct likeness *likeness)
{
	const char *name, *word;
	int standing;

	if (!json)
		return 0;
	if (document_unpack(path, json, "{ss ss}", "name", &name, "standing", &word))
		return -EINVAL;
	standing = name_index(known_standing_names, NR_STANDINGS, word);
	if (standing < 0)
		return document_damaged(path, "no such standing of a known defect");
	likeness->standing = standing;
	COPY_TEXT(likeness->defect, name);
	return 0;
}

/* @violation borrows the strings of @json, and may point to @defect. */
static int violation_from_json(json_t *json, const char *path, struct violation *violation,
			       struct known_defect *defect)
{
	const char *rule_name, *check, *expected, *seen;
	json_t *source, *promise, *claim, *known = NULL;
	int rule, memory_safety, disputed = 0, arguable = 0;

	if (document_unpack(path, json, "{ss ss so si si ss ss so sb so s?o}", "rule", &rule_name,
			    "check", &check, "source", &source, "step", &violation->step, "event",
			    &violation->event, "expected", &expected, "seen", &seen, "promise",
			    &promise, "memory_safety", &memory_safety, "claim", &claim, "known",
			    &known))
		return -EINVAL;
	if (known &&
	    document_unpack(path, known, "{ss ss sb s?b}", "title", &defect->title, "explanation",
			    &defect->explanation, "disputed", &disputed, "arguable", &arguable))
		return -EINVAL;
	rule = name_index(rule_names, ARRAY_SIZE(rule_names), rule_name);
	if (rule < 0 || violation->step < NONE || violation->step > MAX_STEPS)
		return document_damaged(path, "no such rule or step");
	if (rule == RULE_CHANGE &&
	    document_unpack(path, json, "{s[III]}", "precedent", &violation->precedent.key,
			    &violation->precedent.low, &violation->precedent.high))
		return -EINVAL;
	defect->disputed = disputed;
	defect->arguable = arguable;
	violation->rule = rule;
	violation->source = json_string_value(source);
	violation->promise = json_string_value(promise);
	violation->memory_safety = memory_safety;
	violation->known = known ? defect : NULL;
	COPY_TEXT(violation->check, current_wording(check));
	COPY_TEXT(violation->expected, expected);
	COPY_TEXT(violation->seen, seen);
	return likeness_from_json(json_object_get(json, "defect"), path, &violation->likeness) ?:
		       claim_from_json(claim, path, &violation->claim);
}

static int epoch_from_json(json_t *json, const char *path, struct example *view)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));

	for (size_t i = 0; i < json_array_size(json); i++) {
		struct parse_error cause;
		json_int_t timing = 0;
		char *text;
		int settle;

		if (document_unpack(path, json_array_get(json, i), "{ss sb s?I}", "program", &text,
				    "settle", &settle, "timing", &timing))
			return -EINVAL;
		if (!program_parse(text, strlen(text), program, &cause))
			return log_error(EINVAL, "%s: damaged: line %u of program %zu: %s", path,
					 cause.line, i + 1, cause.message);
		*ARRAY_APPEND(view->epoch, view->epoch_count) =
			(struct epoch_entry){ text, settle, timing };
	}
	return view->epoch_count ? 0 : document_damaged(path, "it holds no program");
}

int example_from_json(json_t *json, const char *path, struct example *example)
{
	struct known_defect defect = { 0 };
	struct example view = { 0 };
	json_t *violation, *epoch;
	const char *digest;
	int error = document_unpack(path, json, "{so ss ss ss so}", "violation", &violation,
				    "digest", &digest, "endings", &view.endings, "console",
				    &view.console, "epoch", &epoch);

	error = error ?: violation_from_json(violation, path, &view.violation, &defect);
	error = error ?: epoch_from_json(epoch, path, &view);
	if (!error) {
		view.digest = strtoull(digest, NULL, 16);
		example_copy(example, &view);
	}
	free(view.epoch);
	return error;
}
