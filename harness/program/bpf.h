/* Assembles the BPF program that a "bpf" step asks for. */
#ifndef PERFIDY_PROGRAM_BPF_H
#define PERFIDY_PROGRAM_BPF_H

#include <linux/bpf.h>

#include "harness/program/facts.h"
#include "harness/program/wire.h"

/* What DOES_OUTPUT writes: this, then the number of the run. */
#define BPF_OUTPUT_MAGIC 0x7065726669647921ULL

/* What DOES_SESSION leaves at an entry, for the return. */
#define SESSION_COOKIE(prog, run) (1000000 * ((prog) + 1) + (run))

/* In a wide load of a map or a map's value, imm is an enum wire_map. */
/* The helper calls whose result is the same wherever they run. A program checks them itself. */
enum helper_check {
	HELPER_READ_KERNEL = 1,
	HELPER_READ_KERNEL_STR,
	HELPER_READ_USER,
	HELPER_READ_USER_STR,
	HELPER_READ,
	HELPER_READ_STR,
	HELPER_SEND_SIGNAL,
	HELPER_EVENT_READ,
	HELPER_EVENT_OUTPUT,
	HELPER_BRANCH_RECORDS,
	NR_HELPER_CHECKS
};

/* Whether the program of @step sets wrong_helper and helper_result in its state. */
bool bpf_checks_helpers(const struct step *step, const struct facts *facts);

struct bpf_code {
	bool checks_helpers;
	struct bpf_insn insns[BPF_MAX_INSNS];
	const char *comments[BPF_MAX_INSNS]; /* NULL where one continues the last */
	unsigned int count;
};

void bpf_assemble(const struct step *step, const struct facts *facts, struct bpf_code *code);

#endif
