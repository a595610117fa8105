/* Runs one program in a guest and judges it. */
#ifndef PERFIDY_HARNESS_H
#define PERFIDY_HARNESS_H

#include "harness/oracle/evidence.h"
#include "harness/oracle/known.h"
#include "harness/program/facts.h"
#include "harness/program/program.h"
#include "harness/vm/vm.h"

struct run_options {
	/*
	 * Wait for deferred kernel work afterwards, so that its console lines count against this
	 * program. That costs a few milliseconds, and changes how later programs of the epoch run.
	 */
	bool settle;
	uint32_t timing; /* see TIMING() */
	bool pause; /* stop for a debugger just before step @pause_step */
	int pause_step;
	FILE *trace; /* if set, gets each step and what was observed */
};

/* The pointers last until the next call on the harness. */
struct outcome {
	struct verdict verdict;
	enum vm_end end;
	bool ends_epoch; /* the guest is gone, or may be damaged */
	uint64_t digest; /* of observations, guest time and coverage */
	uint64_t guest_ns;
	uint64_t busy_ns; /* the part of it that the guest was not idle: the program's cost */
	const uint32_t *edges;
	size_t edge_count;
	const bool *marks_run; /* see struct vm_options */
	const struct race_log *race; /* for conflicts.h */
	const struct switch_point *switches; /* one for each step */
	struct evidence evidence; /* what the oracle judged; it points to the caller's program */
	const char *console;
	const void *reply; /* the observations, in wire form */
	size_t reply_size;
};

struct harness;

/* Loads the known defects that perfidy ships, and the user's from $PERFIDY_KNOWN. */
int harness_open(const struct vm_options *options, struct harness **harness);
void harness_close(struct harness *harness);

/* The next program will start a new epoch, in a guest fresh from the snapshot. */
void harness_end_epoch(struct harness *harness);

/*
 * A console report, a hang or a panic is an outcome, not an error; it also ends the epoch. A QEMU
 * that crashed or was killed gives -ECHILD, and the next run starts another. @options may be NULL.
 */
int harness_run(struct harness *harness, const struct program *program,
		const struct run_options *options, struct outcome *outcome);

/* A program as it was run. To repeat an epoch exactly, run each again with its own options. */
struct epoch_entry {
	char *text;
	bool settle;
	uint32_t timing;
};

/* The programs of the epoch that the last run was part of, up to and including that one. */
const struct epoch_entry *harness_epoch(const struct harness *harness, size_t *count);

struct known_list *harness_known(struct harness *harness);

/* Whether the kernel has the known defect of this title. It may run witnesses, but
 * ends no epoch. */
int harness_presence(struct harness *harness, const char *title, enum presence *presence);

const struct facts *harness_facts(const struct harness *harness);
struct vm *harness_vm(const struct harness *harness);

#endif
