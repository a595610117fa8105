/* Operations on an event's descriptor. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/guest/call.h"
#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/sys.h"
#include "harness/guest/usage.h"
#include "harness/program/target.h"

#define MISSING_PID 0x3fffff
#define TRANSIENT_PAGE(event) ((char *)0x70000000 + (event)*GUEST_PAGE)

static unsigned int kept_open; /* a set of events */
static bool traps_wanted;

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
		snprintf(string, MAX_TEXT, "%s", is_uprobe ? uprobe_path(step) : step->text);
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

static long perform_ioctl(struct call *call)
{
	const struct step *step = &call->step;

	if (!step->by_pointer)
		return sys(ioctl, call->fd, step->request, step->ioctl_arg);
	memset(call->data, 0, sizeof(call->data));
	call->data[0] = step->ioctl_arg;
	call->data_size = sizeof(call->data);
	return sys(ioctl, call->fd, step->request, call->data);
}

void events_reset(void)
{
	kept_open = 0;
	traps_wanted = false;
}

const struct handler event_handlers[OP_COUNT] = {
	[OP_OPEN] = { admit_open, perform_open, finish_open },
	[OP_CLOSE] = { admit_close, perform_close },
	[OP_QUERY_BPF] = { NULL, perform_query_bpf },
	[OP_IOCTL] = { NULL, perform_ioctl },
};
