/* The guest's first process. It forks the one that serves requests, then watches over it. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness/guest/actor.h"
#include "harness/guest/boot.h"
#include "harness/guest/brand.h"
#include "harness/guest/executor.h"
#include "harness/guest/sys.h"

#define SYSLOG_ACTION_CONSOLE_LEVEL 8
#define ALL_BUT_DEBUG 7
#define SETTLE_SECONDS 3
#define EXECUTOR_PID 128

static void mount_required(const char *type, const char *path, const char *option)
{
	if (mount(type, path, type, 0, NULL))
		guest_fail("cannot mount %s: %m; the kernel needs %s=y", path, option);
}

/* These arguments are invalid for each call that is probed, so a kernel that has
 * it does nothing. */
static void require_call(long number, const char *option)
{
	if (syscall(number, -1L, 0L, 0L, 0L, 0L, 0L) < 0 && errno == ENOSYS)
		guest_fail("system call %ld is missing; the kernel needs %s=y", number, option);
}

/* Only once the boot has settled: the kernel turns them on late. */
static void require_fine_timers(void)
{
	struct timespec resolution;

	if (clock_getres(CLOCK_MONOTONIC, &resolution) || resolution.tv_nsec != 1)
		guest_fail("timers are coarse; the kernel needs CONFIG_HIGH_RES_TIMERS=y");
}

static void prepare_system(void)
{
	mount_required("proc", "/proc", "CONFIG_PROC_FS");
	mount_required("sysfs", "/sys", "CONFIG_SYSFS");
	mount_required("devtmpfs", "/dev", "CONFIG_DEVTMPFS");
	if (access("/proc/sys", F_OK))
		guest_fail("no /proc/sys; the kernel needs CONFIG_PROC_SYSCTL=y");
	if (access("/proc/sys/kernel/perf_event_paranoid", F_OK))
		guest_fail("no perf events; the kernel needs CONFIG_PERF_EVENTS=y");
	require_call(SYS_futex, "CONFIG_FUTEX");
	require_call(SYS_getgroups, "CONFIG_MULTIUSER");
	require_call(SYS_getitimer, "CONFIG_POSIX_TIMERS");
	if (klogctl(SYSLOG_ACTION_CONSOLE_LEVEL, NULL, ALL_BUT_DEBUG))
		guest_fail("no kernel log; the kernel needs CONFIG_PRINTK=y");
}

static void send_kallsyms(struct link *link)
{
	int fd = open("/proc/kallsyms", O_RDONLY);

	if (fd < 0)
		guest_fail("/proc/kallsyms: %m; the kernel needs CONFIG_KALLSYMS=y");
	link_send(link, LINK_KALLSYMS, fd);
}

static void start_executor(struct link *link)
{
	FILE *facts = fopen("/facts", "w");

	if (!facts)
		guest_fail("/facts: %m");
	executor_setup(facts);
	fclose(facts);
	link_send(link, LINK_FACTS, open("/facts", O_RDONLY));
	unlink("/facts");
}

static void apply_setting(struct link *link)
{
	char *text = link->setting, *path = strsep(&text, ":");
	long error = text ? write_text(path, text) : -EINVAL;

	if (error)
		guest_fail("cannot write to %s: %s", path, strerror(-error));
	*link->setting = '\0';
}

static _Noreturn void serve(const char *role)
{
	bool standalone = !strcmp(role, "standalone");
	struct link *link = link_map();

	if (standalone) {
		standalone_setup();
	} else {
		send_kallsyms(link);
		if (!strcmp(role, "kcov"))
			kcov_setup();
		start_executor(link);
	}
	/* The kernel finishes booting in the background, and must not do so in every epoch. */
	sleep(SETTLE_SECONDS);
	require_fine_timers();
	link->message = LINK_BOOTED;
	guest_pause();

	for (;;) {
		uint64_t start;

		link_ring(link, LINK_DONE);
		if (*link->setting)
			apply_setting(link);
		start = link_clock_ns();
		link->deadline_ns = start + link->patience_ns;
		kcov_begin();
		if (standalone)
			standalone_serve(link);
		else
			executor_run(link->request, link->reply, LINK_REPLY_LIMIT,
				     &link->reply_size);
		kcov_end(link);
		link->deadline_ns = 0;
		link->guest_ns = link_clock_ns() - start;
	}
}

/* Programs see the executor's pid, which should not depend on how many threads the kernel has. */
static void use_up_pids(void)
{
	for (pid_t child = 0; child >= 0 && child < EXECUTOR_PID - 1;) {
		child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		if (!child)
			_exit(0);
		waitpid(child, NULL, 0);
	}
}

int main(int argc, char **argv)
{
	pid_t server;

	if (!in_perfidy_guest())
		guest_fail("this program runs only inside a guest that perfidy has booted");
	if (argc > 1 && !strcmp(argv[1], "actor"))
		actor_resume(argv);

	prepare_system();
	use_up_pids();
	server = fork();
	if (server < 0)
		guest_fail("fork: %m");
	if (!server)
		serve(getenv("perfidy_role") ?: "");
	watchdog_run(server);
}
