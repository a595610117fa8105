/* Operations on an event's descriptor. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/guest/call.h"
#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/reply.h"
#include "harness/guest/sys.h"
#include "harness/guest/usage.h"

#define MISSING_PID 0x3fffff
#define TRANSIENT_PAGE(event) ((char *)0x70000000 + (event)*GUEST_PAGE)

#define FIRST_SIGNAL 34 /* SIGRTMIN: the C library keeps the two below it for itself */
#define SIGNAL_LIMIT 300

static unsigned int kept_open; /* a set of events */
static bool signals_wanted, traps_wanted;

bool events_may_trap(void)
{
	return traps_wanted;
}

void event_keep_open(int event)
{
	set_put(&kept_open, event, true);
}

static int pid_argument(const struct step *step)
{
	if (step->task >= PID_CGROUP)
		return cgroup_descriptor(step->task - PID_CGROUP);
	if (step->task >= MAX_ACTORS)
		return step->task == PID_SELF ? 0 : step->task == PID_ALL ? -1 : MISSING_PID;
	return set_has(state.in_namespace, step->actor) ? 1 : actor_tid(step->task);
}

static bool admit_open(struct call *call)
{
	struct step *step = &call->step;

	call->pid = pid_argument(step);
	if (step->task >= PID_CGROUP)
		step->open_flags |= PERF_FLAG_PID_CGROUP;
	if (step->attr.type == PERF_TYPE_TRACEPOINT && step->probe != NONE) {
		if (probe_id(step->probe) < 0)
			return false;
		call->attr.config = probe_id(step->probe);
	}
	traps_wanted |= step->attr.sigtrap;
	return true;
}

static long perform_open(struct call *call)
{
	const struct step *step = &call->step;
	bool is_uprobe = step->attr.type == TYPE_UPROBE;
	bool has_string = is_uprobe || (step->attr.type == TYPE_KPROBE && !step->by_address);
	bool transient = has_string && step->transient;
	char *string = transient ? TRANSIENT_PAGE(step->event) : shared->names[step->event];
	long result;

	if (transient && (result = sys(mmap, string, GUEST_PAGE, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0)) < 0)
		return result;
	if (has_string && !step->attr.config1) {
		snprintf(string, MAX_TEXT, "%s",
			 is_uprobe && !*step->text ? TARGET_PATH : step->text);
		call->attr.config1 = (uintptr_t)string;
	}
	result = sys(perf_event_open, &call->attr, call->pid, step->cpu, call->other_fd,
		     step->open_flags);
	if (transient)
		sys(munmap, string, GUEST_PAGE);
	return result;
}

static void finish_open(struct call *call)
{
	if (call->result)
		return;
	sys(ioctl, event_descriptor(call->step.event), op_ioctl(OP_ID)->value, &call->id);
	if (call->attr.use_clockid)
		usage_compare_clock(call, call->attr.clockid);
}

static bool admit_close(struct call *call)
{
	int event = call->step.event;

	call->fd = event_older_descriptor(event);
	return state_descriptors(&state, event) > set_has(kept_open, event);
}

static long perform_close(struct call *call)
{
	return sys(close, call->fd);
}

/* The buffer holds ids_len, prog_cnt and the ids. */
static long perform_query_bpf(struct call *call)
{
	size_t size = 8 + 4 * call->step.ids_len;
	long result;

	memset(call->data, 0, size);
	call->data[0] = call->step.ids_len;
	result = call_by_row(call);
	call->data_size = size;
	return result;
}

/* The result is revents. */
static long perform_poll(struct call *call)
{
	struct pollfd watch = { call->fd, POLLIN };

	return success_or(sys(poll, &watch, 1, 0)) ?: watch.revents;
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

void events_observe(void)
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

void events_reset(void)
{
	struct arrivals ignored[MAX_EVENTS] = { 0 };

	while (signals_wanted)
		signals_wanted = !take_signals(ignored);
	kept_open = 0;
	traps_wanted = false;
}

const struct handler event_handlers[OP_COUNT] = {
	[OP_OPEN] = { admit_open, perform_open, finish_open },
	[OP_CLOSE] = { admit_close, perform_close },
	[OP_QUERY_BPF] = { NULL, perform_query_bpf },
	[OP_POLL] = { NULL, perform_poll },
	[OP_FASYNC] = { NULL, perform_fasync },
};
