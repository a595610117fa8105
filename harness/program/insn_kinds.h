/* The kinds of x86-64 instruction by which a program can place a kprobe. */
#ifndef PERFIDY_PROGRAM_INSN_KINDS_H
#define PERFIDY_PROGRAM_INSN_KINDS_H

/* clang-format off */
#define INSN_KINDS(X) \
	X(PUSH, push) X(CALL, call) X(INDIRECT_CALL, indirect_call) \
	X(PREFIXED_CALL, prefixed_call) X(JUMP, jump) X(BRANCH, branch) X(RIPREL, riprel)

#define INSN_CONSTANT(id, name) INSN_##id,
#define INSN_NAME(id, name) { #name, INSN_##id },
enum insn_kind { INSN_NONE, INSN_KINDS(INSN_CONSTANT) INSN_KIND_COUNT };
/* clang-format on */

#endif
