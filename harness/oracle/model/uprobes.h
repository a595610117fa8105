/* In which address spaces a uprobe fires. */
#ifndef PERFIDY_MODEL_UPROBES_H
#define PERFIDY_MODEL_UPROBES_H

#include "harness/oracle/model/model.h"

/* Follows uprobe_perf_filter(): whether @event has a claim on @actor's address space. */
enum maybe uprobe_covers(const struct model *model, const struct event *event, int actor);

/* Follows uprobe_multi_link_filter(). A kprobe_multi link covers everyone. */
enum maybe link_covers(const struct model *model, const struct prog *prog, int actor);

/* A uprobe_multi link finds its address space through the first thread, by a known defect. */
void find_links_without_leader(struct model *model);

/* By a known defect, MADV_DONTNEED discards the page with the breakpoints, and nothing sets them
 * anew. */
void drop_breakpoints(struct model *model);

/* Whether the program has had a return probe on @target; on any, for the second. */
bool may_hook_return(const struct model *model, int target);
bool may_hook_returns(const struct model *model);

/* Follows handler_chain(): whether the kernel hooks this call's return for anyone at all. */
enum maybe return_is_hooked(const struct model *model, const struct hit *hit);

#endif
