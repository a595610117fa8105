/* The failure that "repro" and "mail" are about: a finding, or a program that is run for it. */
#ifndef PERFIDY_CLI_SUBJECT_H
#define PERFIDY_CLI_SUBJECT_H

#include "cli/options.h"
#include "triage/finding.h"

struct subject {
	struct finding *finding; /* with no path, if it came from a program */
	struct harness *harness; /* the guest that the flags ask for, or NULL */
};

/* A finding gets a guest only if @needs_guest. Close @subject even after a failure. */
int subject_open(struct subject *subject, const char *input, const struct guest_flags *guest,
		 bool needs_guest);
void subject_close(struct subject *subject);

/* Whether it has a guest, and that is the one that failed. */
bool subject_is_on_own_kernel(const struct subject *subject);

/*
 * On its own kernel, runs the forms of its reproducer and keeps the plainest that shows. Without a
 * compiler it stays at the plainest, with a note.
 */
void subject_try_forms(struct subject *subject);

#endif
