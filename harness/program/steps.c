#include "harness/program/steps.h"

#include <errno.h>
#include <string.h>

#include "harness/program/attr.h"
#include "harness/program/location.h"
#include "harness/program/target.h"
#include "harness/program/wire.h"

/* clang-format off */
#define ERROR(name) { #name, -(name) }
static const struct name answer_names[] = {
	{ "nothing", EXPECT_NOTHING }, { "success", EXPECT_SUCCESS },
	ERROR(E2BIG), ERROR(EACCES), ERROR(EADDRNOTAVAIL), ERROR(EAGAIN), ERROR(EBADF), ERROR(EBUSY),
	ERROR(ECHILD), ERROR(EEXIST), ERROR(EFAULT), ERROR(EILSEQ), ERROR(EINTR), ERROR(EINVAL),
	ERROR(EIO), ERROR(EMFILE), ERROR(ENAMETOOLONG), ERROR(ENODATA), ERROR(ENODEV), ERROR(ENOENT),
	ERROR(ENOMEM), ERROR(ENOSPC), ERROR(ENOSYS), ERROR(ENOTDIR), ERROR(ENOTTY), ERROR(EOPNOTSUPP),
	ERROR(EOVERFLOW), ERROR(EPERM), ERROR(EPROTO), ERROR(ERANGE), ERROR(ESRCH), {}
};
/* clang-format on */

static const struct field common_fields[] = {
	{ .name = "fail", .kind = FIELD_NUMBER, STORED_IN(fail), .max = 100 },
	{ .name = "at", .kind = FIELD_NUMBER, STORED_IN(at), .max = 100000000, .untitled = true },
	{ .name = "spins", .kind = FIELD_SWITCH, STORED_IN(spins), .untitled = true },
	{ .name = "switch", .kind = FIELD_TEXT, STORED_IN(switch_point), .untitled = true },
	{ .name = "switch_skip",
	  .kind = FIELD_NUMBER,
	  STORED_IN(switch_skip),
	  .max = 100000,
	  .untitled = true },
	{ .name = "expect",
	  .kind = FIELD_NUMBER,
	  STORED_IN(expect),
	  .names = answer_names,
	  .fallback = EXPECT_NOTHING,
	  .untitled = true },
	{ .name = "expect_word",
	  .kind = FIELD_NUMBER,
	  STORED_IN(expect_word),
	  .max = MAX_READ_SIZE / 8 - 1,
	  .untitled = true },
};

const struct field *op_field(enum op op, unsigned int index)
{
	static unsigned int attr_count, own_counts[OP_COUNT];
	unsigned int own = own_counts[op];

	while (ops[op].fields[own])
		own_counts[op] = ++own;
	if (index < own)
		return ops[op].fields[index];
	index -= own;
	if (ops[op].has_attr) {
		while (attr_fields[attr_count].name)
			attr_count++;
		if (index < attr_count)
			return &attr_fields[index];
		index -= attr_count;
	}
	return index < ARRAY_SIZE(common_fields) ? &common_fields[index] : NULL;
}

const struct field *step_field(const struct step *step, const char *name)
{
	const struct field *field;

	for (unsigned int i = 0; (field = op_field(step->op, i)); i++) {
		if (!strcmp(field->name, name) && field_applies(field, step))
			return field;
	}
	return NULL;
}

struct step step_new(enum op op, int actor)
{
	static struct step blanks[OP_COUNT];
	static bool is_made[OP_COUNT];
	const struct field *field;

	if (!is_made[op]) {
		blanks[op] = (struct step){
			.op = op, .event = NONE, .other = NONE, .prog = NONE, .probe = NONE
		};
		for (unsigned int i = 0; (field = op_field(op, i)); i++)
			field_clear(field, &blanks[op]);
		is_made[op] = true;
	}
	blanks[op].actor = actor;
	return blanks[op];
}

void step_clear_switch(struct step *step)
{
	memset(step->switch_point, 0, sizeof(step->switch_point));
	step->switch_skip = 0;
}

void step_leave_race(struct step *step)
{
	step->race = step->at = step->spins = 0;
	step_clear_switch(step);
}

static const char *attr_problem(const struct step *step)
{
	const struct event_attr *attr = &step->attr;

	if (step->op == OP_OPEN && step->task == PID_SELF && step->actor == EXECUTOR)
		return "pid=self needs an actor, as in \"a0: open\"";
	if (attr->type != TYPE_UPROBE && attr->type != TYPE_KPROBE)
		return NULL;
	if (attr->config & 0xffffffff00000001)
		return "use retprobe and semaphore= for those bits of a probe's config";
	if (attr->type == TYPE_UPROBE && step->retprobe && attr->size < PERF_ATTR_SIZE_VER1)
		return "an attr this short has no offset, which would put the uretprobe on "
		       "\"enter\"";
	/* Inside an instruction, a uprobe would change what the target does. */
	if (attr->type == TYPE_UPROBE && attr->probe_offset && attr->probe_offset < TARGET_SIZE)
		return "use target= to place a uprobe; probe_offset can only point past the file";
	return NULL;
}

bool step_gives_words(const struct step *step)
{
	return step->op == OP_READ || step->op == OP_ID || step->op == OP_TRACED ||
	       (step->op == OP_IOCTL && step->by_pointer);
}

static const char *site_problem(const struct step *step)
{
	uint32_t type = step->op == OP_DEFINE ? (uint32_t)step->probe_type : step->attr.type;

	if (step->insn && (type != TYPE_KPROBE || step->offset || step->attr.probe_offset ||
			   step->retprobe || step->by_address))
		return "insn= places a kprobe by itself: leave out the offset, retprobe and "
		       "by_address";
	if (step->maxactive && (type != TYPE_KPROBE || !step->retprobe))
		return "maxactive= is for a kprobe with retprobe";
	if (step->op == OP_DEFINE && type > TYPE_PMU &&
	    (step->offset || step->decoy || (step->retprobe && type != TYPE_FPROBE)))
		return "this kind of probe has no offset or decoy, and only an fprobe has retprobe";
	if (target_is_i386(step->target) && (step->semaphore || step->also || step->decoy))
		return "a target of the 32-bit program takes no semaphore, decoy or further sites";
	if (__builtin_popcountll(step->also) >= MAX_LINK_SITES || step->also & BIT(step->target))
		return "also= takes up to three targets besides the first";
	return NULL;
}

const char *step_problem(const struct step *step)
{
	for_each_own_field(field, step->op) {
		if (field->kind != FIELD_TEXT && !field_accepts(field, field_get(field, step)))
			return "a field has a value that it cannot take";
	}
	if (ops[step->op].by == BY_ACTOR && step->actor == EXECUTOR)
		return "this operation needs an actor in front, as in \"a0:\"";
	if (ops[step->op].by == BY_EXECUTOR && step->actor != EXECUTOR)
		return "the executor performs this operation: leave out the actor";
	if (step->at && !step->race)
		return "at= belongs inside a race block";
	if (step->spins && !step->race)
		return "spins belongs inside a race block";
	if (*step->switch_point && !step->race)
		return "switch= belongs inside a race block";
	if (*step->switch_point && !location_is_valid(step->switch_point))
		return "switch= takes a kernel function and an offset, as in "
		       "\"perf_mmap_close+0x4a\"";
	if (step->switch_skip && !*step->switch_point)
		return "switch_skip= belongs with switch=";
	if (step->fail && ops[step->op].no_fail)
		return "fail= does not apply to this operation";
	if (step->race && step->op == OP_FORK && step->fork_kind == FORK_VFORK)
		return "a vfork cannot be part of a race block";
	if (step->expect_word && !step_gives_words(step))
		return "expect_word= is for read, id, traced and an ioctl with by_pointer";
	if (step->op == OP_EXEC && !step->target && (step->calls != 1 || step->arg))
		return "count= and arg= belong with via=";
	return site_problem(step) ?: ops[step->op].has_attr ? attr_problem(step) : NULL;
}

const struct name *object_names(enum object kind)
{
	static const struct name *const names[] = {
		[OBJECT_ACTOR] = actor_names,
		[OBJECT_EVENT] = event_names,
		[OBJECT_PROG] = prog_names,
		[OBJECT_PROBE] = tracefs_names,
	};

	return names[kind];
}

enum op object_maker(enum object kind)
{
	enum op op = 0;

	while (ops[op].makes != kind)
		op++;
	return op;
}

unsigned int step_mentions(const struct step *step, enum object kind, int32_t *found[MAX_MENTIONS])
{
	unsigned int count = 0;

	for_each_own_field(field, step->op) {
		if (field->object == kind && name_of(object_names(kind), field_get(field, step)))
			found[count++] = (int32_t *)((char *)step + field->bit / 8);
	}
	if (kind == OBJECT_ACTOR && step->actor != EXECUTOR)
		found[count++] = (int32_t *)&step->actor;
	return count;
}

int step_makes(const struct step *step, enum object kind)
{
	int32_t *found[MAX_MENTIONS];

	return ops[step->op].makes == kind && step_mentions(step, kind, found) ? *found[0] : NONE;
}
