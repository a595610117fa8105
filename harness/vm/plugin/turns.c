/*
 * Makes the passing of guest time, and the order in which vCPUs run, independent of the host.
 *
 * QEMU 7.2 leaves two gaps. When the guest is idle, the main thread moves the clock to the next
 * timer, racing with the vCPU thread. And the first vCPU may use up all the time until that timer,
 * over and over, so that the second never runs.
 *
 * The plugin interface reaches neither. But a QEMU with loadable modules exports its own functions,
 * and takes its big lock through a pointer meant for a profiler. Each time the loop over the vCPUs
 * takes that lock, the code below does the job first. A QEMU that exports less is left as it is.
 */
#include "harness/vm/plugin/turns.h"

#include <string.h>

#include "harness/base/util.h"
#include "harness/vm/plugin/api.h"

#define GUEST_CLOCK 1 /* QEMU_CLOCK_VIRTUAL */
#define LOOP_FILE "tcg-accel-ops-rr.c"

/* The longest turn, in instructions, while another vCPU has work. */
#define TURN_LENGTH 10000

/* A guest that this many timers in a row do not wake is halted for good. */
#define SKIP_LIMIT 100000

typedef void lock_function(void *mutex, const char *file, int line);

extern WEAK lock_function *qemu_bql_mutex_lock_func;
extern WEAK bool qtest_allowed;
WEAK void qemu_mutex_lock_iothread_impl(const char *file, int line);
WEAK void qemu_mutex_unlock_iothread(void);
WEAK bool runstate_is_running(void);
WEAK bool cpu_is_stopped(void *cpu);
WEAK bool cpu_thread_is_idle(void *cpu);
WEAK void icount_start_warp_timer(void);
WEAK int64_t qemu_clock_get_ns(int clock);
WEAK bool qemu_clock_expired(int clock);
WEAK bool qemu_clock_has_timers(int clock);
WEAK bool qemu_clock_run_timers(int clock);
WEAK void timer_init_full(void *timer, void *group, int clock, int scale, int attributes,
			  void (*callback)(void *), void *data);
WEAK void timer_mod(void *timer, int64_t when);
WEAK void timer_del(void *timer);

static lock_function *real_lock;
static int vcpu_count;
static uint64_t turn_timer[16]; /* room for a QEMUTimer */
static int64_t turn_start; /* 0 while the timer is off */

/* -1 if the machine is about to stop. */
static int busy_vcpus(void)
{
	int busy = 0;

	for (int i = 0; i < vcpu_count; i++) {
		void *cpu = qemu_get_cpu(i);

		if (!cpu || cpu_is_stopped(cpu))
			return -1;
		busy += !cpu_thread_is_idle(cpu);
	}
	return busy;
}

static void end_turn(void *unused)
{
	(void)unused; /* the deadline alone has stopped the vCPU */
}

static void limit_turn(bool contended)
{
	int64_t start = contended ? qemu_clock_get_ns(GUEST_CLOCK) : 0;
	static bool initialized;

	if (start == turn_start)
		return;
	if (!initialized)
		timer_init_full(turn_timer, NULL, GUEST_CLOCK, 1, 0, end_turn, NULL);
	initialized = true;
	turn_start = start;
	if (contended)
		timer_mod(turn_timer, start + TURN_LENGTH);
	else
		timer_del(turn_timer);
}

static void skip_idle_time(void)
{
	limit_turn(false);
	for (int i = 0; i < SKIP_LIMIT && !busy_vcpus() && qemu_clock_has_timers(GUEST_CLOCK);
	     i++) {
		qtest_allowed = false;
		icount_start_warp_timer();
		qemu_clock_run_timers(GUEST_CLOCK);
	}
}

static void between_turns(void)
{
	/* A lone vCPU that spins comes here every few instructions, with nothing to do. */
	if (qtest_allowed && !turn_start && busy_vcpus() == 1 && !qemu_clock_expired(GUEST_CLOCK))
		return;

	qemu_mutex_lock_iothread_impl(__FILE__, __LINE__);
	if (runstate_is_running()) {
		qemu_clock_run_timers(GUEST_CLOCK);
		if (!busy_vcpus())
			skip_idle_time();
		limit_turn(busy_vcpus() > 1);
	}
	/* Under qtest the main thread leaves the clock alone; nothing else here heeds the flag. */
	qtest_allowed = runstate_is_running();
	qemu_mutex_unlock_iothread();
}

static void lock_hook(void *mutex, const char *file, int line)
{
	static __thread const char *loop_file;

	if (!loop_file && strstr(file, LOOP_FILE))
		loop_file = file;
	if (file == loop_file)
		between_turns();
	real_lock(mutex, file, line);
}

void turns_install(int vcpus)
{
	if (!&qemu_bql_mutex_lock_func || !&qtest_allowed || !qemu_mutex_lock_iothread_impl ||
	    !qemu_mutex_unlock_iothread || !runstate_is_running || !qemu_get_cpu ||
	    !cpu_is_stopped || !cpu_thread_is_idle || !icount_start_warp_timer ||
	    !qemu_clock_get_ns || !qemu_clock_expired || !qemu_clock_has_timers ||
	    !qemu_clock_run_timers || !timer_init_full || !timer_mod || !timer_del)
		return;
	vcpu_count = vcpus;
	real_lock = qemu_bql_mutex_lock_func;
	qemu_bql_mutex_lock_func = lock_hook;
}
