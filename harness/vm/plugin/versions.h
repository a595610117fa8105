/* All that differs between versions of QEMU, behind one face. */
#ifndef PERFIDY_VM_PLUGIN_VERSIONS_H
#define PERFIDY_VM_PLUGIN_VERSIONS_H

#include "harness/base/util.h"
#include "harness/vm/plugin/api.h"
#include "harness/vm/plugin/limits.h"

struct translation_hooks {
	void (*translate)(struct qemu_block *block);
	void (*flush)(void); /* QEMU has thrown all its translations away */
};

/* Call it before anything else here. */
void versions_install(uint64_t id, const struct qemu_info *info, struct translation_hooks hooks);

/* Where QEMU keeps the vCPU that the calling thread runs; NULL if it does not export that. */
void **find_current_cpu(void);

void copy_insn_bytes(const struct qemu_insn *insn, uint8_t *bytes, size_t size);

/* A number that translated code adds to, where it can without a call. It is the sum
 * of its parts. */
struct counter {
	qemu_exec_callback *add; /* where it cannot: adds its data to *parts[0] */
	void *scoreboard;
	uint64_t *parts[VM_CPU_LIMIT];
	int part_count;
	uint64_t own_part; /* where QEMU has no scoreboards */
};

/* A scoreboard moves while QEMU creates vCPUs, so call this only once they all exist. */
void counter_init(struct counter *counter, qemu_exec_callback *add);
void counter_add_at_block(struct counter *counter, struct qemu_block *block, uint64_t amount);
void counter_add_at_insn(struct counter *counter, struct qemu_insn *insn, uint64_t amount);

static inline uint64_t counter_read(const struct counter *counter)
{
	uint64_t sum = 0;

	for (int i = 0; i < counter->part_count; i++)
		sum += __atomic_load_n(counter->parts[i], __ATOMIC_RELAXED);
	return sum;
}

/* Reads it and sets it to zero; only on the vCPUs' thread. */
static inline uint64_t counter_take(struct counter *counter)
{
	uint64_t sum = 0;

	for (int i = 0; i < counter->part_count; i++) {
		sum += *counter->parts[i];
		*counter->parts[i] = 0;
	}
	return sum;
}

typedef void lock_function(void *mutex, const char *file, int line);

/* QEMU's big lock. The members are NULL if this QEMU does not export them. */
struct bql {
	lock_function **locker; /* QEMU takes the lock through this pointer, meant for a profiler */
	void (*lock)(const char *file, int line);
	void (*unlock)(void);
};

struct bql bql_find(void);

/* How many shares QEMU makes of the time until the next timer; a vCPU's turn is one of them. */
int turn_shares(void);

/* The sizes of a vCPU's private parts, in bytes. vcpu.c tries each layout on the running QEMU. */
struct vcpu_layout {
	int tlb_count; /* NB_MMU_MODES */
	size_t tlb_desc_size; /* of a CPUTLBDesc */
	bool fast_tlbs_reversed;
	size_t tlbs_to_env; /* from the end of the CPUTLB to the CPUX86State */
	size_t env_to_hflags;
	size_t jump_cache_header; /* what a CPUJumpCache holds before its slots */
};

/* Ends with a zeroed one. */
extern const struct vcpu_layout vcpu_layouts[];

#endif
