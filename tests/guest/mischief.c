/* Misbehaves inside a standalone guest, in the way that its first argument names. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "harness/base/rng.h"
#include "harness/guest/brand.h"

static bool mounted(const char *path, long magic)
{
	struct statfs status;

	return !statfs(path, &status) && status.f_type == magic;
}

/* Exits with the number of earlier runs in this guest. */
static int look_around(void)
{
	const char *line = "<6>a line for the console\n";
	int runs = open("/tmp/runs", O_WRONLY | O_CREAT | O_APPEND, 0600);

	printf("uid %d, mounted %d%d%d%d%d\n", getuid(), mounted("/proc", PROC_SUPER_MAGIC),
	       mounted("/sys", SYSFS_MAGIC), mounted("/sys/kernel/tracing", TRACEFS_MAGIC),
	       mounted("/sys/kernel/debug", DEBUGFS_MAGIC),
	       mounted("/sys/fs/cgroup", CGROUP2_SUPER_MAGIC));
	if (write(open("/dev/kmsg", O_WRONLY), line, strlen(line)) < 0 || write(runs, "x", 1) < 0)
		return 125;
	return lseek(runs, 0, SEEK_END) - 1;
}

static void hog_the_cpu(void)
{
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 });
	for (;;)
		__builtin_ia32_pause();
}

/* Fills the link with noise, as a corrupted kernel might, and rings with a plausible message. */
static void scribble(uint64_t seed)
{
	struct link *link = mmap(NULL, LINK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
				 open("/dev/mem", O_RDWR), LINK_ADDRESS);
	struct rng rng = { seed };

	for (size_t i = 0; i < LINK_SIZE / sizeof(uint64_t); i++)
		((uint64_t *)link)[i] = rng_next(&rng);
	if (seed % 2)
		link->message = LINK_DONE;
	link_doorbell();
	pause();
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";

	if (!in_perfidy_guest())
		return 125;
	if (!strcmp(what, "look"))
		return look_around();
	dprintf(STDERR_FILENO, "about to %s\n", what);
	if (!strcmp(what, "sleep"))
		pause();
	else if (!strcmp(what, "abort"))
		abort();
	else if (!strcmp(what, "hog"))
		hog_the_cpu();
	else if (!strcmp(what, "panic"))
		dprintf(open("/proc/sysrq-trigger", O_WRONLY), "c");
	else if (!strcmp(what, "freeze-server"))
		kill(getppid(), SIGSTOP);
	else if (!strcmp(what, "kill-server"))
		kill(getppid(), SIGKILL);
	else if (!strcmp(what, "scribble") && argc > 2)
		scribble(strtoull(argv[2], NULL, 10));
	for (int i = 0; !strcmp(what, "chatter") && i < 300000; i++)
		printf("line %d\n", i);
	return 0;
}
