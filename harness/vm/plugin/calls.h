#ifndef PERFIDY_VM_PLUGIN_CALLS_H
#define PERFIDY_VM_PLUGIN_CALLS_H

#include "harness/vm/plugin/insn.h"

/* Call it for each block that QEMU translates. */
void calls_watch(struct qemu_block *block, const struct insn *last);

/* Call it when QEMU has thrown all its translations away. */
void calls_forget(void);

#endif
