#include "harness/oracle/model/usage.h"

/* The least time that one call of "spin" takes: by instructions, emulated, and on a fast CPU. */
#define SPIN_NS_EXACT 50000
#define SPIN_NS_EMULATED 10000
#define SPIN_NS 4000

/*
 * The scheduler stops a task's clock before perf does. This is more than lies between the two:
 * with nothing that runs at a switch, and with any samples or BPF programs.
 */
#define QUIET_SWITCH_NS 10000
#define BUSY_SWITCH_NS 1000000

/* More pages than an actor first touches between the end of a call and its next sleep. */
#define TAIL_FAULTS 8

/* Those of the step that @actor performed outside a race, or NULL. */
static const struct wire_usage *usage_of(const struct model *model, int actor)
{
	const struct wire_usage *usage = model->block.seen->usage;

	if (in_race(model) || model->block.steps->actor != actor || !usage ||
	    usage->after.ns < usage->before.ns || !usage->after.ns)
		return NULL;
	return usage;
}

static uint64_t span(uint64_t start, uint64_t end)
{
	return MIN(end - start, UNBOUNDED / 16);
}

struct range by_sched_clock(const struct model *model, struct range time)
{
	unsigned int drift = model->facts->is_exact ? 1024 : 64;
	uint64_t grain = model->facts->is_exact ? 100 : 2000;

	time.low -= MIN(time.low, time.low / drift + grain);
	time.high += time.high ? time.high / drift + grain : 0;
	return time;
}

uint64_t task_spin_time(const struct model *model, int actor)
{
	const struct step *step = model->block.steps;
	const struct facts *facts = model->facts;

	if (in_race(model) || step->op != OP_HIT || step->target != TARGET_SPIN ||
	    step->actor != actor || !step_succeeded(model->block.seen))
		return 0;
	return (uint64_t)step->calls * (facts->is_exact ? SPIN_NS_EXACT :
					facts->emulated ? SPIN_NS_EMULATED :
							  SPIN_NS);
}

static bool switches_are_quiet(const struct model *model)
{
	for_each_event(event, model) {
		if (event->attr.context_switch ||
		    (source_is_async(&event->source) && is_sampling_event(event)))
			return false;
	}
	return !model->state.ever_loaded && !model->facts->is_checked;
}

static bool may_trap(const struct model *model)
{
	for_each_event(event, model) {
		if (event->attr.sigtrap)
			return true;
	}
	return false;
}

/* A tracepoint that counts nanoseconds may overflow thousands of times at one switch. */
static bool switches_may_be_slow(const struct model *model)
{
	for_each_event(event, model) {
		if (event->source.counts_time && is_sampling_event(event))
			return true;
	}
	return false;
}

/* A SIGTRAP's handler may run between the readings of the two clocks. */
static uint64_t least_sleep(const struct model *model, const struct wire_usage *usage)
{
	uint64_t slack = switches_are_quiet(model) ? QUIET_SWITCH_NS : BUSY_SWITCH_NS;
	uint64_t passed = span(usage->before.ns, usage->after.ns);
	uint32_t switches = usage->after.switches - usage->before.switches;
	uint64_t awake = span(usage->before.run_ns, usage->after.run_ns) + switches * slack;

	if (!switches || !model->facts->is_exact || model->facts->accounts_irq_time ||
	    may_trap(model) || switches_may_be_slow(model))
		return 0;
	return passed - MIN(passed, awake);
}

/* On the executor's CPU, an actor is asleep again by the time that its answer is taken. */
static bool is_in_lockstep(const struct model *model, int actor)
{
	return !model->tasks[actor].may_run && !model->state.actors[actor].cpu;
}

struct range task_time(const struct model *model, int actor)
{
	const struct wire_usage *usage = usage_of(model, actor), *any = model->block.seen->usage;
	struct range time = between(task_spin_time(model, actor),
				    span(model->block.start_ns, model->block.end_ns));

	if (!task_may_run(&model->tasks[actor]))
		return exactly(0);
	if (any && is_in_lockstep(model, actor))
		time.high = MIN(time.high, span(any->posted_ns, any->answered_ns));
	if (usage && usage->before.switches == usage->after.switches)
		time.low = span(usage->before.ns, usage->after.ns);
	if (usage)
		time.high -= MIN(time.high, least_sleep(model, usage));
	return by_sched_clock(model, time);
}

/* After its call the actor goes to sleep once. A SIGTRAP may wake it, and its handler fault. */
struct range task_switches(const struct model *model, int actor)
{
	const struct wire_usage *usage = usage_of(model, actor);
	const struct wire_stamp *last = &model->tasks[actor].stamp;
	uint32_t in_call, since_last;

	if (!usage)
		return any_number(CAUSE_ASYNCHRONOUS);
	in_call = usage->after.switches - usage->before.switches;
	since_last = usage->after.switches - last->switches;
	if (!is_in_lockstep(model, actor))
		return at_least(in_call);
	if (may_trap(model))
		return at_least(in_call + 1ULL);
	/* One of those since its last call ended that step. With two CPUs, others
	 * may preempt it. */
	return between(in_call + 1ULL,
		       MAX(since_last, in_call + 1ULL) + 2ULL * (model->facts->cpus - 1));
}

struct range task_faults(const struct model *model, int actor)
{
	const struct wire_usage *usage = usage_of(model, actor);

	if (!usage || may_trap(model))
		return any_number(CAUSE_ASYNCHRONOUS);
	return between(0, (uint32_t)(usage->after.faults - model->tasks[actor].stamp.faults) +
				  (uint64_t)TAIL_FAULTS);
}

void commit_usage(struct model *model)
{
	for (int i = 0; i < model->block.count; i++) {
		const struct wire_usage *usage = model->block.seen[i].usage;
		int actor = model->block.steps[i].actor;

		if (actor != EXECUTOR && usage && usage->after.ns)
			model->tasks[actor].stamp = usage->after;
	}
}
