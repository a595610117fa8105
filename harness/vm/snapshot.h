/*
 * A booted guest, kept in a folder of plain files:
 *
 *   initramfs         what it was booted with
 *   kallsyms, facts   what it reported
 *   memory            the pages of its RAM that are not zero
 *   state             the rest of the machine, in QEMU's migration format
 *   format            the version of this layout; written last
 */
#ifndef PERFIDY_VM_SNAPSHOT_H
#define PERFIDY_VM_SNAPSHOT_H

#include "harness/vm/image.h"
#include "harness/vm/qemu.h"

#define SNAPSHOT_FORMAT "perfidy snapshot 1\n"

/* Boots the kernel until the guest pauses itself, sending its reports to @folder. */
int boot_guest(struct qemu *qemu, const char *folder);

bool snapshot_exists(const char *folder);
int snapshot_make(struct qemu *qemu, const struct blob *initramfs, const char *folder);

/* Reads one of the files, after checking the format. */
int snapshot_read(const char *folder, const char *name, char **text);

/* Replaces the running QEMU, if any, with one that is stopped where the snapshot was made. */
int snapshot_load(struct qemu *qemu, const char *folder);

/*
 * Finds the cached snapshot of @key, or makes it. It is safe from pruning until *@lock is closed.
 * The caller frees *@folder.
 */
int cache_get(struct qemu *qemu, const struct blob *initramfs, const char *key, char **folder,
	      int *lock);

#endif
