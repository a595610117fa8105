//= PEEK
#define PEEK (WEXITED | WNOHANG | WNOWAIT) /* for waitid() */

//=
#define IDLE (-1)
#define PRIORITY 10 /* on its CPU, the executor runs only while no actor can */
#define STACK_SIZE 0x10000UL
#define STACK_TOP(actor) (0x31000000UL + STACK_SIZE * ((actor) - shared->actors + 1))

//= START
/*
 * The executor runs steps() from top to bottom. ON() has an actor jump to that line, evaluate
 * the expression and return; START() does the same without waiting for it.
 */
#define START(actor, expression)		\
	do {					\
		tell(actor, __LINE__);		\
		break;				\
	case __LINE__:				\
		expression;			\
		return;				\
	} while (0)

//= ON
#define ON(actor, expression)			\
	do {					\
		START(actor, expression);	\
		wait_for(actor);		\
	} while (0)

//=
static void steps(int line);

static void futex(int *word, int op, int value, const struct timespec *patience)
{
	syscall(SYS_futex, word, op, value, patience);
}

//= START
static void tell(struct actor *actor, int line)
{
	bool is_blocked = actor->blocks; //? .blocks

	actor->trap.count = 0; //? on_trap
	__atomic_store_n(&actor->order, line, __ATOMIC_SEQ_CST);
	futex(&actor->order, FUTEX_WAKE, 1, NULL);
	if (is_blocked) //? .blocks
		syscall(SYS_tkill, actor->tid, SIGUSR2); //? .blocks
}

//=
static void answer(struct actor *actor, int line)
{
	if (__sync_bool_compare_and_swap(&actor->order, line, IDLE))
		futex(&actor->order, FUTEX_WAKE, INT_MAX, NULL);
}

static void wait_for(struct actor *actor)
{
	const struct timespec patience = { .tv_nsec = SECOND / 2 };
	int line;

	while ((line = __atomic_load_n(&actor->order, __ATOMIC_SEQ_CST)) != IDLE) {
		siginfo_t info = { 0 };

		if (shared->signal) //? .signal
			return; //? .signal
		waitid(P_PID, actor->leader->tid, &info, PEEK);
		if (info.si_pid && info.si_code != CLD_EXITED) //? .signal
			shared->signal = info.si_status; //? .signal
		else if (info.si_pid || *shared->complaint) //? .signal
		if (info.si_pid || *shared->complaint) //! .signal
			give_up("a%td died with status %d", actor - shared->actors, info.si_status);
		futex(&actor->order, FUTEX_WAIT, line, &patience);
	}
}

//= self
static struct actor *executed; /* the actor that is left on the ordinary stack */ //? exec_again

/* Threads have no storage of their own here, but each actor has its own stack. */
static struct actor *self(void)
{
	size_t number = ((size_t)__builtin_frame_address(0) - 0x31000000) / STACK_SIZE;

	return number < 4 ? &shared->actors[number] : executed; //? exec_again
	return &shared->actors[number]; //! exec_again
}

//= RACE
static int attempt;

struct racer {
	struct actor *actor;
	long offset; /* in nanoseconds */
};

#define RACE(...) line_up((struct racer[]){ __VA_ARGS__, { NULL, 0 } })

static void set_priority(const struct actor *actor, int priority)
{
	if (actor->tid)
		sched_setparam(actor->tid, &(struct sched_param){ .sched_priority = priority });
}

/*
 * The first attempt uses the offsets that showed the defect, and later ones stray from them by up
 * to 4 ms. On one CPU, an actor that starts later preempts those before it.
 */
static void line_up(struct racer *racers)
{
	long spread = 256L << (attempt % 15);
	long long start;

	for (struct racer *racer = racers; attempt && racer->actor; racer++)
		racer->offset += random() % spread;
	for (struct racer *racer = racers; racer->actor; racer++) {
		int priority = PRIORITY;

		for (struct racer *rival = racers; rival->actor; rival++)
			priority += rival->offset < racer->offset;
		set_priority(racer->actor, priority);
	}
	start = now() + SECOND / 1000;
	for (struct racer *racer = racers; racer->actor; racer++)
		racer->actor->start = start + racer->offset;
}

static void await_start(struct actor *actor)
{
	const struct timespec time = { actor->start / SECOND, actor->start % SECOND };

	if (actor->start)
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
	actor->start = 0;
}

static void end_race(void)
{
	for (int i = 0; i < 4; i++)
		set_priority(&shared->actors[i], PRIORITY);
}

//= .blocks
static void on_sigusr2(int number)
{
	(void)number;
}

static void stay_in_ppoll(struct actor *actor)
{
	sigset_t mask;

	sigfillset(&mask);
	sigdelset(&mask, SIGUSR2);
	ppoll(NULL, 0, NULL, &mask);
	actor->blocks = false;
}

//=
static int serve(void *argument)
{
	struct actor *actor = argument;
	int line = actor->order;

	if (actor->suspended) //? CLONE_VFORK
		answer(actor->suspended, actor->suspended->order); //? CLONE_VFORK
	actor->suspended = NULL; //? CLONE_VFORK
	for (;;) {
		bool blocks = actor->blocks; //? .blocks

		answer(actor, line);
		if (blocks) //? .blocks
			stay_in_ppoll(actor); //? .blocks
		while ((line = __atomic_load_n(&actor->order, __ATOMIC_SEQ_CST)) == IDLE)
			futex(&actor->order, FUTEX_WAIT, IDLE, NULL);
		await_start(actor); //? RACE
		steps(line);
	}
	return 0;
}

/* The upper half of an actor's stack is left for its hits. */
static int spawn(struct actor *child, int flags)
{
	child->leader = child; //! CLONE_THREAD
	child->leader = flags & CLONE_THREAD ? self()->leader : child; //? CLONE_THREAD
	child->suspended = flags & CLONE_VFORK ? self() : NULL; //? CLONE_VFORK
	return clone(serve, (char *)STACK_TOP(child) - STACK_SIZE / 2,
		     flags | CLONE_FILES | CLONE_PARENT_SETTID, child, &child->tid);
}

//= AS_PROCESS
#define AS_PROCESS (CLONE_PARENT | SIGCHLD) /* so that the executor can wait for it */

//= AS_THREAD
#define AS_THREAD (CLONE_VM | CLONE_SIGHAND | CLONE_THREAD)

//= wait_for_process_exit
static void wait_for_process_exit(const struct actor *actor)
{
	waitpid(actor->leader->tid, NULL, 0);
}

//= gather_crowd
static int stand_by(void *unused)
{
	return syscall(SYS_ppoll, unused, 0, NULL, NULL);
}

/* Ends the tasks that wait in ppoll(), and starts @count new ones. */
static int gather_crowd(int count)
{
	static char stacks[16][PAGE] __attribute__((aligned(16)));
	static pid_t crowd[16];
	static int size;

	while (size) {
		kill(crowd[--size], SIGKILL);
		waitpid(crowd[size], NULL, 0);
	}
	for (; size < count; size++) {
		crowd[size] = clone(stand_by, &stacks[size] + 1, CLONE_VM | CLONE_FILES | SIGCHLD, NULL);
		if (crowd[size] < 0)
			return -1;
		sched_setscheduler(crowd[size], SCHED_FIFO, &(struct sched_param){ PRIORITY });
	}
	return 0;
}

//= kill_actors
static void kill_actors(void)
{
	siginfo_t info;

	for (struct actor *actor = shared->actors; actor < shared->actors + 4; actor++) {
		if (actor->tid && !waitid(P_PID, actor->tid, &info, PEEK))
			kill(actor->tid, SIGKILL);
	}
	gather_crowd(0); //? gather_crowd
	while (wait(NULL) > 0)
		;
}

//= mask_traps
static void mask_traps(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTRAP);
	sigprocmask(how, &set, NULL);
}

//= exec_again
/* Executes this program again, with @hits by way of the 32-bit one; resume() takes over. */
static int exec_again(const char *hits)
{
	char variable[] = "REPRO_ACTOR=0", *environment[] = { variable, NULL };

	variable[strlen(variable) - 1] += self() - shared->actors;
	mask_traps(SIG_BLOCK);
	if (hits)
		execle("./i386/init", "init", hits, "./init", NULL, environment);
	else
		execle("./init", "init", NULL, environment);
	mask_traps(SIG_UNBLOCK);
	return -1;
}

//= on_trap
static void on_trap(int number, siginfo_t *generic, void *context)
{
	/* The C library does not name the members for TRAP_PERF. */
	const struct {
		int signo, error, code;
		__u64 addr, data;
		__u32 type;
	} *info = (const void *)generic;
	struct actor *actor = self();

	if (info->code != 6 /* TRAP_PERF */) {
		signal(number, SIG_DFL);
		syscall(SYS_tkill, syscall(SYS_gettid), number);
		return;
	}
	actor->trap.data = info->data;
	actor->trap.type = info->type;
	actor->trap.addr = info->addr;
	/* On some events this handler causes hits of its own, which would never end. */
	if (++actor->trap.count >= 300)
		sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
}

//= set_debug_register
#define DR(n) (offsetof(struct user, u_debugreg) + (n) * sizeof(long))

/* Sets an address and some bits of DR7. The breakpoint stays after the tracer has left. */
static int set_debug_register(pid_t tid, int slot, long address, long mask, long bits)
{
	siginfo_t stop = { 0 };
	int result, error;

	if (ptrace(PTRACE_SEIZE, tid, 0L, 0L))
		return -1;
	ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
	waitid(P_PID, tid, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL);
	bits |= ptrace(PTRACE_PEEKUSER, tid, DR(7), 0L) & ~mask;
	result = ptrace(PTRACE_POKEUSER, tid, DR(slot), address) ?:
			 ptrace(PTRACE_POKEUSER, tid, DR(7), bits);
	error = errno;
	/* If it stopped for a signal before our interrupt, it must still get that. */
	ptrace(PTRACE_DETACH, tid, 0L, stop.si_status >> 8 ? 0L : stop.si_status);
	errno = error;
	return result;
}

