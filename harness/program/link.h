/*
 * The transport between host and guest: a hole in guest RAM that both map, and a doorbell.
 *
 * The guest sets a message, counts one more ring and executes the doorbell instruction. It goes on
 * once the host has copied that count to "answered". In exact mode the plugin holds the vCPU at the
 * doorbell until then, so that waiting takes no guest time; in the other modes both sides poll.
 */
#ifndef PERFIDY_PROGRAM_LINK_H
#define PERFIDY_PROGRAM_LINK_H

#include <stdint.h>

/* Above the largest kernel image, and below the initramfs at the top of RAM. */
#define LINK_ADDRESS (384UL << 20)
#define LINK_SIZE (2UL << 20)

#define LINK_REQUEST_LIMIT (256U << 10)
#define LINK_REPLY_LIMIT (1U << 20)
#define LINK_SITE_LIMIT (1U << 16)

/* An 8-byte NOP whose displacement spells "PRFD". */
#define LINK_DOORBELL 0x4446525000841f0fULL

static inline void link_doorbell(void)
{
	__asm__ volatile(".quad %P0" : : "i"(LINK_DOORBELL) : "memory");
}

/*
 * Tells the plugin that a step of a race begins or ends on this CPU, or the race ends, by the
 * address that it reads: "ds cmpb $0x50, 0x60000000(%rax)", in the memory that the executor shares
 * with the actors.
 */
#define LINK_STEP_MARK 0x5060000000b8803eULL
#define LINK_STEP_ENDS 128UL /* added to the step's index */
#define LINK_RACE_ENDS 256UL

static inline void link_mark_step(unsigned long code)
{
	__asm__ volatile(".quad %P0" : : "i"(LINK_STEP_MARK), "a"(code) : "cc", "memory");
}

/* The CPUID brand string, by which the guest binary knows where it is. */
#define LINK_CPU_BRAND "perfidy guest"

/* Begins each line in which the guest explains why it cannot go on. */
#define LINK_COMPLAINT "perfidy-guest: "

enum link_message {
	LINK_KALLSYMS = 1, /* the reply is the next part of /proc/kallsyms */
	LINK_FACTS, /* the reply is the next part of the executor's facts */
	LINK_BOOTED, /* comes with the pause for the snapshot, instead of a ring */
	LINK_DONE, /* the reply is complete, and the guest awaits a request */
	LINK_STUCK,
	LINK_DIED,
};

/* A kernel address, as its distance from the start of the top 2 GiB, and how often KCOV saw it. */
struct link_site {
	uint32_t offset;
	uint32_t count;
};

#define LINK_SITE_BASE 0xffffffff80000000ULL

struct link {
	/* Written by the host. */
	_Atomic uint32_t answered;
	uint32_t request_size;
	uint64_t patience_ns; /* guest time that the request may take */

	/* Written by the guest. */
	_Atomic uint32_t rings;
	uint32_t message;
	uint32_t reply_size;
	uint32_t site_count;
	uint64_t guest_ns;
	_Atomic uint64_t deadline_ns; /* from executor to watchdog; 0 between requests */

	/* "PATH:TEXT", from the host: a file for the guest to write before its next request. */
	char setting[256];

	_Alignas(4096) uint8_t request[LINK_REQUEST_LIMIT];
	uint8_t reply[LINK_REPLY_LIMIT];
	struct link_site sites[LINK_SITE_LIMIT];
};

_Static_assert(sizeof(struct link) <= LINK_SIZE, "the link outgrew its hole");

/* A standalone guest has no executor, and takes these requests instead. */
enum link_order_kind {
	LINK_ORDER_APPEND, /* the data is the next part of the executable */
	LINK_ORDER_RUN, /* the data is its arguments, each ending in NUL */
};

struct link_order {
	uint32_t kind;
	uint32_t seconds; /* after which the executable is killed */
	char data[];
};

struct link_outcome {
	int32_t wait_status;
	uint32_t timed_out;
	char output[];
};

#endif
