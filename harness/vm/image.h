/* What a guest boots from: the kernel image and the initramfs. */
#ifndef PERFIDY_VM_IMAGE_H
#define PERFIDY_VM_IMAGE_H

#include "harness/base/util.h"

#define DEFAULT_KERNEL "6.12"

struct blob {
	char *data;
	size_t size;
};

/* Where "perfidy fetch" keeps Debian's kernel of @series; NULL if it offers no such series. */
char *kernel_fetched_path(const char *series);

/*
 * Finds the kernel that @name (a path, a fetched series or NULL) stands for, and checks that QEMU
 * can boot it. The caller frees its absolute @path and its @hash.
 */
int kernel_find(const char *name, char **path, char **hash);

/* Packs this build's guest binary. Equal binaries give equal bytes. */
int initramfs_build(struct blob *initramfs);

/* 32 hexadecimal digits. The caller frees them. */
char *hash_text(const void *data, size_t size);

#endif
