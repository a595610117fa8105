/* What an event counts. */
#ifndef PERFIDY_MODEL_SOURCE_H
#define PERFIDY_MODEL_SOURCE_H

#include "harness/oracle/model/fetch.h"
#include "harness/oracle/model/hit.h"
#include "harness/oracle/model/sites.h"
#include "harness/program/facts.h"

enum source_kind {
	/* Only "hit" steps move these. */
	SOURCE_UPROBE,
	SOURCE_KPROBE,
	SOURCE_SYSCALL,
	SOURCE_BREAKPOINT,
	SOURCE_SILENT,
	SOURCE_OUTPUT,
	/* Asynchronous: any running task moves these. */
	SOURCE_FAULT,
	SOURCE_SWITCH,
	SOURCE_CLOCK,
	SOURCE_OTHER,
	SOURCE_COUNTER, /* an event of the modelled PMU whose rate and constraint are known */
	SOURCE_KINDS
};

/* After intel_skl_event_constraints: the counters that can count an event. */
enum constraint {
	ON_GENERAL,
	ON_GENERAL_OR_FIXED0,
	ON_GENERAL_OR_FIXED1,
	ON_GENERAL1,
	ON_FIXED2,
	NR_CONSTRAINTS
};

struct source {
	enum source_kind kind;
	const char *name; /* for titles */
	int target; /* of a uprobe, or the one that makes the probed system call */
	bool on_return;
	int semaphore;
	uint64_t address; /* of a kprobe's function or a breakpoint */
	uint64_t offset, length;
	uint32_t bp_type;
	int prog_type; /* of the BPF programs that fit it */
	/* Events with equal keys share one list of BPF programs. 0 if it is no tracing event. */
	uint32_t key;
	const struct hit_site *site; /* of SOURCE_OTHER, or NULL */
	bool is_kprobe; /* even at a site that the model cannot follow */
	bool is_fprobe; /* or a tracepoint probe. Either counts as a kprobe too */
	bool is_eprobe; /* only ftrace gets its hits */
	bool is_local; /* made by the uprobe or kprobe PMU: each inherited copy is its own probe */
	bool has_transient_name; /* the string that config1 points to is gone after the open */
	bool is_about_a_task; /* a tracepoint that also counts for the task that it names */
	bool counts_time; /* a tracepoint whose hits weigh as many nanoseconds as have passed */
	const struct step *definition; /* of a tracefs probe, or NULL */
	const char
		*layout; /* of any other tracing event, as in fields.h; NULL if it is not known */
	enum fetch_btf btf; /* of a kprobe */
	bool has_fetch;
	bool fetches_variable; /* its handler reads the page that breakpoints watch */
	bool is_hardware; /* of a PMU that the model cannot follow, which may multiplex it */
	unsigned int rate; /* of SOURCE_COUNTER: what one instruction adds */
	enum constraint constraint;
};

static inline bool source_is_async(const struct source *source)
{
	return source->kind >= SOURCE_FAULT;
}

/* Follows perf_event_is_tracing(): a tracepoint, a kprobe or a uprobe. */
static inline bool source_is_tracing(const struct source *source)
{
	return source->key;
}

/* Even at a place that the model cannot follow. */
static inline bool source_is_uprobe(const struct source *source)
{
	return source->prog_type == PROG_KPROBE && !source->is_kprobe;
}

/* Whether the two are one trace_event_call, with one list of BPF programs. */
static inline bool sources_share_call(const struct source *a, const struct source *b)
{
	return a->key && a->key == b->key;
}

/* The ftrace call is the first instruction, or follows an ENDBR. */
static inline bool source_is_ftrace_site(const struct source *source, const struct facts *facts)
{
	return facts->has_ftrace && source->offset <= 4;
}

struct source source_of_definition(const struct step *step, const struct facts *facts, uint32_t id);
/* The tracepoint that an eprobe is defined on. */
struct source source_under_eprobe(const struct step *step, const struct facts *facts);

/* Fills in the places of a "link_multi" step, and gives their number. */
unsigned int sources_of_multi_link(const struct step *step, const struct facts *facts,
				   enum prog_multi multi, struct source sources[MAX_LINK_SITES]);

/* @probes are the MAX_PROBES that tracefs defines now. Resolves @attr's type and config. */
struct source source_of_event(const struct step *step, struct event_attr *attr,
			      const struct facts *facts, const struct source *probes);

/* @name is NULL for a kprobe by address. */
enum fetch_btf btf_of_function(const struct facts *facts, const char *name);

/* The fetch arguments of a source that has a definition. */
void source_fetch(const struct source *source, struct fetch *fetch);

enum maybe source_matches(const struct source *source, const struct hit *hit);

int syscall_number(int target);

#endif
