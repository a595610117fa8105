/*
 * Runs in a guest: each plain loop that was linked in, in a process of its own.
 *
 *	driver ROUNDS		prints "loop NUMBER STATUS" for each
 *	driver exec NUMBER	what an actor of that loop executes
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/limit/plain.h"
#include "harness/guest/brand.h"

extern const struct plain_loop first_loop[] __asm__("__start_loops");
extern const struct plain_loop end_of_loops[] __asm__("__stop_loops");

static int run_apart(const struct plain_loop *loop, char **argv, int rounds)
{
	pid_t child = fork();
	int status;

	if (!child)
		exit(loop->run(argv, rounds));
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(EXIT_FAILURE, "loop %d", loop->number);
	return status;
}

int main(int argc, char **argv)
{
	if (!in_perfidy_guest())
		errx(EXIT_FAILURE, "this program runs only inside a guest that perfidy has booted");
	if (argc < 2)
		errx(EXIT_FAILURE, "usage: driver ROUNDS");
	for (const struct plain_loop *loop = first_loop; argc > 2 && loop < end_of_loops; loop++) {
		if (loop->number == strtol(argv[2], NULL, 10))
			return loop->run(argv, 0);
	}

	/* As in perfidy's guest. */
	dprintf(open("/sys/kernel/tracing/buffer_size_kb", O_WRONLY), "4");
	personality(ADDR_NO_RANDOMIZE);
	for (const struct plain_loop *loop = first_loop; loop < end_of_loops; loop++) {
		int status = run_apart(loop, argv, (int)strtol(argv[1], NULL, 10));

		dprintf(STDOUT_FILENO, "loop %d %d\n", loop->number, status);
	}
	return EXIT_SUCCESS;
}
