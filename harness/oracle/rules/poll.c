/* notify: poll and epoll. */
#include <poll.h>

#include "harness/oracle/rules/rules.h"

static const struct promise POLLING = {
	.rule = RULE_NOTIFY,
	.text = "The reader is notified after wakeup_events samples or wakeup_watermark bytes "
		"(perf_event_open(2), Overflow handling). poll() reports that once, and POLLHUP "
		"once the tasks are gone."
};

static enum cause poll_unknown(const struct model *model, const struct event *event)
{
	if (in_race(model))
		return CAUSE_RACE;
	/* What the error state gives has changed twice, and the man page is silent. */
	if (event->in_error)
		return CAUSE_KERNEL_VERSION;
	if (event->source.is_hardware)
		return CAUSE_HARDWARE;
	if (event_is_attached(event) == MAYBE)
		return event->unknown[EVENT_CHILDREN];
	return event->unknown[EVENT_RING];
}

/* Follows perf_poll(). A hangup is reported whatever the mask. */
static struct range ready_events(const struct model *model, const struct event *event,
				 uint32_t mask)
{
	const struct ring *ring = &model->rings[MAX(event->rb, 0)];
	bool is_unsure = ring->contents_unknown || ring->now.wrote ||
			 (ring->wakeups_unknown && model->facts->cpus > 1);

	if (event->rb == NONE || event_is_attached(event) == NO)
		return exactly(POLLHUP);
	return times(mask & (POLLIN | POLLRDNORM), is_unsure ? MAYBE : ring->poll);
}

static void check_poll(struct judge *judge, int nth, const struct event *event)
{
	const struct step *step = &judge->model->block.steps[nth];
	const struct epoll_item *item = &event->epoll;
	bool is_epoll = step->op == OP_EPOLL_WAIT;
	struct range expected =
		ready_events(judge->model, event, is_epoll ? item->events : step->poll_events);

	if (skipped(judge, RULE_NOTIFY, poll_unknown(judge->model, event)))
		return;
	if (is_epoll && item->events & EPOLLONESHOT && item->has_reported)
		expected = exactly(0);
	else if (is_epoll && item->events & EPOLLET && item->has_reported_hangup)
		expected.low = 0;
	expect_range(judge,
		     check_of(&POLLING, is_epoll ? "wrong epoll result" : "wrong poll result",
			      event, result_measure(judge, nth)),
		     judge->model->block.seen[nth].result, expected);
}

void check_polls(struct judge *judge)
{
	const struct block *block = &judge->model->block;

	for (int i = 0; i < block->count; i++) {
		const struct step *step = &block->steps[i];

		if ((step->op == OP_POLL || step->op == OP_EPOLL_WAIT) &&
		    step_succeeded(&block->seen[i]))
			check_poll(judge, i, &judge->model->events[step->event]);
	}
}
