/* Holds a racing step at its switch point, while the other steps go on. */
#ifndef PERFIDY_VM_PLUGIN_SWITCHES_H
#define PERFIDY_VM_PLUGIN_SWITCHES_H

#include "harness/vm/plugin/shared.h"

/* Sets shared->can_switch. Call it from a running vCPU, before anything else here. */
void switches_install(struct plugin_shared *shared);

struct block_extent {
	uint32_t place;
	uint16_t size, first_size; /* in bytes: of the block, and of its first instruction */
};

/*
 * During a race, call it from the callback of each watched block, with that callback's return
 * address. It may not return: QEMU then takes up the guest at the start of the block.
 */
void switches_enter_block(struct block_extent block, uintptr_t host_address);

/* Between turns. Gives the time at which the hold ends, or 0 if there is none. */
int64_t switches_update(int64_t now, int64_t instructions);

void switches_release(void);

#endif
