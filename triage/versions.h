/* On which released kernels a finding shows, and between which two it comes and goes. */
#ifndef PERFIDY_TRIAGE_VERSIONS_H
#define PERFIDY_TRIAGE_VERSIONS_H

#include <jansson.h>

#include "harness/base/util.h"

enum version_result {
	VERSION_UNTRIED,
	VERSION_BAD,
	VERSION_GOOD,
	VERSION_UNTESTED, /* it was tried, and could not tell */
	NR_VERSION_RESULTS
};

extern const char *const version_result_names[NR_VERSION_RESULTS];

struct version {
	char name[32]; /* upstream's, as in "6.12.43" */
	enum version_result result;
};

/* Oldest first. Start from a zeroed struct, and free the list. */
struct versions {
	struct version *list;
	size_t count;
};

/*
 * The entry for the number at the start of @release, such as "6.12.43-1" or a "uname -r". A new one
 * is untried, and moves the others. NULL if there is no such number.
 */
struct version *versions_add(struct versions *versions, const char *release);

/* Sets @version->result, or gives a negative errno to stop the search. */
typedef int version_test(struct version *version, void *context);

/*
 * From @from, which is bad, goes series by series in each direction until one is good, and then
 * bisects. It tries only entries that are untried.
 */
int versions_search(struct versions *versions, struct version *from, version_test *test,
		    void *context);

/* The nearest good entry before (-1) or after (1) @from, and the bad one beside it. */
struct version_edge {
	const struct version *good, *bad; /* both NULL if there is none */
};

struct version_edge versions_edge(const struct versions *versions, const struct version *from,
				  int direction);

/* An array of { version, result }, without the untried ones. */
json_t *versions_to_json(const struct versions *versions);
bool versions_from_json(json_t *json, struct versions *versions); /* false if it is damaged */

#endif
