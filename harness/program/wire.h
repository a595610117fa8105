/* What host and guest say to each other. */
#ifndef PERFIDY_PROGRAM_WIRE_H
#define PERFIDY_PROGRAM_WIRE_H

#include "harness/program/link.h"
#include "harness/program/step.h"

/*
 * A finding keeps its guest, and replays in it only while this matches. So no layout or meaning in
 * this file may change. Operations and kinds of note may be added, and a payload takes what a step
 * has no room for.
 */
#define WIRE_VERSION 1

/* The operations of a guest that does not say how many it has. */
#define WIRE_FIRST_OP_COUNT 61
#define WIRE_ATTR_SIZE 144 /* the rest is a payload, if any of it is set */

#define GUEST_PAGE 4096

/*
 * The target file is a page of code, in slots, and a page that starts with the semaphores. Every
 * address that a hit touches is fixed, so that the model and C reproducers know it.
 */
#define TARGET_PATH "/target"
#define OVERLAY_PATH "/overlay/target" /* the same file, through overlayfs */
#define I386_PATH "/i386/init" /* a 32-bit program, named so that a task keeps its name in it */
#define I386_BASE 0x8000000UL
#define TARGET_SLOT 128
#define TARGET_SLOTS (GUEST_PAGE / TARGET_SLOT)
#define TARGET_SIZE (2 * GUEST_PAGE)
#define TARGET_BASE(copy) (0x10000000UL * ((copy) + 1))
#define WATCHED_BASE 0x30000000UL /* a page of variables for breakpoints */
#define STACK_SIZE 0x10000UL
#define STACK_TOP(actor) (0x31000000UL + STACK_SIZE * ((actor) + 1))
#define FAULT_BASE 0x40000000UL /* pages that the "fault" target touches */
#define FAULT_PAGES 64
#define REGION_BASE 0x50000000UL /* where "region" maps a page */
#define UNPRIVILEGED_UID 1000

/*
 * "fasync" gives an event a real-time signal in place of SIGIO, so that its signals queue, and sets
 * O_ASYNC through a descriptor that no other event ever has, so that si_fd tells whose they are.
 */
#define ASYNC_SIGNAL(event) (40 + (event))
#define ASYNC_FD(event) (56 + (event))

#define BPF_MAX_INSNS 320

/* The group of all that a "command" step defines. */
#define SCRATCH_GROUP "scratch/"

/*
 * The timing of a run that is to be compared with another kernel's; 0 for a plain run. Its steps
 * start @phase 65,536ths of the way from one tick to the next, and each first waits for less than
 * 2 to the power @delay nanoseconds, as @seed decides.
 */
#define TIMING(phase, delay, seed) \
	(1U << 31 | ((seed)&0x3ffU) << 21 | ((delay)&0x1fU) << 16 | ((phase)&0xffffU))
#define TIMING_PHASE(timing) ((timing)&0xffff)
#define TIMING_DELAY(timing) ((timing) >> 16 & 0x1f)

struct wire_request {
	uint32_t step_count;
	uint32_t settle; /* afterwards, wait for deferred work */
	int32_t pause_before; /* a step at which to stop for a debugger, or NONE */
	uint32_t timing; /* the first release's guest ignores it */
	/* The code page of the target file; only the first request after a restore needs it. */
	uint8_t target_code[GUEST_PAGE];
	/* step_count times: a struct wire_step and its payload */
};

/* Added to wire_step.at, which never comes near it. */
#define WIRE_SPINS (1 << 30)

struct wire_step {
	/* The step. Its row in ops.def says which field goes where; the rest is 0, or NONE. */
	int32_t op, actor, race, at, fail;
	int32_t event, other, prog, probe, task, cpu;
	int32_t words[11];
	uint64_t quads[2];
	uint8_t attr[WIRE_ATTR_SIZE];
	char texts[2][MAX_TEXT];

	/*
	 * What the host has looked up for the attr. For link_multi, config1 and config2 are the
	 * file offsets of the semaphore and the target; for hit, in the first release's guest,
	 * config says whether to drop a page before each call, and config1 whether to expect
	 * SIGILL; for debugreg, they are a struct debugreg.
	 */
	uint64_t config, config1, config2;
	uint32_t type;
	uint32_t request; /* ioctl number */
	uint32_t unsupported; /* the kernel or the guest lacks what the step needs */
	uint32_t payload_size; /* BPF instructions, text for tracefs or a path; a multiple of 8 */
};

/* These convert the step's part. Packing zeroes the rest. */
void wire_pack(struct wire_step *wire, const struct step *step);
void wire_unpack(struct step *step, const struct wire_step *wire);

/* In BPF instructions, the guest puts descriptors in place of these. */
enum wire_map {
	MAP_STATE,
	MAP_EVENTS,
	MAP_STACKS,
	MAP_COUNT
};

/* Where one BPF program keeps what it saw last; element 0 of MAP_STATE has one for each. */
struct bpf_state {
	uint64_t runs;
	uint64_t ip, addr; /* DOES_CONTEXT; addr is the argument for probes and tracepoints */
	union {
		uint64_t period; /* likewise */
		uint64_t session; /* DOES_SESSION: at a return, what the entry has left; else 0 */
	};
	uint64_t cookie;
	int64_t stack_size; /* DOES_STACK: what bpf_get_stack() returned */
	uint64_t stack_top;
	int64_t output_result;
	int64_t read_result;
	uint64_t counter, enabled, running; /* DOES_READ_VALUE */
	int64_t plain_counter; /* DOES_READ: the counter, or a negative errno */
	/* Each first member is for DOES_SAMPLE_DATA, and each second for programs without it. */
	union {
		uint64_t data_ip;
		uint64_t wrong_helper; /* the enum helper_check that last failed, or 0 */
	};
	union {
		uint64_t data_addr;
		int64_t helper_result; /* of bpf_get_func_ip() or bpf_perf_prog_read_value() */
	};
};

/* The data of a link_info step: a struct bpf_link_info, and the buffers that it points to. */
struct wire_link_info {
	uint64_t info[8];
	char name[64];
	uint64_t site, ref_ctr_offset, cookie; /* of a multi-probe link */
};

/* It follows that, for a multi-probe link with several sites, and takes its last members' place. */
struct wire_link_sites {
	uint64_t sites[MAX_LINK_SITES], ref_ctr_offsets[MAX_LINK_SITES], cookies[MAX_LINK_SITES];
};

/* The data of a hit: what its calls have changed, and should not have. */
struct wire_damage {
	uint32_t registers, vectors; /* as bits, by their numbers */
	uint64_t flags; /* that differ */
	uint8_t red_zone[16]; /* 1 for each word that was written, from the stack pointer down */
};

/* The data of an rdpmc step. */
struct wire_rdpmc {
	uint64_t count; /* by the control page's offset, and the counter if it names one */
	uint64_t index, is_allowed; /* the page's index and cap_user_rdpmc */
};

/* The data of a traced step. */
struct wire_traced {
	uint64_t lines;
	uint64_t value; /* of the first argument in the last one */
};

struct wire_reply {
	uint32_t executor_pid;
	uint32_t first_actor_pid;
	uint64_t start_ns;
	uint64_t busy_ns; /* CPU time of the executor and the actors; set at the end */
	/* a struct wire_result for each step that ended, in order */
};

enum wire_status {
	STEP_DONE,
	STEP_SKIPPED, /* its actor, event or program does not exist now */
	STEP_KILLED, /* its actor got a fatal signal, whose number is the result */
};

struct wire_result {
	uint32_t size; /* with the notes that follow */
	uint32_t status;
	int64_t result; /* or a negative errno; never a descriptor or an address */
	uint64_t id; /* of the new event or BPF program; the new actor's tid */
	uint64_t end_ns; /* CLOCK_MONOTONIC */
};

/* In a race block, all notes but NOTE_DATA and NOTE_USAGE follow the last step. */
enum wire_note_kind {
	NOTE_DATA, /* what the call wrote to its buffer; struct wire_inspection */
	NOTE_RING, /* struct wire_ring and the new bytes; object is the mapped event */
	NOTE_BPF, /* struct bpf_state, if it changed; object is the program */
	NOTE_SIGIO, /* struct wire_sigio; object is the event */
	NOTE_TRAP, /* struct wire_trap; object is the actor */
	NOTE_FLOOD, /* too many signals or bytes to report them all */
	NOTE_SIGNALS, /* struct wire_signals, with each NOTE_SIGIO; not in the first release */
	NOTE_PAGE, /* struct wire_page, if it changed; object is the mapped event */
	NOTE_USAGE, /* struct wire_usage; not in the guests of the first two releases */
	NOTE_SAMPLE_RATE, /* uint64_t: perf_event_max_sample_rate, if slow PMIs may have changed it
			   */
};

struct wire_note {
	uint16_t kind;
	uint16_t object;
	uint32_t size; /* of what follows; a multiple of 8 */
};

/*
 * What was written to a ring since the last look, unwrapped, from the lowest position up. Looking
 * consumes nothing: only "drain" moves the tail. At most a ringful is given.
 */
struct wire_ring {
	uint64_t old_head, head, tail;
};

/* Offsets in struct perf_event_mmap_page. */
enum {
	PAGE_VERSION = 0,
	PAGE_INDEX = 12,
	PAGE_OFFSET = 16,
	PAGE_TIME_ENABLED = 24,
	PAGE_TIME_RUNNING = 32,
	PAGE_CAPABILITIES = 40,
	PAGE_PMC_WIDTH = 48,
	PAGE_SIZE_FIELD = 72,
};

#define CAP_USER_RDPMC 4

/* The two parts of struct perf_event_mmap_page that have a meaning. */
struct wire_page {
	uint8_t start[96];
	uint8_t positions[64]; /* from CONTROL_DATA_HEAD on */
};

/* What a task has used so far, by the scheduler's and the memory manager's own accounts. */
struct wire_stamp {
	uint64_t ns; /* CLOCK_MONOTONIC; 0 if the task did not get this far */
	uint64_t run_ns; /* CLOCK_THREAD_CPUTIME_ID */
	uint32_t switches, faults;
};

struct wire_usage {
	/* CLOCK_MONOTONIC as the executor handed out the block, and once it had every answer. */
	uint64_t posted_ns, answered_ns;
	struct wire_stamp before,
		after; /* the performer's, around its call; the executor's have only ns */
	int64_t clock_ahead[2]; /* of an open: the least and most that clockid leads CLOCK_MONOTONIC
				   by */
};

struct wire_sigio {
	uint32_t in, hup; /* signals with each si_code */
};

struct wire_signals {
	uint32_t lowest, highest; /* of their numbers */
};

struct wire_trap {
	uint64_t count;
	uint64_t data, type, addr; /* of the last one */
};

struct wire_inspection {
	struct {
		uint32_t mapped;
		uint32_t changed; /* bit N: slot N differs from the file */
		uint16_t semaphores[MAX_SEMAPHORES];
		uint32_t unused;
	} copies[MAX_COPIES];
};

#endif
