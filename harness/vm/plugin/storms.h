/* Notices a timer interrupt that the kernel may have given up on. */
#ifndef PERFIDY_VM_PLUGIN_STORMS_H
#define PERFIDY_VM_PLUGIN_STORMS_H

#include "harness/vm/plugin/api.h"
#include "harness/vm/plugin/shared.h"

void storms_watch(struct plugin_shared *shared, struct qemu_block *block);

#endif
