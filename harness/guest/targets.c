/* Mapping the target file, and causing hits with it. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <ucontext.h>

#include "harness/guest/handlers.h"
#include "harness/guest/sys.h"
#include "harness/program/state.h"
#include "harness/program/target.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED)

/* The code comes with the first request; the inode is what MMAP2 records will name. */
void target_setup(FILE *facts)
{
	struct stat status = { 0 };

	sys(close, sys(open, TARGET_PATH, O_WRONLY | O_CREAT, 0755));
	stat(TARGET_PATH, &status);
	fprintf(facts, "target %u %u %lu\n", major(status.st_dev), minor(status.st_dev),
		status.st_ino);
}

void target_install(const uint8_t *code)
{
	long fd = sys(open, TARGET_PATH, O_WRONLY);

	memcpy(shared->target_code, code, GUEST_PAGE);
	sys(write, fd, shared->target_code, GUEST_PAGE);
	sys(ftruncate, fd, TARGET_SIZE);
	sys(close, fd);
}

void target_map_scratch(void)
{
	sys(mmap, WATCHED_BASE, GUEST_PAGE, READ_WRITE, ANONYMOUS, -1, 0);
	sys(mmap, STACK_TOP(-1), MAX_ACTORS * STACK_SIZE, READ_WRITE, ANONYMOUS, -1, 0);
	sys(mmap, FAULT_BASE, FAULT_PAGES * GUEST_PAGE, READ_WRITE, ANONYMOUS, -1, 0);
}

static long map_file_page(uint64_t address, int protection, long offset)
{
	long result, fd = sys(open, TARGET_PATH, O_RDONLY);

	if (fd < 0)
		return fd;
	result = sys(mmap, address, GUEST_PAGE, protection, MAP_PRIVATE | MAP_FIXED, fd, offset);
	sys(close, fd);
	return success_or(result);
}

/* Code first, as the dynamic loader does: the kernel must then defer raising the semaphores. */
long target_map(int copy)
{
	long error = map_file_page(TARGET_BASE(copy), PROT_READ | PROT_EXEC, 0) ?:
			     map_file_page(TARGET_BASE(copy) + GUEST_PAGE, READ_WRITE, GUEST_PAGE);

	if (error)
		sys(munmap, TARGET_BASE(copy), TARGET_SIZE);
	return error;
}

static long perform_map(struct call *call)
{
	return target_map(call->step.copy);
}

static long perform_unmap(struct call *call)
{
	return sys(munmap, TARGET_BASE(call->step.copy), TARGET_SIZE);
}

static long perform_region(struct call *call)
{
	int protection = call->step.executable ? PROT_READ | PROT_EXEC : PROT_READ;

	if (call->step.of_file)
		return map_file_page(REGION_BASE, protection, GUEST_PAGE);
	return success_or(sys(mmap, REGION_BASE, GUEST_PAGE, protection, ANONYMOUS, -1, 0));
}

static void skip_ud2(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)info;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

static void expect_sigill(void)
{
	static const struct sigaction action = { .sa_sigaction = skip_ud2, .sa_flags = SA_SIGINFO };
	uint64_t mask = 1ULL << (SIGILL - 1);

	sigaction(SIGILL, &action, NULL);
	sys(rt_sigprocmask, SIG_UNBLOCK, &mask, NULL, sizeof(mask));
}

/* The sum of what the target returned. */
static long run_target(const struct call *call)
{
	const struct step *step = &call->step;
	uint64_t base = TARGET_BASE(step->copy), sum = 0;
	uint64_t (*enter)(uint64_t, uint64_t, uint64_t, uint64_t) = (void *)base;

	for (uint64_t arg = step->arg; arg < step->arg + step->calls; arg++) {
		if (step->target == TARGET_FAULT) /* so that its page faults again */
			sys(madvise, FAULT_BASE + arg % FAULT_PAGES * GUEST_PAGE, GUEST_PAGE,
			    MADV_DONTNEED);
		sum += enter(arg, base + step->target * TARGET_SLOT, STACK_TOP(step->actor),
			     step->depth);
	}
	return sum;
}

void target_on_signal(int signal)
{
	struct call *call = &shared->mailboxes[actor_self()].call;

	(void)signal;
	call->result = run_target(call);
}

/* A SIGTRAP that lost its siginfo would be taken for a crash. */
static bool admit_hit(struct call *call)
{
	return !call->step.fail || (!call->step.race && !events_may_trap());
}

static long perform_hit(struct call *call)
{
	if (call->step.target == TARGET_ILLEGAL)
		expect_sigill();
	if (!call->step.in_handler)
		return run_target(call);
	return sys(tkill, sys(gettid, 0), SIGUSR1) ?: call->result;
}

static long perform_inspect(struct call *call)
{
	struct wire_inspection seen = { 0 };

	for (int copy = 0; copy < MAX_COPIES; copy++) {
		const uint8_t *file = (const uint8_t *)TARGET_BASE(copy);

		if (!set_has(call->copies, copy))
			continue;
		seen.copies[copy].mapped = 1;
		memcpy(seen.copies[copy].semaphores, file + GUEST_PAGE,
		       sizeof(seen.copies[copy].semaphores));
		for (int slot = 0; slot < TARGET_SLOTS; slot++) {
			if (memcmp(file + slot * TARGET_SLOT,
				   shared->target_code + slot * TARGET_SLOT, TARGET_SLOT))
				seen.copies[copy].changed |= 1U << slot;
		}
	}
	memcpy(call->data, &seen, sizeof(seen));
	call->data_size = sizeof(seen);
	return 0;
}

const struct handler target_handlers[OP_COUNT] = {
	[OP_HIT] = { admit_hit, perform_hit },	[OP_INSPECT] = { NULL, perform_inspect },
	[OP_MAP] = { NULL, perform_map },	[OP_UNMAP] = { NULL, perform_unmap },
	[OP_REGION] = { NULL, perform_region },
};
