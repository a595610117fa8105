/* Whose code a finding is about, and who maintains that. */
#ifndef PERFIDY_TRIAGE_SUBSYSTEM_H
#define PERFIDY_TRIAGE_SUBSYSTEM_H

#include "harness/oracle/known.h"
#include "triage/example.h"

#define MAIL_WIDTH 72
#define SECURITY_ADDRESS "security@kernel.org"

/*
 * The source file that a known defect's @entry (or NULL) or the kernel's report names, or else the
 * likeliest for the program. The caller frees the path.
 */
char *subsystem_file(const struct example *example, const struct known_entry *entry);

/* As in "perf/core". */
const char *subsystem_prefix(const char *file);

/*
 * The "To:" and "Cc:" lines for @file, from the get_maintainer.pl of @tree. If @is_private they
 * name the security team and no list. The caller frees them.
 */
int subsystem_recipients(const char *tree, const char *file, bool is_private, char **lines);

#endif
