/* The checks that perf_event_open() shares with the ioctls. */
#ifndef PERFIDY_CALLS_CHECKS_H
#define PERFIDY_CALLS_CHECKS_H

#include "harness/oracle/calls/call.h"
#include "harness/oracle/model/filter.h"

/* Follows perf_copy_attr(), on the step's attr. */
void check_copy_attr(const struct model *model, struct call *call);

/* Follows hw_breakpoint_arch_parse(). */
void check_breakpoint(const struct model *model, struct call *call, const struct event_attr *attr);

/* Follows perf_event_set_output(): @event is to write to @output's ring. */
void check_set_output(struct call *call, const struct event *event, const struct event *output);

bool same_clock(const struct event *a, const struct event *b);

/* Follows create_filter(), on the step's text. */
struct filter_result check_filter(const struct model *model, struct call *call,
				  const struct source *source);

/* Follows event_has_simd_regs(). */
bool asks_for_simd(const struct event_attr *attr);

#endif
