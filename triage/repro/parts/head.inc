//> head

#ifndef _GNU_SOURCE //! plain
#define _GNU_SOURCE
#endif //! plain
#include <asm/perf_regs.h> //? registers
#include <elf.h> //? Elf64_Phdr
#include <err.h> //? err errx warn
#include <errno.h> //? errno ENOSYS
#include <fcntl.h> //? open fcntl fchmodat
#include <limits.h> //? INT_MAX LLONG_MIN LLONG_MAX
#include <linux/bpf.h> //? bpf SYS_bpf
#include <linux/btf.h> //? btf_type
#include <linux/filter.h> //? sock_filter
#include <linux/futex.h> //? futex
#include <linux/hw_breakpoint.h> //? .bp_type
#include <linux/perf_event.h>
#include <linux/seccomp.h> //? sock_filter
#include <poll.h> //? poll ppoll
#include <pthread.h> //? pthread_create
#include <sched.h> //? sched_setscheduler sched_setaffinity unshare
#include <signal.h> //? signal sigaction sigset_t
#include <stdarg.h> //? va_list
#include <stdbool.h> //? bool true
#include <stddef.h> //? offsetof
#include <stdio.h> //? printf puts snprintf FILE
#include <stdlib.h> //? exit random atexit atol strtoull getenv malloc
#include <string.h> //? memcpy memset memchr strcpy strlen strstr strerror strcmp strrchr
#include <sys/epoll.h> //? epoll_event
#include <sys/ioctl.h> //? ioctl
#include <sys/mman.h> //? mmap munmap madvise
#include <sys/mount.h> //? mount
#include <sys/personality.h> //? personality
#include <sys/prctl.h> //? prctl
#include <sys/ptrace.h> //? ptrace
#include <sys/resource.h> //? getpriority
#include <sys/sendfile.h> //? sendfile
#include <sys/stat.h> //? mkdir stat umask
#include <sys/syscall.h> //? syscall
#include <sys/user.h> //? ptrace
#include <sys/wait.h> //? wait waitpid
#include <time.h> //? timespec clock .clockid
#include <unistd.h>

//> harness

//= newer_constants
/* Older headers lack these. */
//> constants

//=
enum status { PASSES, SHOWS, UNTESTED }; //! plain

//> settings

#define PAGE 4096UL //? PAGE
#define SECOND 1000000000LL //? SECOND
#define TRACEFS "/sys/kernel/tracing" //? TRACEFS

#define MISSING_PID 0x3fffff //? MISSING_PID
#define WRONG_FD STDIN_FILENO /* neither an event nor a BPF program */ //? WRONG_FD

//= inspect
struct copy {
	__u32 mapped, changed;
	__u16 semaphores[2];
};

