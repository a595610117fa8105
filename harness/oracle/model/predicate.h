/* One comparison of a filter. For filter.c alone. */
#ifndef PERFIDY_MODEL_PREDICATE_H
#define PERFIDY_MODEL_PREDICATE_H

#include "harness/oracle/model/filter.h"

/* A filter that is being read. */
struct filter {
	const char *at;
	const struct filter_subject *subject;
	struct filter_result result;
	bool is_lost; /* the rest cannot be read */
};

static inline bool filter_goes_on(const struct filter *filter)
{
	return !filter->result.fault && !filter->is_lost;
}

/* Passes over white space, and then over @word if that is next. */
bool filter_take(struct filter *filter, const char *word);

/* Follows parse_pred() and filter_pred_fn_call(), from the name of a field on. */
enum maybe predicate_apply(struct filter *filter);

#endif
