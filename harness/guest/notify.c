/* How an event makes itself heard: poll, epoll and signals. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/reply.h"
#include "harness/guest/sys.h"

#define FIRST_SIGNAL 34 /* SIGRTMIN: the C library keeps the two below it for itself */
#define SIGNAL_LIMIT 300

static bool signals_wanted;
static int epolls[MAX_EVENTS]; /* each event has an instance of its own */

/* The result is revents. */
static long perform_poll(struct call *call)
{
	struct pollfd watch = { call->fd, call->step.poll_events };

	return success_or(sys(poll, &watch, 1, 0)) ?: watch.revents;
}

static long perform_epoll(struct call *call)
{
	struct epoll_event watch = { .events = call->step.poll_events };
	long fd = call->step.off ? -1 : sys(epoll_create1, 0), error = 0;

	if (!call->step.off)
		error = success_or(fd) ?: sys(epoll_ctl, fd, EPOLL_CTL_ADD, call->fd, &watch);
	if (error) {
		sys(close, fd);
		return error;
	}
	if (set_has(state.polled, call->step.event))
		sys(close, epolls[call->step.event]);
	epolls[call->step.event] = fd;
	return 0;
}

/* The result is the events that are ready. */
static long perform_epoll_wait(struct call *call)
{
	struct epoll_event ready = { 0 };

	return success_or(sys(epoll_wait, epolls[call->step.event], &ready, 1, 0)) ?: ready.events;
}

static long perform_setown(struct call *call)
{
	const struct step *step = &call->step;
	const struct f_owner_ex owner = {
		.type = step->owner_type,
		.pid = step->owner_type == F_OWNER_TID ? actor_tid(step->task) :
							 actor_tgid(step->task),
	};

	return sys(fcntl, call->fd, F_SETOWN_EX, &owner);
}

static long perform_fasync(struct call *call)
{
	int event = call->step.event;
	long result = sys(dup2, call->fd, ASYNC_FD(event));

	if (result < 0)
		return result;
	signals_wanted = true;
	result = sys(fcntl, ASYNC_FD(event), F_SETOWN, getpid());
	result = result ?: sys(fcntl, ASYNC_FD(event), F_SETSIG, ASYNC_SIGNAL(event));
	result = result ?: sys(fcntl, ASYNC_FD(event), F_SETFL, call->step.off ? 0 : O_ASYNC);
	sys(close, ASYNC_FD(event));
	return result;
}

/* The signals of one event. */
struct arrivals {
	struct wire_sigio counts;
	struct wire_signals numbers;
};

static void count_signal(struct arrivals *seen, uint32_t signal, int code)
{
	seen->counts.hup += code == POLL_HUP;
	seen->counts.in += code != POLL_HUP;
	seen->numbers.lowest = MIN(seen->numbers.lowest ?: signal, signal);
	seen->numbers.highest = MAX(seen->numbers.highest, signal);
}

/*
 * Takes the pending signals; false if there are too many. A plain SIGIO names no event and is not
 * counted: in place of a real-time signal, it leaves that one missing.
 */
static bool take_signals(struct arrivals seen[MAX_EVENTS])
{
	static const uint64_t mask = ~0ULL << (FIRST_SIGNAL - 1) | 1ULL << (SIGIO - 1);
	static const struct timespec no_time;
	siginfo_t info = { 0 };

	for (int taken = 0; taken < SIGNAL_LIMIT; taken++) {
		long signal = sys(rt_sigtimedwait, &mask, &info, &no_time, sizeof(mask));
		unsigned int event = info.si_fd - ASYNC_FD(0);

		if (signal < 0)
			return true;
		if (signal != SIGIO && event < MAX_EVENTS)
			count_signal(&seen[event], signal, info.si_code);
	}
	return false;
}

void notify_observe(void)
{
	struct arrivals seen[MAX_EVENTS];

	if (!signals_wanted)
		return;
	memset(seen, 0, sizeof(seen));
	if (!take_signals(seen))
		reply_note(NOTE_FLOOD, 0, NULL, 0);
	for (int event = 0; event < MAX_EVENTS; event++) {
		if (!seen[event].numbers.highest)
			continue;
		reply_note(NOTE_SIGIO, event, &seen[event].counts, sizeof(seen->counts));
		reply_note(NOTE_SIGNALS, event, &seen[event].numbers, sizeof(seen->numbers));
	}
}

/* Its data is the number of signals from each event. */
static long perform_sigwait(struct call *call)
{
	struct arrivals seen[MAX_EVENTS] = { 0 };

	take_signals(seen);
	for (int event = 0; event < MAX_EVENTS; event++)
		call->data[event] = seen[event].counts.in + seen[event].counts.hup;
	call->data_size = MAX_EVENTS * sizeof(*call->data);
	return 0;
}

void notify_reset(void)
{
	struct arrivals ignored[MAX_EVENTS] = { 0 };

	while (signals_wanted)
		signals_wanted = !take_signals(ignored);
}

const struct handler notify_handlers[OP_COUNT] = {
	[OP_POLL] = { .perform = perform_poll },
	[OP_EPOLL] = { .perform = perform_epoll },
	[OP_EPOLL_WAIT] = { .perform = perform_epoll_wait },
	[OP_FASYNC] = { .perform = perform_fasync },
	[OP_SETOWN] = { .perform = perform_setown },
	[OP_SIGWAIT] = { .perform = perform_sigwait },
};
