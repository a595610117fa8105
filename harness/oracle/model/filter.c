#include "harness/oracle/model/filter.h"

#include <ctype.h>
#include <errno.h>

#include "harness/oracle/model/predicate.h"

#define MALFORMED "a malformed filter"

static void refuse(struct filter *filter, const char *fault, int error)
{
	if (filter_goes_on(filter))
		filter->result = (struct filter_result){ .fault = fault, .error = error };
}

/* Follows calc_stack(), whose own small codes come out as errnos. */
static void check_balance(struct filter *filter)
{
	char quote = 0;
	int open = 0;

	for (const char *at = filter->at; *at && open >= 0; at++) {
		if (quote)
			quote = *at == quote ? 0 : quote;
		else if (*at == '"' || *at == '\'')
			quote = *at;
		else
			open += (*at == '(') - (*at == ')');
	}
	if (open || quote)
		refuse(filter, MALFORMED, open < 0 ? EPERM : quote ? ESRCH : ENOENT);
}

static enum maybe any_of(struct filter *filter);

static enum maybe operand(struct filter *filter)
{
	enum maybe value;

	if (filter_take(filter, "(")) {
		value = any_of(filter);
		if (!filter_take(filter, ")"))
			refuse(filter, MALFORMED, EPERM);
		return value;
	}
	if (*filter->at == '!' && filter->at[1] != '=' && filter->at[1] != '~') {
		filter->at++;
		return maybe_not(operand(filter));
	}
	if (!*filter->at)
		refuse(filter, "an incomplete filter", EINVAL);
	else if (!isalnum((unsigned char)*filter->at) && *filter->at != '_')
		refuse(filter, MALFORMED, EPERM);
	return filter_goes_on(filter) ? predicate_apply(filter) : MAYBE;
}

static enum maybe all_of(struct filter *filter)
{
	enum maybe value = operand(filter);

	while (filter_goes_on(filter) && filter_take(filter, "&&")) {
		enum maybe next = operand(filter);

		value = MIN(value, next);
	}
	return value;
}

static enum maybe any_of(struct filter *filter)
{
	enum maybe value = all_of(filter);

	while (filter_goes_on(filter) && filter_take(filter, "||")) {
		enum maybe next = all_of(filter);

		value = MAX(value, next);
	}
	return value;
}

/* Follows predicate_parse() and filter_match_preds(). */
struct filter_result filter_apply(const char *text, const struct filter_subject *subject)
{
	struct filter filter = { .at = text, .subject = subject };
	enum maybe passes;

	check_balance(&filter);
	passes = any_of(&filter);
	if (!filter_take(&filter, "") || *filter.at)
		refuse(&filter, MALFORMED, EPERM);
	filter.result.passes = filter_goes_on(&filter) ? passes : MAYBE;
	return filter.result;
}
