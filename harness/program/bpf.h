/* Assembles the BPF program that a "bpf" step asks for. */
#ifndef PERFIDY_PROGRAM_BPF_H
#define PERFIDY_PROGRAM_BPF_H

#include <linux/bpf.h>

#include "harness/program/facts.h"
#include "harness/program/wire.h"

/* What DOES_OUTPUT writes: this, then the number of the run. */
#define BPF_OUTPUT_MAGIC 0x7065726669647921ULL

/* In a wide load of a map or a map's value, imm is an enum wire_map. */
struct bpf_code {
	struct bpf_insn insns[BPF_MAX_INSNS];
	const char *comments[BPF_MAX_INSNS]; /* NULL where one continues the last */
	unsigned int count;
};

void bpf_assemble(const struct step *step, const struct facts *facts, struct bpf_code *code);

#endif
