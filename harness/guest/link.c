#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/io.h>
#include <sys/mman.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "harness/guest/boot.h"

#define PVPANIC_PORT 0x505
#define POLL_MICROSECONDS 100

void guest_fail(const char *format, ...)
{
	char cause[256];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	dprintf(STDERR_FILENO, LINK_COMPLAINT "%s\n", cause);
	tcdrain(STDERR_FILENO);
	_exit(125);
}

void guest_pause(void)
{
	if (ioperm(PVPANIC_PORT, 1, 1))
		guest_fail("ioperm: %m; the kernel needs CONFIG_X86_IOPL_IOPERM=y");
	outb(1, PVPANIC_PORT);
	/* A task with an I/O bitmap is slower to switch to, and its children inherit it. */
	ioperm(PVPANIC_PORT, 1, 0);
}

struct link *link_map(void)
{
	int fd = open("/dev/mem", O_RDWR);
	struct link *link;

	if (fd < 0)
		guest_fail("/dev/mem: %m; the kernel needs CONFIG_DEVMEM=y and no lockdown");
	link = mmap(NULL, LINK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, LINK_ADDRESS);
	if (link == MAP_FAILED || madvise(link, LINK_SIZE, MADV_DONTFORK))
		guest_fail("cannot map /dev/mem: %m; the kernel needs CONFIG_ADVISE_SYSCALLS=y "
			   "and must honour memmap=");
	close(fd);
	return link;
}

void link_ring(struct link *link, enum link_message message)
{
	uint32_t rings;

	link->message = message;
	rings = ++link->rings;
	link_doorbell();
	while (link->answered != rings)
		usleep(POLL_MICROSECONDS);
}

/* Sends the rest of a file, in as many parts as it takes, and closes it. */
void link_send(struct link *link, enum link_message message, int fd)
{
	ssize_t got;

	link->reply_size = 0;
	do {
		got = read(fd, link->reply + link->reply_size, LINK_REPLY_LIMIT - link->reply_size);
		if (got > 0)
			link->reply_size += got;
		if (got <= 0 || link->reply_size == LINK_REPLY_LIMIT) {
			link_ring(link, message);
			link->reply_size = 0;
		}
	} while (got > 0);
	close(fd);
}

uint64_t link_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}
