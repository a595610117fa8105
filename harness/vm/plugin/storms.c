/*
 * hrtimer_interrupt() runs the timers that are due up to three times over. If more are due even
 * then, it sets hang_detected, and its CPU's timers rest for as long as the interrupt took. The
 * kernel says so at most once, but the third pass can be seen from here.
 */
#include "harness/vm/plugin/storms.h"

#define LAST_PASS 3

static unsigned int passes[VM_CPU_LIMIT];

static void on_interrupt(unsigned int vcpu, void *data)
{
	(void)data;
	passes[vcpu] = 0;
}

static void on_pass(unsigned int vcpu, void *had_storm)
{
	*(bool *)had_storm |= ++passes[vcpu] == LAST_PASS;
}

void storms_watch(struct plugin_shared *shared, struct qemu_block *block)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);

	if (address == shared->landmarks[LANDMARK_TIMER_INTERRUPT])
		qemu_plugin_register_vcpu_tb_exec_cb(block, on_interrupt, NO_REGISTERS, NULL);
	else if (address == shared->landmarks[LANDMARK_TIMER_PASS])
		qemu_plugin_register_vcpu_tb_exec_cb(block, on_pass, NO_REGISTERS,
						     &shared->had_timer_storm);
}
