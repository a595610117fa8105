#include "triage/repro/claim.h"

#include <string.h>

#include "triage/repro/bounds.h"
#include "triage/repro/fit.h"
#include "triage/repro/meanings.h"
#include "triage/repro/values.h"

#define MAX_ERRNO 4095

struct expectation {
	const char *words;
	const char *low, *high; /* as C, or NULL if there is no such bound */
};

static bool is_address(int64_t value)
{
	return value != INT64_MIN && value != INT64_MAX && (value > 10000000 || value < -MAX_ERRNO);
}

static const char *c_bound(struct writer *writer, int64_t value)
{
	if (value == INT64_MIN || value == INT64_MAX)
		return NULL;
	return writer_format(writer, "%s%s", value < -4096 ? "(long long)" : "",
			     c_number(writer, value));
}

static struct expectation range_of(struct writer *writer, int64_t low, int64_t high)
{
	struct expectation range = { .low = c_bound(writer, low), .high = c_bound(writer, high) };
	const char *from = c_number(writer, low), *to = c_number(writer, high);

	if (low == high)
		range.words = from;
	else if (!range.high)
		range.words = writer_format(writer, "at least %s", from);
	else if (!range.low)
		range.words = writer_format(writer, "at most %s", to);
	else
		range.words = writer_format(writer, "%s to %s", from, to);
	return range;
}

static bool is_a_status(const struct writer *writer)
{
	const struct claim *claim = claim_of(writer);
	int op = step_of(writer, &claim->seen)->op;

	if (claim->seen.kind != MEASURE_RESULT || claim->base.kind != MEASURE_NONE)
		return false;
	return (claim->high < 0 && claim->low >= -MAX_ERRNO) ||
	       (!claim->low && (claim->high == INT64_MAX || op == OP_FORK));
}

static struct expectation status_of(struct writer *writer, const struct claim *claim)
{
	struct expectation range = range_of(writer, claim->low, claim->high);
	const char *name =
		claim->low == claim->high && claim->low ? strerrorname_np(-claim->low) : NULL;

	range.words = name ?: claim->high < 0 ? "an error" : "success";
	if (name)
		range.low = range.high = writer_format(writer, "-%s", name);
	return range;
}

/* Some bounds belong to the guest that failed, so the reproducer finds its own. */
static struct expectation expectation_of(struct writer *writer)
{
	const struct violation *violation = writer->failure->violation;
	const struct claim *claim = &violation->claim;
	int side = writer->is_plain && noise_of(writer) && is_about_an_amount(writer) ?
			   broken_side(writer) :
			   0;

	if (own_bound_of(writer) == BOUND_AGE)
		return (struct expectation){ claim->low > 0 ?
						     "from 1 to what the event's age allows" :
						     "at most what the event's age allows",
					     claim->low > 0 ? "1" : NULL, c_kept(writer, "bound") };
	if (own_bound_of(writer) == BOUND_CONTENTS)
		return (struct expectation){ "the size of its contents", c_kept(writer, "bound"),
					     c_kept(writer, "bound") };
	if (claim_is_about_the_step(claim))
		return (struct expectation){ "a time during the step",
					     writer_format(writer, "%s - %s",
							   c_kept(writer, "step_start"),
							   c_kept(writer, "base")),
					     "0" };
	if (claim->base.kind == MEASURE_SYMBOL && violation->rule == RULE_CALLCHAIN &&
	    !claim->low) {
		const char *name = symbol_of(writer, &claim->base);
		const char *size = c_looked_up(
			writer, writer_format(writer, "size_of_%s", name),
			writer_format(writer, "symbol_size(%s)", writer_literal(writer, name)));

		return (struct expectation){ "an offset within that function", "0",
					     writer_format(writer, "(long long)%s", size) };
	}
	if (is_a_status(writer))
		return status_of(writer, claim);
	/* How much noise there is besides is a fact of the guest. */
	return range_of(writer, side > 0 ? INT64_MIN : claim->low,
			side < 0 ? INT64_MAX : claim->high);
}

static bool is_one_value(const struct expectation *expected)
{
	return expected->low && expected->high && !strcmp(expected->low, expected->high);
}

/* True of a right @value, or with @is_wrong of any other. */
static const char *c_test(struct writer *writer, const struct expectation *expected,
			  const char *value, bool is_wrong)
{
	bool outside = claim_of(writer)->outside != is_wrong;
	const char *low = writer_format(writer, "%s %s %s", value,
					outside ? "<" : ">=", expected->low ?: "LLONG_MIN");
	const char *high = writer_format(writer, "%s %s %s", value,
					 outside ? ">" : "<=", expected->high ?: "");

	if (is_one_value(expected))
		return writer_format(writer, "%s %c= %s", value, outside ? '!' : '=',
				     expected->low);
	if (!expected->low || !expected->high)
		return expected->high ? high : low;
	return writer_format(writer, "%s %s %s", low, outside ? "||" : "&&", high);
}

static const char *expected_words(struct writer *writer, const struct expectation *expected)
{
	return writer_format(writer, "%s%s", claim_of(writer)->outside ? "anything but " : "",
			     expected->words);
}

static const char *quantity_of(struct writer *writer)
{
	const struct claim *claim = claim_of(writer);
	const char *seen = measure_meaning(writer, &claim->seen);

	if (claim->base.kind == MEASURE_NONE)
		return seen;
	if (claim->base.kind == claim->seen.kind && claim->base.step < claim->seen.step)
		return writer_format(writer, "%s, minus its earlier value", seen);
	if (claim->base.kind == MEASURE_ID && claim->base.object == claim->seen.object)
		return writer_format(writer, "%s, minus that event's id", seen);
	return writer_format(writer, "%s, minus %s", seen, measure_meaning(writer, &claim->base));
}

static bool is_hexadecimal(const struct claim *claim)
{
	return !claim->is_timed && (is_address(claim->low) || is_address(claim->high));
}

void write_claim(struct writer *writer)
{
	const struct claim *claim = claim_of(writer);
	const struct expectation expected = expectation_of(writer);
	const char *measured = quantity_of(writer);

	if (claim->base.kind == MEASURE_NONE && claim->seen.kind == MEASURE_RESULT)
		template_use(writer->file, "is_result");
	if (is_hexadecimal(claim))
		template_use(writer->file, "hexadecimal");
	template_use(writer->file, "judge_by_value");
	template_use(writer->file, ".seen");
	template_write(writer->file, SECTION_PROMISE,
		       "#define MEASURED%s%s\n#define EXPECTED \"%s\"\n\n"
		       "static bool is_right(long long value)\n{\n\treturn %s;\n}\n",
		       strlen(measured) > 80 ? " \\\n\t" : " ", writer_literal(writer, measured),
		       expected_words(writer, &expected),
		       c_test(writer, &expected, "value", false));
}

static void write_expects(struct writer *writer, const struct expectation *expected)
{
	const char *text = writer_literal(writer, quantity_of(writer));
	const char *log = writer_format(writer, "\n\tTH_LOG(%s%s)",
					strchr(text, '%') ? "\"%s\", " : "", text);
	bool outside = claim_of(writer)->outside;

	if (is_one_value(expected)) {
		write_statement(writer, "EXPECT_%s(%s, seen)%s", outside ? "NE" : "EQ",
				expected->low, log);
	} else if (outside || (!expected->low && !expected->high)) {
		write_statement(writer, "EXPECT_TRUE(%s)%s",
				c_test(writer, expected, "seen", false), log);
	} else {
		if (expected->low)
			write_statement(writer, "EXPECT_GE(seen, %s)%s", expected->low, log);
		if (expected->high)
			write_statement(writer, "EXPECT_LE(seen, %s)%s", expected->high, log);
	}
}

void write_plain_check(struct writer *writer)
{
	const struct expectation expected = expectation_of(writer);
	bool has_bound = own_bound_of(writer) != BOUND_STORED, is_status = is_a_status(writer);

	/* A measure that no step has taken is a damaged finding's. */
	writer->is_unfit |=
		!is_declared(writer, "seen") ||
		(claim_of(writer)->base.kind != MEASURE_NONE && !is_declared(writer, "base"));
	if (claim_of(writer)->base.kind != MEASURE_NONE)
		write_statement(writer, "seen -= base");
	if (writer->can_assert) {
		write_expects(writer, &expected);
		return;
	}
	write_statement(writer,
			"printf(\"%%s: %%s: expected %s%s, seen %s\\n\", %s ? \"PASS\" : \"FAIL\", "
			"%s, %s%s)",
			expected_words(writer, &expected), has_bound ? " (%lld)" : "",
			is_status				       ? "%s" :
			!has_bound && is_hexadecimal(claim_of(writer)) ? "%#llx" :
									 "%lld",
			c_test(writer, &expected, "seen", false),
			writer_literal(writer, quantity_of(writer)), has_bound ? "bound, " : "",
			is_status ? "seen < 0 ? strerror(-seen) : \"success\"" : "seen");
	write_statement(writer, "return %s", c_test(writer, &expected, "seen", true));
}
