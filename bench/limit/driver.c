/*
 * Runs in a guest: each plain loop that was linked in, in a process of its own.
 *
 *	driver ROUNDS		prints "loop NUMBER STATUS" for each
 *	driver exec NUMBER	what an actor of that loop executes
 */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/syscall.h>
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

/* The savings that perfidy's guest makes: a small trace buffer, and JIT memory that stays. */
static void prepare_system(void)
{
	static const struct bpf_insn insns[] = { { BPF_ALU64 | BPF_MOV }, { BPF_JMP | BPF_EXIT } };
	static union bpf_attr resident;

	resident.prog_type = BPF_PROG_TYPE_KPROBE;
	resident.insn_cnt = 2;
	resident.insns = (unsigned long)insns;
	resident.license = (unsigned long)"GPL";
	if (syscall(SYS_bpf, BPF_PROG_LOAD, &resident, sizeof(resident)) < 0)
		err(EXIT_FAILURE, "cannot load a BPF program");
	dprintf(open("/sys/kernel/tracing/buffer_size_kb", O_WRONLY), "4");
	personality(ADDR_NO_RANDOMIZE);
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

	prepare_system();
	for (const struct plain_loop *loop = first_loop; loop < end_of_loops; loop++) {
		int status = run_apart(loop, argv, (int)strtol(argv[1], NULL, 10));

		dprintf(STDOUT_FILENO, "loop %d %d\n", loop->number, status);
	}
	return EXIT_SUCCESS;
}
