/*
 * Makes the passing of guest time, and the order in which vCPUs run, independent of the host.
 *
 * QEMU leaves three gaps. When the guest is idle, the main thread moves the clock to the next
 * timer, racing with the vCPU thread. The first vCPU may use up all the time until that timer, over
 * and over, so that the second never runs. And the RCU thread ends a vCPU's turn when it tires of
 * waiting.
 *
 * The plugin interface reaches none of this. But a QEMU with loadable modules exports its own
 * functions, and takes its big lock through a pointer meant for a profiler. Each time the loop over
 * the vCPUs takes that lock, the code below does the job first.
 */
#include "harness/vm/plugin/turns.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "harness/vm/plugin/races.h"
#include "harness/vm/plugin/switches.h"
#include "harness/vm/plugin/versions.h"

#define GUEST_CLOCK 1 /* QEMU_CLOCK_VIRTUAL */
#define LOOP_FILE "tcg-accel-ops-rr.c"

/* The longest turn, in instructions, while another vCPU has work. */
#define TURN_LENGTH 10000L

/* A guest that this many timers in a row do not wake is halted for good. */
#define SKIP_LIMIT 100000

/* QEMU's Notifier. */
struct notifier {
	void (*notify)(struct notifier *notifier, void *data);
	struct notifier *next, **previous_next;
};

extern WEAK bool qtest_allowed;
WEAK void qemu_mutex_lock_impl(void *mutex, const char *file, int line);
WEAK void rcu_add_force_rcu_notifier(struct notifier *notifier);
WEAK void rcu_remove_force_rcu_notifier(struct notifier *notifier);
WEAK int64_t icount_get(void);
WEAK int64_t icount_get_raw(void);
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

static struct plugin_shared *shared;
static struct bql bql;
static int vcpu_count;
/* QEMUTimers, which may use the first half. Each time is 0 while its timer is off. */
#define TIMER_WORDS 512
static uint64_t turn_timer[TIMER_WORDS], hold_timer[TIMER_WORDS];
static int64_t turn_start, hold_end;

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

	if (start == turn_start)
		return;
	turn_start = start;
	if (contended)
		timer_mod(turn_timer, start + (shared->turn_length ?: TURN_LENGTH) * turn_shares());
	else
		timer_del(turn_timer);
}

static void follow_race(void)
{
	int64_t now = qemu_clock_get_ns(GUEST_CLOCK), end = switches_update(now, icount_get_raw());

	races_note_time(now);
	if (end == hold_end)
		return;
	hold_end = end;
	if (end)
		timer_mod(hold_timer, end);
	else
		timer_del(hold_timer);
}

static void skip_idle_time(void)
{
	limit_turn(false);
	for (int i = 0; i < SKIP_LIMIT && !busy_vcpus() && qemu_clock_has_timers(GUEST_CLOCK);
	     i++) {
		qtest_allowed = false;
		icount_start_warp_timer();
		qemu_clock_run_timers(GUEST_CLOCK);
		follow_race();
	}
}

static void between_turns(void)
{
	/* A lone vCPU that spins comes here every few instructions, with nothing to do. */
	if (qtest_allowed && !turn_start && !race_is_on && busy_vcpus() == 1 &&
	    !qemu_clock_expired(GUEST_CLOCK))
		return;

	bql.lock(__FILE__, __LINE__);
	if (runstate_is_running()) {
		qemu_clock_run_timers(GUEST_CLOCK);
		follow_race();
		if (!busy_vcpus())
			skip_idle_time();
		limit_turn(busy_vcpus() > 1);
	}
	/* Under qtest the main thread leaves the clock alone; nothing else here heeds the flag. */
	qtest_allowed = runstate_is_running();
	bql.unlock();
}

static bool give_up(const char *reason, const char *name)
{
	snprintf(shared->inexact, sizeof(shared->inexact), "%s%s", reason, name);
	return false;
}

static bool init_timer(uint64_t *timer)
{
	const size_t half = TIMER_WORDS / 2;

	memset(timer + half, 0xff, half * sizeof(*timer));
	timer_init_full(timer, NULL, GUEST_CLOCK, 1, 0, end_turn, NULL);
	return timer[half] == UINT64_MAX;
}

static void ignore_rcu(struct notifier *notifier, void *data)
{
	(void)notifier, (void)data;
}

/*
 * The loop has put a notifier on this thread's list, by which the RCU thread ends turns. One of
 * ours leads to it. RCU can do without: every turn ends by itself.
 */
static bool remove_rcu_notifier(void)
{
	static struct notifier ours = { .notify = ignore_rcu };

	rcu_add_force_rcu_notifier(&ours);
	if (!ours.previous_next || *ours.previous_next != &ours || !ours.next ||
	    ours.next->previous_next != &ours.next || ours.next->next)
		return false;
	rcu_remove_force_rcu_notifier(ours.next);
	return true;
}

/* On the vCPUs' thread, before any has run. */
static bool take_over(void)
{
	if (qemu_clock_get_ns(GUEST_CLOCK) != icount_get())
		return give_up("it numbers its clocks in an unknown way", "");
	if (!init_timer(turn_timer) || !init_timer(hold_timer))
		return give_up("it has an unknown layout of ", "QEMUTimer");
	if (!remove_rcu_notifier())
		return give_up("it has an unknown list of ", "RCU notifiers");
	*shared->inexact = '\0';
	return true;
}

static void lock_hook(void *mutex, const char *file, int line)
{
	static __thread const char *loop_file;
	static bool in_charge;

	if (!loop_file && strstr(file, LOOP_FILE)) {
		loop_file = file;
		in_charge = take_over();
	}
	if (file == loop_file && in_charge)
		between_turns();
	qemu_mutex_lock_impl(mutex, file, line);
}

static bool has_exports(void)
{
#define EXPORT(symbol)             \
	{                          \
#symbol, &(symbol) \
	}
	const struct {
		const char *name;
		const void *address;
	} exports[] = {
		EXPORT(qemu_get_cpu),
		EXPORT(qtest_allowed),
		EXPORT(qemu_mutex_lock_impl),
		EXPORT(rcu_add_force_rcu_notifier),
		EXPORT(rcu_remove_force_rcu_notifier),
		EXPORT(icount_get),
		EXPORT(icount_get_raw),
		EXPORT(runstate_is_running),
		EXPORT(cpu_is_stopped),
		EXPORT(cpu_thread_is_idle),
		EXPORT(icount_start_warp_timer),
		EXPORT(qemu_clock_get_ns),
		EXPORT(qemu_clock_expired),
		EXPORT(qemu_clock_has_timers),
		EXPORT(qemu_clock_run_timers),
		EXPORT(timer_init_full),
		EXPORT(timer_mod),
		EXPORT(timer_del),
		{ "its big lock", bql.lock && bql.unlock ? bql.locker : NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(exports); i++) {
		if (!exports[i].address)
			return give_up(
				"it was built without loadable modules, or for another reason "
				"does not export ",
				exports[i].name);
	}
	return true;
}

static size_t size_of_variable(const void *address)
{
	const ElfW(Sym) *symbol = NULL;
	Dl_info unused;

	return dladdr1(address, &unused, (void **)&symbol, RTLD_DL_SYMENT) && symbol ?
		       symbol->st_size :
		       0;
}

void turns_install(struct plugin_shared *given, int vcpus)
{
	shared = given;
	vcpu_count = vcpus;
	bql = bql_find();
	if (!has_exports())
		return;
	if (size_of_variable(&qtest_allowed) != sizeof(qtest_allowed)) {
		give_up("it has an unknown type of ", "qtest_allowed");
	} else if (*bql.locker != qemu_mutex_lock_impl) {
		give_up("its big lock is being profiled", "");
	} else {
		/* Until the loop does take it. */
		give_up("its big lock is not taken in ", LOOP_FILE);
		*bql.locker = lock_hook;
	}
}
