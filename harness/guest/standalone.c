/* An ordinary small system that runs one executable of the host's choosing, as root. */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/guest/boot.h"

#define EXECUTABLE "/program"
#define ARGUMENT_LIMIT 256
#define OUTPUT_LIMIT (LINK_REPLY_LIMIT - sizeof(struct link_outcome))

/* Time for deferred work, such as RCU callbacks, to run and complain. */
#define SETTLE_MICROSECONDS 100000

static volatile sig_atomic_t timed_out;

static void end_run(int signal_number)
{
	timed_out |= signal_number == SIGALRM;
	kill(-1, SIGKILL); /* all but init and the caller */
}

void standalone_setup(void)
{
	/* A kernel may lack any of these; the executable will say so if it minds. */
	mount("tmpfs", "/tmp", "tmpfs", 0, NULL);
	mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL);
	mount("debugfs", "/sys/kernel/debug", "debugfs", 0, NULL);
	mount("cgroup2", "/sys/fs/cgroup", "cgroup2", 0, NULL);
	mount("bpf", "/sys/fs/bpf", "bpf", 0, NULL);
	signal(SIGALRM, end_run);
	sigaction(
		SIGCHLD,
		&(struct sigaction){ .sa_handler = end_run, .sa_flags = SA_RESTART | SA_NOCLDSTOP },
		NULL);
}

static void append(const char *data, size_t size)
{
	int fd = open(EXECUTABLE, O_WRONLY | O_CREAT | O_APPEND, 0755);

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		guest_fail(EXECUTABLE ": %m");
	close(fd);
}

static _Noreturn void execute(char *arguments, size_t size, int output)
{
	char *environment[] = { "HOME=/tmp", "PATH=/", NULL };
	char *argv[ARGUMENT_LIMIT + 2] = { EXECUTABLE };
	size_t count = 1;

	for (size_t at = 0; at < size && count <= ARGUMENT_LIMIT; at += strlen(arguments + at) + 1)
		argv[count++] = arguments + at;
	setsid();
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	if (!chdir("/tmp"))
		execve(EXECUTABLE, argv, environment);
	guest_fail("cannot execute the program: %m; it must be a static x86-64 executable");
}

/* Keeps the start of the output and the latest of the rest. */
static void collect_output(struct link *link, int fd)
{
	char *output = ((struct link_outcome *)link->reply)->output;
	const size_t quarter = OUTPUT_LIMIT / 4;
	size_t size = 0;

	for (ssize_t got; (got = read(fd, output + size, OUTPUT_LIMIT - size)) > 0;) {
		size += got;
		if (size == OUTPUT_LIMIT) {
			memmove(output + quarter, output + size - quarter, quarter);
			size = 2 * quarter;
		}
		link->reply_size = sizeof(struct link_outcome) + size;
	}
}

static void run(struct link *link, const struct link_order *order, size_t size)
{
	struct link_outcome *outcome = (struct link_outcome *)link->reply;
	static char arguments[LINK_REQUEST_LIMIT]; /* the child does not inherit the link */
	int pipe_ends[2], status = 0;
	pid_t child;

	memcpy(arguments, order->data, size);
	*outcome = (struct link_outcome){ 0 };
	link->reply_size = sizeof(*outcome);
	timed_out = false;
	if (pipe2(pipe_ends, O_CLOEXEC))
		guest_fail("pipe: %m");
	child = fork();
	if (child < 0)
		guest_fail("fork: %m");
	if (!child)
		execute(arguments, size, pipe_ends[1]);
	alarm(order->seconds);
	close(pipe_ends[1]);
	collect_output(link, pipe_ends[0]);
	close(pipe_ends[0]);
	waitpid(child, &status, 0);
	alarm(0);
	*outcome = (struct link_outcome){ status, timed_out };
	usleep(SETTLE_MICROSECONDS);
}

void standalone_serve(struct link *link)
{
	const struct link_order *order = (const struct link_order *)link->request;
	size_t size = link->request_size - sizeof(*order);

	if (order->kind == LINK_ORDER_APPEND)
		append(order->data, size);
	else
		run(link, order, size);
}
