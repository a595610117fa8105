/* The programs that multi-probe links and sessions run. */
#ifndef PERFIDY_ORACLE_MODEL_LINKS_H
#define PERFIDY_ORACLE_MODEL_LINKS_H

#include "harness/oracle/model/model.h"

/* Follows uprobe_prog_run() and kprobe_multi_link_prog_run(). */
void run_links(struct model *model, const struct hit *hit);

/* Whether a link may run its program at other times than the hits. */
bool link_is_async(const struct direct_link *link);

#endif
