/* Operations on tracefs and debugfs. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>

#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/sys.h"

#define KPROBES_ENABLED "/sys/kernel/debug/kprobes/enabled"

static long probe_ids[MAX_PROBES];
static unsigned int traced; /* the set of probes that "trace" has written to */

long probe_id(int probe)
{
	return probe_ids[probe];
}

static const char *definitions_file(const struct step *step)
{
	if (step->probe_type > TYPE_PMU)
		return TRACEFS "/dynamic_events";
	return step->probe_type == TYPE_UPROBE ? TRACEFS "/uprobe_events" :
						 TRACEFS "/kprobe_events";
}

static long perform_define(struct call *call)
{
	return write_text(definitions_file(&call->step), call_payload(call));
}

static long remove_definition(const struct step *define)
{
	char line[32];

	snprintf(line, sizeof(line), "-:perfidy/p%d", define->probe);
	return write_text(definitions_file(define), line);
}

static void finish_define(struct call *call)
{
	const struct step *step = &call->step;
	char path[64], id[16];

	if (call->result) {
		if (step->decoy) /* the decoy's line may have been accepted */
			remove_definition(step);
		return;
	}
	snprintf(path, sizeof(path), TRACEFS "/events/perfidy/p%d/id", step->probe);
	probe_ids[step->probe] = -1;
	if (read_text(path, id, sizeof(id)) > 0)
		call->id = probe_ids[step->probe] = strtol(id, NULL, 10);
}

static long perform_undefine(struct call *call)
{
	return remove_definition(state.probes[call->step.probe]);
}

static long trace(int probe, bool on)
{
	char path[64];

	set_put(&traced, probe, true);
	snprintf(path, sizeof(path), TRACEFS "/events/perfidy/p%d/enable", probe);
	return write_text(path, on ? "1" : "0");
}

static long perform_trace(struct call *call)
{
	return trace(call->step.probe, !call->step.off);
}

/* The filter goes when the probe does. */
static long perform_trace_filter(struct call *call)
{
	const struct step *step = &call->step;
	char path[64];

	snprintf(path, sizeof(path), TRACEFS "/events/perfidy/p%d/filter", step->probe);
	return write_text(step->subsystem ? TRACEFS "/events/perfidy/filter" : path, step->text);
}

static const char *const command_paths[] = { TRACEFS "/kprobe_events", TRACEFS "/uprobe_events",
					     TRACEFS "/dynamic_events" };

static long perform_command(struct call *call)
{
	return write_text(command_paths[call->step.command_file], call_payload(call));
}

/*
 * Empties the group, and that of the uprobes that the kernel has named. This is not in perform(),
 * where "fail=" could break it.
 */
static void finish_command(struct call *call)
{
	write_text(command_paths[call->step.command_file], "-:" SCRATCH_GROUP);
	write_text(command_paths[call->step.command_file], "-:uprobes/");
}

/* Its data is the number of lines. */
static long perform_show(struct call *call)
{
	char text[2048];
	long length = read_text(call_payload(call), text, sizeof(text));

	call->data[0] = 0;
	call->data_size = sizeof(call->data[0]);
	for (long i = 0; i < length; i++)
		call->data[0] += text[i] == '\n';
	return success_or(length);
}

static long perform_rearm(struct call *call)
{
	(void)call;
	return write_text(KPROBES_ENABLED, "0") ?: write_text(KPROBES_ENABLED, "1");
}

/* A line is "TASK FLAGS TIME: p0: (PLACE) NAME=VALUE...". Reading takes nothing away. */
static long perform_traced(struct call *call)
{
	static char text[16 * GUEST_PAGE];
	const char name[] = { ' ', 'p', '0' + call->step.probe, ':', ' ', '(', '\0' };
	long fd = sys(open, TRACEFS "/trace", O_RDONLY), length = 0, more;
	struct wire_traced *seen = memset(call->data, 0, sizeof(*seen));

	if (fd < 0)
		return fd;
	while ((more = sys(read, fd, text + length, sizeof(text) - 1 - length)) > 0)
		length += more;
	sys(close, fd);
	text[length] = '\0';
	/* An argument of type char may put a NUL in the text. */
	for (const char *at = text; (at = memmem(at, text + length - at, name, strlen(name)));
	     seen->lines++) {
		at += strcspn(at, "=\n");
		seen->value = *at == '=' ? strtoull(at + 1, NULL, 0) : 0;
	}
	call->data_size = sizeof(*seen);
	return more;
}

void tracefs_reset(void)
{
	for (int probe = 0; probe < MAX_PROBES; probe++) {
		if (set_has(traced, probe))
			trace(probe, false);
		if (set_has(state.defined, probe))
			remove_definition(state.probes[probe]);
	}
	if (traced)
		sys(close, sys(open, TRACEFS "/trace", O_WRONLY | O_TRUNC));
	traced = 0;
}

void tracefs_setup(void)
{
	mount("none", TRACEFS, "tracefs", 0, NULL);
	mount("none", "/sys/kernel/debug", "debugfs", 0, NULL);
	/* Or its first user would allocate megabytes. */
	write_text(TRACEFS "/buffer_size_kb", "16");
}

const struct handler tracefs_handlers[OP_COUNT] = {
	[OP_DEFINE] = { .perform = perform_define, .finish = finish_define },
	[OP_UNDEFINE] = { .perform = perform_undefine },
	[OP_TRACE] = { .perform = perform_trace },
	[OP_TRACED] = { .perform = perform_traced },
	[OP_TRACE_FILTER] = { .perform = perform_trace_filter },
	[OP_COMMAND] = { .perform = perform_command, .finish = finish_command },
	[OP_SHOW] = { .perform = perform_show },
	[OP_REARM] = { .perform = perform_rearm },
};
