#include "harness/vm/plugin/races.h"

#include "harness/program/link.h"
#include "harness/vm/plugin/versions.h"

bool race_is_on;

static struct plugin_shared *shared;
static int vcpu_count;
static void *cpus[VM_CPU_LIMIT], **current_cpu;

/* A step that begins on a busy vCPU has preempted another, which goes on after it. */
static int running[VM_CPU_LIMIT], preempted[VM_STEP_LIMIT];

static uint32_t timed; /* accesses */
static int64_t last_time;

static int vcpu_index(void)
{
	int index = 0;

	while (index < vcpu_count - 1 && cpus[index] != *current_cpu)
		index++;
	return index;
}

/* A vCPU with no step of its own runs what the first step has sent it, such as an IPI's function.
 */
int races_running_step(void)
{
	int step = running[vcpu_index()];

	if (step != NO_STEP)
		return step;
	for (int i = 0; i < vcpu_count && step == NO_STEP; i++)
		step = running[i];
	for (int left = VM_STEP_LIMIT; step != NO_STEP && preempted[step] != NO_STEP && left;
	     left--)
		step = preempted[step];
	return step;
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
	race_is_on = true;
}

static void end_step(int step)
{
	race_is_on = false;
	for (int i = 0; i < VM_STEP_LIMIT; i++) {
		if (preempted[i] == step)
			preempted[i] = preempted[step];
	}
	for (int i = 0; i < vcpu_count; i++) {
		if (running[i] == step)
			running[i] = preempted[step];
		race_is_on |= running[i] != NO_STEP;
	}
}

static void on_mark(unsigned int vcpu, uint32_t info, uint64_t address, void *data)
{
	(void)vcpu, (void)info, (void)data;
	(address & LINK_STEP_ENDS ? end_step : begin_step)(address % VM_STEP_LIMIT);
}

static void on_access(unsigned int vcpu, uint32_t info, uint64_t address, void *place)
{
	struct race_log *log = &shared->race;
	int step;

	(void)vcpu;
	if (!race_is_on || log->count >= VM_ACCESS_LIMIT)
		return;
	step = races_running_step();
	if (step != NO_STEP)
		log->accesses[log->count++] =
			(struct race_access){ .address = address,
					      .place = (uintptr_t)place,
					      .step = step,
					      .is_write = qemu_plugin_mem_is_store(info) };
}

static bool is_in_a_lock(uint64_t address)
{
	for (uint32_t i = 0; i < shared->lock_count; i++) {
		if (address - shared->locks[i].start < shared->locks[i].size)
			return true;
	}
	return false;
}

void races_watch_mark(const struct insn *mark)
{
	qemu_plugin_register_vcpu_mem_cb(mark->handle, on_mark, NO_REGISTERS, READS_AND_WRITES,
					 NULL);
}

void races_watch(struct qemu_block *block, size_t count)
{
	uint64_t start = qemu_plugin_tb_vaddr(block);

	/* The callbacks slow every program down, and one vCPU has few races to find. */
	if (vcpu_count == 1 || (place_of(shared, start) == NO_PLACE && !is_in_a_lock(start)))
		return;
	for (size_t i = 0; i < count; i++) {
		struct qemu_insn *insn = qemu_plugin_tb_get_insn(block, i);
		uintptr_t place = place_of(shared, qemu_plugin_insn_vaddr(insn));

		qemu_plugin_register_vcpu_mem_cb(insn, on_access, NO_REGISTERS, READS_AND_WRITES,
						 (void *)place);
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
	race_is_on = false;
	for (int i = 0; i < VM_CPU_LIMIT; i++)
		running[i] = NO_STEP;
}

void races_install(struct plugin_shared *given, int vcpus)
{
	shared = given;
	vcpu_count = vcpus;
	races_reset();
}
