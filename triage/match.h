/* Holds what a running kernel said of itself against a vmlinux. It needs no debug information. */
#ifndef PERFIDY_TRIAGE_MATCH_H
#define PERFIDY_TRIAGE_MATCH_H

#include "harness/oracle/console/console.h"
#include "harness/program/symbols.h"
#include "triage/vmlinux.h"

/* Gives the address of the frame's instruction; false unless exactly one function fits. */
bool match_frame(const struct vmlinux *vmlinux, const struct console_frame *frame,
		 uint64_t *address);

/* As symbolizer_check_report() and symbolizer_check_symbols(). */
int match_report(const struct vmlinux *vmlinux, const struct console_report *report,
		 const char *origin);
int match_symbols(const struct vmlinux *vmlinux, const struct symbols *guest, const char *origin);

#endif
