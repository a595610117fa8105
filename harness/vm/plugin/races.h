/* Follows the steps of a race: which vCPU runs which, and what memory their kernel code touches. */
#ifndef PERFIDY_VM_PLUGIN_RACES_H
#define PERFIDY_VM_PLUGIN_RACES_H

#include "harness/vm/plugin/insn.h"
#include "harness/vm/plugin/shared.h"

/* False almost always, and then no other call here is needed. */
extern bool race_is_on;

void races_install(struct plugin_shared *shared, int vcpus);

/* Call them for each mark of a step in user code, and for each block of the kernel's. */
void races_watch_mark(const struct insn *mark);
void races_watch(struct qemu_block *block, size_t count);

/* The step of the vCPU that is running. One that has none counts for the race's first step. */
int races_running_step(void);

/* QEMU's clock can be read only between turns. The accesses since the last call get this time. */
void races_note_time(int64_t now);

/* The program has ended. */
void races_reset(void);

#endif
