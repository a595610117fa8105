/* What the plain loops, their driver and the stopwatch share. */
#ifndef PERFIDY_BENCH_PLAIN_H
#define PERFIDY_BENCH_PLAIN_H

/* Two 8-byte NOPs. The guest's clock counts instructions, so the host must do the timing. */
#define LAP_START 0x30414c5000841f0fULL
#define LAP_END 0x31414c5000841f0fULL

#define lap(mark) __asm__ volatile(".quad %P0" : : "i"(mark) : "memory")

struct plain_loop {
	int number;
	/* Once to warm up, then @rounds times between two laps. Gives an exit status. */
	int (*run)(char **argv, int rounds);
};

#endif
