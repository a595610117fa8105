/* All that one run of one program left behind. */
#ifndef PERFIDY_ORACLE_EVIDENCE_H
#define PERFIDY_ORACLE_EVIDENCE_H

#include "harness/program/program.h"

enum run_end {
	RUN_ENDED,
	RUN_HUNG,
	RUN_PANICKED,
	RUN_VANISHED, /* the guest's own process ended, with no word from the kernel */
};

struct evidence {
	const struct program *program;
	const void *reply; /* 8-aligned; any bytes are safe */
	size_t reply_size;
	const char *console;
	enum run_end end;
	bool had_timer_storm; /* so hrtimer_interrupt() may have set hang_detected */
	FILE *expectations; /* if set, gets a line for each check of the plain model */
};

#endif
