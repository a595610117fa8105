#include "harness/oracle/model/sites.h"

#include "harness/program/target.h"

#define SYSCALLS (BIT(TARGET_GETPPID) | BIT(TARGET_GETPRIORITY))
#define OPS(...) .ops = { __VA_ARGS__ }, .op_count = ARRAY_SIZE(((enum op[]){ __VA_ARGS__ }))

static const struct hit_site tracepoints[] = {
	{ .name = "raw_syscalls:sys_enter", .targets = SYSCALLS },
	{ .name = "raw_syscalls:sys_exit", .targets = SYSCALLS },
	{ .name = "exceptions:page_fault_user", .targets = BIT(TARGET_FAULT) },
	{ .name = "sched:sched_switch", .at_each_switch = true },
	{ .name = "sched:sched_process_fork", OPS(OP_FORK), .nothing_else = true },
	{ .name = "sched:sched_process_exec", OPS(OP_EXEC), .nothing_else = true },
	{ .name = "sched:sched_process_exit", OPS(OP_EXIT), .nothing_else = true },
	{ .name = "task:task_rename", OPS(OP_COMM, OP_EXEC), .nothing_else = true },
	{ .name = "cgroup:cgroup_attach_task", OPS(OP_CGROUP), .nothing_else = true },
};

static const struct hit_site functions[] = {
	{ .name = "__x64_sys_getppid", .targets = BIT(TARGET_GETPPID), .nothing_else = true },
	{ .name = "__x64_sys_getpriority",
	  .targets = BIT(TARGET_GETPRIORITY),
	  .nothing_else = true },
	{ .name = "__x64_sys_ppoll", .is_blocking = true },
	{ .name = "__task_pid_nr_ns", .targets = BIT(TARGET_GETPPID) },
	{ .name = "handle_mm_fault", .targets = BIT(TARGET_FAULT) },
	{ .name = "__set_task_comm", OPS(OP_COMM) },
	{ .name = "kernel_clone", OPS(OP_FORK) }, /* a signal makes it start over */
	{ .name = "do_exit", OPS(OP_EXIT), .nothing_else = true },
};

const struct hit_site *site_of_tracepoint(const struct facts *facts, uint64_t id)
{
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
		if (tracepoint_has_id(facts, tracepoints[i].name, id))
			return &tracepoints[i];
	}
	return NULL;
}

const struct hit_site *site_of_function(const struct facts *facts, uint64_t address)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions) && address; i++) {
		if (symbols_address(&facts->symbols, functions[i].name) == address)
			return &functions[i];
	}
	return NULL;
}

uint64_t site_passes(const struct hit_site *site, const struct step *step)
{
	if (step->op == OP_HIT)
		return site->targets & BIT(step->target) ? step->calls : 0;
	for (unsigned int i = 0; i < site->op_count; i++) {
		if (site->ops[i] == (enum op)step->op)
			return step->op == OP_EXEC && step->target ? 2 : 1;
	}
	return 0;
}
