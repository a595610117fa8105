/*
 * Tasks that stay inside ppoll(), and the return probes on it. Each call holds one of a probe's
 * instances until it returns, and a call that finds none left is missed.
 */
#include "harness/oracle/calls/call.h"

/* From register_kretprobe(), for up to five CPUs. */
#define DEFAULT_MAXACTIVE 10

static bool is_on_ppoll(const struct source *source)
{
	return source->site && source->site->is_blocking;
}

static struct return_pool *pool_of(struct model *model, const struct event *event)
{
	const struct step *definition = event->source.definition;

	return &model->pools[definition ? definition->probe : MAX_PROBES + event->index];
}

/* An fprobe's return is kept on the task's own shadow stack from Linux 6.14 on. */
static struct range maxactive(const struct model *model, const struct source *source)
{
	unsigned int version = model->facts->version;

	if (source->is_fprobe)
		return at_least(version >= KERNEL_VERSION(6, 14) ? UNBOUNDED : 1);
	if (source->definition && source->definition->maxactive)
		return exactly(source->definition->maxactive);
	return between(version >= KERNEL_VERSION(6, 2) ? DEFAULT_MAXACTIVE : 1, DEFAULT_MAXACTIVE);
}

/* Follows pre_handler_kretprobe(): how many of @calls get an instance. */
static struct range take(const struct model *model, const struct return_pool *pool,
			 const struct source *source, uint64_t calls, enum maybe is_armed)
{
	struct range limit = maxactive(model, source), taken = pool->held_by_crowd;

	for (int actor = 0; actor < MAX_ACTORS; actor++)
		range_add(&taken, times(1, pool->held[actor]));
	return between(is_armed == YES ? MIN(calls, range_minus(limit, taken.high).low) : 0,
		       is_armed == NO ? 0 : MIN(calls, range_minus(limit, taken.low).high));
}

/* A copy, or a signal that is on its way, lets go of a probe a little after the close. */
static enum maybe is_armed(const struct model *model, int probe)
{
	enum maybe armed = surely(set_has(model->traced, probe));

	for_each_event(event, model) {
		if (sources_share_call(&event->source, &model->probes[probe]))
			armed = MAX(armed, event->alive					   ? YES :
					   event->past.had_children || event->attr.sigtrap ? MAYBE :
											     NO);
	}
	return armed;
}

static void hold(struct return_pool *pool, int actor, struct range instances)
{
	if (actor == EXECUTOR)
		pool->held_by_crowd = instances;
	else
		pool->held[actor] = instances.low ? YES : instances.high ? MAYBE : NO;
}

/* The crowd runs where the executor does, and no task's event sees it. */
static void pass(struct event *event, int actor, struct range calls)
{
	if (actor != EXECUTOR || is_cpu_event(event))
		range_add(&event->now.passes, calls);
}

static void enter(struct model *model, int actor, uint64_t calls)
{
	for (int i = 0; i < MAX_PROBES; i++) {
		const struct source *probe = &model->probes[i];

		if (is_on_ppoll(probe) && probe->on_return)
			hold(&model->pools[i], actor,
			     take(model, &model->pools[i], probe, calls, is_armed(model, i)));
	}
	for_each_event(event, model) {
		struct return_pool *pool = pool_of(model, event);

		if (!event->alive || !is_on_ppoll(&event->source))
			continue;
		if (!event->source.on_return)
			pass(event, actor, exactly(calls));
		else if (event->source.is_local) /* each copy has a probe of its own */
			hold(pool, actor,
			     event->attr.inherit ? between(0, calls) :
						   take(model, pool, &event->source, calls, YES));
	}
}

static void leave(struct model *model, int actor)
{
	for_each_event(event, model) {
		const struct return_pool *pool = pool_of(model, event);
		struct range returns =
			actor == EXECUTOR ? pool->held_by_crowd : times(1, pool->held[actor]);
		/* An fprobe is registered anew for its first event. */
		bool may_be_new = event->source.is_fprobe &&
				  (actor == EXECUTOR ||
				   event->past.opened_at > model->tasks[actor].blocked_at);

		if (is_on_ppoll(&event->source) && event->source.on_return)
			pass(event, actor, may_be_new ? up_to(returns) : returns);
	}
	for (size_t i = 0; i < ARRAY_SIZE(model->pools); i++)
		hold(&model->pools[i], actor, exactly(0));
}

static void task_block(struct model *model, struct call *call)
{
	model->tasks[call->step->actor].blocked_at = model->block.first;
	enter(model, call->step->actor, 1);
}

static void task_wake(struct model *model, struct call *call)
{
	leave(model, call->step->actor);
}

static void gather_crowd(struct model *model, struct call *call)
{
	call->expected->is_promised = true;
	model->had_strangers = true;
	leave(model, EXECUTOR);
	enter(model, EXECUTOR, call->step->crowd);
}

static const struct call_model calls[] = {
	{ .op = OP_BLOCK, .follow = task_block },
	{ .op = OP_WAKE, .follow = task_wake },
	{ .op = OP_CROWD, .follow = gather_crowd },
};
const struct call_table blocking_calls = CALL_TABLE(calls);
