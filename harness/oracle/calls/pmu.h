/* What each PMU checks of a new event. */
#ifndef PERFIDY_CALLS_PMU_H
#define PERFIDY_CALLS_PMU_H

#include "harness/oracle/calls/call.h"

/* Follows perf_init_event(), and the event_init() that it finds. */
void check_init_event(const struct model *model, struct call *call, const struct event *event);

/* Imitates a known defect, once an event or ptrace has been given a slot. */
void overbook_slots(struct model *model);

/* For a counter that is to join @leader's group. */
void check_group_fits(const struct model *model, struct call *call, const struct event *event,
		      const struct event *leader);

/* Follows uprobe_register() and alloc_uprobe(). */
void check_uprobe(const struct model *model, struct call *call, const struct source *source);

/* Follows register_kprobe(). Which instructions it takes in most functions depends on the build. */
void check_kprobe(const struct model *model, struct call *call, const char *function,
		  uint64_t offset, bool on_return);

/* How many debug registers the program may have taken, on any task or CPU. */
unsigned int breakpoint_slots_taken(const struct model *model);

#endif
