#include "fuzz/campaign/crew.h"

#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/log.h"

static bool map(int fd, struct crew **crew)
{
	void *memory = mmap(NULL, sizeof(**crew), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	*crew = memory == MAP_FAILED ? NULL : memory;
	return *crew;
}

int crew_create(struct crew **crew, int *fd)
{
	*fd = memfd_create("perfidy-crew", MFD_CLOEXEC);
	if (*fd < 0 || ftruncate(*fd, sizeof(**crew)) || !map(*fd, crew))
		return log_errno("memory for the workers");
	return 0;
}

int crew_join(struct crew **crew)
{
	if (!map(CREW_FD, crew))
		return log_error(EINVAL, "this is a part of \"perfidy fuzz\", which starts it");
	close(CREW_FD);
	return 0;
}

void crew_leave(struct crew *crew)
{
	if (crew)
		munmap(crew, sizeof(*crew));
}

double crew_clock(const struct crew *crew)
{
	return clock_seconds() - crew->clock_origin;
}
