/*
 * An event, after struct perf_event. The kernel has one of those for the original and one for each
 * inherited copy. Here they share a struct event, and each has a struct child for the rest.
 */
#ifndef PERFIDY_MODEL_EVENT_H
#define PERFIDY_MODEL_EVENT_H

#include "harness/oracle/model/source.h"

/* Contexts are numbered: first each actor's, then each CPU's. */
#define MAX_CPUS 8
#define CPU_CONTEXT(cpu) (MAX_ACTORS + (cpu))
#define NR_CONTEXTS CPU_CONTEXT(MAX_CPUS)

/* From perf_swevent_start_hrtimer(). */
#define MIN_CLOCK_PERIOD 10000

/* An event's owner, once that has exited. */
#define NOBODY (-2)

/* After enum perf_event_state, in the same order. */
enum event_state {
	STATE_ABSENT, /* the context never had a copy */
	STATE_EXIT,
	STATE_OFF,
	STATE_INACTIVE,
	STATE_ACTIVE,
};

/* The event in one context: the original, or a copy that a task inherited. */
struct child {
	/* The state lies between these. Each transition of the kernel is applied to both. */
	enum event_state least, most;
	enum maybe enable_on_exec;
	enum maybe stopped; /* PERF_HES_STOPPED */
	enum cause unscheduled; /* why it may stay INACTIVE when its context runs */
	int group_leader;
	int prog;
	uint64_t bpf_cookie;
	struct range count;
	struct range period_used; /* sample_period less period_left */
};

/* What can be unknown about an event. Each has its own cause, and is learned again by itself. */
enum quantity {
	EVENT_ATTR, /* what its attr means */
	EVENT_CGROUP,
	EVENT_SOURCE, /* which address a breakpoint watches */
	EVENT_STATE, /* enabled or not */
	EVENT_CHILDREN, /* which contexts hold it */
	EVENT_ORIGINAL, /* which of those holds the original */
	EVENT_GROUP, /* the members of the original's group */
	EVENT_CHILD_GROUPS, /* whether the copies of the group have the same members */
	EVENT_SCHEDULING, /* whether it runs when it could */
	EVENT_ARMED, /* whether a uprobe's breakpoint is in place */
	EVENT_OWNER,
	EVENT_COUNT,
	EVENT_TIMES, /* whether its times and count are even its own */
	EVENT_CLOCK, /* how fast its times grow */
	EVENT_PERIOD,
	EVENT_LIMIT,
	EVENT_FILTER,
	EVENT_PROG,
	EVENT_RING,
	EVENT_SIG_DATA,
	NR_QUANTITIES
};

/* A side-band record that is due. */
struct sideband {
	uint32_t type;
	enum maybe due;
	int subject, parent; /* actors, or NONE */
	uint64_t key; /* the address of a mapping; a BPF program's id */
	uint64_t detail; /* the file offset of a mapping; the kind of BPF event */
	uint16_t misc;
	unsigned int protection; /* of a mapping */
	const char *name;
};

#define LISTED_SAMPLES 80
#define MAX_SIDEBAND 12

/* What the current block does to an event. */
struct prediction {
	bool async; /* its source moves by more than the hits */
	bool racing; /* another step of the block changes it */
	bool count_is_raced; /* in a way that may cost it a hit */
	enum cause disturbed; /* why it may count anything, in this block alone */
	bool may_be_enabled;
	/* As bits: where it may be ACTIVE, whom it may see, where it may write, what it may run. */
	unsigned int contexts, actors, rings, progs;
	unsigned int enabled_in; /* the contexts in which it and its leader may be enabled */
	/* As bits: the steps of a race that change each quantity, and those that depend on it. */
	uint8_t changed_by[NR_QUANTITIES], used_by[NR_QUANTITIES];

	struct range count_before; /* whatever the block resets */
	struct range hits, samples, lost;
	struct range passes; /* of the function that tasks block in, if it is there */
	struct range signals; /* overflows that send one */
	struct range hangups, wakeups;
	struct range traps[MAX_ACTORS];
	struct range enabled, running; /* nanoseconds */
	struct range time_by_age; /* either of its times in all, if the block reads them */
	uint64_t time_bound; /* the most that they can be, but for a leap that a known defect makes
				once */
	bool missed_hit, dropped_sample; /* its source fired in vain; BPF refused a sample */
	bool late_fields; /* by a known defect, those after a sample's stack dump */

	bool in_order; /* the nth sample is the nth of the list */
	bool hits_differ; /* in more than their args; if not, any stands for the others */
	struct hit typical;
	unsigned int listed, sideband_count;
	/* From here on, only what is counted above is set. */
	struct hit list[LISTED_SAMPLES];
	struct sideband sideband[MAX_SIDEBAND];
};

/* What has happened to an event, where that has lasting effects. */
struct history {
	int opened_at; /* the step; it orders a group */
	int enabled_at; /* the last step at which it may have been enabled, or NONE */
	uint64_t opened_ns;
	int first_leader;
	bool times_are_torn; /* by a known defect */
	bool had_racing_reset;
	bool had_children, had_fasync, saw_exec, was_disabled, was_reset, period_changed;
	bool has_counted, may_have_throttled;
	bool was_dormant; /* as the sibling of a leader that may have been disabled */
	bool lost_dormant_leader; /* that leader was then closed */
	bool may_have_waited; /* while enabled, for a CPU or a counter */
	bool was_tripped; /* a breakpoint's address was touched, whether or not that counted */
	bool watched_elsewhere; /* a breakpoint was at an address that the model cannot follow */
	unsigned int progs; /* as bits */
	struct range periods;
	uint64_t most_hits; /* whatever was reset */
	uint64_t most_overflows; /* of a clock or a counter */
	/* A known defect makes one hit overflow twice: the most overflows up to that one, or 0. */
	uint64_t double_overflow;
	uint64_t time_beside_spins; /* the most that a counter has run but for "spin" */
	bool was_crowded; /* its group may have found no counters */
	uint64_t task_switches; /* at most this many task contexts were scheduled in beside it */
};

/* What an overflow does, besides a sample. */
struct overflow {
	int64_t event_limit; /* overflows left until REFRESH disables it; 0 for no limit */
	bool fasync;
	int signal; /* f_owner.signum; 0 for a plain SIGIO, which names no event */
	int owner; /* f_owner.pid: an actor, or the EXECUTOR */
	bool to_thread; /* and not to its whole process */
	bool pending_kill; /* a signal may be waiting for the next wake-up */
	bool due; /* the next hit may overflow, whatever is left of the period */
};

struct attachment {
	int prog; /* or NONE */
	uint64_t cookie;
	enum maybe detached; /* from its tracepoint, by a known defect */
};

#define EPOLLONESHOT (1U << 30)
#define EPOLLET (1U << 31)

/* Its item in an epoll instance. */
struct epoll_item {
	uint32_t events;
	bool has_reported, has_reported_hangup;
};

struct event {
	int index;
	bool opened, alive;
	uint64_t id;
	struct event_attr attr; /* as the kernel copied it */
	struct source source;

	int ctx; /* the context that it was opened on */
	int cpu, cgroup; /* or NONE */
	int owner; /* an actor, the EXECUTOR or NOBODY */
	int ns; /* the actor in whose PID namespace it was opened, or NONE */
	int group_leader;
	int rb; /* the ring that it writes to, or NONE */
	unsigned int other_rings; /* as bits: where else it may write, if that is unknown */
	const char *filter;
	struct attachment bpf;
	int links; /* like its descriptors and its mapping, these keep it alive */
	struct overflow overflow;
	struct epoll_item epoll;
	enum maybe in_error; /* PERF_EVENT_STATE_ERROR; its children have that as OFF */
	bool closes_on_exec; /* its newer descriptor */

	struct range period;
	struct range count; /* with its children's, before this block */
	struct range child_count; /* the part of that from children that have exited */
	struct range lost_samples;
	struct range time_enabled, time_running; /* with its children's, before this block */
	uint64_t timer_credit; /* the least that a clock has run since its last sample */
	const int64_t *clock_ahead; /* as in struct wire_usage, or NULL */

	struct child children[NR_CONTEXTS];
	enum cause unknown[NR_QUANTITIES];
	struct history past;
	struct prediction now;
};

/* Like perf_event_for_each_child(), this visits the original too. */
#define for_each_child(child, event)                                                   \
	for (__typeof__(&(event)->children[0]) child = (event)->children; /* NOLINT */ \
	     (child) < (event)->children + NR_CONTEXTS; (child)++)                     \
		if ((child)->most > STATE_EXIT)

static inline enum maybe child_reaches(const struct child *child, enum event_state state)
{
	return child->least >= state ? YES : child->most >= state ? MAYBE : NO;
}

static inline enum maybe child_exists(const struct child *child)
{
	return child_reaches(child, STATE_OFF);
}

static inline int child_ctx(const struct event *event, const struct child *child)
{
	return child - event->children;
}

static inline bool is_cpu_event(const struct event *event)
{
	return event->ctx >= MAX_ACTORS;
}

static inline bool is_sampling_event(const struct event *event)
{
	return event->period.low;
}

static inline bool is_breakpoint(const struct event *event)
{
	return event->attr.type == PERF_TYPE_BREAKPOINT;
}

static inline bool is_counter(const struct event *event)
{
	return event->source.kind == SOURCE_COUNTER;
}

/* Whether it overflows as time passes. */
static inline bool is_paced(const struct event *event)
{
	return event->source.kind == SOURCE_CLOCK || is_counter(event);
}

/* A trap in the kernel counts as an NMI, so a PMI that interrupts it shares its per-CPU buffers. */
static inline bool samples_as_nmi(const struct event *event)
{
	return is_breakpoint(event) || event->source.is_kprobe;
}

/* One bit for each fixed type of PMU, and one for all the dynamic ones. */
static inline unsigned int pmu_bit(const struct event *event)
{
	return BIT(MIN(event->attr.type, PERF_TYPE_BREAKPOINT + 1));
}

/* As bits: the rings that it may write to. */
static inline unsigned int event_rings(const struct event *event)
{
	return event->other_rings | (event->rb == NONE ? 0 : BIT(event->rb));
}

/* What PERF_SAMPLE_ADDR holds. */
static inline uint64_t hit_address(const struct event *event, const struct hit *hit)
{
	return event->source.kind == SOURCE_BREAKPOINT ? event->attr.bp_addr : hit->addr;
}

/* Widens one quantity to all that it may be. Whatever next sets it makes it known again. */
void event_forget(struct event *event, enum quantity quantity, enum cause cause);
void event_forget_period_left(struct event *event);

/* Whether its state is INACTIVE or ACTIVE. */
enum maybe child_is_enabled(const struct event *event, const struct child *child);

/* The opposite of is_event_hup(): whether any context still holds it. */
enum maybe event_is_attached(const struct event *event);

/* Follows intel_pmu_hw_config(): whether its PEBS records may wait in the buffer. */
bool event_may_batch(const struct event *event);

/* The two shortcuts in perf_swevent_event(). */
bool event_samples_every_hit(const struct event *event);

/* Whether @hit is one of those that it counts, if it is running. */
enum maybe event_matches(const struct event *event, const struct hit *hit);

/* Why the hits of this block cannot be followed one by one, or CAUSE_NONE. */
enum cause event_hits_unknown(const struct event *event);

/* Follows perf_event_count(): its value at any moment of this block. */
struct range event_count(const struct event *event);

/* The period, in hits or nanoseconds, that a sample_period or sample_freq of @value gives. */
struct range event_period_for(const struct event *event, uint64_t value);

#endif
