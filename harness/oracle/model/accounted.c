#include "harness/oracle/model/accounted.h"

#include "harness/oracle/model/usage.h"

static bool is_software(const struct event *event, uint64_t config)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config;
}

static bool counts_each_switch(const struct event *event)
{
	return is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       (event->source.site && event->source.site->at_each_switch);
}

bool counts_switches(const struct event *event)
{
	return counts_each_switch(event) || is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       is_software(event, PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* A fault that fails is counted by perf alone. The kernel takes those on a bad pointer. */
static bool faults_may_fail(const struct model *model)
{
	for (int i = 0; i < MAX_PROBES; i++) {
		if (model->probes[i].has_fetch)
			return true;
	}
	for_each_event(event, model) {
		if (event->attr.defer_callchain)
			return true;
	}
	return model->state.ever_loaded || model->injected;
}

/* Every actor is pinned, so only its own call or a hotplug moves it. */
static struct range task_migrations(const struct model *model, int actor)
{
	if (model->had_hotplug || in_race(model))
		return any_number(CAUSE_ASYNCHRONOUS);
	return exactly(model->tasks[actor].has_moved);
}

/* When it goes to sleep, a task of the root cgroup follows. */
static struct range task_cgroup_switches(const struct model *model, int actor)
{
	struct range switches = task_switches(model, actor);

	switches.low = switches.low && model->state.actors[actor].cgroup &&
		       !model->state.actors[actor].cpu && !model->block.changes;
	return switches;
}

static struct range hits_of_task(const struct model *model, const struct event *event, int actor)
{
	if (counts_each_switch(event))
		return task_switches(model, actor);
	if (is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS))
		return task_migrations(model, actor);
	if (is_software(event, PERF_COUNT_SW_CGROUP_SWITCHES))
		return task_cgroup_switches(model, actor);
	if (is_software(event, PERF_COUNT_SW_PAGE_FAULTS) && faults_may_fail(model))
		return any_number(CAUSE_ASYNCHRONOUS);
	return task_faults(model, actor);
}

/* Whether the event sees its performer through the whole step, and all that it counts is kept. */
static bool keeps_all(const struct model *model, const struct event *event)
{
	const struct step *step = model->block.steps;

	return step->actor != EXECUTOR && event_is_steady(model, event) && step->op != OP_READ &&
	       !event->now.changed_by[EVENT_COUNT] && !group_may_be_throttled(model, event) &&
	       (step->op != OP_MIGRATE || event->cpu == NONE ||
		is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS));
}

struct range accounted_hits(const struct model *model, const struct event *event)
{
	struct range hits = exactly(0);

	if (is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) && model->facts->cpus == 1)
		return hits;
	if (event->source.kind != SOURCE_FAULT && event->source.kind != SOURCE_SWITCH &&
	    !counts_each_switch(event))
		return any_number(CAUSE_ASYNCHRONOUS);
	if (is_cpu_event(event) || event->now.racing)
		hits = any_number(CAUSE_ASYNCHRONOUS);
	for (int actor = 0; actor < MAX_ACTORS; actor++) {
		if (event->now.contexts & BIT(actor))
			range_add(&hits, up_to(hits_of_task(model, event, actor)));
	}
	if (keeps_all(model, event))
		hits.low = hits_of_task(model, event, model->block.steps->actor).low;
	return hits;
}
