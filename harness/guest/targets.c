/* Mapping the target file, and causing hits with it. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <ucontext.h>

#include "harness/guest/handlers.h"
#include "harness/guest/sys.h"
#include "harness/program/state.h"
#include "harness/program/target.h"

#include "harness/guest/guard.inc"

_Static_assert(sizeof(struct damage) == sizeof(struct wire_damage), "they are one");

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED)

/* The inode is what MMAP2 records will name. */
static void describe_file(FILE *facts, const char *key, const char *path)
{
	struct stat status;

	if (!stat(path, &status))
		fprintf(facts, "%s %u %u %lu\n", key, major(status.st_dev), minor(status.st_dev),
			status.st_ino);
}

/* Without an upper layer, overlayfs wants two lower ones. */
static void mount_overlay(void)
{
	mkdir("/lower", 0755);
	mkdir("/overlay", 0755);
	sys(link, TARGET_PATH, "/lower" TARGET_PATH);
	mount("none", "/overlay", "overlay", 0, "lowerdir=/lower:/i386,xino=off");
}

/* The target file's code comes with the first request. */
void target_setup(FILE *facts)
{
	long fd = sys(open, TARGET_PATH, O_WRONLY | O_CREAT, 0755);

	sys(ftruncate, fd, TARGET_SIZE);
	sys(close, fd);
	mkdir("/i386", 0755);
	fd = sys(open, I386_PATH, O_WRONLY | O_CREAT, 0755);
	sys(write, fd, i386_program, I386_SIZE);
	sys(close, fd);
	mount_overlay();
	describe_file(facts, "target", TARGET_PATH);
	describe_file(facts, "overlay", OVERLAY_PATH);
}

void target_install(const uint8_t *code)
{
	long fd = sys(open, TARGET_PATH, O_WRONLY);

	memcpy(shared->target_code, code, GUEST_PAGE);
	sys(write, fd, shared->target_code, GUEST_PAGE);
	sys(close, fd);
}

void target_map_scratch(void)
{
	sys(mmap, WATCHED_BASE, GUEST_PAGE, READ_WRITE, ANONYMOUS, -1, 0);
	sys(mmap, STACK_TOP(-1), MAX_ACTORS * STACK_SIZE, READ_WRITE, ANONYMOUS, -1, 0);
	sys(mmap, FAULT_BASE, FAULT_PAGES * GUEST_PAGE, READ_WRITE, ANONYMOUS, -1, 0);
}

static long map_file_page(const char *path, uint64_t address, int protection, long offset)
{
	long result, fd = sys(open, path, O_RDONLY);

	if (fd < 0)
		return fd;
	result = sys(mmap, address, GUEST_PAGE, protection, MAP_PRIVATE | MAP_FIXED, fd, offset);
	sys(close, fd);
	return success_or(result);
}

/* Code first, as the dynamic loader does: the kernel must then defer raising the semaphores. */
long target_map(const char *path, int copy)
{
	long error =
		map_file_page(path, TARGET_BASE(copy), PROT_READ | PROT_EXEC, 0) ?:
			map_file_page(path, TARGET_BASE(copy) + GUEST_PAGE, READ_WRITE, GUEST_PAGE);

	if (error)
		sys(munmap, TARGET_BASE(copy), TARGET_SIZE);
	return error;
}

static long perform_map(struct call *call)
{
	return target_map(call->step.overlay ? OVERLAY_PATH : TARGET_PATH, call->step.copy);
}

static long perform_unmap(struct call *call)
{
	return sys(munmap, TARGET_BASE(call->step.copy), TARGET_SIZE);
}

static long perform_mprotect(struct call *call)
{
	return sys(mprotect, TARGET_BASE(call->step.copy), GUEST_PAGE,
		   PROT_READ | PROT_EXEC | (call->step.writable ? PROT_WRITE : 0));
}

static long perform_madvise(struct call *call)
{
	return sys(madvise, TARGET_BASE(call->step.copy), GUEST_PAGE, call->step.advice);
}

static long move_page(int copy, uint64_t offset)
{
	return success_or(sys(mremap, TARGET_BASE(copy) + offset, GUEST_PAGE, GUEST_PAGE,
			      MREMAP_MAYMOVE | MREMAP_FIXED, TARGET_BASE(!copy) + offset));
}

static long perform_remap(struct call *call)
{
	return move_page(call->step.copy, 0) ?: move_page(call->step.copy, GUEST_PAGE);
}

static long perform_region(struct call *call)
{
	int protection = call->step.executable ? PROT_READ | PROT_EXEC : PROT_READ;

	if (call->step.of_file)
		return map_file_page(TARGET_PATH, REGION_BASE, protection, GUEST_PAGE);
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
static long run_target(struct call *call)
{
	const struct step *step = &call->step;
	uint64_t base = TARGET_BASE(step->copy), sum = 0;
	struct damage damage = { 0 };

	for (uint64_t arg = step->arg; arg < step->arg + step->calls; arg++) {
		if (step->target == TARGET_FAULT) /* so that its page faults again */
			sys(madvise, FAULT_BASE + arg % FAULT_PAGES * GUEST_PAGE, GUEST_PAGE,
			    MADV_DONTNEED);
		sum += guarded_call(base, arg, target_address(step->target, step->copy),
				    STACK_TOP(step->actor), step->depth,
				    targets[step->target].changes, &damage);
	}
	memcpy(call->data, &damage, sizeof(damage));
	call->data_size = sizeof(damage);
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

/* An optimized uprobe leaves its call behind on purpose, as the operand of the ten-byte NOP. */
static bool slot_differs(const uint8_t *file, size_t slot)
{
	const size_t operand = target_offset(TARGET_NOP10) + CALL_SIZE;
	size_t start = slot * TARGET_SLOT, end = start + TARGET_SLOT;

	if (slot != operand / TARGET_SLOT)
		return memcmp(file + start, shared->target_code + start, TARGET_SLOT);
	return memcmp(file + start, shared->target_code + start, operand - start) ||
	       memcmp(file + operand + CALL_SIZE, shared->target_code + operand + CALL_SIZE,
		      end - operand - CALL_SIZE);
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
			if (slot_differs(file, slot))
				seen.copies[copy].changed |= 1U << slot;
		}
	}
	memcpy(call->data, &seen, sizeof(seen));
	call->data_size = sizeof(seen);
	return 0;
}

const struct handler target_handlers[OP_COUNT] = {
	[OP_HIT] = { admit_hit, perform_hit },	    [OP_INSPECT] = { NULL, perform_inspect },
	[OP_MAP] = { NULL, perform_map },	    [OP_UNMAP] = { NULL, perform_unmap },
	[OP_MPROTECT] = { NULL, perform_mprotect }, [OP_MADVISE] = { NULL, perform_madvise },
	[OP_REMAP] = { NULL, perform_remap },	    [OP_REGION] = { NULL, perform_region },
};
