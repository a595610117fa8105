/* A guest under QEMU that takes requests and gives replies. It knows nothing of their contents. */
#ifndef PERFIDY_VM_VM_H
#define PERFIDY_VM_VM_H

#include "harness/vm/plugin/race_log.h"

enum vm_accel {
	ACCEL_EXACT, /* instruction-counted emulation: deterministic */
	ACCEL_TCG, /* free-running emulation */
	ACCEL_KVM,
};

/* A zeroed struct means the defaults. */
struct vm_options {
	const char *kernel;
	const char *vmlinux;
	const char *append;
	const char *qemu;
	unsigned int cpus;
	enum vm_accel accel;
	const char *initramfs; /* a finding's own, in place of this build's */
	const char *snapshot; /* a finding's own snapshot folder, in place of the cached one */
	const char *gdb_socket; /* path of a UNIX socket for QEMU's gdb server */
	bool standalone; /* no executor: for standalone.h */
	bool ignores_coverage; /* so its lack is not worth a note */
	/* In exact mode, up to VM_MARK_LIMIT instructions to watch, by rising address. */
	const uint64_t *marks;
	size_t mark_count;
};

/* What a finding must remember to get the same guest again. */
struct vm_identity {
	struct vm_options options; /* defaults filled in, paths absolute */
	const char *kernel_hash;
	const char *qemu_version;
	const char *initramfs; /* path of the one in use */
	const char *snapshot; /* path of the folder in use */
	const char *inexact; /* why this QEMU's exact mode may not repeat; NULL if it does */
};

enum vm_end {
	VM_DONE,
	VM_STUCK, /* the request overran its budget */
	VM_PANIC, /* the kernel panicked or reset */
	VM_DIED, /* the guest's own process ended, with no word from the kernel */
};

/* Outside exact mode, only a kernel that has this symbol gives any edges. */
#define KCOV_SYMBOL "kcov_ioctl"

/* The pointers are to host-private copies, which last until the next call on the vm. */
struct vm_result {
	enum vm_end end;
	const void *reply; /* untrusted; whatever was written so far, unless VM_DONE */
	size_t reply_size;
	const char *console; /* printed since the last result; NUL-terminated */
	size_t console_size;
	const uint32_t *edges; /* each edge that was taken, once */
	size_t edge_count;
	uint64_t coverage_hash; /* of the edges and how often each was taken */
	const bool *marks_run; /* one for each mark */
	const struct race_log *race;
	const struct switch_point *switches; /* one for each step */
	bool had_timer_storm; /* see plugin/storms.c */
	uint64_t guest_ns; /* guest time that the request took */
};

/* Of emulation, roughly: what a request may take while its guest is busy. */
#define VM_BUSY_SECONDS 5

struct vm;

/* Finds or makes the boot snapshot. No guest runs until vm_restore(). */
int vm_open(const struct vm_options *options, struct vm **vm);
void vm_close(struct vm *vm);

/* Replaces the running guest, if any, with one fresh from the snapshot. */
int vm_restore(struct vm *vm);

/* Ends it, to free its memory. */
void vm_stop(struct vm *vm);

/*
 * Gives -ECHILD if QEMU crashed or was killed, which says nothing of the kernel. After that, or any
 * end but VM_DONE, only vm_restore() and vm_close() make sense.
 */
int vm_run(struct vm *vm, const void *request, size_t size, struct vm_result *result);

/*
 * Lets each later request take @seconds of guest time, or about that much host time if the guest
 * is busy. The default is 30 and 5. A guest with a debugger has no limit.
 */
void vm_set_patience(struct vm *vm, unsigned int seconds);

/* For the coming runs: seconds more for a busy guest, for work that is known to be long. */
void vm_set_allowance(struct vm *vm, unsigned int seconds);

/* For the coming runs: how long a vCPU runs while another has work. 0 is the usual length. */
void vm_set_turn_length(struct vm *vm, uint32_t instructions);

/*
 * For the next run: the step with this number is held in front of the kernel's instruction at
 * @address, once it has run that @skip times. Only watched code can be held, and only in exact
 * mode.
 */
void vm_set_switch(struct vm *vm, unsigned int step, uint64_t address, uint32_t skip,
		   uint32_t hold_ns);

const struct vm_identity *vm_identity(const struct vm *vm);

/* After vm_restore(): whether the plugin knows this QEMU well enough to speed it up. */
bool vm_helps_caches(const struct vm *vm);
bool vm_can_switch(const struct vm *vm); /* or to hold a step */

/* What the guest reported at boot: untrusted text. */
const char *vm_facts(const struct vm *vm);
const char *vm_kallsyms(const struct vm *vm);

/* A kernel address inside the basic block that @edge leads to or from; 0 if there is none. */
uint64_t vm_edge_address(const struct vm *vm, uint32_t edge);

#endif
