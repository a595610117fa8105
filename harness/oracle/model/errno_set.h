/* What a call may return. */
#ifndef PERFIDY_MODEL_ERRNO_SET_H
#define PERFIDY_MODEL_ERRNO_SET_H

#include "harness/base/util.h"
#include "harness/oracle/model/cause.h"

/*
 * The model makes a call's checks in the kernel's order, but that order is no promise: a call with
 * two faults may give the errno of either. With no fault and nothing tolerated or unspecified, it
 * must succeed.
 */
struct errno_set {
	bool is_promised; /* the model speaks for this call at all */
	const char *fault; /* the first reason why it must fail, or NULL */
	int errors[16];
	unsigned int count;
	uint64_t tolerated[3]; /* as bits: errnos that it may give, but need not */
	enum cause unspecified; /* why it may fail in other ways too */
	enum cause unknown; /* why not even the faults are certain */
	bool fits_no_order; /* of a race: in none do all its calls give what they may */
};

static inline bool errno_set_is_exact(const struct errno_set *set)
{
	return !(set->tolerated[0] | set->tolerated[1] | set->tolerated[2]);
}

static inline bool errno_set_admits(const struct errno_set *set, int64_t result)
{
	uint64_t error = -(uint64_t)result;

	if (result >= 0)
		return !set->fault;
	for (unsigned int i = 0; i < set->count; i++) {
		if (error == (uint64_t)set->errors[i])
			return true;
	}
	return set->unspecified ||
	       (error < 8 * sizeof(set->tolerated) && set->tolerated[error / 64] >> error % 64 & 1);
}

#endif
