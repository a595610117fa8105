/* The emulated x86-64 machine and the kernel's boot arguments, as a QEMU command line. */
#ifndef PERFIDY_VM_MACHINE_H
#define PERFIDY_VM_MACHINE_H

#include "harness/vm/vm.h"

#define MACHINE_QEMU "qemu-system-x86_64"
#define MACHINE_RAM (512UL << 20)

struct arguments {
	char **list; /* ends in NULL */
	size_t count;
};

void arguments_add(struct arguments *arguments, const char *option, const char *format, ...)
	PRINTF_LIKE(3, 4);
void arguments_free(struct arguments *arguments);

/* The hardware. It names no file, so it can be part of a snapshot's key. */
void machine_describe(const struct vm_options *options, struct arguments *arguments);

/* The caller frees the text. */
char *machine_boot_arguments(const struct vm_options *options);

/*
 * "perfidy_write=PATH:TEXT" is no boot argument: the guest writes that file after each restore, so
 * one snapshot serves every TEXT. Gives "PATH:TEXT", or "". The caller frees it.
 */
char *machine_setting(const struct vm_options *options);

/* The kernel must be told this: measuring it is slow in exact mode, and fails on a busy host. */
unsigned long machine_tsc_khz(enum vm_accel accel);

#endif
