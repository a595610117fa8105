/* Operations on the whole system: cgroups, sysctls and CPUs. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/guest/handlers.h"
#include "harness/guest/objects.h"
#include "harness/guest/reply.h"
#include "harness/guest/sys.h"

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"
#define PAST_ANY_TICK_NS 11000000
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
	[SYSCTL_CPU_MUX_INTERVAL] = { "/sys/devices/cpu/perf_event_mux_interval_ms" },
};

static bool went_offline;
static uint64_t sample_rate; /* at the last look; 0 without a hardware PMU */

int cgroup_descriptor(int cgroup)
{
	return cgroups[cgroup];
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

/* A rotation that is already due by the old interval keeps its time. */
static void await_rotation(int new_interval_ms)
{
	static int interval_ms;

	sleep_ns(1000000ULL *
		 (interval_ms ?: strtol(sysctls[SYSCTL_CPU_MUX_INTERVAL].original, NULL, 10)));
	interval_ms = new_interval_ms;
}

static long perform_mux_interval(struct call *call)
{
	if (sample_rate && !write_sysctl(SYSCTL_CPU_MUX_INTERVAL, call->step.mux_ms))
		await_rotation(call->step.mux_ms);
	return write_sysctl(SYSCTL_MUX_INTERVAL, call->step.mux_ms);
}

/* A CPU that has come up has no high-resolution timers until its first tick. */
static long bring_cpu1_online(void)
{
	long result = write_text(CPU1_ONLINE, "1");

	sleep_ns(PAST_ANY_TICK_NS);
	return result;
}

static long perform_hotplug(struct call *call)
{
	went_offline = true;
	return call->step.online ? bring_cpu1_online() : write_text(CPU1_ONLINE, "0");
}

/* The kernel has widened the affinity of the actors on CPU 1; the state has them on CPU 0. */
static void finish_hotplug(struct call *call)
{
	if (call->result || call->step.online)
		return;
	for_each_member(actor, state.alive)
		pin_to_cpu(actor_tid(actor), 0);
}

static bool sample_rate_has_changed(void)
{
	uint64_t before = sample_rate;
	char text[16];

	if (before && read_text(sysctls[SYSCTL_RATE].path, text, sizeof(text)) > 0)
		sample_rate = strtoul(text, NULL, 10);
	sysctls[SYSCTL_RATE].changed |= sample_rate != before;
	return sample_rate != before;
}

void system_observe(void)
{
	if (sample_rate_has_changed())
		reply_note(NOTE_SAMPLE_RATE, 0, &sample_rate, sizeof(sample_rate));
}

static void start_watching_sample_rate(void)
{
	if (*sysctls[SYSCTL_CPU_MUX_INTERVAL].original)
		sample_rate = strtoul(sysctls[SYSCTL_RATE].original, NULL, 10);
}

void system_reset(void)
{
	sample_rate_has_changed();
	start_watching_sample_rate();
	if (sysctls[SYSCTL_CPU_MUX_INTERVAL].changed)
		await_rotation(0);
	/* Backwards, as the CPU time limit can lock the rate. BPF objects hold the stack limit. */
	for (int i = SYSCTL_COUNT - 1; i >= 0; i--) {
		while (sysctls[i].changed &&
		       write_text(sysctls[i].path, sysctls[i].original) == -EBUSY)
			sleep_ns(10000000);
		sysctls[i].changed = false;
	}
	if (went_offline)
		bring_cpu1_online();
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
	char skid[16];

	make_cgroups(facts);
	if (read_text("/sys/module/kernel/parameters/perfidy_skid", skid, sizeof(skid)) > 0)
		fprintf(facts, "skid %s", skid);

	/* The upstream default, which Debian raises. */
	if (!write_text(sysctls[SYSCTL_PARANOID].path, "2"))
		fputs("feature perf\n", facts);
	for (int i = 0; i < SYSCTL_COUNT; i++)
		read_text(sysctls[i].path, sysctls[i].original, sizeof(sysctls[i].original));
	start_watching_sample_rate();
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
	[OP_MUX_INTERVAL] = { NULL, perform_mux_interval },
	[OP_CGROUP] = { NULL, perform_cgroup },
	[OP_MKCGROUP] = { NULL, perform_mkcgroup },
	[OP_SYSCTL] = { NULL, perform_sysctl },
	[OP_HOTPLUG] = { NULL, perform_hotplug, finish_hotplug },
};
