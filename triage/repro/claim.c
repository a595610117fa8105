/* The test of what was measured, and its wording. */
#include <string.h>

#include "triage/repro/draft.h"

struct expectation {
	const char *words;
	const char *test; /* of "value" */
};

static bool is_address(int64_t value)
{
	return value != INT64_MIN && value != INT64_MAX && (value > 10000000 || value < -4096);
}

static const char *c_bound(struct draft *draft, int64_t value)
{
	if (value == INT64_MIN || value == INT64_MAX)
		return value < 0 ? "LLONG_MIN" : "LLONG_MAX";
	return draft_format(draft, "%s%s", value < -4096 ? "(long long)" : "",
			    c_number(draft, value));
}

static struct expectation plain_range(struct draft *draft, const struct claim *claim)
{
	const char *low = c_bound(draft, claim->low), *from = c_number(draft, claim->low);
	const char *high = c_bound(draft, claim->high), *to = c_number(draft, claim->high);

	if (claim->low == claim->high)
		return (struct expectation){ from, draft_format(draft, "value == %s", low) };
	if (claim->high == INT64_MAX)
		return (struct expectation){ draft_format(draft, "at least %s", from),
					     draft_format(draft, "value >= %s", low) };
	if (claim->low == INT64_MIN)
		return (struct expectation){ draft_format(draft, "at most %s", to),
					     draft_format(draft, "value <= %s", high) };
	return (struct expectation){ draft_format(draft, "%s to %s", from, to),
				     draft_format(draft, "value >= %s && value <= %s", low, high) };
}

static struct expectation within_function(struct draft *draft, const struct measure *function)
{
	const char *name =
		draft_format(draft, "%.*s", (int)sizeof(function->symbol), function->symbol);
	const char *size =
		c_looked_up(draft, draft_format(draft, "size_of_%s", name),
			    draft_format(draft, "symbol_size(%s)", draft_literal(draft, name)));

	return (struct expectation){ "an offset within that function",
				     draft_format(draft, "(__u64)value <= %s", size) };
}

/* Some bounds belong to the guest that failed, so the reproducer finds its own. */
static struct expectation expectation_of(struct draft *draft, const struct violation *violation)
{
	const struct claim *claim = &violation->claim;
	struct expectation range = plain_range(draft, claim);

	if (own_bound_of(draft) == BOUND_AGE)
		return (struct expectation){ claim->low ? "from 1 to what the event's age allows" :
							  "at most what the event's age allows",
					     draft_format(draft,
							  "value >= %s && value <= shared->bound",
							  c_bound(draft, claim->low)) };
	if (own_bound_of(draft) == BOUND_CONTENTS)
		return (struct expectation){ "the size of its contents", "value == shared->bound" };
	if (claim->base.kind == MEASURE_TIME && claim->low < 0 && !claim->high)
		return (struct expectation){
			"a time during the step",
			"value >= shared->step_start - shared->base && value <= 0"
		};
	if (claim->base.kind == MEASURE_SYMBOL && violation->rule == RULE_CALLCHAIN && !claim->low)
		return within_function(draft, &claim->base);
	if (claim->seen.kind == MEASURE_RESULT && claim->base.kind == MEASURE_NONE) {
		if (!claim->low && claim->high == INT64_MAX)
			range.words = "success";
		if (claim->low == -4095 && claim->high == -1)
			range.words = "an error";
	}
	return range;
}

void write_claim(struct draft *draft)
{
	const struct claim *claim = &draft->failure->violation->claim;
	struct expectation expected = expectation_of(draft, draft->failure->violation);
	const char *measured = measure_description(draft, &claim->seen);

	if (claim->base.kind != MEASURE_NONE)
		measured = draft_format(draft, "%s, minus %s", measured,
					measure_description(draft, &claim->base));
	else if (claim->seen.kind == MEASURE_RESULT)
		template_use(draft->file, "is_result");
	if (claim->outside) {
		expected.words = draft_format(draft, "anything but %s", expected.words);
		expected.test = draft_format(draft, "!(%s)", expected.test);
	}
	if (is_address(claim->low) || is_address(claim->high))
		template_use(draft->file, "hexadecimal");
	template_use(draft->file, "judge_by_value");
	template_use(draft->file, ".seen");
	template_write(draft->file, SECTION_PROMISE,
		       "#define MEASURED%s%s\n#define EXPECTED \"%s\"\n\n"
		       "static bool is_right(long long value)\n{\n\treturn %s;\n}\n",
		       strlen(measured) > 80 ? " \\\n\t" : " ", draft_literal(draft, measured),
		       expected.words, expected.test);
}
