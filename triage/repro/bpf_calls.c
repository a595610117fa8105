#include "triage/repro/bpf_calls.h"

#include <string.h>

#include "harness/program/target.h"
#include "triage/repro/bpf.h"
#include "triage/repro/tasks.h"
#include "triage/repro/values.h"

struct call load_call(struct writer *writer, const struct step *step)
{
	return into(c_prog(writer, step->prog), write_bpf_function(writer, step));
}

struct call unload_call(struct writer *writer, const struct step *step)
{
	return STATUS("close(%s)", c_prog(writer, step->prog));
}

struct call link_call(struct writer *writer, const struct step *step)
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
struct call link_multi_call(struct writer *writer, const struct step *step)
{
	const struct step *load = writer->state.progs[step->prog];
	const char *type = load ? c_named_field(writer, load, "attach") : "0";

	return into(c_link(writer, step->prog),
		    (load && multi_is_uprobe(load->multi) ? link_uprobes :
							    link_kprobes)(writer, step, type));
}

struct call link_raw_call(struct writer *writer, const struct step *step)
{
	return into(c_link(writer, step->prog),
		    writer_format(writer, "link_raw_tracepoint(%s, \"%s\")",
				  c_prog(writer, step->prog),
				  name_of(raw_tracepoints, step->raw_tracepoint)));
}

struct call unlink_call(struct writer *writer, const struct step *step)
{
	return STATUS("close(%s)", c_link(writer, step->prog));
}

struct call link_info_call(struct writer *writer, const struct step *step)
{
	return STATUS("link_info(%s, %d, %u, %s)", c_link(writer, step->prog), step->size,
		      MAX(writer->link_sizes[step->prog], 1), c_buffer(writer, step->actor));
}

struct call array_put_call(struct writer *writer, const struct step *step)
{
	return STATUS("put_event(%d, %s)", step->array_slot, c_event(writer, step->event));
}
