/*
 * Coverage for the modes that have no plugin. KCOV traces one task into one buffer, so each task
 * that joins takes the first free buffer of a pool. A buffer is free again when its task exits.
 */
#include <fcntl.h>
#include <linux/kcov.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

#include "harness/guest/boot.h"

#define BUFFERS 6
#define BUFFER_WORDS (256UL << 10)
#define FIRST_FD 1000 /* out of the way of the programs' own descriptors */
#define SLOTS (2 * LINK_SITE_LIMIT)

static uint64_t *buffers[BUFFERS]; /* each is a count, then addresses */
static uint32_t *slots; /* a hash table of indexes into link->sites; stale ones are harmless */

static void *map_unshared(size_t size, int flags, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (memory == MAP_FAILED)
		guest_fail("cannot map memory for KCOV: %m");
	madvise(memory, size, MADV_DONTFORK);
	return memory;
}

void kcov_setup(void)
{
	if (mount("debugfs", "/tmp", "debugfs", 0, NULL))
		return;
	for (int i = 0, fd; i < BUFFERS && (fd = open("/tmp/kcov", O_RDWR)) >= 0; i++) {
		if (ioctl(fd, KCOV_INIT_TRACE, BUFFER_WORDS) || dup2(fd, FIRST_FD + i) < 0)
			guest_fail("cannot set up KCOV: %m");
		buffers[i] = map_unshared(BUFFER_WORDS * sizeof(uint64_t), MAP_SHARED, fd);
		close(fd);
	}
	umount2("/tmp", MNT_DETACH);
	if (buffers[0])
		slots = map_unshared(SLOTS * sizeof(*slots), MAP_PRIVATE | MAP_ANONYMOUS, -1);
	kcov_join();
}

void kcov_join(void)
{
	for (int i = 0; i < BUFFERS && buffers[i]; i++) {
		if (!ioctl(FIRST_FD + i, KCOV_ENABLE, KCOV_TRACE_PC))
			return;
	}
}

void kcov_begin(void)
{
	for (int i = 0; i < BUFFERS && buffers[i]; i++)
		__atomic_store_n(buffers[i], 0, __ATOMIC_RELAXED);
}

/* A collision only costs a repeated entry, which the host merges. */
static void count_site(struct link *link, uint32_t offset)
{
	uint32_t *slot = &slots[offset / 4 % SLOTS];

	if (*slot < link->site_count && link->sites[*slot].offset == offset) {
		link->sites[*slot].count++;
	} else if (link->site_count < LINK_SITE_LIMIT) {
		*slot = link->site_count++;
		link->sites[*slot] = (struct link_site){ offset, 1 };
	}
}

void kcov_end(struct link *link)
{
	for (int i = 0; i < BUFFERS && buffers[i]; i++) {
		uint64_t count = __atomic_load_n(buffers[i], __ATOMIC_RELAXED);

		for (uint64_t word = 1; word <= count && word < BUFFER_WORDS; word++)
			count_site(link, buffers[i][word] - LINK_SITE_BASE);
	}
}
