/* One step of a program, as plain data. ops.def says which members each operation uses. */
#ifndef PERFIDY_PROGRAM_STEP_H
#define PERFIDY_PROGRAM_STEP_H

#include <stdbool.h>

#include "harness/program/abi.h"

#define MAX_STEPS 128
#define MAX_ACTORS 4
#define MAX_EVENTS 8
#define MAX_PROGS 4
#define MAX_PROBES 2
#define MAX_CGROUPS 4 /* the root, cgroup1, cgroup2 inside cgroup1, and cgroup3 */
#define MAX_SEMAPHORES 2
#define MAX_COPIES 2 /* mappings of the target file in one process */
#define MAX_READ_SIZE 1024
#define MAX_TEXT 128
#define MAX_LINK_SITES 4
#define MAX_CROWD 16

#define NONE (-1) /* no event, program or probe */
#define EXECUTOR (-1) /* in place of an actor: the process that directs and observes them */

/* clang-format off */
enum op {
#define OP(id, number, ...) OP_##id = (number),
#include "harness/program/ops.def"
#undef OP
	OP_COUNT = 0
#define OP(...) + 1 /* NOLINT */
#include "harness/program/ops.def"
#undef OP
};
/* clang-format on */

/* What a step can make, destroy or name. */
enum object {
	OBJECT_NONE,
	/* These have names in a program: a0, e0, b0, p0. */
	OBJECT_ACTOR,
	OBJECT_EVENT,
	OBJECT_PROG,
	OBJECT_PROBE,
	/* These belong to one of those. */
	OBJECT_DESCRIPTOR, /* an event has up to two */
	OBJECT_RING, /* an event's mapping */
	OBJECT_LINK, /* a BPF program's */
	OBJECT_COPY, /* a mapping of the target file in an actor's memory */
};

/* Stand-ins, in attr.type, for the numbers that the kernel hands out at boot. */
enum {
	TYPE_UPROBE = 0x70000001,
	TYPE_KPROBE,
	TYPE_PMU
};

/* The kinds of probe that only tracefs can make. */
enum {
	TYPE_FPROBE = TYPE_PMU + 1,
	TYPE_TPROBE,
	TYPE_EPROBE
};

/* Values of step.expect besides a number and a negative errno. */
#define EXPECT_NOTHING INT64_MIN
#define EXPECT_SUCCESS (INT64_MIN + 1)

/* Values of step.task besides the actors. */
enum {
	PID_SELF = MAX_ACTORS,
	PID_ALL,
	PID_MISSING,
	PID_CGROUP /* + its number */
};

/* Values of step.other and step.prog that give the kernel a descriptor of the wrong kind. */
#define WRONG_FD (-2)

enum fork_kind {
	FORK_PROCESS,
	FORK_THREAD,
	FORK_VFORK,
	FORK_NEWPID
};
enum semaphore {
	SEMAPHORE_NONE,
	SEMAPHORE_0,
	SEMAPHORE_1,
	SEMAPHORE_ODD
};
enum prog_type {
	PROG_KPROBE = 2,
	PROG_TRACEPOINT = 5,
	PROG_PERF_EVENT = 7,
	PROG_RAW_TRACEPOINT = 17
};
enum prog_multi {
	MULTI_NONE = 0,
	MULTI_KPROBE = 42,
	MULTI_UPROBE = 48,
	SESSION_KPROBE = 56,
	SESSION_UPROBE = 57
};

static inline bool multi_is_uprobe(enum prog_multi multi)
{
	return multi == MULTI_UPROBE || multi == SESSION_UPROBE;
}

static inline bool multi_is_kprobe(enum prog_multi multi)
{
	return multi == MULTI_KPROBE || multi == SESSION_KPROBE;
}

static inline bool multi_is_session(enum prog_multi multi)
{
	return multi == SESSION_KPROBE || multi == SESSION_UPROBE;
}
enum prog_verdict {
	VERDICT_DROP,
	VERDICT_KEEP,
	VERDICT_ODD /* keep the 1st run, the 3rd... */
};
/* What "munmap" first maps over the ring, with MAP_FIXED. */
enum over {
	OVER_NOTHING,
	OVER_MEMORY,
	OVER_RING
};
enum array_slot {
	SLOT_OUTPUT,
	SLOT_COUNTER,
	SLOT_COUNT
};
enum sysctl {
	SYSCTL_PARANOID,
	SYSCTL_RATE,
	SYSCTL_STACK,
	SYSCTL_CPU_TIME,
	SYSCTL_OPTIMIZE,
	SYSCTL_MUX_INTERVAL, /* in sysfs, with an operation of its own */
	SYSCTL_CPU_MUX_INTERVAL, /* which sets this too, if there is a hardware PMU */
	SYSCTL_COUNT
};

/* What a BPF program does besides counting its runs. */
enum prog_action {
	DOES_CONTEXT = 1,
	DOES_COOKIE = 2,
	DOES_STACK = 4,
	DOES_OUTPUT = 8,
	DOES_READ_VALUE = 16,
	DOES_SAMPLE_DATA = 32,
	DOES_HELPERS = 64,
	DOES_READ = 128,
	DOES_MISTAKES = 256,
	DOES_SESSION = 512,
};

#define MEMBERS(...) __VA_ARGS__
#define OP(id, number, members, ...) members

struct op_members {
#include "harness/program/ops.def"
};

/* There is no padding, so steps can be compared as bytes. Members of other operations are 0. */
struct step {
	int32_t op;
	int32_t actor; /* who makes the call */
	int32_t race; /* the number of its race block, or 0 */
	int32_t at; /* its start within that block, in ns */
	int32_t fail; /* which allocation of the call is to fail, or 0 */

	/* What it names; the first four are NONE if it names none. */
	int32_t event;
	int32_t other; /* group leader or output event */
	int32_t prog;
	int32_t probe;
	int32_t task; /* pid argument, or new actor */
	int32_t cpu;

	/* Where a probe is, with the text; or what a hit calls. */
	int32_t target;
	int32_t semaphore;
	int32_t retprobe;
	int32_t insn; /* an enum insn_kind, which places a kprobe */

	/* The right answer, where the program states it. The guest does not see these. */
	int32_t expect_word;
	int64_t expect;

	/* In a race: the kernel instruction at which it is held. Only the host sees these. */
	char switch_point[MAX_TEXT];
	int32_t switch_skip;

	int32_t spins; /* it waits for its start in the race without sleeping */

	struct event_attr attr;
	char text[MAX_TEXT];
	union {
		char member_bytes[sizeof(struct op_members)]; /* covers the gaps between them */
		struct {
#include "harness/program/ops.def"
		};
	};
};

#undef OP
#undef MEMBERS

#endif
