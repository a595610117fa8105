/* From a user's options to the exact kernel, QEMU and machine that they stand for. */
#ifndef PERFIDY_VM_IDENTITY_H
#define PERFIDY_VM_IDENTITY_H

#include "harness/vm/image.h"
#include "harness/vm/vm.h"

/* Fills in all but the initramfs and the snapshot. Free @identity even after a failure. */
int identity_fill(struct vm_identity *identity, const struct vm_options *given);
void identity_free(const struct vm_identity *identity);

/* A hash of all that decides the state of the booted guest, and of no path. The caller frees it. */
char *identity_key(const struct vm_identity *identity, const struct blob *initramfs);

/* NULL gives NULL. The caller frees the path. */
char *absolute_path(const char *path);

#endif
