/*
 * The code that actors run to cause hits, and that uprobes and breakpoints are set on (x86-64).
 *
 * The code is position-independent, one target to a slot of the target file. An actor calls
 * enter(arg, target, stack, depth), which moves to the given stack and reaches the target through
 * the frames "middle" and "lower". Every target returns arg + 1.
 */
#ifndef PERFIDY_PROGRAM_TARGET_H
#define PERFIDY_PROGRAM_TARGET_H

#include "harness/program/field.h"
#include "harness/program/wire.h"

#define WATCHED_VAR(n) (WATCHED_BASE + 64 * (n))

/* What enter() leaves in %rbx and %r12, and on top of the stack. */
#define TARGET_RBX 0x1111222233334444ULL
#define TARGET_R12 0x5555666677778888ULL

/* Offsets of return addresses within their slots. */
#define RETURN_IN_ENTER 64
#define RETURN_IN_MIDDLE 9
#define RETURN_IN_LOWER 10
#define RETURN_IN_NEST 9
#define RETURN_IN_RECURSE 13

/* How far below its top the stack pointer is when a target starts. */
#define TARGET_STACK_DEPTH 56

enum target {
	TARGET_ENTER,
	TARGET_MIDDLE,
	TARGET_LOWER,
	/* Probed at their first instruction. */
	TARGET_PUSH,
	TARGET_NOP,
	TARGET_NOP5,
	TARGET_INC,
	TARGET_RIPREL,
	TARGET_JUMP,
	TARGET_BRANCH,
	TARGET_CALL,
	TARGET_ICALL,
	TARGET_IJUMP,
	TARGET_RET,
	TARGET_RECURSE,
	TARGET_NEST,
	TARGET_LONGJMP,
	TARGET_ESCAPE,
	TARGET_PORT,
	/* Causes of other events. */
	TARGET_WATCHED,
	TARGET_STORE0,
	TARGET_STORE1,
	TARGET_LOAD0,
	TARGET_KSTORE0,
	TARGET_GETPRIORITY,
	TARGET_GETPPID,
	TARGET_FAULT,
	TARGET_SPIN,
	/* Probed too. Stored findings hold addresses, so the slots above cannot move. */
	TARGET_ILLEGAL,
	TARGET_RIPSI,
	TARGET_PUSH12,
	TARGET_BRANCH32,
	TARGET_COUNT
};

struct target_code {
	const char *name;
	const char *assembly; /* lines for the GNU assembler; its label is target_NAME */
	unsigned int ip; /* offset in the slot at which its event is sampled */
};

extern const struct target_code targets[TARGET_COUNT];

/* The targets that a uprobe, and that a hit, can name. */
extern const struct name probed_target_names[], hit_target_names[];

/* The code page of the target file. */
extern const uint8_t target_code_page[GUEST_PAGE];

static inline uint64_t target_address(int target, int copy)
{
	return TARGET_BASE(copy) + (uint64_t)target * TARGET_SLOT;
}

/* Offset in the target file; 0 for SEMAPHORE_NONE. */
static inline uint32_t semaphore_offset(int semaphore)
{
	if (semaphore == SEMAPHORE_NONE)
		return 0;
	return GUEST_PAGE + (semaphore == SEMAPHORE_ODD ? 1 : 2 * (semaphore - SEMAPHORE_0));
}

#endif
