/* What the plugin needs to know of an x86-64 instruction. */
#ifndef PERFIDY_VM_PLUGIN_INSN_H
#define PERFIDY_VM_PLUGIN_INSN_H

#include <stdbool.h>

#include "harness/vm/plugin/api.h"

enum insn_kind {
	INSN_OTHER,
	INSN_BRANCH, /* a conditional one */
	INSN_JUMP,
	INSN_CALL,
	INSN_INDIRECT_JUMP,
	INSN_INDIRECT_CALL,
	INSN_WRITE_CR3,
	INSN_MAY_FLUSH, /* the TLB, in some other way */
	INSN_SLOW, /* PAUSE, RDTSC and port I/O leave the translated code */
	INSN_DOORBELL,
	INSN_STEP_MARK,
};

struct insn {
	struct qemu_insn *handle;
	enum insn_kind kind;
	bool is_private; /* it touches only its own stack, or its CPU's own variables */
	uint64_t address, next;
	uint64_t target; /* of a direct branch, jump or call; otherwise 0 */
};

struct insn insn_at(const struct qemu_block *block, size_t index);

#endif
