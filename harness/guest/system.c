/* Operations on the whole system: tracefs probes, cgroups, sysctls and CPUs. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/sys.h"

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"
#define KPROBES_ENABLED "/sys/kernel/debug/kprobes/enabled"
#define FAILSLAB "/sys/kernel/debug/failslab/"

static const char *const cgroup_paths[MAX_CGROUPS] = { CGROUPS, CGROUPS "/1", CGROUPS "/1/2",
						       CGROUPS "/3" };
static int cgroups[MAX_CGROUPS];

static struct sysctl_state {
	const char *path;
	char original[16];
	bool changed;
} sysctls[] = {
	[SYSCTL_PARANOID] = { "/proc/sys/kernel/perf_event_paranoid" },
	[SYSCTL_RATE] = { "/proc/sys/kernel/perf_event_max_sample_rate" },
	[SYSCTL_STACK] = { "/proc/sys/kernel/perf_event_max_stack" },
	[SYSCTL_CPU_TIME] = { "/proc/sys/kernel/perf_cpu_time_max_percent" },
	[SYSCTL_OPTIMIZE] = { "/proc/sys/debug/kprobes-optimization" },
	[SYSCTL_MUX_INTERVAL] = { "/sys/devices/software/perf_event_mux_interval_ms" },
};

static long probe_ids[MAX_PROBES];
static unsigned int traced; /* the set of probes that "trace" has written to */
static bool went_offline;

int cgroup_descriptor(int cgroup)
{
	return cgroups[cgroup];
}

long probe_id(int probe)
{
	return probe_ids[probe];
}

static const char *definitions_file(const struct step *step)
{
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

static long perform_cgroup(struct call *call)
{
	char path[32];

	snprintf(path, sizeof(path), "%s/tasks", cgroup_paths[call->step.cgroup]);
	return write_text(path, "0");
}

static long perform_mkcgroup(struct call *call)
{
	long error = sys(mkdir, CGROUPS "/new", 0755);
	struct stat status = { 0 };

	sys(stat, CGROUPS "/new", &status);
	call->id = status.st_ino;
	sys(rmdir, CGROUPS "/new");
	return error;
}

static long write_sysctl(enum sysctl which, int number)
{
	char value[16];
	long error;

	snprintf(value, sizeof(value), "%d", number);
	error = write_text(sysctls[which].path, value);
	sysctls[which].changed |= !error;
	return error;
}

static long perform_sysctl(struct call *call)
{
	return write_sysctl(call->step.sysctl, call->step.sysctl_value);
}

static long perform_mux_interval(struct call *call)
{
	return write_sysctl(SYSCTL_MUX_INTERVAL, call->step.mux_ms);
}

static long perform_hotplug(struct call *call)
{
	went_offline = true;
	return write_text(CPU1_ONLINE, call->step.online ? "1" : "0");
}

/* The kernel has widened the affinity of the actors on CPU 1; the state has them on CPU 0. */
static void finish_hotplug(struct call *call)
{
	if (call->result || call->step.online)
		return;
	for_each_member(actor, state.alive)
		pin_to_cpu(actor_tid(actor), 0);
}

void system_reset(void)
{
	for (int probe = 0; probe < MAX_PROBES; probe++) {
		if (set_has(traced, probe))
			trace(probe, false);
		if (set_has(state.defined, probe))
			remove_definition(state.probes[probe]);
	}
	traced = 0;

	/* Backwards, as the CPU time limit can lock the rate. BPF objects hold the stack limit. */
	for (int i = SYSCTL_COUNT - 1; i >= 0; i--) {
		while (sysctls[i].changed &&
		       write_text(sysctls[i].path, sysctls[i].original) == -EBUSY)
			sleep_ns(10000000);
		sysctls[i].changed = false;
	}
	if (went_offline)
		write_text(CPU1_ONLINE, "1");
	went_offline = false;
}

/* A hierarchy of its own, whose "tasks" files move single threads. */
static void make_cgroups(FILE *facts)
{
	if (mkdir(CGROUPS, 0755) || mount("none", CGROUPS, "cgroup", 0, "perf_event"))
		return;
	fputs("feature cgroup\ncgroups", facts);
	for (int i = 0; i < MAX_CGROUPS; i++) {
		struct stat status = { 0 };

		mkdir(cgroup_paths[i], 0755);
		cgroups[i] = open(cgroup_paths[i], O_RDONLY);
		fchmodat(cgroups[i], "tasks", 0666, 0);
		fstat(cgroups[i], &status);
		fprintf(facts, " %lu", status.st_ino);
	}
	fputc('\n', facts);
}

void system_setup(FILE *facts)
{
	mount("none", TRACEFS, "tracefs", 0, NULL);
	mount("none", "/sys/kernel/debug", "debugfs", 0, NULL);
	write_text(TRACEFS "/buffer_size_kb", "4"); /* or its first user would allocate megabytes */
	make_cgroups(facts);

	/* The upstream default, which Debian raises. */
	if (!write_text(sysctls[SYSCTL_PARANOID].path, "2"))
		fputs("feature perf\n", facts);
	for (int i = 0; i < SYSCTL_COUNT; i++)
		read_text(sysctls[i].path, sysctls[i].original, sizeof(sysctls[i].original));
	if (*sysctls[SYSCTL_OPTIMIZE].original)
		fputs("feature optprobe\n", facts);
	if (!write_text(FAILSLAB "ignore-gfp-wait", "N") && !write_text(FAILSLAB "verbose", "0"))
		fputs("feature fail_nth\n", facts);
	if (!pin_to_cpu(0, 1))
		fputs(access(CPU1_ONLINE, W_OK) ? "feature smp\n" :
						  "feature smp\nfeature hotplug\n",
		      facts);
	pin_to_cpu(0, 0);
}

const struct handler system_handlers[OP_COUNT] = {
	[OP_DEFINE] = { NULL, perform_define, finish_define },
	[OP_TRACE] = { NULL, perform_trace },
	[OP_TRACE_FILTER] = { NULL, perform_trace_filter },
	[OP_COMMAND] = { NULL, perform_command, finish_command },
	[OP_MUX_INTERVAL] = { NULL, perform_mux_interval },
	[OP_UNDEFINE] = { NULL, perform_undefine },
	[OP_CGROUP] = { NULL, perform_cgroup },
	[OP_MKCGROUP] = { NULL, perform_mkcgroup },
	[OP_SHOW] = { NULL, perform_show },
	[OP_REARM] = { NULL, perform_rearm },
	[OP_SYSCTL] = { NULL, perform_sysctl },
	[OP_HOTPLUG] = { NULL, perform_hotplug, finish_hotplug },
};
