/*
 * A program is a repeat of a finding if it breaks the same check and has all of that finding's
 * features. That could hide a second bug behind the first, so a few repeats, ever more rarely, are
 * minimized all the same.
 */
#ifndef PERFIDY_TRIAGE_REPEATS_H
#define PERFIDY_TRIAGE_REPEATS_H

#include "triage/store.h"

/* The finding that a program with @features repeats, or NULL. */
struct finding *find_repeated(const struct finding_list *findings,
			      const struct violation *violation, const char *features);

/* Whether the repeat with this number is one of those to minimize. */
bool is_due_for_audit(const struct violation *violation, uint64_t repeats);

/* Whether the violation's check may have one more folder. */
bool has_room_for(const struct finding_list *findings, const struct violation *violation);

bool is_absorbed(const struct finding_list *findings, const struct finding *finding);

/* The older finding that @better would displace from the list, or NULL. */
const struct finding *find_displaced(const struct finding_list *findings,
				     const struct finding *better);

#endif
