/* Scheduling: how events move between OFF, INACTIVE and ACTIVE. */
#ifndef PERFIDY_MODEL_SCHED_H
#define PERFIDY_MODEL_SCHED_H

#include "harness/oracle/model/model.h"

/* Follow __perf_event_task_sched_in() and _out(). The EXECUTOR has no context of its own. */
void task_sched_in(struct model *model, int actor);
void task_sched_out(struct model *model, int actor);

/* Follows ctx_resched(). It does nothing to a context that is not active. */
void ctx_resched(struct model *model, int ctx);
void resched_cpus(struct model *model);

/* Follow _perf_event_enable() and _perf_event_disable(). */
void child_enable(struct model *model, struct event *event, struct child *child);
void child_disable(struct model *model, struct event *event, struct child *child);

/* The same for the original and all its copies, which makes the state known. */
void event_enable(struct model *model, struct event *event);
void event_disable(struct model *model, struct event *event);

/* Whether @event is ACTIVE for @actor, who must be scheduled in. */
enum maybe event_is_active(const struct model *model, const struct event *event, int actor);

/* Whether it counts in @ctx whenever that runs; for a cgroup, whenever the block's actor does. */
bool event_surely_runs(struct model *model, const struct event *event, int ctx);

#endif
