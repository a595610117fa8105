/* What happens, and where, when an actor calls a target. */
#ifndef PERFIDY_MODEL_HIT_H
#define PERFIDY_MODEL_HIT_H

#include "harness/oracle/model/range.h"
#include "harness/program/target.h"

enum moment {
	AT_ENTRY,
	AT_RETURN,
	AT_SYSCALL_ENTER,
	AT_KERNEL_ENTRY,
	AT_KERNEL_RETURN,
	AT_SYSCALL_EXIT,
	AT_LOAD,
	AT_STORE,
	AT_EXECUTE,
	AT_FAULT,
};

struct hit {
	enum moment moment;
	enum maybe happens;
	int actor, target, copy;
	bool in_kernel;
	bool regs_unknown; /* those that the sample was made from */
	bool nested; /* the target was called from another, which has a frame */
	uint64_t arg;
	uint64_t user_ip, user_sp;
	uint64_t addr, length; /* of the access */
	int prog; /* of a bpf-output sample: the program that wrote it, in its run of this number */
	uint64_t run;
	uint64_t counter; /* the event's value with this hit, or 0 if that is unknown */
};

/* Calls @visit for each thing that happens in a "hit" step, in order. */
void hits_enumerate(const struct step *step, void (*visit)(void *context, const struct hit *hit),
		    void *context);

/* The user's register with this PERF_REG_X86_* number, if it is known. */
bool hit_register(const struct hit *hit, int number, uint64_t *value);

/* In @frame, which is TARGET_ENTER, TARGET_MIDDLE or TARGET_LOWER. */
uint64_t hit_return_address(const struct hit *hit, int frame);

/* How many words of stack its callers among the targets have taken. */
unsigned int hit_level(const struct hit *hit);

/* The word of the user's stack at @address, a multiple of 8, if it is known. */
bool hit_stack_word(const struct hit *hit, uint64_t address, uint64_t *value);

#endif
