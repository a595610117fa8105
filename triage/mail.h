/* A finding as a mail for the kernel's maintainers. Nothing is ever sent anywhere. */
#ifndef PERFIDY_TRIAGE_MAIL_H
#define PERFIDY_TRIAGE_MAIL_H

#include "harness/base/output.h"
#include "triage/finding.h"

extern const struct output_kind mail_output;

/*
 * Headers and body in ASCII, for "git send-email". It ends with @reproducer. With a Linux @tree it
 * has recipients; without one it cannot fail. The caller frees *@text.
 */
int mail_write(const struct finding *finding, const char *reproducer, const char *tree,
	       char **text);

#endif
