/*
 * The QEMU plugin of exact mode: the doorbell, a count of the guest's work, and edge coverage.
 *
 * QEMU splits blocks at points that depend on the host, so a block is no unit of coverage. An edge
 * is one way out of a conditional branch (numbered by the branch's place, plus one if it was not
 * taken), or an arrival at a function or through an indirect jump (numbered by the target's place).
 *
 * All vCPUs share one thread in this mode, so nothing here needs a lock.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/vm/plugin/calls.h"
#include "harness/vm/plugin/globals.h"
#include "harness/vm/plugin/races.h"
#include "harness/vm/plugin/shared.h"
#include "harness/vm/plugin/storms.h"
#include "harness/vm/plugin/switches.h"
#include "harness/vm/plugin/turns.h"
#include "harness/vm/plugin/vcpu.h"
#include "harness/vm/plugin/work.h"

/* A branch is three places in one word: its own, the next instruction's and its target's. */
#define BRANCH(own, next, target) ((own) | (uint64_t)(next) << 21 | (uint64_t)(target) << 42)
#define BRANCH_PLACE(branch, index) ((uint32_t)((branch) >> 21 * (index)) % VM_EDGE_LIMIT)
#define INDIRECT_JUMP BIT(63)
#define FUNCTION_START VM_EDGE_LIMIT

_Static_assert(VM_EDGE_LIMIT == 1 << 21, "three places must fit in a word");

static struct plugin_shared *shared;
static int doorbell;
static bool may_help_caches;

static struct counter last_branch; /* executed just before the block that is now starting, or 0 */
static uint64_t interrupted_branch; /* one whose successor has yet to run, or 0 */

static void add_branch(unsigned int vcpu, void *branch)
{
	(void)vcpu;
	*last_branch.parts[0] += (uintptr_t)branch;
}

static bool follow_branch(uint64_t branch, uint32_t place)
{
	bool taken = place == BRANCH_PLACE(branch, 2);

	if (!taken && place != BRANCH_PLACE(branch, 1))
		return false;
	count_edge(shared, BRANCH_PLACE(branch, 0) + !taken, 1);
	return true;
}

static inline void count_arrival(uint32_t place, bool starts_function)
{
	uint64_t branch = counter_take(&last_branch);
	__builtin_prefetch(&shared->hits[place] + 8, 1); /* near this block's branch */
	if (starts_function || branch == INDIRECT_JUMP)
		count_edge(shared, place, 1);
	if (branch == INDIRECT_JUMP)
		return;
	if (!branch) {
		if (interrupted_branch && follow_branch(interrupted_branch, place))
			interrupted_branch = 0;
	} else if (!follow_branch(branch, place) && BRANCH_PLACE(branch, 2) != NO_PLACE) {
		interrupted_branch = branch;
	}
}

/* A callback's data. FUNCTION_START may be added to the place. */
union block_data {
	void *pointer;
	struct block_extent extent;
};

static void on_block(unsigned int vcpu, void *data)
{
	struct block_extent extent = ((union block_data){ data }).extent;
	bool starts_function = extent.place & FUNCTION_START;

	(void)vcpu;
	extent.place %= VM_EDGE_LIMIT;
	count_arrival(extent.place, starts_function);
	if (__builtin_expect(race_is_on, false))
		switches_enter_block(extent, (uintptr_t)__builtin_return_address(0));
}

static void on_doorbell(unsigned int vcpu, void *data)
{
	static bool has_rung;
	char byte = 0;
	ssize_t done;

	(void)vcpu, (void)data;
	counter_take(&last_branch);
	interrupted_branch = 0;
	/* Not earlier: during the boot, the kernel's own mappings still change. */
	if (!has_rung) {
		shared->helps_caches = may_help_caches && vcpus_find();
		switches_install(shared);
	}
	has_rung = true;
	switches_release();
	races_reset();
	work_publish();
	if (write(doorbell, &byte, 1) != 1)
		_exit(1);
	do
		done = read(doorbell, &byte, 1);
	while (done < 0 && errno == EINTR);
	if (done != 1)
		_exit(1); /* perfidy is gone */
}

/* What last_branch should be once @insn has run; 0 if it is no branch of interest. */
static uint64_t decode_branch(const struct insn *insn)
{
	uint32_t place = place_of(shared, insn->address);

	if (place == NO_PLACE)
		return 0;
	if (insn->kind == INSN_BRANCH)
		return BRANCH(place, place_of(shared, insn->next), place_of(shared, insn->target));
	return insn->kind == INSN_INDIRECT_JUMP ? INDIRECT_JUMP : 0;
}

static void watch_edges(struct qemu_block *block, const struct insn *last, uint32_t place)
{
	bool starts_function = shared->function_starts[place / 8] & BIT(place % 8);
	const struct insn first = insn_at(block, 0);
	union block_data data = { .extent = { place | (starts_function ? FUNCTION_START : 0),
					      last->next - first.address,
					      first.next - first.address } };
	uint64_t branch = decode_branch(last);

	qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, NO_REGISTERS, data.pointer);
	/* on_block() has just cleared last_branch, so an addition sets it. */
	if (branch)
		counter_add_at_insn(&last_branch, last->handle, branch);
}

static void watch_user_code(struct qemu_block *block, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct insn insn = insn_at(block, i);

		if (insn.kind == INSN_DOORBELL)
			qemu_plugin_register_vcpu_insn_exec_cb(insn.handle, on_doorbell,
							       NO_REGISTERS, NULL);
		else if (insn.kind == INSN_STEP_MARK)
			races_watch_mark(&insn);
	}
}

static void on_mark(unsigned int vcpu, void *has_run)
{
	(void)vcpu;
	*(bool *)has_run = true;
}

static void watch_marks(struct qemu_block *block, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct insn insn = insn_at(block, i);

		/* Code that the kernel has patched need not start where the compiler's did. */
		for (size_t mark = marks_below(shared, insn.address);
		     mark < shared->mark_count && shared->marks[mark] < insn.next; mark++)
			qemu_plugin_register_vcpu_insn_exec_cb(insn.handle, on_mark, NO_REGISTERS,
							       &shared->marks_run[mark]);
	}
}

static void on_translate(struct qemu_block *block)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);
	size_t count = qemu_plugin_tb_n_insns(block);
	struct insn last = insn_at(block, count - 1);
	uint32_t place = place_of(shared, address);

	if (!last_branch.part_count) { /* the first block of all */
		counter_init(&last_branch, add_branch);
		work_start(&shared->work);
	}
	work_watch(block, &last);
	if (place != NO_PLACE)
		watch_edges(block, &last, place);
	else if ((int64_t)address > 0)
		watch_user_code(block, count);
	if (marks_below(shared, address) < marks_below(shared, last.next))
		watch_marks(block, count);
	races_watch(block, count);
	storms_watch(shared, block);
	globals_watch(block, &last);
	calls_watch(block, &last);
}

static void on_flush(void)
{
	globals_forget();
	calls_forget();
}

EXPORTED int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
	int memory;

	if (argc < 2 || sscanf(argv[0], "shared=%d", &memory) != 1 ||
	    sscanf(argv[1], "doorbell=%d", &doorbell) != 1)
		return -1;
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	if (shared == MAP_FAILED)
		return -1;
	may_help_caches = argc < 3 || strcmp(argv[2], "caches=off"); /* tests compare the two */
	versions_install(
		id, info,
		(struct translation_hooks){ .translate = on_translate, .flush = on_flush });
	races_install(shared, info->vcpus);
	turns_install(shared, info->vcpus);
	return 0;
}
