#include "fuzz/generator/notify.h"

#include <poll.h>
#include <sys/epoll.h>

#include "fuzz/generator/hits.h"
#include "fuzz/generator/steps.h"
#include "fuzz/generator/values.h"

static bool tune_poll(struct builder *builder, struct step *step)
{
	if (chance(builder, step->op == OP_EPOLL ? 60 : 25))
		step->poll_events = draw_flags(builder, step_field(step, "events")->names, 30) |
				    (chance(builder, 50) ? POLLIN : 0);
	if (step->op == OP_EPOLL && chance(builder, 35))
		step->poll_events |= EPOLLET;
	step->off = step->op == OP_EPOLL && set_has(builder->state.polled, step->event) &&
		    chance(builder, 40);
	return true;
}

static bool tune_epoll_wait(struct builder *builder, struct step *step)
{
	step->event = builder_member(builder, builder->state.polled & builder->state.open);
	return step->event != NONE;
}

/* The second wait tells an edge from a level. */
static void follow_epoll_wait(struct builder *builder, const struct step *step)
{
	if (chance(builder, 40))
		add_hit(builder, step->event);
	if (chance(builder, 60))
		builder_add(builder, step);
}

static bool tune_fasync(struct builder *builder, struct step *step)
{
	step->off = chance(builder, 8);
	return true;
}

static bool tune_setown(struct builder *builder, struct step *step)
{
	step->task = builder_member(builder, builder->state.alive);
	step->owner_type = draw_name(builder, step_field(step, "type")->names);
	return step->task != NONE;
}

/* A signal for one thread must not reach another. */
static void follow_setown(struct builder *builder, const struct step *step)
{
	struct step wait = step_new(OP_SIGWAIT, step->task);

	if (chance(builder, 50))
		wait.actor = other_actor(builder, step->task);
	add_hit(builder, step->event);
	builder_add(builder, &wait);
	if (wait.actor == step->task)
		return;
	wait.actor = step->task;
	builder_add(builder, &wait);
}

const struct plan notify_plans[OP_COUNT] = {
	[OP_POLL] = { .tune = tune_poll },
	[OP_EPOLL] = { .tune = tune_poll },
	[OP_EPOLL_WAIT] = { .tune = tune_epoll_wait, .follow = follow_epoll_wait },
	[OP_FASYNC] = { .tune = tune_fasync },
	[OP_SETOWN] = { .tune = tune_setown, .follow = follow_setown },
};
