#ifndef PERFIDY_VM_PLUGIN_GLOBALS_H
#define PERFIDY_VM_PLUGIN_GLOBALS_H

#include "harness/vm/plugin/insn.h"

/* Call it for each block that QEMU translates. */
void globals_watch(struct qemu_block *block, const struct insn *last);

/* Call it when QEMU has thrown all its translations away. */
void globals_forget(void);

#endif
