/* Kprobe sites that are chosen by the kind of their instruction, in the running kernel's text. */
#ifndef PERFIDY_PROGRAM_INSNS_H
#define PERFIDY_PROGRAM_INSNS_H

#include <stdio.h>

#include "harness/program/facts.h"
#include "harness/program/step.h"

/* The functions that are searched, in this order, and how far. The list ends with NULL. */
extern const char *const insn_functions[];
#define INSN_REACH 2048

/* Writes a line of facts for the first instruction of each kind in @size bytes of @code. */
void insns_survey(FILE *facts, const char *function, const uint8_t *code, size_t size);

/* The site that an "open" or "define" with insn= stands for on this kernel, or NULL. */
const struct insn_site *insn_site_of(const struct step *step, const struct facts *facts);

/* @step with that site's function as its name, and its offset. Any other step is unchanged. */
struct step step_placed(const struct step *step, const struct facts *facts);

#endif
