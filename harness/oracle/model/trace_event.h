/* What a tracepoint or a probe records for a hit, and whether an event's filter lets that pass. */
#ifndef PERFIDY_MODEL_TRACE_EVENT_H
#define PERFIDY_MODEL_TRACE_EVENT_H

#include "harness/oracle/model/filter.h"
#include "harness/oracle/model/model.h"

/* Follows the perf handlers in trace_syscalls.c, trace_kprobe.c and trace_uprobe.c. */
void entry_of_hit(const struct model *model, const struct source *source, const struct hit *hit,
		  struct entry *entry);

/* Applies @text to an event of @source. @subject needs no facts, layout or variants. */
struct filter_result source_filter(const struct model *model, const struct source *source,
				   const char *text, struct filter_subject subject);

/* Follows perf_tp_filter_match(). */
enum maybe filter_match(struct model *model, const struct event *event, const struct hit *hit);

/* Applies @event's filter to the hit of @sample, which may be a twin's. */
struct filter_result sample_filter(const struct model *model, const struct event *event,
				   const struct record *sample);

#endif
