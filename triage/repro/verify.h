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

/* Runs the reproducer of @failure that was built as @executable, in @runs fresh guests. */
int repro_run(const struct repro_case *failure, const char *executable,
	      const struct vm_options *options, unsigned int runs, struct repro_rate *rate);

/* All of that, in exact mode and free-running. The latter uses KVM if @options ask for it. */
int repro_verify(const struct repro_case *failure, const struct vm_options *options,
		 unsigned int runs, struct repro_rates *rates);

json_t *repro_rate_to_json(const struct repro_rate *rate);

/* Records in a finding's @folder how the reproducer @text did on the finding's own kernel. */
int repro_rates_save(const char *folder, const char *text, const struct repro_rates *rates);

/* False if nothing is recorded for this very @text. The reasons are not kept. */
bool repro_rates_load(const char *folder, const char *text, struct repro_rates *rates);

#endif
