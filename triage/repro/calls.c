#include "triage/repro/calls.h"

#include <string.h>

#include "harness/program/debugreg.h"
#include "harness/program/encode.h"
#include "harness/program/target.h"
#include "triage/repro/attr.h"
#include "triage/repro/bpf.h"
#include "triage/repro/plain_calls.h"
#include "triage/repro/tasks.h"
#include "triage/repro/values.h"

#define SITE_MARK "<site>"
#define MOVED_RING(event) (0x80000000UL + (event)*0x1000000UL)

static struct call into(const char *variable, const char *expression)
{
	return (struct call){ expression, YIELDS_DESCRIPTOR, variable };
}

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

static struct call load_call(struct writer *writer, const struct step *step)
{
	return into(c_prog(writer, step->prog), write_bpf_function(writer, step));
}

static struct call unload_call(struct writer *writer, const struct step *step)
{
	return STATUS("close(%s)", c_prog(writer, step->prog));
}

static struct call link_call(struct writer *writer, const struct step *step)
{
	return into(c_link(writer, step->prog),
		    writer_format(writer, "link_event(%s, %s, %s)", c_prog(writer, step->prog),
				  c_event(writer, step->event),
				  c_named_field(writer, step, "cookie")));
}

static const char *link_kprobes(struct writer *writer, const struct step *step, const char *type)
{
	AUTO_FREE char *names = xstrdup(step->text);
	unsigned int *count = &writer->link_sizes[step->prog];
	const char *list = "";

	*count = 0;
	for (char *rest = names; rest && *count < MAX_LINK_SITES; ++*count)
		list = writer_format(writer, "%s%s, ", list,
				     writer_literal(writer, strsep(&rest, ",")));
	return writer_format(writer, "link_kprobes(%s, %s, (const char *[]){ %sNULL }, %s, %s)",
			     c_prog(writer, step->prog), type, list,
			     step->retprobe ? c_constant(writer, "BPF_F_KPROBE_MULTI_RETURN", 1) :
					      "0",
			     c_named_field(writer, step, "cookie"));
}

static const char *link_uprobes(struct writer *writer, const struct step *step, const char *type)
{
	const char *list = "", *flags = step->retprobe ?
						c_constant(writer, "BPF_F_UPROBE_MULTI_RETURN", 1) :
						"0";
	int sites[MAX_LINK_SITES];

	writer->link_sizes[step->prog] = link_targets(step, sites);
	for (unsigned int i = 0; i < writer->link_sizes[step->prog]; i++)
		list = writer_format(writer, "%s%s, ", list, c_target(writer, sites[i]));
	if (step->by_fd)
		flags = writer_format(writer, "%s | %s", flags,
				      c_constant(writer, "BPF_F_UPROBE_MULTI_PATH_FD", 2));
	return writer_format(writer, "link_uprobes(%s, %s, %s, (__u64[]){ %s0 }, %s, %s, %s, %s)",
			     c_prog(writer, step->prog), type, c_uprobe_path(writer, step), list,
			     c_semaphore(writer, step->semaphore),
			     step->task == PID_ALL ? "0" : c_pid(writer, step->task), flags,
			     c_named_field(writer, step, "cookie"));
}

/* A stored finding may be damaged, and have a step succeed whose program was never loaded. */
static struct call link_multi_call(struct writer *writer, const struct step *step)
{
	const struct step *load = writer->state.progs[step->prog];
	const char *type = load ? c_named_field(writer, load, "attach") : "0";

	return into(c_link(writer, step->prog),
		    (load && multi_is_uprobe(load->multi) ? link_uprobes :
							    link_kprobes)(writer, step, type));
}

static struct call link_raw_call(struct writer *writer, const struct step *step)
{
	return into(c_link(writer, step->prog),
		    writer_format(writer, "link_raw_tracepoint(%s, \"%s\")",
				  c_prog(writer, step->prog),
				  name_of(raw_tracepoints, step->raw_tracepoint)));
}

static struct call unlink_call(struct writer *writer, const struct step *step)
{
	return STATUS("close(%s)", c_link(writer, step->prog));
}

static struct call link_info_call(struct writer *writer, const struct step *step)
{
	return STATUS("link_info(%s, %d, %u, %s)", c_link(writer, step->prog), step->size,
		      MAX(writer->link_sizes[step->prog], 1), c_buffer(writer, step->actor));
}

static struct call array_put_call(struct writer *writer, const struct step *step)
{
	return STATUS("put_event(%d, %s)", step->array_slot, c_event(writer, step->event));
}

/* Leaves out the members that are zero. */
static struct call hit_call(struct writer *writer, const struct step *step)
{
	const struct name members[] = {
		{ "count", step->calls },
		{ "arg", step->arg },
		{ "depth", step->depth },
		{ "copy", step->copy },
		{ "task", writer->is_plain ? step->actor : 0 },
	};
	const struct measure *measure = &writer->failure->violation->claim.seen;
	const char *arguments = c_target(writer, step->target);

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		if (members[i].value)
			arguments = writer_format(writer, "%s, .%s = %d", arguments,
						  members[i].name, (int)members[i].value);
	}
	if (measure->kind == MEASURE_DATA && measure->step == step_index(writer, step)) {
		template_use(writer->file, "guarded_call");
		arguments = writer_format(
			writer,
			"%s, .damage = memset(%s, 0, sizeof(struct damage)), .changes = %#x",
			arguments, c_buffer(writer, step->actor), targets[step->target].changes);
	}
	return CALL(YIELDS_VALUE, "hit%s(%s)", step->in_handler ? "_in_handler" : "", arguments);
}

static struct call inspect_call(struct writer *writer, const struct step *step)
{
	template_use(writer->file, "TARGET_FILE");
	return CALL(YIELDS_NOTHING, "inspect(%s)", c_copies(writer, step->actor));
}

static struct call map_call(struct writer *writer, const struct step *step)
{
	template_use(writer->file, "TARGET_FILE");
	if (step->op == OP_MAP)
		return STATUS("map_target(%s, %d)", step->overlay ? "OVERLAY_FILE" : "TARGET_FILE",
			      step->copy);
	if (step->op == OP_MPROTECT)
		return STATUS("mprotect((void *)TARGET_BASE(%d), PAGE, PROT_READ | PROT_EXEC%s)",
			      step->copy, step->writable ? " | PROT_WRITE" : "");
	if (step->op == OP_MADVISE)
		return STATUS("madvise((void *)TARGET_BASE(%d), PAGE, %s)", step->copy,
			      c_named_field(writer, step, "advice"));
	return STATUS("%s_target(%d)", step->op == OP_REMAP ? "move" : "unmap", step->copy);
}

static struct call region_call(struct writer *writer, const struct step *step)
{
	const char *protection = step->executable ? "PROT_READ | PROT_EXEC" : "PROT_READ";

	if (!step->of_file)
		return STATUS("map_at(REGION, PAGE, %s)", protection);
	template_use(writer->file, "TARGET_FILE");
	return STATUS("map_file_page(TARGET_FILE, REGION, %s, PAGE)", protection);
}

static struct call fork_call(struct writer *writer, const struct step *step)
{
	static const char *const flags[] = {
		[FORK_PROCESS] = "AS_PROCESS",
		[FORK_THREAD] = "AS_THREAD",
		[FORK_VFORK] = "AS_PROCESS | CLONE_VM | CLONE_VFORK",
		[FORK_NEWPID] = "AS_PROCESS | CLONE_NEWPID",
	};

	return (struct call){
		writer_format(writer, "spawn(a%d, %s)", step->task, flags[step->fork_kind]),
		YIELDS_DESCRIPTOR, .afterwards = writer_format(writer, "wait_for(a%d)", step->task)
	};
}

static struct call exec_call(struct writer *writer, const struct step *step)
{
	if (!step->target)
		return STATUS("exec_again(NULL)");
	template_use(writer->file, "I386_FILE");
	return STATUS("exec_again((char[]){ %s / 16, %d, %d + 1, 0 })",
		      c_target(writer, step->target), step->calls, (int)step->arg);
}

static struct call block_call(struct writer *writer, const struct step *step)
{
	return (struct call){ writer_format(writer, "a%d->blocks = true", step->actor),
			      YIELDS_NOTHING, .afterwards = "nap(10000)" };
}

static struct call crowd_call(struct writer *writer, const struct step *step)
{
	return STATUS("gather_crowd(%d)", step->crowd);
}

static struct call migrate_call(struct writer *writer, const struct step *step)
{
	return STATUS("pin(0, %d)", step->cpu);
}

static struct call cgroup_call(struct writer *writer, const struct step *step)
{
	template_use(writer->file, "cgroup_hierarchy");
	if (step->op == OP_MKCGROUP)
		return STATUS("make_and_remove_cgroup()");
	return STATUS("join_cgroup(%d)", step->cgroup);
}

/* A setting that the guest has from the start. */
static void require_setting(struct writer *writer, const char *path, const char *value)
{
	template_write_once(writer->file, SECTION_LOOKUPS, "\trestore_later(%s);\n", path);
	write_setup_call(writer, NULL,
			 writer_format(writer, "write_file(%s, \"%s\")", path, value));
}

static struct call setuid_call(struct writer *writer, const struct step *step)
{
	for (const struct step *later = step;
	     later < writer->failure->program->steps + writer->step_count; later++) {
		if (later->op == OP_OPEN && later->actor != EXECUTOR)
			require_setting(writer, c_sysctl_path(writer, SYSCTL_PARANOID), "2");
	}
	return STATUS("drop_root()");
}

static struct call sleep_call(struct writer *writer, const struct step *step)
{
	return CALL(YIELDS_VALUE, "nap(%d)", step->sleep_us);
}

static struct call debugreg_call(struct writer *writer, const struct step *step)
{
	struct debugreg debugreg = debugreg_of(step);

	return STATUS("set_debug_register(a%d->tid, %d, %#lx, %#lx, %#lx)", step->task,
		      step->dr_slot, debugreg.address, debugreg.mask, debugreg.bits);
}

static const char *probe_file(int kind)
{
	if (kind > TYPE_PMU)
		return "TRACEFS \"/dynamic_events\"";
	return kind == TYPE_UPROBE ? "TRACEFS \"/uprobe_events\"" : "TRACEFS \"/kprobe_events\"";
}

static const char *c_definition(struct writer *writer, const struct step *step)
{
	AUTO_FREE char *line = NULL;
	struct step marked = *step;
	char *mark;

	if (step->insn)
		strcpy(marked.text, SITE_MARK);
	line = probe_definition(&marked, ".");
	mark = step->insn ? strstr(line, SITE_MARK "+0") : NULL;
	if (!mark)
		return writer_literal(writer, line);
	*mark = '\0';
	return writer_format(writer, "with_site(%s, %s, %s)", writer_literal(writer, line),
			     c_site(writer, step),
			     writer_literal(writer, mark + strlen(SITE_MARK "+0")));
}

static struct call define_call(struct writer *writer, const struct step *step)
{
	struct call call;

	if (step->probe_type == TYPE_UPROBE) {
		template_use(writer->file, "TARGET_FILE");
		c_target(writer, step->target);
		template_use(writer->file, c_uprobe_path(writer, step));
	}
	if (strcasestr(step->fetch, "comm"))
		template_use(writer->file, "name_matters");
	template_write_once(writer->file, SECTION_LOOKUPS, "\tundo_by(%s, \"-:perfidy/p%d\");\n",
			    probe_file(step->probe_type), step->probe);
	call = STATUS("write_file(%s, %s)", probe_file(step->probe_type),
		      c_definition(writer, step));
	if (!writer->is_plain)
		call.afterwards =
			writer_format(writer, "p%d = probe_id(TRACEFS \"/events/perfidy/p%d/id\")",
				      step->probe, step->probe);
	return call;
}

static struct call undefine_call(struct writer *writer, const struct step *step)
{
	const struct step *define = writer->state.probes[step->probe];

	return STATUS("write_file(%s, \"-:perfidy/p%d\")",
		      probe_file(define ? define->probe_type : TYPE_KPROBE), step->probe);
}

static struct call trace_call(struct writer *writer, const struct step *step)
{
	const char *path =
		writer_format(writer, "TRACEFS \"/events/perfidy/p%d/enable\"", step->probe);

	template_write_once(writer->file, SECTION_LOOKUPS, "\tundo_by(%s, \"0\");\n", path);
	return STATUS("write_file(%s, \"%d\")", path, !step->off);
}

static struct call traced_call(struct writer *writer, const struct step *step)
{
	return STATUS("count_traced(\" p%d: (\", %s)", step->probe, c_buffer(writer, EXECUTOR));
}

static struct call trace_filter_call(struct writer *writer, const struct step *step)
{
	return STATUS("write_file(TRACEFS \"/events/perfidy%s/filter\", %s)",
		      step->subsystem ? "" : writer_format(writer, "/p%d", step->probe),
		      writer_literal(writer, step->text));
}

/* The commands name the target file as the guest does. */
static struct call command_call(struct writer *writer, const struct step *step)
{
	AUTO_FREE char *lines = scratch_commands(step);
	const char *local = "", *rest = lines;

	for (const char *at; (at = strstr(rest, " " TARGET_PATH)); rest = at + 1) {
		template_use(writer->file, "TARGET_FILE");
		local = writer_format(writer, "%s%.*s .", local, (int)(at - rest), rest);
	}
	return STATUS("try_commands(TRACEFS \"/%s\", %s)",
		      name_of(command_files, step->command_file),
		      writer_literal(writer, writer_format(writer, "%s%s", local, rest)));
}

static struct call show_call(struct writer *writer, const struct step *step)
{
	return STATUS("count_lines(\"/sys/%s\", %s)", name_of(shown_files, step->shown_file),
		      c_buffer(writer, step->actor));
}

static struct call sysctl_call(struct writer *writer, const struct step *step)
{
	const char *path = c_sysctl_path(writer, step->sysctl);

	/* The CPU time limit can lock the rate, so it must be put back first. */
	if (step->sysctl == SYSCTL_CPU_TIME)
		template_write_once(writer->file, SECTION_LOOKUPS, "\trestore_later(%s);\n",
				    c_sysctl_path(writer, SYSCTL_RATE));
	template_write_once(writer->file, SECTION_LOOKUPS, "\trestore_later(%s);\n", path);
	return STATUS("write_file(%s, \"%d\")", path, step->sysctl_value);
}

static struct call mux_interval_call(struct writer *writer, const struct step *step)
{
	template_write_once(writer->file, SECTION_LOOKUPS, "\trestore_later(MUX_INTERVAL);\n");
	return STATUS("write_file(MUX_INTERVAL, \"%d\")", step->mux_ms);
}

static struct call hotplug_call(struct writer *writer, const struct step *step)
{
	template_write_once(writer->file, SECTION_LOOKUPS, "\trestore_later(CPU1_ONLINE);\n");
	return STATUS(step->online ? "write_file(CPU1_ONLINE, \"1\")" : "take_cpu1_offline()");
}

/* The operations that their row cannot spell: by a function, or always alike. */
static const struct spelling {
	struct call (*write)(struct writer *writer, const struct step *step);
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
