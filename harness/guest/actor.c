#include "harness/guest/actor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "harness/guest/boot.h"
#include "harness/guest/call.h"
#include "harness/guest/handlers.h"
#include "harness/guest/sys.h"
#include "harness/guest/usage.h"
#include "harness/program/target.h"

#define TRAP_PERF_CODE 6

/* A SIGTRAP handler causes hits of its own on some events, which would never end. */
#define TRAP_LIMIT 300

/* The lower half of an actor's stack area is for C code; hits run on the upper half. */
#define C_STACK(index) ((char *)STACK_TOP(index) - STACK_SIZE / 2)

struct perf_siginfo {
	int signal, error, code;
	uint64_t addr, data;
	uint32_t type;
};

static void on_trap(int number, siginfo_t *generic, void *context)
{
	const struct perf_siginfo *info = (const void *)generic;
	struct mailbox *mailbox = &shared->mailboxes[actor_self()];

	if (info->code != TRAP_PERF_CODE) {
		signal(number, SIG_DFL);
		sys(tkill, sys(gettid, 0), number);
		return;
	}
	mailbox->trap =
		(struct wire_trap){ mailbox->trap.count + 1, info->data, info->type, info->addr };
	if (mailbox->trap.count >= TRAP_LIMIT) {
		mailbox->flooded = true;
		sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
	}
}

static void on_wake(int number)
{
	(void)number;
}

void actor_prepare_process(void)
{
	struct sigaction trap = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART };
	long fd = sys(open, SHARED_PATH, O_RDWR | O_CREAT, 0666);

	sys(ftruncate, fd, sizeof(*shared));
	sys(mmap, shared, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
	sys(close, fd);
	target_map_scratch();
	sigaddset(&trap.sa_mask, SIGILL); /* its handler must find the target's own context */
	sigaction(SIGTRAP, &trap, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = target_on_signal }, NULL);
	sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = on_wake }, NULL);
}

void mailbox_post(struct mailbox *mailbox)
{
	__atomic_store_n(&mailbox->busy, 1, __ATOMIC_SEQ_CST);
	sys(futex, &mailbox->busy, FUTEX_WAKE, 1);
}

bool mailbox_wait(struct mailbox *mailbox)
{
	static const struct timespec patience = { .tv_nsec = 500000000 };
	long result = 0;

	/* Ordered before the load, as the actor's store is before its look at this flag. */
	__atomic_store_n(&mailbox->executor_waits, 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(&mailbox->busy, __ATOMIC_SEQ_CST) && result != -ETIMEDOUT)
		result = sys(futex, &mailbox->busy, FUTEX_WAIT, 1, &patience);
	mailbox->executor_waits = 0;
	return !mailbox->busy;
}

static void answer(struct mailbox *mailbox)
{
	__atomic_store_n(&mailbox->busy, 0, __ATOMIC_SEQ_CST);
	/* A vfork parent may be back on this futex too. */
	if (__atomic_load_n(&mailbox->executor_waits, __ATOMIC_SEQ_CST))
		sys(futex, &mailbox->busy, FUTEX_WAKE, 2);
}

/* The signal is blocked at all other times, so it cannot come too early. */
static void await_wake(struct mailbox *mailbox)
{
	const uint64_t mask = ~BIT(WAKE_SIGNAL - 1);

	sys(ppoll, NULL, 0, NULL, &mask, sizeof(mask));
	mailbox->blocks = false;
}

static _Noreturn void serve(struct mailbox *mailbox)
{
	answer(mailbox);
	for (;;) {
		while (!__atomic_load_n(&mailbox->busy, __ATOMIC_SEQ_CST))
			sys(futex, &mailbox->busy, FUTEX_WAIT, 0);
		if (call_perform(&mailbox->call))
			answer(mailbox);
		if (mailbox->blocks)
			await_wake(mailbox);
	}
}

/* @parent is the mailbox of the task that a vfork has suspended, or NULL. */
static int begin(void *parent)
{
	static const struct sched_param priority = { ACTOR_PRIORITY };
	struct mailbox *suspended = parent;
	int self = actor_self();

	kcov_join();
	if (!self) {
		sys(sched_setscheduler, 0, SCHED_FIFO, &priority);
		target_map(TARGET_PATH, 0);
	}
	if (suspended) {
		suspended->call.result = sys(gettid, 0);
		answer(suspended);
	}
	serve(&shared->mailboxes[self]);
}

long actor_spawn(int index, unsigned long flags)
{
	void *parent = flags & CLONE_VFORK ? &shared->mailboxes[actor_self()] : NULL;
	int tid = clone(begin, C_STACK(index), flags, parent);

	if (tid < 0)
		return -errno;
	return parent ? ANSWERED : tid;
}

static void mask_traps(int how)
{
	uint64_t mask = 1ULL << (SIGTRAP - 1);

	sys(rt_sigprocmask, how, &mask, NULL, sizeof(mask));
}

long actor_exec(const struct step *step)
{
	const char index[] = { '0' + actor_self(), '\0' };
	const char hits[] = { target_offset(step->target) / 16, step->calls, step->arg + 1, '\0' };
	const char *const chain[] = { I386_PATH, hits, "/init", "actor", index, NULL };
	const char *const *argv = step->target ? chain : chain + 2;
	long error;

	/* The new image has no handler at first. */
	mask_traps(SIG_BLOCK);
	error = sys(execve, argv[0], argv, &chain[5]);
	mask_traps(SIG_UNBLOCK);
	return error;
}

static void continue_after_exec(void)
{
	struct mailbox *mailbox = &shared->mailboxes[actor_self()];

	mask_traps(SIG_UNBLOCK);
	usage_end(&mailbox->call);
	serve(mailbox);
}

void actor_resume(char **argv)
{
	static ucontext_t context;

	/* The table is a private copy now, which would keep every event alive. */
	sys(close_range, 3, ~0U);
	actor_prepare_process();
	target_map(TARGET_PATH, 0);
	getcontext(&context);
	context.uc_stack.ss_sp = C_STACK(*argv[2] - '0') - STACK_SIZE / 2;
	context.uc_stack.ss_size = STACK_SIZE / 2;
	makecontext(&context, continue_after_exec, 0);
	setcontext(&context);
	abort();
}
