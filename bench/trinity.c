/*
 * Runs in a guest: unpacks Debian's trinity and the C library that it needs, and keeps it fuzzing.
 *
 *	trinity SECONDS SEED FLAG...
 *
 * The assembler finds the three files on its include path. None is executable on the host.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness/guest/brand.h"

#define SECONDS_TO_STOP 10
#define SEEDS_APART 1000

#define UNPACK(name, path)                                                                     \
	do {                                                                                   \
		extern const char name##_start[], name##_end[];                                \
		__asm__(".pushsection .rodata\n" #name "_start: .incbin \"" #name "\"\n" #name \
			"_end: .popsection");                                                  \
		write_file(path, name##_start, name##_end - name##_start);                     \
	} while (0)

static void write_file(const char *path, const char *data, ssize_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0755);

	if (fd < 0 || write(fd, data, size) != size || close(fd))
		err(EXIT_FAILURE, "%s", path);
}

static void unpack(void)
{
	mkdir("/lib", 0755);
	mkdir("/lib64", 0755);
	UNPACK(trinity, "/trinity");
	UNPACK(libc, "/lib/libc.so.6");
	UNPACK(loader, "/lib64/ld-linux-x86-64.so.2");
}

static time_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec;
}

static bool ends_by(pid_t child, time_t deadline)
{
	while (!waitpid(child, NULL, WNOHANG)) {
		if (now() >= deadline)
			return false;
		usleep(250000);
	}
	return true;
}

/* An interrupted trinity prints its totals. */
static void fuzz(char **argv, time_t deadline)
{
	pid_t child = fork();

	if (child < 0)
		err(EXIT_FAILURE, "fork");
	if (!child) {
		setsid();
		/* It keeps root's powers. With a real uid of 0 it would first idle for 10 s. */
		if (!setreuid(UNPRIVILEGED_UID, 0))
			execv(argv[0], argv);
		err(EXIT_FAILURE, "%s", argv[0]);
	}
	if (!ends_by(child, deadline)) {
		kill(child, SIGINT);
		ends_by(child, deadline + SECONDS_TO_STOP);
	}
	kill(-child, SIGKILL);
}

int main(int argc, char **argv)
{
	char seed_flag[32];
	time_t deadline;
	long seed;

	if (!in_perfidy_guest())
		errx(EXIT_FAILURE, "this program runs only inside a guest that perfidy has booted");
	if (argc < 3)
		errx(EXIT_FAILURE, "usage: trinity SECONDS SEED FLAG...");
	unpack();
	deadline = now() + strtol(argv[1], NULL, 10);
	seed = strtol(argv[2], NULL, 10);
	argv[1] = "/trinity";
	argv[2] = seed_flag;
	/* It gives up when it finds its own state damaged, which its calls can do. */
	for (; now() < deadline; seed += SEEDS_APART) {
		snprintf(seed_flag, sizeof(seed_flag), "-s%ld", seed);
		dprintf(STDOUT_FILENO, "starting trinity %s\n", seed_flag);
		fuzz(argv + 1, deadline);
	}
	return EXIT_SUCCESS;
}
