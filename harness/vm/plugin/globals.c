/*
 * Keeps the kernel's translations across a switch of address space, as a real CPU does.
 *
 * QEMU ignores the global bit of a page: each write to CR3 empties its TLB and its cache of jump
 * targets, and refilling them takes a quarter of its time. So just before such a write, the code
 * below drops what may change from both and hides the rest from the flush; the next block brings
 * it back. Linux flushes its own pages with INVLPG or through CR4, which work as before.
 */
#include "harness/vm/plugin/globals.h"

#include <string.h>

#include "harness/vm/plugin/vcpu.h"

#define RESUME_LIMIT 64

#define KERNEL_TLB 4 /* for supervisor accesses, on a CPU without SMAP */
#define PHYSICAL_TLB 6 /* for walking page tables */
#define KEPT_TLBS (BIT(KERNEL_TLB) | BIT(PHYSICAL_TLB))

/* In entries. Each switch searches the first, so a larger one gains nothing. */
#define KERNEL_TLB_SIZE 2048
#define PHYSICAL_TLB_SIZE 512

/* From Documentation/arch/x86/x86_64/mm.rst. */
#define DIRECT_MAP_START 0xffff888000000000
#define VMALLOC_START 0xffffc90000000000
#define VMEMMAP_START 0xffffea0000000000

#define EMPTY (-1)

/* What is hidden from the flush, while it is. */
static struct hidden {
	struct jump_cache *jumps;
	struct jump_cache decoy;
} hidden[VCPU_LIMIT];

/* The addresses that follow a write to CR3. */
static uint64_t resumes[RESUME_LIMIT];
static size_t resume_count;

/* Linux unmaps vmalloc memory lazily, and a use after free should fault at the next switch. */
static bool may_stay(uint64_t address)
{
	return (address - DIRECT_MAP_START < VMALLOC_START - DIRECT_MAP_START) |
	       (address - VMEMMAP_START < TEXT_END - VMEMMAP_START) | (address == (uint64_t)EMPTY);
}

/* QEMU sizes a TLB only as it flushes it, and doubles one that seems full. */
static void grow(struct vcpu *vcpu, int tlb, size_t wanted)
{
	struct tlbs *tlbs = tlbs_of(vcpu);
	size_t size = tlb_size(tlbs, tlb);

	if (size >= wanted)
		return;
	tlbs->slow[tlb].entry_count = size;
	tlbs->in_use |= BIT(tlb);
	tlb_flush_by_mmuidx(vcpu, BIT(tlb));
}

/* Gives the number of entries that it emptied. */
static size_t drop_pages(struct tlb_entry *entries, size_t count)
{
	size_t dropped = 0;

	for (size_t i = 0; i < count; i++) {
		if (__builtin_expect(!may_stay(entries[i].read), false)) {
			memset(&entries[i], EMPTY, sizeof(*entries));
			dropped++;
		}
	}
	return dropped;
}

static void drop_transient(struct vcpu *vcpu)
{
	struct tlbs *tlbs = tlbs_of(vcpu);
	typeof(*tlbs->slow) *slow = &tlbs->slow[KERNEL_TLB];
	struct jump *slots = vcpu->jumps->slots;
	size_t dropped = drop_pages(tlbs->fast[KERNEL_TLB].entries, tlb_size(tlbs, KERNEL_TLB));

	slow->entry_count -= MIN(dropped, slow->entry_count);
	drop_pages(slow->victims, ARRAY_SIZE(slow->victims));
#pragma GCC unroll 8
	for (size_t i = 0; i < ARRAY_SIZE(vcpu->jumps->slots); i++) {
		if (__builtin_expect(!is_kernel_text(slots[i].address), false))
			slots[i] = (struct jump){ NULL, (int64_t)TEXT_START };
	}
}

static void reveal(unsigned int index, void *unused)
{
	struct hidden *state = &hidden[index];

	(void)unused;
	if (!state->jumps)
		return;
	vcpus[index]->jumps = state->jumps;
	state->jumps = NULL;
	tlbs_of(vcpus[index])->in_use |= KEPT_TLBS;
}

static void hide(unsigned int index, void *unused)
{
	struct hidden *state = &hidden[index];

	reveal(index, unused);
	grow(vcpus[index], KERNEL_TLB, KERNEL_TLB_SIZE);
	grow(vcpus[index], PHYSICAL_TLB, PHYSICAL_TLB_SIZE);
	drop_transient(vcpus[index]);
	state->jumps = vcpus[index]->jumps;
	vcpus[index]->jumps = &state->decoy;
	tlbs_of(vcpus[index])->in_use &= ~KEPT_TLBS;
}

void globals_forget(void)
{
	for (int i = 0; i < VCPU_LIMIT; i++) {
		if (hidden[i].jumps)
			memset(hidden[i].jumps, 0, sizeof(*hidden[i].jumps));
	}
}

static bool is_resume(uint64_t address)
{
	for (size_t i = 0; i < resume_count; i++) {
		if (resumes[i] == address)
			return true;
	}
	return false;
}

static bool add_resume(uint64_t address)
{
	if (!is_resume(address) && resume_count < RESUME_LIMIT)
		resumes[resume_count++] = address;
	return is_resume(address);
}

void globals_watch(struct qemu_block *block, const struct insn *last)
{
	if (!vcpus[0] || (int64_t)last->address >= 0)
		return;
	if (is_resume(qemu_plugin_tb_vaddr(block)))
		qemu_plugin_register_vcpu_tb_exec_cb(block, reveal, NO_REGISTERS, NULL);
	/* An interrupt may come before the next block, and its flushes must see everything. */
	if (last->kind == INSN_WRITE_CR3 && add_resume(last->next))
		qemu_plugin_register_vcpu_insn_exec_cb(last->handle, hide, NO_REGISTERS, NULL);
	else if (last->kind == INSN_WRITE_CR3 || last->kind == INSN_MAY_FLUSH)
		qemu_plugin_register_vcpu_insn_exec_cb(last->handle, reveal, NO_REGISTERS, NULL);
}
