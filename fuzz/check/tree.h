/* Has kernel/pair build the two kernels of a working tree. */
#ifndef PERFIDY_CHECK_TREE_H
#define PERFIDY_CHECK_TREE_H

#include "fuzz/check/request.h"

struct built_pair {
	char *kernels[NR_SIDES], *vmlinuxes[NR_SIDES];
	char *diff;
};

/* Sets the kernels and the diff of @request, which then points into @built. Free
 * that either way. */
int tree_build(struct check_request *request, struct built_pair *built);
void built_pair_free(struct built_pair *built);

#endif
