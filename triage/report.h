/* A finding as text for people. The caller frees each text. */
#ifndef PERFIDY_TRIAGE_REPORT_H
#define PERFIDY_TRIAGE_REPORT_H

#include "harness/base/output.h"
#include "triage/finding.h"

/* Takes the "inexact" of a guest. */
#define INEXACT_FORMAT "This QEMU is not exact, so a run may not repeat: %s"

/* What report_reproducer() and report_program() give. */
extern const struct output_kind reproducer_output, program_output;

/* The best example, which is parsed into @program, in the form that report_reproducer() gives. */
struct repro_case report_case(const struct finding *finding, struct program *program);

/* It as a standalone C file: in the form that runs have chosen, or else in the plainest. */
char *report_reproducer(const struct finding *finding);

/* Takes from the finding's folder how its reproducer did, if that is still the same text. */
void report_recall(struct finding *finding);

/* The best example's program, with the comments that make the file a known defect's. */
char *report_program(const struct finding *finding);

/* The step of @example that failed, what was expected and what was seen, a line each. */
void report_violation(FILE *out, const struct example *example);

#endif
