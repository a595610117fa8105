#include "triage/repro/calls.h"

#include <string.h>

#include "harness/program/wire.h"
#include "triage/repro/attr.h"
#include "triage/repro/bpf_calls.h"
#include "triage/repro/plain_calls.h"
#include "triage/repro/system_calls.h"
#include "triage/repro/task_calls.h"
#include "triage/repro/tasks.h"
#include "triage/repro/values.h"

#define MOVED_RING(event) (0x80000000UL + (event)*0x1000000UL)

static const char *c_argument(struct writer *writer, const struct step *step,
			      const struct call_arg *arg)
{
	const struct field *field = op_arg_field(step->op, arg);

	switch (arg->kind) {
	case ARG_EVENT_FD:
		return c_event(writer, step->event);
	case ARG_OTHER_FD: /* -1 must fill a whole register */
		return writer_format(writer, "(long)%s", c_event(writer, step->other));
	case ARG_PROG_FD:
		return step->prog == WRONG_FD ? "WRONG_FD" : c_prog(writer, step->prog);
	case ARG_CONSTANT:
		return c_constant(writer, arg->name, arg->value);
	case ARG_VALUE:
		return c_field(writer, field, field_get(field, step));
	case ARG_POINTER:
		if (field->kind == FIELD_TEXT)
			return writer_literal(writer, field_text(field, step));
		return writer_format(writer, "&(__u%u){ %s }", field->width,
				     c_field(writer, field, field_get(field, step)));
	case ARG_BUFFER:
		return c_buffer(writer, step->actor);
	case ARG_ATTR: /* attr_call() writes those operations */
	case ARG_NONE:
		break;
	}
	return NULL;
}

static struct call row_call(struct writer *writer, const struct step *step)
{
	const struct op_call *row = &ops[step->op].call;
	const char *list = "";

	for (int i = 0; i < MAX_CALL_ARGS && row->args[i].kind; i++)
		list = writer_format(writer, "%s%s%s", list, i ? ", " : "",
				     c_argument(writer, step, &row->args[i]));
	return STATUS("%s(%s)", row->name, list);
}

static struct call attr_call(struct writer *writer, const struct step *step)
{
	const char *function =
		(writer->is_plain ? write_attr_variable : write_attr_function)(writer, step);

	struct call call = step->op == OP_OPEN ?
				   into(c_event_name(writer, step->event, false), function) :
				   STATUS("%s", function);

	if (writer->is_plain && step->transient && template_uses(writer->file, "transient"))
		call.afterwards = "munmap(name, PAGE)";
	return call;
}

/* The older of an event's descriptors is closed first, at once even in a race. */
static struct call close_call(struct writer *writer, const struct step *step)
{
	bool dup_is_older = set_has(writer->dup_is_older, step->event);

	tasks_use_event(writer, step->event);
	set_put(&writer->dup_is_older, step->event, !dup_is_older);
	state_apply(&writer->state, step);
	return STATUS("close(%s)", c_event_name(writer, step->event, dup_is_older));
}

static struct call dup_call(struct writer *writer, const struct step *step)
{
	bool first_is_in_use =
		!strcmp(c_event(writer, step->event), c_event_name(writer, step->event, false));

	return into(c_event_name(writer, step->event, first_is_in_use),
		    row_call(writer, step).expression);
}

static struct call set_filter_call(struct writer *writer, const struct step *step)
{
	if (strstr(step->text, "comm") || strstr(step->text, "COMM"))
		template_use(writer->file, "name_matters");
	return row_call(writer, step);
}

static struct call query_bpf_call(struct writer *writer, const struct step *step)
{
	return STATUS("query_bpf(%s, %s, %d)", c_event(writer, step->event),
		      c_buffer(writer, step->actor), step->ids_len);
}

static struct call ioctl_call(struct writer *writer, const struct step *step)
{
	const char *fd = c_event(writer, step->event), *arg = c_named_field(writer, step, "arg");

	if (!step->by_pointer)
		return STATUS("ioctl(%s, %#x, (unsigned long)%s)", fd, step->request, arg);
	return STATUS("ioctl_with_buffer(%s, %#x, %s, %s)", fd, step->request, arg,
		      c_buffer(writer, step->actor));
}

static struct call poll_call(struct writer *writer, const struct step *step)
{
	return STATUS("poll_now(%s, %s)", c_event(writer, step->event),
		      c_named_field(writer, step, "events"));
}

static struct call epoll_call(struct writer *writer, const struct step *step)
{
	if (step->op == OP_EPOLL_WAIT)
		return STATUS("ready_events(epolls[%d])", step->event);
	if (step->off)
		return STATUS("unwatch_event(&epolls[%d])", step->event);
	return STATUS("watch_event(&epolls[%d], %s, %s)", step->event, c_event(writer, step->event),
		      c_named_field(writer, step, "events"));
}

static struct call setown_call(struct writer *writer, const struct step *step)
{
	return STATUS("fcntl(%s, F_SETOWN_EX, &(struct f_owner_ex){ %s, %s })",
		      c_event(writer, step->event), c_named_field(writer, step, "type"),
		      (step->owner_type ? c_pid : c_tid)(writer, step->task));
}

static struct call sigwait_call(struct writer *writer, const struct step *step)
{
	return CALL(YIELDS_NOTHING, "count_signals(%s)", c_buffer(writer, step->actor));
}

static struct call fasync_call(struct writer *writer, const struct step *step)
{
	return STATUS("set_async(%s, %d, %d, %s)", c_event(writer, step->event),
		      ASYNC_FD(step->event), ASYNC_SIGNAL(step->event),
		      step->off ? "0" : "O_ASYNC");
}

static struct call mmap_call(struct writer *writer, const struct step *step)
{
	const char *protection = step->overwrite ? "PROT_READ" : "PROT_READ | PROT_WRITE";
	const char *fd = c_event(writer, step->event);

	if (step->op == OP_MMAP_AUX)
		return STATUS("map_aux(&ring%d, %s, %d, %s)", step->event, fd, step->pages,
			      protection);
	return STATUS("map_ring(&ring%d, %s, %d, %s, %s)", step->event, fd, step->pages, protection,
		      step->map_private ? "MAP_PRIVATE" : "MAP_SHARED");
}

static struct call munmap_call(struct writer *writer, const struct step *step)
{
	if (step->over)
		return STATUS(
			"(*executor->buffer = map_over(&ring%d, %s, %s), unmap_ring(&ring%d))",
			step->event, c_event(writer, step->over == OVER_RING ? step->event : NONE),
			step->split ? "true" : "false", step->event);
	if (step->split)
		return STATUS("munmap(ring%d.page, PAGE) ?: unmap_ring(&ring%d)", step->event,
			      step->event);
	return STATUS("unmap_ring(&ring%d)", step->event);
}

static struct call mremap_call(struct writer *writer, const struct step *step)
{
	return STATUS("move_ring(&ring%d, %#lx, %d)", step->event, MOVED_RING(step->event),
		      step->grow + 1);
}

static struct call fork_ring_call(struct writer *writer, const struct step *step)
{
	return STATUS("fork_with_ring(&ring%d, %s, executor->buffer)", step->event,
		      step->dofork ? "true" : "false");
}

static struct call rdpmc_call(struct writer *writer, const struct step *step)
{
	return STATUS("read_by_rdpmc(%s, ring%d.size, %s)", c_event(writer, step->event),
		      step->event, c_buffer(writer, step->actor));
}

static struct call drain_call(struct writer *writer, const struct step *step)
{
	return CALL(YIELDS_NOTHING, "drain(&ring%d)", step->event);
}

static struct call control_call(struct writer *writer, const struct step *step)
{
	const struct field *member = step_field(step, "field");

	/* The guest writes a whole word, and "lock" is half of one. */
	if (step->control_field == CONTROL_LOCK)
		return CALL(YIELDS_NOTHING, "ring%d.page->lock = %u, ring%d.page->index = %u",
			    step->event, (uint32_t)step->control_value, step->event,
			    (uint32_t)(step->control_value >> 32));
	return CALL(YIELDS_NOTHING, "ring%d.page->%s = %s", step->event,
		    name_of(member->names, step->control_field),
		    c_named_field(writer, step, "value"));
}

/* The operations that their row cannot spell: by a function, or always alike. */
static const struct spelling {
	speller *write;
	struct call fixed;
} spellings[OP_COUNT] = {
	[OP_OPEN] = { attr_call },
	[OP_MODIFY] = { attr_call },
	[OP_CLOSE] = { close_call },
	[OP_DUP] = { dup_call },
	[OP_SET_FILTER] = { set_filter_call },
	[OP_QUERY_BPF] = { query_bpf_call },
	[OP_POLL] = { poll_call },
	[OP_IOCTL] = { ioctl_call },
	[OP_EPOLL] = { epoll_call },
	[OP_EPOLL_WAIT] = { epoll_call },
	[OP_SETOWN] = { setown_call },
	[OP_SIGWAIT] = { sigwait_call },
	[OP_FASYNC] = { fasync_call },
	[OP_MMAP] = { mmap_call },
	[OP_MMAP_AUX] = { mmap_call },
	[OP_MUNMAP] = { munmap_call },
	[OP_MREMAP] = { mremap_call },
	[OP_FORK_RING] = { fork_ring_call },
	[OP_RDPMC] = { rdpmc_call },
	[OP_DRAIN] = { drain_call },
	[OP_CONTROL] = { control_call },
	[OP_BPF] = { load_call },
	[OP_UNLOAD] = { unload_call },
	[OP_LINK] = { link_call },
	[OP_LINK_MULTI] = { link_multi_call },
	[OP_LINK_RAW] = { link_raw_call },
	[OP_UNLINK] = { unlink_call },
	[OP_LINK_INFO] = { link_info_call },
	[OP_ARRAY_PUT] = { array_put_call },
	[OP_HIT] = { hit_call },
	[OP_INSPECT] = { inspect_call },
	[OP_MAP] = { map_call },
	[OP_UNMAP] = { map_call },
	[OP_MPROTECT] = { map_call },
	[OP_MADVISE] = { map_call },
	[OP_REMAP] = { map_call },
	[OP_REGION] = { region_call },
	[OP_FORK] = { fork_call },
	[OP_EXEC] = { exec_call },
	[OP_BLOCK] = { block_call },
	[OP_CROWD] = { crowd_call },
	[OP_MIGRATE] = { migrate_call },
	[OP_CGROUP] = { cgroup_call },
	[OP_MKCGROUP] = { cgroup_call },
	[OP_SETUID] = { setuid_call },
	[OP_SLEEP] = { sleep_call },
	[OP_DEBUGREG] = { debugreg_call },
	[OP_DEFINE] = { define_call },
	[OP_UNDEFINE] = { undefine_call },
	[OP_TRACE] = { trace_call },
	[OP_TRACED] = { traced_call },
	[OP_TRACE_FILTER] = { trace_filter_call },
	[OP_COMMAND] = { command_call },
	[OP_SHOW] = { show_call },
	[OP_SYSCTL] = { sysctl_call },
	[OP_MUX_INTERVAL] = { mux_interval_call },
	[OP_HOTPLUG] = { hotplug_call },
	[OP_WAKE] = { .fixed = { "(void)0", YIELDS_NOTHING } }, /* any order wakes it */
	[OP_EXIT] = { .fixed = { "syscall(SYS_exit, 0)", YIELDS_NOTHING } },
	[OP_SECCOMP] = { .fixed = { "install_seccomp_filter()", YIELDS_STATUS } },
	[OP_TRAP] = { .fixed = { "count_own_int3()", YIELDS_VALUE } },
	[OP_REARM] = { .fixed = { "rearm_kprobes()", YIELDS_STATUS } },
};

struct call call_of(struct writer *writer, const struct step *step)
{
	const struct spelling *spelling = &spellings[step->op];
	struct call call = writer->is_plain ? plain_call_of(writer, step) : (struct call){ 0 };

	if (!call.expression)
		call = spelling->fixed;
	if (!call.expression)
		call = (spelling->write ?: row_call)(writer, step);
	if (step->fail) {
		writer->is_unfit |= call.yields == YIELDS_MAPPING || call.yields == YIELDS_NOTHING;
		require_setting(writer, "FAILSLAB \"ignore-gfp-wait\"", "N");
		require_setting(writer, "FAILSLAB \"verbose\"", "0");
		call.expression =
			writer_format(writer, "failing(%d, %s)", step->fail, call.expression);
	}
	return call;
}
