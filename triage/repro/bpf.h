/* The function that loads a BPF program, with its instructions spelled as in the kernel. */
#ifndef PERFIDY_TRIAGE_REPRO_BPF_H
#define PERFIDY_TRIAGE_REPRO_BPF_H

#include "triage/repro/writer.h"

/* Writes a function that loads the program, and gives a call of it. */
const char *write_bpf_function(struct writer *writer, const struct step *step);

/* The member of struct bpf_state at @offset, or NULL. */
const char *bpf_state_member(unsigned int offset);
void write_bpf_maps(struct writer *writer);

#endif
