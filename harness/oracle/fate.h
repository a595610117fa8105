/* What became of each step, so that a verdict can say what it did not test. */
#ifndef PERFIDY_ORACLE_FATE_H
#define PERFIDY_ORACLE_FATE_H

#include "harness/program/facts.h"
#include "harness/program/program.h"

enum fate_kind {
	FATE_NOT_REACHED, /* the run ended before the step did */
	FATE_SUCCEEDED,
	FATE_FAILED, /* the call was made, and gave an error */
	FATE_KILLED, /* its actor got a fatal signal */
	FATE_SKIPPED, /* no call was made */
};

struct fate {
	enum fate_kind kind;
	int error; /* of FATE_FAILED: a positive errno */
	/* Of FATE_SKIPPED: the earlier step that did not make what this one names, or NONE. */
	int cause;
	/* It, or its cause, was skipped or refused for want of a feature of the kernel. */
	bool lacks_feature;
	bool misses_switch; /* it has a switch point, and was not held there; the harness sets this
			     */
};

struct observations;

/* Fills in one fate for each step of @program. */
void fates_find(const struct program *program, const struct observations *observations,
		const struct facts *facts, struct fate *fates);

/*
 * Why step @index did not succeed, as in "skipped: this kernel lacks uprobes"; NULL if it did. The
 * caller frees it.
 */
char *fate_describe(const struct program *program, const struct facts *facts,
		    const struct fate *fates, unsigned int index);

#endif
