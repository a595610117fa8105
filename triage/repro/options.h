/* The kernel options that a program needs. */
#ifndef PERFIDY_TRIAGE_REPRO_OPTIONS_H
#define PERFIDY_TRIAGE_REPRO_OPTIONS_H

#include "triage/repro/repro.h"

/* As in "CONFIG_PERF_EVENTS=y", with @separator between them. The caller frees the text. */
char *repro_kernel_options(const struct repro_case *failure, const char *separator);

#endif
