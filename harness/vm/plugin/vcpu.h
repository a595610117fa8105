/* The caches in a vCPU of QEMU 7.2, as in include/exec/cpu-defs.h and accel/tcg/tb-jmp-cache.h. */
#ifndef PERFIDY_VM_PLUGIN_VCPU_H
#define PERFIDY_VM_PLUGIN_VCPU_H

#include "harness/base/util.h"
#include "harness/vm/plugin/api.h"

#define VCPU_LIMIT 8
#define TLB_COUNT 8

#define TEXT_START 0xffffffff80000000
#define TEXT_END 0xffffffffa0000000 /* modules and generated code lie beyond, and come and go */

struct tlb_entry {
	int64_t read, write, code, addend; /* all -1 if it is empty */
};

struct tlbs {
	uint32_t lock;
	uint16_t in_use; /* a bit for each TLB; a flush skips the others */
	uint64_t flush_counts[3];
	struct {
		uint64_t large_pages[2], window[2], entry_count, next_victim;
		struct tlb_entry victims[8];
		uint64_t details[25];
	} slow[TLB_COUNT];
	struct {
		size_t last_offset;
		struct tlb_entry *entries;
	} fast[TLB_COUNT];
};

/* The start of a TranslationBlock. Its host code follows it. */
struct translation {
	uint64_t address, segment;
	uint32_t mode, compile_flags;
};

/* QEMU uses one only if the translation is still valid and suits the vCPU's state. */
struct jump {
	const struct translation *translation;
	int64_t address;
};

struct jump_cache {
	struct jump slots[4096];
};

/* Of a vCPU, and of the translations that suit it. */
#define MODE_AFTER_STI BIT(3)
#define MODE_STACK32 BIT(5)
#define MODE_STEPPING BIT(8)
#define MODE_LONG (BIT(14) | BIT(15))
#define MODE_RESUMING BIT(16)

struct registers {
	char unused[0xb0];
	uint32_t mode; /* hflags */
};

struct vcpu {
	char unused[0x220];
	struct registers *registers;
	char *budget; /* lies between the TLBs and the registers */
	struct jump_cache *jumps;
};

/* NULL until vcpus_find(), and for good if this QEMU's vCPUs are laid out otherwise. */
extern struct vcpu *vcpus[VCPU_LIMIT];

/* Call it once the boot is over: until then, the kernel's own mappings still change. */
void vcpus_find(void);

static inline bool is_kernel_text(uint64_t address)
{
	return address - TEXT_START < TEXT_END - TEXT_START;
}

static inline struct tlbs *tlbs_of(const struct vcpu *vcpu)
{
	return (struct tlbs *)vcpu->budget - 1;
}

static inline size_t tlb_size(const struct tlbs *tlbs, int tlb)
{
	return tlbs->fast[tlb].last_offset / sizeof(struct tlb_entry) + 1;
}

static inline struct jump *jump_slot(const struct vcpu *vcpu, uint64_t address)
{
	uint64_t mixed = address ^ address >> 6;

	return &vcpu->jumps->slots[(mixed >> 6 & 0xfc0) | (mixed & 0x3f)];
}

#endif
