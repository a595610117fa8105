/* Known defects that garble what a block writes to a ring. */
#ifndef PERFIDY_MODEL_GARBLING_H
#define PERFIDY_MODEL_GARBLING_H

#include "harness/oracle/model/model.h"

/* The parts of a sample that follow its stack dump. */
#define AFTER_STACK_DUMP (~(2ULL * PERF_SAMPLE_STACK_USER - 1) & ~(uint64_t)PERF_SAMPLE_IDENTIFIER)

/* The most raw data that a tracepoint can have. */
#define ANY_RAW_SIZE 8200

/*
 * Whether the headers may be garbled. Where only a sample's end is, it sets now.late_fields. The
 * next block starts afresh.
 */
bool ring_is_garbled(struct model *model, const struct ring *ring);

/* Whether two CPUs may have written at once, after which data_head need never move again. */
bool ring_may_stall(struct model *model, const struct ring *ring);

/* Whether @output's callchains may start from a PEBS record's ip, on the stack of its PMI. */
bool outputs_at_pebs_record(const struct model *model, const struct event *output);

/* Notes the defects of which the kernel warns even if the event has no ring. */
void meet_warning_defects(struct model *model);

#endif
