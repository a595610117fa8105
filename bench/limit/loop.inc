/*
 * Turns a reproducer's steps() into a plain loop. bench/plain.py defines:
 *
 *	REPRODUCER	the file, with its set-up split off the steps, and HERE() for the loop's calls
 *	NUMBER		of the program
 *	LOOP_IS_A0	1 if the loop makes a0's calls itself; 0 if it needs a fresh a0 each round
 *	RESET, UNDO	what puts the system back, before and after the descriptors are closed
 */
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "bench/limit/plain.h"

#define STEPS (-2)
#define FIRST_PROGRAM_FD 24
#define HERE(actor, expression) ({ expression; })
#define QUOTE(text) #text
#define TEXT_OF(macro) QUOTE(macro)

static pid_t loop_pid;

/* Every actor is to be the loop's child. */
#define clone(function, stack, flags, ...) \
	clone(function, stack, getpid() == loop_pid ? (flags) & ~CLONE_PARENT : (flags), __VA_ARGS__)
#define execle(path, name, ...) execle(path, name, "exec", TEXT_OF(NUMBER), __VA_ARGS__)

static int reproducer_main(int argc, char **argv);

#define main reproducer_main
#include REPRODUCER

static int rounds_wanted;
static sigset_t usual_mask;

static void run_round(void)
{
	struct actor *first = shared->actors;

	memset(shared->actors, 0, sizeof(shared->actors));
	if (LOOP_IS_A0) {
		*first = (struct actor){ .order = IDLE, .tid = loop_pid, .leader = first };
		sigprocmask(SIG_SETMASK, &usual_mask, NULL);
	} else {
		must(spawn(first, SIGCHLD));
		must(sched_setscheduler(first->tid, SCHED_FIFO, &(struct sched_param){ PRIORITY }));
		wait_for(first);
	}
	steps(STEPS);
	RESET;
	syscall(SYS_close_range, FIRST_PROGRAM_FD, ~0U, 0);
	UNDO;
}

static void run_rounds(void)
{
	steps(0);
	while (dup(STDIN_FILENO) < FIRST_PROGRAM_FD - 1)
		;
	run_round();
	lap(LAP_START);
	for (int i = 0; i < rounds_wanted; i++)
		run_round();
	lap(LAP_END);
}

/* The helpers tell actors apart by their stacks. */
static void run_as_a0(void)
{
	static ucontext_t caller, a0_context;

	getcontext(&a0_context);
	a0_context.uc_stack.ss_sp = (char *)STACK_TOP(shared->actors) - STACK_SIZE;
	a0_context.uc_stack.ss_size = STACK_SIZE / 2;
	a0_context.uc_link = &caller;
	makecontext(&a0_context, run_rounds, 0);
	swapcontext(&caller, &a0_context);
}

/* A step that ends otherwise than under perfidy ends the loop, by give_up(). */
static _Noreturn void loop(void)
{
	const struct sched_param priority = { LOOP_IS_A0 ? PRIORITY : 0 };

	setpgid(0, 0);
	loop_pid = getpid();
	sigprocmask(SIG_SETMASK, NULL, &usual_mask);
	must(sched_setscheduler(0, LOOP_IS_A0 ? SCHED_FIFO : SCHED_OTHER, &priority));
	if (LOOP_IS_A0)
		run_as_a0();
	else
		run_rounds();
	shared->finished = true;
	_exit(0);
}

static int run(char **argv, int rounds)
{
	pid_t child;

	if (getenv("REPRO_ACTOR"))
		return reproducer_main(1, argv);
	rounds_wanted = rounds;
	set_up(argv);
	child = fork();
	if (child < 0)
		err(UNTESTED, "fork");
	if (!child)
		loop();
	reap(child, TIME_LIMIT * (rounds + 1));
	kill(-child, SIGKILL);
	reap(-1, TIME_LIMIT);
	UNDO;
	if (!shared->finished)
		warnx("%d: %s", NUMBER, *shared->complaint ? shared->complaint : "did not finish");
	return !shared->finished;
}

static const struct plain_loop entry __attribute__((used, section("loops"))) = { NUMBER, run };
