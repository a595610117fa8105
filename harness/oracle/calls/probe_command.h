/* The commands that make and remove probes, after trace_kprobe.c and trace_uprobe.c. */
#ifndef PERFIDY_CALLS_PROBE_COMMAND_H
#define PERFIDY_CALLS_PROBE_COMMAND_H

#include "harness/oracle/calls/call.h"

/* In the order of command_files[]. */
enum command_file {
	KPROBE_EVENTS,
	UPROBE_EVENTS,
	DYNAMIC_EVENTS
};

/* Says what a write of @lines may give, and cuts them up. Each has the
 * form "KIND:GROUP/NAME ...". */
void check_commands(const struct model *model, struct call *call, enum command_file file,
		    char *lines);

#endif
