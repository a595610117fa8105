/*
 * A held vCPU is halted in front of an instruction. So it still takes interrupts, if the kernel has
 * them on there, and its task can be preempted; each time that it comes back, it halts again. To
 * the guest, that is a host which has taken the CPU away for a while.
 */
#include "harness/vm/plugin/switches.h"

#include <malloc.h>

#include "harness/vm/plugin/races.h"
#include "harness/vm/plugin/versions.h"

#define MOST_INSTRUCTIONS 2000000 /* in a hold, whoever runs them */

/* A turn ends at each PAUSE. This many short ones in a row are a wait for the held vCPU. */
#define SPIN_TURNS 64
#define SPIN_TURN_LENGTH 60

#define NO_CLUSTER UINT32_MAX

WEAK void cpu_exit(void *cpu);
WEAK _Noreturn void cpu_loop_exit_restore(void *cpu, uintptr_t host_address);
WEAK _Noreturn void cpu_io_recompile(void *cpu, uintptr_t host_address);

static struct plugin_shared *shared;
static size_t halted_index; /* of CPUState.halted, in 32-bit words */

static struct {
	struct switch_point *point; /* NULL while no step is held */
	void *cpu;
	bool has_arrived; /* at the point, in the turn that is ending */
	int64_t until, most_instructions; /* 0 until its first turn has ended */
	int64_t instructions, time; /* as of the last turn */
	unsigned int short_turns;
} hold;

static void set_halted(void *cpu, bool halted)
{
	((uint32_t *)cpu)[halted_index] = halted;
}

void switches_release(void)
{
	if (!hold.point)
		return;
	hold.point->place = NO_PLACE;
	set_halted(hold.cpu, false);
	hold = (__typeof__(hold)){ 0 };
}

void switches_enter_block(struct block_extent block, uintptr_t host_address)
{
	struct switch_point *point = &shared->switches[races_running_step()];
	void *cpu;

	if (point->place - block.place >= block.size || !shared->can_switch)
		return;
	cpu = *find_current_cpu();
	if (hold.point == point && hold.cpu != cpu)
		return;
	/* This runs one instruction in a block of its own, so the next block starts nearer. */
	if (point->place - block.place >= block.first_size)
		cpu_io_recompile(cpu, host_address);
	if (point->skip) {
		point->skip--;
		return;
	}
	if (hold.point != point)
		switches_release();
	point->outcome = SWITCH_HELD;
	hold.point = point;
	hold.cpu = cpu;
	hold.has_arrived = true;
	cpu_exit(cpu);
	cpu_loop_exit_restore(cpu, host_address);
}

int64_t switches_update(int64_t now, int64_t instructions)
{
	int64_t turn = instructions - hold.instructions;

	if (!hold.point)
		return 0;
	if (!hold.until) {
		hold.until = now + hold.point->hold_ns;
		hold.most_instructions = instructions + MOST_INSTRUCTIONS;
	} else {
		hold.point->idle_ns += now - hold.time - turn;
	}
	hold.time = now;
	/* One that wakes at once, and comes back with no instruction run, would stop the clock. */
	if (turn || hold.has_arrived)
		hold.short_turns = turn < SPIN_TURN_LENGTH ? hold.short_turns + 1 : 0;
	hold.instructions = instructions;
	if (hold.has_arrived)
		set_halted(hold.cpu, true);
	hold.has_arrived = false;
	if (hold.short_turns >= SPIN_TURNS)
		hold.point->outcome = SWITCH_BLOCKED;
	if (hold.short_turns >= SPIN_TURNS || now >= hold.until ||
	    instructions >= hold.most_instructions)
		switches_release();
	return hold.until;
}

/* In CPUState, "halted" follows cpu_index, cluster_index and tcg_cflags. */
static bool finds_halted(void)
{
	const uint32_t *first = qemu_get_cpu(0);
	size_t matches = 0;

	for (size_t i = 3; i < malloc_usable_size((void *)first) / sizeof(*first); i++) {
		bool fits = true;
		uint32_t *cpu;

		for (uint32_t index = 0; fits && (cpu = qemu_get_cpu(index)); index++)
			fits = cpu[i - 3] == index && cpu[i - 2] == NO_CLUSTER &&
			       cpu[i - 1] == curr_cflags(cpu) &&
			       cpu[i] <= (cpu != *find_current_cpu());
		halted_index = fits ? i : halted_index;
		matches += fits;
	}
	return matches == 1;
}

void switches_install(struct plugin_shared *given)
{
	shared = given;
	shared->can_switch = !*shared->inexact && cpu_exit && cpu_loop_exit_restore &&
			     cpu_io_recompile && curr_cflags && find_current_cpu() &&
			     finds_halted();
}
