/* One pass over a program: the model follows each block, and then the rules look at it. */
#ifndef PERFIDY_ORACLE_PASS_H
#define PERFIDY_ORACLE_PASS_H

#include "harness/oracle/evidence.h"
#include "harness/oracle/reply/observations.h"
#include "harness/oracle/verdict.h"

struct pass {
	const struct evidence *evidence;
	const struct observations *observations;
	const struct facts *facts;
	FILE *trace, *expectations; /* each may be NULL */
};

/*
 * Fills in @verdict, with a model that imitates the defects in @variants. Gives the variants whose
 * preconditions the program met, imitated or not. Both are sets of enum variant, as bits.
 */
variant_set pass_judge(const struct pass *pass, variant_set variants, struct verdict *verdict);

#endif
