/* Puts a program in the form that the guest runs. */
#ifndef PERFIDY_PROGRAM_ENCODE_H
#define PERFIDY_PROGRAM_ENCODE_H

#include "harness/program/facts.h"
#include "harness/program/program.h"
#include "harness/program/wire.h"

/* Whether this kernel and its guest have what the step needs. If not, the step is skipped. */
bool step_is_supported(const struct step *step, const struct facts *facts);

/* What a "define" step writes to tracefs, with the guest's own files under @root. Free it. */
char *probe_definition(const struct step *step, const char *root);

/* The code page of the target file, as this guest gets it. */
const uint8_t *code_page_of(const struct facts *facts);

/* A struct wire_request and its steps. The caller frees it. */
struct wire_request *program_encode(const struct program *program, const struct facts *facts,
				    size_t *size);

/* The lines of a "command" step, each with its name put in SCRATCH_GROUP. */
char *scratch_commands(const struct step *step);

#endif
