/*
 * The part of QEMU's plugin interface that is the same from 7.2 to 11.1; Debian 12 ships no header
 * for it. versions.h has the rest.
 */
#ifndef PERFIDY_VM_PLUGIN_API_H
#define PERFIDY_VM_PLUGIN_API_H

#include <stddef.h>
#include <stdint.h>

#define WEAK __attribute__((weak)) /* NULL in a QEMU that lacks it */
#define EXPORTED __attribute__((visibility("default")))

#define NO_REGISTERS 0
#define READS_AND_WRITES 3

struct qemu_block;
struct qemu_insn;

struct qemu_info {
	const char *target_name;
	int oldest_version;
	int version;
	_Bool system_emulation;
	int vcpus;
};

/* Do not use @vcpu: when vCPUs share a thread, QEMU 10 names the one that translated the block. */
typedef void qemu_exec_callback(unsigned int vcpu, void *data);
typedef void qemu_memory_callback(unsigned int vcpu, uint32_t info, uint64_t address, void *data);

void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, qemu_exec_callback *callback,
					  int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_insn *insn, qemu_exec_callback *callback,
					    int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_insn *insn, qemu_memory_callback *callback,
				      int flags, int kinds, void *data);
_Bool qemu_plugin_mem_is_store(uint32_t info);
size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_block *block);
struct qemu_insn *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_insn *insn);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_insn *insn);

/* No part of the interface, but a QEMU with loadable modules exports these. */
WEAK void *qemu_get_cpu(int index);
WEAK void tlb_flush_by_mmuidx(void *cpu, uint32_t tlbs);
WEAK uint32_t curr_cflags(void *cpu);

#endif
