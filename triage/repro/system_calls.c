#include "triage/repro/system_calls.h"

#include <string.h>

#include "harness/program/encode.h"
#include "harness/program/target.h"
#include "triage/repro/attr.h"
#include "triage/repro/values.h"

#define SITE_MARK "<site>"

void require_setting(struct writer *writer, const char *path, const char *value)
{
	template_write_once(writer->file, SECTION_LOOKUPS, "\trestore_later(%s);\n", path);
	write_setup_call(writer, NULL,
			 writer_format(writer, "write_file(%s, \"%s\")", path, value));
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

struct call define_call(struct writer *writer, const struct step *step)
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

struct call undefine_call(struct writer *writer, const struct step *step)
{
	const struct step *define = writer->state.probes[step->probe];

	return STATUS("write_file(%s, \"-:perfidy/p%d\")",
		      probe_file(define ? define->probe_type : TYPE_KPROBE), step->probe);
}

struct call trace_call(struct writer *writer, const struct step *step)
{
	const char *path =
		writer_format(writer, "TRACEFS \"/events/perfidy/p%d/enable\"", step->probe);

	template_write_once(writer->file, SECTION_LOOKUPS, "\tundo_by(%s, \"0\");\n", path);
	return STATUS("write_file(%s, \"%d\")", path, !step->off);
}

struct call traced_call(struct writer *writer, const struct step *step)
{
	return STATUS("count_traced(\" p%d: (\", %s)", step->probe, c_buffer(writer, EXECUTOR));
}

struct call trace_filter_call(struct writer *writer, const struct step *step)
{
	return STATUS("write_file(TRACEFS \"/events/perfidy%s/filter\", %s)",
		      step->subsystem ? "" : writer_format(writer, "/p%d", step->probe),
		      writer_literal(writer, step->text));
}

/* The commands name the target file as the guest does. */
struct call command_call(struct writer *writer, const struct step *step)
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

struct call show_call(struct writer *writer, const struct step *step)
{
	return STATUS("count_lines(\"/sys/%s\", %s)", name_of(shown_files, step->shown_file),
		      c_buffer(writer, step->actor));
}

struct call sysctl_call(struct writer *writer, const struct step *step)
{
	const char *path = c_sysctl_path(writer, step->sysctl);

	/* The CPU time limit can lock the rate, so it must be put back first. */
	if (step->sysctl == SYSCTL_CPU_TIME)
		template_write_once(writer->file, SECTION_LOOKUPS, "\trestore_later(%s);\n",
				    c_sysctl_path(writer, SYSCTL_RATE));
	template_write_once(writer->file, SECTION_LOOKUPS, "\trestore_later(%s);\n", path);
	return STATUS("write_file(%s, \"%d\")", path, step->sysctl_value);
}

struct call mux_interval_call(struct writer *writer, const struct step *step)
{
	template_write_once(writer->file, SECTION_LOOKUPS, "\trestore_later(MUX_INTERVAL);\n");
	return STATUS("write_file(MUX_INTERVAL, \"%d\")", step->mux_ms);
}

struct call hotplug_call(struct writer *writer, const struct step *step)
{
	template_write_once(writer->file, SECTION_LOOKUPS, "\trestore_later(CPU1_ONLINE);\n");
	return STATUS(step->online ? "(write_file(CPU1_ONLINE, \"1\") ?: usleep(11000))" :
				     "take_cpu1_offline()");
}
