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
	TARGET_NOP10, /* in the upper half of a slot, as all are taken */
	/* In the 32-bit program. */
	TARGET_I386_PUSH,
	TARGET_I386_INC,
	TARGET_I386_CALL,
	TARGET_I386_NOP10,
	TARGET_COUNT
};

#define CHANGES_FLAGS (1U << 16)

struct target_code {
	const char *name;
	const char *assembly; /* lines for the GNU assembler; its label is target_NAME */
	unsigned int ip; /* offset in the slot at which its event is sampled */
	unsigned int changes; /* as bits: registers by their numbers, and CHANGES_FLAGS */
	unsigned int stack_words; /* that it writes below its return address, at depth 0 */
};

extern const struct target_code targets[TARGET_COUNT];

/* The targets that a uprobe, a hit and an exec can name; and the first ones as bits, without
 * i386's. */
extern const struct name probed_target_names[], hit_target_names[], i386_target_names[];
extern const struct name probed_target_bits[];

/*
 * The code page of the target file. Its frames leave what a target returned in %rbx, %r12 and %rbp
 * on the stack. Earlier guests get the page without that, so that their findings replay exactly.
 */
extern const uint8_t target_code_page[GUEST_PAGE], early_code_page[GUEST_PAGE];

/*
 * A whole ELF file. Its first argument has a byte each for a target's offset / 16, the number of
 * calls, and the first argument plus 1. It dies of SIGILL at a wrong result, and otherwise executes
 * the rest of its arguments.
 */
#define I386_SIZE 512
extern const uint8_t i386_program[I386_SIZE];
extern const char i386_assembly[];

static inline bool target_is_i386(int target)
{
	return target >= TARGET_I386_PUSH;
}

/* In the file that has it. */
static inline uint64_t target_offset(int target)
{
	if (target_is_i386(target))
		return 0x180 + 32ULL * (target - TARGET_I386_PUSH);
	if (target == TARGET_NOP10)
		return TARGET_WATCHED * TARGET_SLOT + TARGET_SLOT / 2;
	return (uint64_t)target * TARGET_SLOT;
}

static inline uint64_t target_address(int target, int copy)
{
	return (target_is_i386(target) ? I386_BASE : TARGET_BASE(copy)) + target_offset(target);
}

/* The return address that @frame, which is TARGET_ENTER, MIDDLE or LOWER, has above @target. */
uint64_t target_return_address(int target, int copy, enum target frame);

/* The file that the uprobe of @step is set in. */
const char *uprobe_path(const struct step *step);

/* Whether @path is one of the three that have targets. */
bool is_guest_file(const char *path);

/* The targets of a multi-uprobe link, in the order of its cookies. Gives their number. */
unsigned int link_targets(const struct step *step, int list[MAX_LINK_SITES]);

/* Offset in the target file; 0 for SEMAPHORE_NONE. */
static inline uint32_t semaphore_offset(int semaphore)
{
	if (semaphore == SEMAPHORE_NONE)
		return 0;
	return GUEST_PAGE + (semaphore == SEMAPHORE_ODD ? 1 : 2 * (semaphore - SEMAPHORE_0));
}

#endif
