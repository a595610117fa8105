/* Runs a finding again. */
#ifndef PERFIDY_TRIAGE_REPLAY_H
#define PERFIDY_TRIAGE_REPLAY_H

#include "triage/finding.h"
#include "triage/gaps.h"

#define DIFFERS_FREE_RUNNING "a free-running guest never runs the same way twice"

/*
 * Opens the finding's own guest, or the nearest to it. @options are the finding's, with whatever
 * the user changed. A kernel that has moved is looked for by its hash. *@differs, which the caller
 * frees, gets NULL if the guest is exactly the finding's, and otherwise says why it is not.
 */
int finding_open_guest(const struct finding *finding, const struct vm_options *options,
		       struct harness **harness, char **differs);

/* The violation with the rule and check of @wanted, or else with its known defect; or NULL. */
const struct violation *verdict_find_same(const struct verdict *verdict,
					  const struct violation *wanted);

enum replay_result {
	REPLAY_GONE,
	REPLAY_SHOWS,
	REPLAY_BLOCKED, /* by another failure, or by a step that this kernel skips or refuses */
};

struct replay {
	enum replay_result result;
	struct outcome outcome; /* of the last program that ran */
	const struct violation *violation; /* in the outcome: the same one, or the one in the way */
	struct violation change; /* what that points to, if it is of RULE_CHANGE */
	size_t programs; /* how many ran */
	char obstacle[REASON_SIZE]; /* what blocked it, or "" */
};

/*
 * Runs the example's programs in a fresh guest, as far as the guest lasts. @last, which may be
 * NULL, has the trace and the pause for the last program.
 */
int example_replay(const struct example *example, struct harness *harness,
		   const struct run_options *last, struct replay *replay);

/* The same in the running epoch, which is quicker but proves less. */
int example_run(const struct example *example, struct harness *harness,
		const struct run_options *last, struct replay *replay);

/* How often to try on @harness before saying that a failure is gone. */
unsigned int replay_patience(const struct harness *harness);

/*
 * Runs @program in fresh guests until it fails, at most that often. *@finding gets its first new
 * violation, or else its first known one, and NULL if it does not fail. @gaps gets those of the
 * last run.
 */
int finding_provoke(struct harness *harness, const struct program *program,
		    struct finding **finding, struct gaps *gaps);

#endif
