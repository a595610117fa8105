/* What a run of a BPF program does. */
#ifndef PERFIDY_MODEL_PROG_H
#define PERFIDY_MODEL_PROG_H

#include "harness/oracle/model/model.h"

/* One run, if @runs says so. */
struct run {
	int prog;
	enum maybe runs;
	const struct hit *hit;
	const struct event *event; /* NULL for a direct link */
	const struct source *source;
	struct range session; /* what DOES_SESSION finds */
	uint64_t cookie;
	bool cookie_may_be_lost;
};

/* Follows bpf_prog_run(). Gives whether the program returns non-zero. */
enum maybe prog_run(struct model *model, struct run run);

/* It runs so many more times in this block, for hits that the model cannot list. */
void prog_may_run(struct model *model, struct prog *prog, struct range runs);

/* The programs in @progs, as bits, may run any number of times in this block. */
void progs_may_run(struct model *model, unsigned int progs, enum cause cause);

/* As bits: the programs that an overflow of @child may run, and that a hit of
 * @event's probe may. */
unsigned int overflow_progs(const struct event *event, const struct child *child);
unsigned int tracing_progs(const struct event *event);

/* Whether @event, or a copy of it, may hold the program. */
bool event_may_hold(const struct event *event, int prog);

/* Follows perf_event_output(): one more sample is due. */
void event_output(struct event *event, const struct hit *hit, enum maybe chance);

/* How many programs its tracepoint or probe has, from any event. */
struct range progs_on_tracepoint(const struct model *model, const struct event *event);

#endif
