#include "harness/oracle/model/counter.h"

#include "harness/oracle/model/async.h"
#include "harness/oracle/model/sched.h"
#include "harness/oracle/model/usage.h"

/* Twice PMU_PEBS_SHADOW of kernel/pmu/counters.h, and far more than the skid. */
#define SHORTEST_SURE_PERIOD 2000

/* More instructions than an actor runs in user mode for a step, and for each call of a target. */
#define USER_STEP 6000
#define USER_CALL 1500

/* The entry code counts as user mode. It is less than this part of any exception's time. */
#define ENTRY_SHARE 4

bool counter_keeps_up(const struct model *model, const struct event *event)
{
	if (!is_sampling_event(event))
		return true;
	return model->facts->cpus == 1 &&
	       (!event->attr.precise_ip ||
		event->past.periods.low >= SHORTEST_SURE_PERIOD * (uint64_t)event->source.rate);
}

uint64_t counter_slack(const struct event *event, uint64_t instructions)
{
	return instructions / 64 + (event->attr.precise_ip ? SHORTEST_SURE_PERIOD : 100);
}

/* The instructions of this block's "spin", if they are in its scope. */
static uint64_t spin_in_scope(const struct model *model, const struct event *event)
{
	int actor = model->block.steps->actor;

	if (actor == EXECUTOR || event_ctx_for(model, event, actor) == NONE)
		return 0;
	return task_spin_time(model, actor);
}

uint64_t counter_time_in_spin(const struct model *model, const struct event *event)
{
	return event->now.running.low -
	       MIN(event->now.running.low, counter_time_beside_spin(model, event));
}

/* Those that it has surely run for. A group that is rotated has only its turns. */
static uint64_t spin_while_running(struct model *model, const struct event *event)
{
	int actor = model->block.steps->actor;
	uint64_t spin = spin_in_scope(model, event);

	if (!spin || !event_is_steady(model, event))
		return 0;
	if (event_surely_runs(model, event, event_ctx_for(model, event, actor)))
		return spin;
	return counter_time_in_spin(model, event);
}

static uint64_t most_in_user_mode(const struct model *model, const struct event *event)
{
	const struct step *step = model->block.steps;
	uint64_t time = event->now.running.high, spin = MIN(spin_in_scope(model, event), time);

	if (is_cpu_event(event) || in_race(model) || model->facts->cpus > 1 ||
	    step->op == OP_EXEC || step->op == OP_DEBUGREG)
		return time;
	return MIN(time, spin + USER_STEP + (time - spin) / ENTRY_SHARE +
				 (step->op == OP_HIT ?
					  (uint64_t)USER_CALL * step->calls * (step->depth + 1) :
					  0));
}

struct range counter_count(struct model *model, const struct event *event)
{
	const struct event_attr *attr = &event->attr;
	uint64_t spin = spin_while_running(model, event);
	struct range count = between(0, event->now.running.high);

	if (attr->exclude_user)
		count.high = attr->exclude_kernel ? 0 : count.high - MIN(count.high, spin);
	else if (attr->exclude_kernel)
		count.high = most_in_user_mode(model, event);
	if (!attr->exclude_user && counter_keeps_up(model, event) &&
	    !group_may_be_throttled(model, event))
		count.low = spin - MIN(spin, counter_slack(event, spin));
	return between(count.low * event->source.rate, count.high * event->source.rate);
}

/* Each copy may start with its period nearly over. A CPU's batch is drained only at a switch. */
struct range counter_overflows(struct model *model, const struct event *event)
{
	const struct block *block = &model->block;
	struct range count = counter_count(model, event);
	bool may_wait = event_may_batch(event) && (is_cpu_event(event) || model->facts->cpus > 1);
	uint64_t fewest = count.low / event->past.periods.high;

	if (!count.high && !may_wait)
		return exactly(0);
	if (event->past.progs)
		fewest = 0;
	return between(fewest, count.high / event->past.periods.low +
				       overflows_in(event, block->start_ns - block->look_ns) +
				       2ULL * (event->now.racing ?
						       MAX_ACTORS :
						       __builtin_popcount(event->now.contexts)) +
				       (may_wait ? event->past.most_overflows : 0));
}

uint64_t counter_time_beside_spin(const struct model *model, const struct event *event)
{
	uint64_t time = event->now.running.high;

	return time - MIN(time, spin_in_scope(model, event));
}

void commit_counters(struct model *model)
{
	for_each_event(event, model) {
		if (!is_counter(event))
			continue;
		event->past.time_beside_spins += counter_time_beside_spin(model, event);
		if (is_sampling_event(event) && event->now.async)
			event->past.most_overflows +=
				overflows_in(event, event->now.running.high) + 1;
	}
	for (int actor = 0; actor < MAX_ACTORS; actor++)
		model->tasks[actor].most_time += task_time(model, actor).high;
}
