#include "harness/guest/usage.h"

#include <sys/resource.h>
#include <sys/timex.h>
#include <time.h>

#include "harness/guest/sys.h"

#define TAI_OFFSET_SECONDS 37
#define NAPS 16
#define NAP_NS 100000

/* Not through the vDSO, whose pages each new actor would have to fault in. */
static uint64_t clock_ns(int clock)
{
	struct timespec time = { 0 };

	sys(clock_gettime, clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* A timer, its interrupt and two task switches: the least of several tries. */
static uint64_t time_a_nap(void)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < NAPS; i++) {
		uint64_t start = now_ns();

		sleep_ns(NAP_NS);
		least = MIN(least, now_ns() - start - NAP_NS);
	}
	return least;
}

void usage_setup(FILE *facts)
{
	struct timespec tick = { 0 };

	/* Or CLOCK_TAI could not be told from CLOCK_REALTIME. */
	adjtimex(&(struct timex){ .modes = ADJ_TAI, .constant = TAI_OFFSET_SECONDS });
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	fprintf(facts, "tick %ld\n", tick.tv_nsec);
	fprintf(facts, "nap %lu\n", time_a_nap());
}

static void take_counts(struct wire_stamp *stamp)
{
	struct rusage used = { 0 };

	sys(getrusage, RUSAGE_THREAD, &used);
	stamp->switches = used.ru_nvcsw + used.ru_nivcsw;
	stamp->faults = used.ru_minflt + used.ru_majflt;
}

/* The counts enclose the times, so no switch between the times goes uncounted. */
void usage_begin(struct call *call)
{
	struct wire_stamp *stamp = &call->usage.before;

	if (call->step.actor == EXECUTOR) {
		stamp->ns = now_ns();
		return;
	}
	take_counts(stamp);
	stamp->ns = clock_ns(CLOCK_MONOTONIC);
	stamp->run_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void usage_end(struct call *call)
{
	struct wire_stamp *stamp = &call->usage.after;

	if (call->step.actor == EXECUTOR) {
		stamp->ns = now_ns();
		return;
	}
	stamp->run_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	stamp->ns = clock_ns(CLOCK_MONOTONIC);
	take_counts(stamp);
}

void usage_compare_clock(struct call *call, int clock)
{
	uint64_t before = now_ns(), its = clock_ns(clock);

	call->usage.clock_ahead[0] = its - now_ns();
	call->usage.clock_ahead[1] = its - before;
}
