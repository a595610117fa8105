#include "harness/oracle/model/model.h"

#include <stdlib.h>
#include <string.h>

void model_init(struct model *model, const struct facts *facts, const struct wire_reply *header,
		variant_set variants)
{
	/* The events are large, and each is cleared when it is opened. */
	memset(model, 0, offsetof(struct model, events));
	for (int i = 0; i < MAX_EVENTS; i++)
		model->events[i].opened = model->events[i].alive = false;
	model->facts = facts;
	model->variants = variants;
	model->start_ns = header->start_ns;
	model->executor_pid = header->executor_pid;
	model->sysctl = (struct sysctls){ .paranoid = 2,
					  .max_sample_rate = 100000,
					  .max_stack = 127,
					  .least_sample_rate = 100000,
					  .cpu_time_max_percent = 25 };
	model->order_count = 1;
	model->array[SLOT_OUTPUT] = model->array[SLOT_COUNTER] = NONE;
	state_init(&model->state);
	model->tasks[0].tid = header->first_actor_pid;
	strcpy(model->tasks[0].comm, GUEST_COMM);
	for (int cpu = 0; cpu < (int)MIN(facts->cpus, MAX_CPUS); cpu++)
		model->contexts[CPU_CONTEXT(cpu)] =
			(struct context){ .is_active = true, .cpu = cpu };
}

void model_free(struct model *model)
{
	free(model->records);
}

bool model_imitates(struct model *model, enum variant variant)
{
	model->variants_met |= VARIANT(variant);
	return model->variants & VARIANT(variant);
}

bool races_with(const struct model *model, enum op op)
{
	const struct block *block = &model->block;

	for (int i = 0; i < block->count; i++) {
		if (i != block->current && (enum op)block->steps[i].op == op &&
		    step_succeeded(&block->seen[i]))
			return true;
	}
	return false;
}

bool has_writable_text(const struct model *model)
{
	for_each_member(actor, model->state.alive) {
		const struct copy_state *mappings = model->state.actors[actor].mappings;

		if (mappings[0].is_writable || mappings[1].is_writable)
			return true;
	}
	return false;
}

bool injects_failure(const struct model *model, const struct step *step)
{
	return step->fail && model->facts->has[FEATURE_FAIL_NTH];
}

uint32_t model_visible_id(const struct model *model, const struct event *event, int actor,
			  bool tgid)
{
	if (event->ns != NONE)
		return actor == event->ns;
	if (actor == EXECUTOR)
		return model->executor_pid;
	return model->tasks[tgid ? model->state.actors[actor].process : actor].tid;
}

int model_actor_of(const struct model *model, const struct event *event, uint32_t tid)
{
	for (int actor = 0; actor < MAX_ACTORS && tid; actor++) {
		if (set_has(model->state.started, actor) &&
		    model_visible_id(model, event, actor, false) == tid)
			return actor;
	}
	return NONE;
}

/* Follows perf_cgroup_match(). Cgroup 0 is the root, and 2 lies inside 1. */
static bool cgroup_match(int outer, int inner)
{
	return outer <= 0 || outer == inner || (outer == 1 && inner == 2);
}

bool event_filter_match(const struct event *event, int cpu, int cgroup)
{
	return (event->cpu == NONE || event->cpu == cpu) && cgroup_match(event->cgroup, cgroup);
}

int event_ctx_for(const struct model *model, const struct event *event, int actor)
{
	static const struct actor_state executor;
	const struct actor_state *task =
		actor == EXECUTOR ? &executor : &model->state.actors[actor];
	int ctx = is_cpu_event(event) ? event->ctx : actor;

	if (ctx == EXECUTOR || child_exists(&event->children[ctx]) == NO ||
	    !event_filter_match(event, task->cpu, task->cgroup))
		return NONE;
	return ctx;
}

unsigned int event_group(const struct model *model, const struct event *event,
			 const struct event **members)
{
	unsigned int count = 0;

	for_each_event(member, model) {
		unsigned int place = count;

		if (!member->alive || member->group_leader != event->group_leader)
			continue;
		for (; place && members[place - 1]->past.opened_at > member->past.opened_at;
		     place--)
			members[place] = members[place - 1];
		members[place] = member;
		count++;
	}
	return count;
}

/* A guest that does not say how long its tick is may have the shortest. */
uint64_t samples_per_tick(const struct model *model, int rate)
{
	uint64_t hz = 1000000000 / MIN(model->facts->tick_ns ?: 1000000, 1000000000);

	return (MAX(rate, 1) + hz - 1) / hz;
}

uint64_t overflows_in(const struct event *event, uint64_t time)
{
	return MIN(time, UNBOUNDED / 4) * (is_counter(event) ? event->source.rate : 1) /
	       event->past.periods.low;
}

/*
 * Follows __perf_event_account_interrupt(). An idle CPU has no ticks, so a clock reaches the limit
 * at any rate. Other events are throttled only where one hit makes several overflows.
 */
bool event_may_be_throttled(const struct model *model, const struct event *event)
{
	uint64_t elapsed = MIN(model->block.end_ns - model->block.start_ns, UNBOUNDED);
	bool may_run = is_cpu_event(event);
	uint64_t limit;

	if (event->past.may_have_throttled || event->unknown[EVENT_ATTR])
		return true;
	if (!is_sampling_event(event))
		return false;
	limit = samples_per_tick(model, model->sysctl.least_sample_rate);
	if (!is_paced(event))
		return event->source.is_hardware || event->past.double_overflow >= limit ||
		       (event->source.counts_time &&
			(event->attr.freq || !(event->attr.sample_type & PERF_SAMPLE_PERIOD))) ||
		       (source_is_async(&event->source) && event->past.period_changed);
	for (int actor = 0; actor < MAX_ACTORS; actor++)
		may_run |= model->tasks[actor].runs || model->tasks[actor].may_run;
	/* An older guest does not say when hardware's slow interrupts have lowered the limit. */
	return (model->facts->has[FEATURE_HARDWARE] && !knows_hardware(model->facts)) ||
	       event->past.most_overflows + (may_run ? overflows_in(event, elapsed) + 2 : 0) >=
		       limit;
}

bool group_may_be_throttled(const struct model *model, const struct event *event)
{
	bool is_shared = kernel_has(model->facts, THROTTLES_WHOLE_GROUPS) != NO;

	for_each_event(member, model) {
		if ((member == event ||
		     (is_shared && member->past.first_leader == event->past.first_leader)) &&
		    event_may_be_throttled(model, member))
			return true;
	}
	return false;
}

static bool state_is_settled(const struct event *event)
{
	return !event->now.changed_by[EVENT_STATE] && !event->now.used_by[EVENT_STATE] &&
	       !event->overflow.event_limit && !event->unknown[EVENT_LIMIT] &&
	       !event->now.hangups.high;
}

bool event_is_steady(const struct model *model, const struct event *event)
{
	return !in_race(model) && event->alive && !event->now.disturbed &&
	       state_is_settled(event) &&
	       state_is_settled(&model->events[event->past.first_leader]);
}

enum cause event_records_unseen(const struct model *model, const struct event *event)
{
	const struct ring *ring = &model->rings[MAX(event->rb, 0)];

	if (event->unknown[EVENT_RING])
		return event->unknown[EVENT_RING];
	if (event->now.racing)
		return CAUSE_RACE;
	if (event->rb == NONE || ring->now.redirected)
		return CAUSE_SAME_STEP;
	return ring->now.incomplete ?: ring->now.may_lose;
}

bool event_fully_seen(const struct model *model, const struct event *event)
{
	return event_records_unseen(model, event) == CAUSE_NONE;
}

unsigned int count_records(const struct model *model, int ring, int event, uint32_t type)
{
	unsigned int count = 0;

	for_each_record(record, model) {
		count += record->ring == ring && record->type == type &&
			 (event == NONE || record->event == event);
	}
	return count;
}

const struct hit *sample_hit(const struct model *model, const struct record *sample)
{
	const struct event *event = &model->events[sample->event];
	const struct prediction *now = &event->now;

	if (event_hits_unknown(event) || event->unknown[EVENT_SOURCE])
		return NULL;
	if (event->source.kind == SOURCE_FAULT) {
		for (unsigned int i = 0; i < now->listed && sample->parts[PART_ADDR]; i++) {
			if (!in_race(model) && now->list[i].addr == record_part(sample, PART_ADDR))
				return &now->list[i];
		}
		return NULL;
	}
	if (now->in_order)
		return sample->position < now->listed && !now->list[sample->position].regs_unknown ?
			       &now->list[sample->position] :
			       NULL;
	return now->typical.happens && !now->hits_differ ? &now->typical : NULL;
}

/* An actor that has exited may have lost its ids and its cgroup. */
int sample_actor(const struct model *model, const struct record *record)
{
	const struct event *event = &model->events[record->event];
	int actor =
		model_actor_of(model, event, record_get(record, record->parts[PART_TID] + 4, 4));

	return record->parts[PART_TID] && event->ns == NONE && set_has(model->state.alive, actor) ?
		       actor :
		       NONE;
}

enum cause why_no_hit(const struct event *event)
{
	if (event->now.async)
		return CAUSE_ASYNCHRONOUS;
	return event_hits_unknown(event) ?: event->unknown[EVENT_SOURCE] ?: CAUSE_WHICH_HIT;
}
