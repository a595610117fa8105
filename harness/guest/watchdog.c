/* What PID 1 does after boot: reap orphans, and tell the host if a request will never end. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "harness/guest/boot.h"

#define SECOND 1000000000ULL

/* Long, so as to disturb few programs. A shorter patience than this may be noticed late. */
#define LONGEST_SLEEP (10 * SECOND)

static _Noreturn void report(struct link *link, enum link_message message)
{
	for (;;)
		link_ring(link, message);
}

static _Noreturn void report_stuck(struct link *link)
{
	/* Where the kernel has SysRq, the stacks of the blocked tasks go to the console. */
	dprintf(open("/proc/sysrq-trigger", O_WRONLY), "w");
	report(link, LINK_STUCK);
}

void watchdog_run(pid_t server)
{
	struct sched_param top = { .sched_priority = sched_get_priority_max(SCHED_FIFO) };
	struct link *link = link_map();
	sigset_t child_ended;

	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_ended, NULL);
	if (sched_setscheduler(0, SCHED_FIFO, &top))
		guest_fail("cannot give the watchdog real-time priority: %m");

	for (;;) {
		uint64_t now = link_clock_ns(), deadline = link->deadline_ns, sleep = LONGEST_SLEEP;

		for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG | __WALL)) > 0;) {
			if (ended == server)
				report(link, LINK_DIED);
		}
		if (deadline && deadline <= now)
			report_stuck(link);
		if (deadline && deadline - now < sleep)
			sleep = deadline - now;
		sigtimedwait(&child_ended, NULL,
			     &(struct timespec){ sleep / SECOND, sleep % SECOND });
	}
}
