/*
 * The reference model's state: what a correct kernel holds after each block of a program.
 *
 * A block is one step, or the steps of a race. The model takes from the guest whether each call
 * succeeded, and predicts everything else. Each "now" is the prediction for the current block.
 */
#ifndef PERFIDY_MODEL_MODEL_H
#define PERFIDY_MODEL_MODEL_H

#include "harness/oracle/model/errno_set.h"
#include "harness/oracle/model/event.h"
#include "harness/oracle/model/ring.h"
#include "harness/oracle/model/variants.h"
#include "harness/oracle/model/versions.h"
#include "harness/oracle/reply/observations.h"
#include "harness/oracle/reply/record.h"
#include "harness/program/program.h"
#include "harness/program/state.h"

/* The name of the executor, and of an actor that has not been given another. */
#define GUEST_COMM "init"

/* What the kernel adds to an actor's entry in struct program_state. */
struct task {
	uint32_t tid;
	bool runs; /* in this block */
	bool may_run; /* it may be finishing an earlier block, on the other CPU */
	char comm[16];
	struct wire_stamp stamp; /* after its last call */
	int blocked_at; /* the step */
	bool has_moved; /* to the other CPU, in this block */
	uint64_t most_time; /* that it has run, before this block */
	unsigned int unshared; /* its own namespaces, as bits by their place in a record */
};

/* After struct perf_event_context. Its events are the children with its number. */
struct context {
	bool is_active; /* a task's is while the task is on a CPU; a CPU's always is */
	int cpu;
	int cgroup; /* of the task that is running */
};

/* One place of a link. A session has two for each: its entry, and then its return. */
struct linked_site {
	struct source source;
	uint64_t cookie;
};

/* A link that runs a program with no event: a multi-probe link, a session or a raw tracepoint. */
struct direct_link {
	bool attached;
	bool is_session;
	bool may_miss; /* its breakpoints may not be everywhere that it covers */
	int task; /* or PID_ALL */
	const struct step *step; /* that made it */
	unsigned int site_count; /* it stays when the link has gone */
	struct linked_site sites[2 * MAX_LINK_SITES];
};

/* What the entry of a session has decided, for each level of a hit's stack. */
#define SESSION_LEVELS 64
struct session {
	enum maybe returns;
	uint64_t run; /* its number, or 0 if that is unknown */
};

/* The instances of one return probe on the function that tasks block in. */
struct return_pool {
	enum maybe held[MAX_ACTORS];
	struct range held_by_crowd;
};

/* What ftrace has recorded of one probe. */
struct traced_probe {
	struct source source; /* of its hits: its own, or the event that an eprobe is on */
	bool has_filter;
	struct range lines;
	bool value_is_known;
	uint64_t value; /* of an eprobe's first argument, at the last hit */
};

/* What the current block does to a program. */
struct prog_runs {
	struct range count;
	bool last_is_known; /* the rest describes the last run */
	struct hit hit;
	int event; /* or NONE */
	uint64_t cookie;
	bool cookie_may_be_lost; /* by a known defect */
	const struct source *source;
	struct range session; /* what DOES_SESSION finds */
	enum maybe output_is_active; /* the event in SLOT_OUTPUT, on this CPU */
	struct range counter; /* of the event in SLOT_COUNTER */
};

struct prog {
	bool loaded, ever_attached;
	bool may_be_running; /* in an overflow on the other CPU that began before its detach */
	const struct step *load;
	uint32_t id;
	int linked_event; /* or NONE */
	struct direct_link link;
	struct session sessions[SESSION_LEVELS];
	uint64_t runs; /* before this block */
	struct prog_runs now;
};

struct block {
	const struct step *steps;
	const struct observed_step *seen; /* one for each step */
	const struct observed_step *last; /* it has the notes */
	int first, count;
	const struct step *misfit; /* of a race: one whose result is wrong in any order, or NULL */
	int order[MAX_ACTORS + 1]; /* in which the model follows them */
	unsigned int ordered; /* as bits: the steps of a race that are taken to have come in that
				 order */
	int current; /* the step that the model is following */
	uint64_t start_ns, end_ns;
	uint64_t look_ns; /* the rings were last looked at between this and start_ns */
	unsigned int changes; /* its steps that were made and change some state */
	bool injects; /* a step that was made has an injected failure */
	struct errno_set expected; /* of its step; in a race, only whether that has a promise */
};

struct sysctls {
	int paranoid, max_sample_rate, max_stack, cpu_time_max_percent;
	int least_sample_rate; /* so far */
	int mux_interval_ms; /* 0 for one tick */
};

struct model {
	const struct facts *facts;
	variant_set variants, variants_met;
	/* Which of the orders of the races' ioctls it follows, and how many it has met so far. */
	unsigned int order, order_count;
	uint64_t start_ns;
	uint32_t executor_pid;
	struct block block;
	enum cause stopped; /* why it follows no further */
	bool injected; /* an allocation may have failed without a word */
	bool flooded; /* signals can no longer be counted */
	bool had_timer_storm; /* at some time in the program; timers may rest after one */
	bool cpu1_offline, had_hotplug;
	bool had_strangers; /* the executor has started tasks that are no actors */
	bool text_was_changed; /* by mprotect or madvise */
	bool text_was_moved;
	bool ran_i386; /* an actor has been in the 32-bit program */
	unsigned int text_drops; /* by MADV_DONTNEED */
	unsigned int
		link_semaphores; /* as bits: those of any multi-uprobe link so far, and "none" */
	struct sysctls sysctl;
	unsigned int debug_registers; /* that ptrace may have given a breakpoint, as bits */
	unsigned int remappings; /* how often the target file was mapped or unmapped */
	unsigned int
		stalled_pmus; /* as bits: the PMUs that a known defect may have left disabled */
	int array[SLOT_COUNT]; /* the BPF_MAP_TYPE_PERF_EVENT_ARRAY */
	struct source probes[MAX_PROBES];
	unsigned int traced; /* as bits: the probes that ftrace has enabled */
	struct traced_probe ftrace[MAX_PROBES];
	struct return_pool pools[MAX_PROBES + MAX_EVENTS]; /* of tracefs, then of the kprobe PMU */
	struct program_state state; /* with the current step applied, if it succeeded */
	struct task tasks[MAX_ACTORS];
	struct context contexts[NR_CONTEXTS];
	struct prog progs[MAX_PROGS];
	struct ring rings[MAX_EVENTS];
	struct record *records; /* of this block; each ring's in the order written */
	size_t record_count;
	struct event events[MAX_EVENTS];
};

/* Every event that was opened, closed or not. */
#define for_each_event(event, model)                                               \
	for (__typeof__(&(model)->events[0]) event = (model)->events; /* NOLINT */ \
	     (event) < (model)->events + MAX_EVENTS; (event)++)                    \
		if ((event)->opened)

#define for_each_prog(prog, model)                                              \
	for (__typeof__(&(model)->progs[0]) prog = (model)->progs; /* NOLINT */ \
	     (prog) < (model)->progs + MAX_PROGS; (prog)++)                     \
		if ((prog)->loaded)

#define for_each_site(site, link)                                         \
	for (const struct linked_site *site = (link)->sites; /* NOLINT */ \
	     (site) < (link)->sites + (link)->site_count; (site)++)

/* Of each program's last link, even if that has gone. */
#define for_each_linked_site(site, model) \
	for_each_prog(site##_prog, model) \
		for_each_site(site, &site##_prog->link)

#define for_each_record(each, model)                                    \
	for (const struct record *each = (model)->records; /* NOLINT */ \
	     (each) && (each) < (model)->records + (model)->record_count; (each)++)

/* The samples that can be read. */
#define for_each_sample(sample, model)                                               \
	for_each_record(sample, model)                                               \
		if ((sample)->type == PERF_RECORD_SAMPLE && (sample)->well_formed && \
		    (sample)->event != NONE)

void model_init(struct model *model, const struct facts *facts, const struct wire_reply *header,
		variant_set variants);
void model_free(struct model *model);

/* Whether to imitate this defect here. Call it only where the defect's preconditions hold. */
bool model_imitates(struct model *model, enum variant variant);

static inline bool in_race(const struct model *model)
{
	return model->block.count > 1;
}

/*
 * The current step sets @quantity, or does something that depends on it. If two steps of a race
 * meet at one quantity, and either sets it, it is unknown afterwards.
 */
static inline void step_changes(const struct model *model, struct event *event,
				enum quantity quantity)
{
	event->now.changed_by[quantity] |= BIT(model->block.current);
}

static inline void step_uses(const struct model *model, struct event *event, enum quantity quantity)
{
	event->now.used_by[quantity] |= BIT(model->block.current);
}

/* Whether another step of the race is of this operation and succeeded. */
bool races_with(const struct model *model, enum op op);

/* Whether the step calls targets: a "hit", or an exec by way of the 32-bit program. */
static inline bool step_hits(const struct step *step)
{
	return step->op == OP_HIT || (step->op == OP_EXEC && step->target);
}

/* Whether any actor has the targets' code mapped writable, where valid_vma() sets no new uprobe. */
bool has_writable_text(const struct model *model);

bool injects_failure(const struct model *model, const struct step *step);

/* Follows perf_event_pid() and perf_event_tid(), and the other way round (NONE for a stranger). */
uint32_t model_visible_id(const struct model *model, const struct event *event, int actor,
			  bool tgid);
int model_actor_of(const struct model *model, const struct event *event, uint32_t tid);

/* Follows event_filter_match(). */
bool event_filter_match(const struct event *event, int cpu, int cgroup);

/* The context through which @event sees @actor, or the EXECUTOR, where that runs now; or NONE. */
int event_ctx_for(const struct model *model, const struct event *event, int actor);

/* The members of its group, leader first. Gives their number. */
unsigned int event_group(const struct model *model, const struct event *event,
			 const struct event **members);

/* Follows max_samples_per_tick, for this kernel.perf_event_max_sample_rate. */
uint64_t samples_per_tick(const struct model *model, int rate);

/* Whether slow PMIs may have lowered that below @frequency, at some moment of this block. */
static inline bool rate_may_have_fallen(const struct model *model, uint64_t frequency)
{
	return model->block.last->sample_rate && frequency > model->block.last->sample_rate;
}

/* The most overflows that a clock or a counter has in @time. */
uint64_t overflows_in(const struct event *event, uint64_t time);

/* Up to the end of this block: by its own overflows, and by those of any member of its group. */
bool event_may_be_throttled(const struct model *model, const struct event *event);
bool group_may_be_throttled(const struct model *model, const struct event *event);

/* Whether it was open before this block, and nothing in the block may start or stop it. */
bool event_is_steady(const struct model *model, const struct event *event);

/* For an event that may have a ring: why its records of this block may not all be seen, or
 * CAUSE_NONE. */
enum cause event_records_unseen(const struct model *model, const struct event *event);
bool event_fully_seen(const struct model *model, const struct event *event);

/* Of one event, or of all if @event is NONE. */
unsigned int count_records(const struct model *model, int ring, int event, uint32_t type);

/* The living actor that @record names as its task, or NONE. */
int sample_actor(const struct model *model, const struct record *record);

/* The hit that made @sample, if it is known. Its arg is right only with now.in_order. */
const struct hit *sample_hit(const struct model *model, const struct record *sample);
enum cause why_no_hit(const struct event *event);

#endif
