/* The language of event filters, after kernel/trace/trace_events_filter.c. */
#ifndef PERFIDY_MODEL_FILTER_H
#define PERFIDY_MODEL_FILTER_H

#include "harness/oracle/model/entry.h"
#include "harness/oracle/model/range.h"
#include "harness/oracle/model/variants.h"
#include "harness/program/facts.h"

/* What a filter is applied to. Only the first two are needed to tell whether it is valid. */
struct filter_subject {
	const struct facts *facts;
	const char *layout; /* see fields.h; NULL if it is not known */
	const struct entry *entry; /* or NULL */
	const char *comm; /* or NULL */
	int cpu; /* or NONE */
	variant_set variants; /* to imitate */
};

struct filter_result {
	const char *fault; /* why it must be refused, or NULL */
	int error; /* what the kernel gives for that, if not EINVAL */
	enum cause unsure; /* why it may be refused although it has no fault */
	bool reads_kernel_string; /* through a pointer in the entry */
	enum maybe passes;
	variant_set variants_met;
};

struct filter_result filter_apply(const char *text, const struct filter_subject *subject);

#endif
