/* Compiles a reproducer and measures, in fresh guests, how often it shows. It never runs here. */
#ifndef PERFIDY_TRIAGE_REPRO_VERIFY_H
#define PERFIDY_TRIAGE_REPRO_VERIFY_H

#include <jansson.h>

#include "harness/vm/vm.h"
#include "triage/repro/repro.h"

struct repro_rate {
	unsigned int counts[REPRO_STATUS_COUNT], runs;
	char reasons[REPRO_STATUS_COUNT][256]; /* untrusted: the last words of one such run */
};

struct repro_rates {
	struct repro_rate exact, free_running;
};

/* Builds @source into the static file @executable with $CC or cc, warnings being errors. */
int repro_compile(const char *source, const char *executable);

/*
 * Builds the reproducer of @failure, and runs it in @runs fresh guests in exact mode, and in as
 * many free-running ones. The latter use KVM if @options ask for it.
 */
int repro_verify(const struct repro_case *failure, const struct vm_options *options,
		 unsigned int runs, struct repro_rates *rates);

/*
 * The same for a file of the user's, which may be a selftest in a kernel's tree. With a NULL
 * @failure, any crash of the kernel counts as the defect.
 */
int repro_verify_file(const char *source, const struct repro_case *failure,
		      const struct vm_options *options, unsigned int runs,
		      struct repro_rates *rates);

/*
 * Sets the form of @failure to the plainest that shows in each of a few guests, or else to the one
 * that shows most often. @rates gets how that one did.
 */
int repro_choose_form(struct repro_case *failure, const struct vm_options *options,
		      struct repro_rates *rates);

json_t *repro_rate_to_json(const struct repro_rate *rate);

/* Records in a finding's @folder how the reproducer @text did on the finding's own kernel. */
int repro_rates_save(const char *folder, const char *text, const struct repro_rates *rates);

/* False if nothing is recorded for this very @text. The reasons are not kept. */
bool repro_rates_load(const char *folder, const char *text, struct repro_rates *rates);

#endif
