/* The calls on an event's descriptor, but for ioctl and mmap: perf_fops. */
#include <fcntl.h>
#include <poll.h>

#include "harness/oracle/calls/call.h"
#include "harness/oracle/model/lifetime.h"

/* Follows perf_release(). */
static void event_close(struct model *model, struct call *call)
{
	if (!call_failed(call))
		put_event(model, call->event);
}

/* Follows __perf_read(). The "read" rule judges the values. */
static void event_read(struct model *model, struct call *call)
{
	const struct event *event = call->event, *members[MAX_EVENTS];
	uint64_t format = event->attr.read_format;
	size_t size = 8 * (size_t)read_layout(format, event_group(model, event, members), 0).words;
	enum cause diverged = model->events[event->group_leader].unknown[EVENT_CHILD_GROUPS];

	fails_if(call, (size_t)call->step->size < size && !event->in_error, ENOSPC,
		 "a short buffer");
	may_fail_if(call, (size_t)call->step->size < size && event->in_error == MAYBE, ENOSPC);
	if (!(format & PERF_FORMAT_GROUP))
		return;
	depends_on(call, event, EVENT_GROUP);
	/* __perf_read_group_add() gives ECHILD for a copy of another shape. */
	unspecified_if(call, diverged, diverged);
}

/* Follows perf_poll(), which takes the ring's flag. The "notify" rule judges the result. */
static void take_flag(struct model *model, const struct event *event, enum maybe is_polled)
{
	enum maybe takes = MIN(is_polled, event_is_attached(event));

	if (event->unknown[EVENT_RING])
		takes = MIN(takes, MAYBE);
	if (in_race(model) && model->block.changes > 1)
		takes = MAYBE;
	for (int index = 0; index < MAX_EVENTS && takes != NO; index++) {
		struct ring *ring = &model->rings[index];

		if (event->now.rings & BIT(index))
			ring->poll = ring->now.wrote ? MAYBE : MIN(ring->poll, maybe_not(takes));
	}
}

/* Follows ep_insert(), which polls the event and so takes the flag, though it reports nothing. */
static void epoll_add(struct model *model, struct call *call)
{
	if (call->step->off)
		return;
	call->event->epoll = (struct epoll_item){ .events = call->step->poll_events };
	take_flag(model, call->event, YES);
}

static void epoll_may_fail(struct model *model, struct call *call)
{
	if (call_failed(call))
		take_flag(model, call->event, MAYBE);
}

/*
 * Follows ep_send_events(), which polls the items that were woken. Whatever sets the flag wakes
 * them, but for a move from no ring to one whose flag is set, which a level-triggered item
 * survives.
 */
static void epoll_wait(struct model *model, struct call *call)
{
	struct epoll_item *item = &call->event->epoll;

	if (!(item->events & EPOLLONESHOT && item->has_reported))
		take_flag(model, call->event,
			  item->events & EPOLLET && item->has_reported_hangup ? MAYBE : YES);
	item->has_reported |= call->seen->result;
	item->has_reported_hangup |= call->seen->result & POLLHUP;
}

static void event_poll(struct model *model, struct call *call)
{
	take_flag(model, call->event, YES);
}

/* A descriptor from dup() has no FD_CLOEXEC. */
static void event_dup(struct model *model, struct call *call)
{
	(void)model;
	if (!call_failed(call))
		call->event->closes_on_exec = false;
}

/* Follows f_setown_ex(). */
static void event_setown(struct model *model, struct call *call)
{
	(void)model;
	if (call_failed(call))
		return;
	call->event->overflow.owner = call->step->task;
	call->event->overflow.to_thread = call->step->owner_type == F_OWNER_TID;
}

/* Follows perf_fasync(). */
static void event_fasync(struct model *model, struct call *call)
{
	(void)model;
	if (call_failed(call))
		return;
	call->event->overflow.fasync = !call->step->off;
	call->event->overflow.owner = EXECUTOR;
	call->event->overflow.signal = ASYNC_SIGNAL(call->event->index);
	call->event->past.had_fasync = true;
}

/* Follows F_SETSIG in do_fcntl(), and valid_signal(). The "notify" rule judges what arrives. */
static void event_setsig(struct model *model, struct call *call)
{
	const int last_signal = 64;
	int signal = call->step->signal;

	(void)model;
	fails_if(call, signal < 0 || signal > last_signal, EINVAL, "a bad signal");
	if (!call_failed(call))
		call->event->overflow.signal = signal;
}

static const struct call_model calls[] = {
	{ .op = OP_CLOSE, .follow = event_close, .order = ENDS_OBJECT },
	{ .op = OP_READ, .follow = event_read },
	{ .op = OP_POLL, .commit = event_poll },
	{ .op = OP_EPOLL, .follow = epoll_may_fail, .commit = epoll_add },
	{ .op = OP_EPOLL_WAIT, .commit = epoll_wait },
	{ .op = OP_DUP, .follow = event_dup },
	{ .op = OP_SETOWN, .follow = event_setown },
	{ .op = OP_FASYNC, .follow = event_fasync },
	{ .op = OP_SETSIG, .follow = event_setsig },
};

const struct call_table file_calls = CALL_TABLE(calls);
