#include "harness/vm/plugin/races.h"

#include <string.h>

#include "harness/program/link.h"
#include "harness/vm/plugin/versions.h"

/* Added to a place in a callback's data. */
#define IS_CALL BIT(32)
#define CALLS_LOCK BIT(33)

#define NO_STEP (-1)
#define THREAD_SIZE 16384

bool race_is_on;

static struct plugin_shared *shared;
static int vcpu_count;
static void *cpus[VM_CPU_LIMIT], **current_cpu;

/* A step that begins on a busy vCPU has preempted another, which goes on after it. */
static int running[VM_CPU_LIMIT], preempted[VM_STEP_LIMIT];
static int first_step;

/* Only the locks that the watched code takes itself are of interest; the scheduler's are not. */
static bool calls_lock[VM_CPU_LIMIT];

/*
 * Where each vCPU's latest call put its return address. A stack's words are used again by whatever
 * runs next on it, which is no conflict.
 */
static uint64_t stacks[VM_CPU_LIMIT];

static bool in_ipi[VM_CPU_LIMIT];

static uint32_t timed; /* accesses */
static int64_t last_time;

static int vcpu_index(void)
{
	int index = 0;

	while (index < vcpu_count - 1 && cpus[index] != *current_cpu)
		index++;
	return index;
}

static int step_on(int cpu)
{
	return running[cpu] == NO_STEP ? first_step : running[cpu];
}

int races_running_step(void)
{
	return step_on(vcpu_index());
}

static void begin_step(int step)
{
	int *slot;

	current_cpu = find_current_cpu();
	if (!current_cpu || !qemu_get_cpu)
		return;
	for (int i = 0; i < vcpu_count; i++)
		cpus[i] = qemu_get_cpu(i);
	slot = &running[vcpu_index()];
	preempted[step] = *slot;
	*slot = step;
	shared->race.began_ns[step] = last_time;
	shared->race.ended_at[step] = UINT32_MAX;
	first_step = race_is_on ? first_step : step;
	race_is_on = true;
}

static void end_step(int step)
{
	shared->race.ended_at[step] = shared->race.count;
	for (int i = 0; i < VM_STEP_LIMIT; i++) {
		if (preempted[i] == step)
			preempted[i] = preempted[step];
	}
	for (int i = 0; i < vcpu_count; i++) {
		if (running[i] == step)
			running[i] = preempted[step];
	}
}

static void end_race(void)
{
	race_is_on = false;
	for (int i = 0; i < VM_CPU_LIMIT; i++) {
		running[i] = NO_STEP;
		calls_lock[i] = false;
		stacks[i] = 0;
	}
}

static void on_mark(unsigned int vcpu, uint32_t info, uint64_t address, void *data)
{
	(void)vcpu, (void)info, (void)data;
	if (address & LINK_RACE_ENDS)
		end_race();
	else
		(address & LINK_STEP_ENDS ? end_step : begin_step)(address % VM_STEP_LIMIT);
}

static void on_interrupt(unsigned int vcpu, void *is_ipi)
{
	in_ipi[vcpu] = is_ipi;
}

static void log_access(int vcpu, uint32_t place, uint64_t address, bool is_write)
{
	struct race_log *log = &shared->race;
	bool is_remote = in_ipi[vcpu];
	int cpu = is_remote ? !vcpu : vcpu; /* programs use two */

	if (log->count < VM_ACCESS_LIMIT)
		log->accesses[log->count++] =
			(struct race_access){ .address = address,
					      .place = place,
					      .step = step_on(cpu),
					      .cpu = cpu,
					      .is_aside = running[cpu] == NO_STEP,
					      .is_remote = is_remote,
					      .is_write = is_write };
}

static void on_access(unsigned int vcpu, uint32_t info, uint64_t address, void *data)
{
	uint32_t place = (uintptr_t)data & ~(IS_CALL | CALLS_LOCK);
	bool *is_locking;
	int cpu;

	(void)vcpu;
	if (!race_is_on)
		return;
	cpu = vcpu_index();
	is_locking = &calls_lock[cpu];
	if ((uintptr_t)data & IS_CALL && qemu_plugin_mem_is_store(info))
		stacks[cpu] = address / THREAD_SIZE;
	else if (address / THREAD_SIZE == stacks[cpu])
		return;
	if (place < NO_PLACE)
		*is_locking = (uintptr_t)data & CALLS_LOCK;
	if (place < NO_PLACE || place == PLACE_UNLOCK || *is_locking)
		log_access(cpu, place, (uintptr_t)data & IS_CALL ? 0 : address,
			   !((uintptr_t)data & IS_CALL) && qemu_plugin_mem_is_store(info));
}

static uint32_t place_or_lock(uint64_t address)
{
	for (uint32_t i = 0; i < shared->lock_count; i++) {
		if (address - shared->locks[i].start < shared->locks[i].size)
			return shared->locks[i].place;
	}
	return place_of(shared, address);
}

static bool is_lock_entry(uint64_t address)
{
	return place_or_lock(address) == PLACE_LOCK || place_or_lock(address) == PLACE_SHARED_LOCK;
}

void races_watch_mark(const struct insn *mark)
{
	qemu_plugin_register_vcpu_mem_cb(mark->handle, on_mark, NO_REGISTERS, READS_AND_WRITES,
					 NULL);
}

void races_watch(struct qemu_block *block, size_t count)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);
	bool is_ipi = address == shared->landmarks[LANDMARK_IPI];

	/* The callbacks slow every program down, and one vCPU has few races to find. */
	if (vcpu_count == 1)
		return;
	if (is_ipi || address == shared->landmarks[LANDMARK_INTERRUPT_EXIT])
		qemu_plugin_register_vcpu_tb_exec_cb(block, on_interrupt, NO_REGISTERS,
						     (void *)is_ipi);
	if (place_or_lock(address) == NO_PLACE)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct insn insn = insn_at(block, i);
		uintptr_t data = place_or_lock(insn.address);

		if (insn.kind == INSN_CALL || insn.kind == INSN_INDIRECT_CALL)
			data |= IS_CALL | (is_lock_entry(insn.target) ? CALLS_LOCK : 0);
		if (!insn.is_private)
			qemu_plugin_register_vcpu_mem_cb(insn.handle, on_access, NO_REGISTERS,
							 READS_AND_WRITES, (void *)data);
	}
}

void races_note_time(int64_t now)
{
	for (; timed < shared->race.count; timed++)
		shared->race.accesses[timed].by_ns = now;
	last_time = now;
}

void races_reset(void)
{
	races_note_time(last_time);
	timed = 0;
	memset(in_ipi, 0, sizeof(in_ipi));
	end_race();
}

void races_install(struct plugin_shared *given, int vcpus)
{
	shared = given;
	vcpu_count = vcpus;
	races_reset();
}
