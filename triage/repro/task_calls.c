#include "triage/repro/task_calls.h"

#include <string.h>

#include "harness/program/debugreg.h"
#include "harness/program/target.h"
#include "triage/repro/system_calls.h"
#include "triage/repro/tasks.h"
#include "triage/repro/values.h"

/* Leaves out the members that are zero. */
struct call hit_call(struct writer *writer, const struct step *step)
{
	const struct name members[] = {
		{ "count", step->calls },
		{ "arg", step->arg },
		{ "depth", step->depth },
		{ "copy", step->copy },
		{ "task", writer->is_plain ? step->actor : 0 },
	};
	const struct measure *measure = &writer->failure->violation->claim.seen;
	const char *arguments = c_target(writer, step->target);

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		if (members[i].value)
			arguments = writer_format(writer, "%s, .%s = %d", arguments,
						  members[i].name, (int)members[i].value);
	}
	if (measure->kind == MEASURE_DATA && measure->step == step_index(writer, step)) {
		template_use(writer->file, "guarded_call");
		arguments = writer_format(
			writer,
			"%s, .damage = memset(%s, 0, sizeof(struct damage)), .changes = %#x",
			arguments, c_buffer(writer, step->actor), targets[step->target].changes);
	}
	return CALL(YIELDS_VALUE, "hit%s(%s)", step->in_handler ? "_in_handler" : "", arguments);
}

struct call inspect_call(struct writer *writer, const struct step *step)
{
	template_use(writer->file, "TARGET_FILE");
	return CALL(YIELDS_NOTHING, "inspect(%s)", c_copies(writer, step->actor));
}

struct call map_call(struct writer *writer, const struct step *step)
{
	template_use(writer->file, "TARGET_FILE");
	if (step->op == OP_MAP)
		return STATUS("map_target(%s, %d)", step->overlay ? "OVERLAY_FILE" : "TARGET_FILE",
			      step->copy);
	if (step->op == OP_MPROTECT)
		return STATUS("mprotect((void *)TARGET_BASE(%d), PAGE, PROT_READ | PROT_EXEC%s)",
			      step->copy, step->writable ? " | PROT_WRITE" : "");
	if (step->op == OP_MADVISE)
		return STATUS("madvise((void *)TARGET_BASE(%d), PAGE, %s)", step->copy,
			      c_named_field(writer, step, "advice"));
	return STATUS("%s_target(%d)", step->op == OP_REMAP ? "move" : "unmap", step->copy);
}

struct call region_call(struct writer *writer, const struct step *step)
{
	const char *protection = step->executable ? "PROT_READ | PROT_EXEC" : "PROT_READ";

	if (!step->of_file)
		return STATUS("map_at(REGION, PAGE, %s)", protection);
	template_use(writer->file, "TARGET_FILE");
	return STATUS("map_file_page(TARGET_FILE, REGION, %s, PAGE)", protection);
}

struct call fork_call(struct writer *writer, const struct step *step)
{
	static const char *const flags[] = {
		[FORK_PROCESS] = "AS_PROCESS",
		[FORK_THREAD] = "AS_THREAD",
		[FORK_VFORK] = "AS_PROCESS | CLONE_VM | CLONE_VFORK",
		[FORK_NEWPID] = "AS_PROCESS | CLONE_NEWPID",
	};

	return (struct call){
		writer_format(writer, "spawn(a%d, %s)", step->task, flags[step->fork_kind]),
		YIELDS_DESCRIPTOR, .afterwards = writer_format(writer, "wait_for(a%d)", step->task)
	};
}

struct call exec_call(struct writer *writer, const struct step *step)
{
	if (!step->target)
		return STATUS("exec_again(NULL)");
	template_use(writer->file, "I386_FILE");
	return STATUS("exec_again((char[]){ %s / 16, %d, %d + 1, 0 })",
		      c_target(writer, step->target), step->calls, (int)step->arg);
}

struct call block_call(struct writer *writer, const struct step *step)
{
	return (struct call){ writer_format(writer, "a%d->blocks = true", step->actor),
			      YIELDS_NOTHING, .afterwards = "nap(10000)" };
}

struct call crowd_call(struct writer *writer, const struct step *step)
{
	return STATUS("gather_crowd(%d)", step->crowd);
}

struct call migrate_call(struct writer *writer, const struct step *step)
{
	return STATUS("pin(0, %d)", step->cpu);
}

struct call cgroup_call(struct writer *writer, const struct step *step)
{
	template_use(writer->file, "cgroup_hierarchy");
	if (step->op == OP_MKCGROUP)
		return STATUS("make_and_remove_cgroup()");
	return STATUS("join_cgroup(%d)", step->cgroup);
}

struct call setuid_call(struct writer *writer, const struct step *step)
{
	for (const struct step *later = step;
	     later < writer->failure->program->steps + writer->step_count; later++) {
		if (later->op == OP_OPEN && later->actor != EXECUTOR)
			require_setting(writer, c_sysctl_path(writer, SYSCTL_PARANOID), "2");
	}
	return STATUS("drop_root()");
}

struct call sleep_call(struct writer *writer, const struct step *step)
{
	return CALL(YIELDS_VALUE, "nap(%d)", step->sleep_us);
}

struct call debugreg_call(struct writer *writer, const struct step *step)
{
	struct debugreg debugreg = debugreg_of(step);

	return STATUS("set_debug_register(a%d->tid, %d, %#lx, %#lx, %#lx)", step->task,
		      step->dr_slot, debugreg.address, debugreg.mask, debugreg.bits);
}
