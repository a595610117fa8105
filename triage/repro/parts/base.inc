//> head

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <asm/perf_regs.h> //? registers
#include <elf.h> //? Elf64_Phdr
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/bpf.h> //? bpf
#include <linux/btf.h> //? btf_type
#include <linux/filter.h> //? sock_filter
#include <linux/futex.h>
#include <linux/hw_breakpoint.h> //? .bp_type
#include <linux/perf_event.h>
#include <linux/seccomp.h> //? sock_filter
#include <poll.h> //? poll ppoll
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h> //? offsetof
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h> //? epoll_event
#include <sys/ioctl.h> //? ioctl
#include <sys/mman.h>
#include <sys/mount.h> //? mount
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h> //? ptrace
#include <sys/sendfile.h> //? sendfile
#include <sys/stat.h> //? mkdir stat umask
#include <sys/syscall.h>
#include <sys/user.h> //? ptrace
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

//= newer_constants
/* Older headers lack these. */
//> constants

//=
enum status { PASSES, SHOWS, UNTESTED };

//> settings

#define PAGE 4096UL
#define SECOND 1000000000LL
#define TRACEFS "/sys/kernel/tracing" //? TRACEFS
#define MISSING_PID 0x3fffff //? MISSING_PID
#define WRONG_FD STDIN_FILENO /* neither an event nor a BPF program */ //? WRONG_FD

/* A task that shares the executor's descriptor table and performs steps when told to. */
struct actor {
	int order; /* futex: the line of the step to perform, IDLE, or 0 while it starts */
	pid_t tid;
	struct actor *leader; /* of its process */
	struct actor *suspended; /* its parent, after a vfork */ //? CLONE_VFORK
	long long start; /* when to begin its step of a race */ //? RACE
	__u64 buffer[128]; /* what its last call returned in memory */ //? .buffer
	struct { __u64 count, data, type, addr; } trap; /* the SIGTRAPs from events */ //? .trap
	struct { __u32 mapped, changed; __u16 semaphores[2]; } copies[2]; //? inspect
	const struct hits *pending; /* for its signal handler */ //? hit_in_handler
	long sum; /* from it */ //? hit_in_handler
	bool blocks; /* after this step, and until the next */ //? .blocks
};

/* Memory that all tasks share. */
static struct {
	struct actor actors[5];
	int handles[32]; /* descriptors and ids */ //? .handles
	long long seen; //? .seen
	long long base; //? .base
	long long bound; /* for what was seen, as this run gives it */ //? .bound
	long long opened; //? .opened
	long long step_start; //? .step_start
	int signal; /* that killed an actor */ //? .signal
	bool no_record; //? record_field
	bool finished;
	char complaint[256];
} *const shared = (void *)0x60000000;

//> names

//= now_by
static long long now_by(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

//= now
static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

//=
/* Ends an attempt that cannot tell whether the defect is there. */
static __attribute__((noreturn, format(printf, 1, 2))) void give_up(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!*shared->complaint)
		vsnprintf(shared->complaint, sizeof(shared->complaint), format, args);
	va_end(args);
	_exit(UNTESTED);
}

//= must
#define must(call) expect_success(call, #call)

static long expect_success(long result, const char *call)
{
	if (result < 0)
		give_up("%s: %s", call, strerror(errno));
	return result;
}

//= refused
#define refused(call) expect_failure(call, #call)

static void expect_failure(long result, const char *call)
{
	if (result >= 0)
		give_up("%s succeeded, but the test needs it to fail", call);
}

//= unchecked
static void unchecked(long result)
{
	(void)result;
}

//= result_of
static long result_of(long result)
{
	return result < 0 ? -errno : result;
}

//= error_of
static long error_of(long result)
{
	return result < 0 ? -errno : 0;
}

//= field
/* @size bytes at @offset, as a number. */
static long long field(const void *bytes, size_t offset, size_t size)
{
	long long value = 0;

	memcpy(&value, (const char *)bytes + offset, size);
	return value;
}

//= map_at
static int map_at(unsigned long address, size_t size, int protection)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;

	return mmap((void *)address, size, protection, flags, -1, 0) == MAP_FAILED ? -1 : 0;
}

//= write_file
static int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_APPEND), result;

	if (fd < 0)
		return -1;
	result = write(fd, text, strlen(text));
	close(fd);
	return result < 0 ? -1 : 0;
}

//= read_number
static int read_number(const char *path, long *number)
{
	char text[32] = "";
	int fd = open(path, O_RDONLY), result;

	if (fd < 0)
		return -1;
	result = read(fd, text, sizeof(text) - 1);
	close(fd);
	*number = atol(text);
	return result < 0 ? -1 : 0;
}

//= pin
static int pin(pid_t tid, int cpu)
{
	unsigned long mask = 1UL << cpu;

	return syscall(SYS_sched_setaffinity, tid, sizeof(mask), &mask);
}

//= nap
/* Gives 1 if a signal cut it short. */
static int nap(long microseconds)
{
	return usleep(microseconds) != 0;
}

