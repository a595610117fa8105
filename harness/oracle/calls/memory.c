/* What an actor does to its mappings. The "transparent" rule judges the results. */
#include <sys/mman.h>

#include "harness/oracle/calls/call.h"
#include "harness/oracle/model/sideband.h"
#include "harness/oracle/model/uprobes.h"

/* Of its two mappings, the first may be made although the second fails. */
static void task_map(struct model *model, struct call *call)
{
	const struct step *step = call->step;

	model->remappings++;
	event_mmap_target(model, step->actor, step->copy,
			  step->overlay ? OVERLAY_PATH : TARGET_PATH,
			  call_failed(call) ? MAYBE : YES);
}

/* Breakpoints move with their pages, and mremap() writes no record. */
static void task_unmap_or_move(struct model *model, struct call *call)
{
	model->remappings++;
	model->text_was_moved |= call->step->op == OP_REMAP;
}

/* Follows mprotect_fixup(). */
static void task_mprotect(struct model *model, struct call *call)
{
	const struct step *step = call->step;
	const struct copy_state *old = &call->before->actors[step->actor].mappings[step->copy];

	model->text_was_changed = true;
	if (!call_failed(call) && old->is_writable != step->writable)
		event_mmap(model, step->actor, TARGET_BASE(step->copy),
			   old->is_overlaid ? OVERLAY_PATH : TARGET_PATH, 0,
			   PROT_READ | PROT_EXEC | (step->writable ? PROT_WRITE : 0), YES);
}

static void task_madvise(struct model *model, struct call *call)
{
	model->text_was_changed = true;
	if (call->step->advice == MADV_DONTNEED)
		drop_breakpoints(model);
}

static void task_region(struct model *model, struct call *call)
{
	const struct step *step = call->step;

	event_mmap(model, step->actor, REGION_BASE, step->of_file ? TARGET_PATH : "//anon",
		   step->of_file ? GUEST_PAGE : REGION_BASE,
		   PROT_READ | (step->executable ? PROT_EXEC : 0), call_failed(call) ? MAYBE : YES);
}

static const struct call_model calls[] = {
	{ .op = OP_MAP, .follow = task_map },
	{ .op = OP_UNMAP, .follow = task_unmap_or_move },
	{ .op = OP_REMAP, .follow = task_unmap_or_move },
	{ .op = OP_MPROTECT, .follow = task_mprotect },
	{ .op = OP_MADVISE, .follow = task_madvise },
	{ .op = OP_REGION, .follow = task_region },
};
const struct call_table memory_calls = CALL_TABLE(calls);
