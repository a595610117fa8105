#include "harness/program/ops.h"

#include <sys/syscall.h>

#include "harness/program/debugreg.h"
#include "harness/program/insn_kinds.h"
#include "harness/program/target.h"
#include "harness/program/wire.h"

/* clang-format off */
#define ACTORS { "a0", 0 }, { "a1", 1 }, { "a2", 2 }, { "a3", 3 }
#define EVENTS \
	{ "e0", 0 }, { "e1", 1 }, { "e2", 2 }, { "e3", 3 }, \
	{ "e4", 4 }, { "e5", 5 }, { "e6", 6 }, { "e7", 7 }
#define PROGS { "b0", 0 }, { "b1", 1 }, { "b2", 2 }, { "b3", 3 }
#define PROBES { "p0", 0 }, { "p1", 1 }
#define CGROUPS(base) \
	{ "cgroup0", (base) }, { "cgroup1", (base) + 1 }, { "cgroup2", (base) + 2 }, \
	{ "cgroup3", (base) + 3 }

const struct name actor_names[] = { ACTORS, {} };
const struct name event_names[] = { EVENTS, {} };
const struct name prog_names[] = { PROGS, {} };
const struct name tracefs_names[] = { PROBES, {} };

/* What the kernel lists about probes and PMUs, under /sys. None of them blocks a reader. */
const struct name shown_files[] = {
	{ "kernel/tracing/kprobe_events", 0 }, { "kernel/tracing/kprobe_profile", 1 },
	{ "kernel/tracing/uprobe_events", 2 }, { "kernel/tracing/uprobe_profile", 3 },
	{ "kernel/tracing/dynamic_events", 4 }, { "kernel/tracing/trace", 5 },
	{ "kernel/tracing/events/perfidy/p0/format", 6 }, { "kernel/debug/kprobes/list", 7 },
	{ "kernel/debug/kprobes/blacklist", 8 }, { "devices/uprobe/format/retprobe", 9 },
	{ "devices/uprobe/format/ref_ctr_offset", 10 },
	{ "devices/software/perf_event_mux_interval_ms", 11 },
	{ "kernel/tracing/events/perfidy/p0/filter", 12 }, { "kernel/tracing/events/perfidy/filter", 13 },
	{ "kernel/debug/kprobes/enabled", 14 }, { "devices/msr/events/tsc", 15 }, {}
};

/* With one to six arguments. A program's own helpers reach none of them without end. */
const struct name raw_tracepoints[] = {
	{ "sched_wakeup", 0 }, { "sys_enter", 1 }, { "task_rename", 2 }, { "page_fault_user", 3 },
	{ "sched_process_exec", 4 }, { "sched_switch", 5 }, { "kmem_cache_alloc", 6 },
	{ "kmalloc", 7 }, { "missing", 8 }, {}
};

const struct name command_files[] = {
	{ "kprobe_events", 0 }, { "uprobe_events", 1 }, { "dynamic_events", 2 }, {}
};

#define NAME(name, value) { #name, value },
static const struct name open_flag_names[] = { PERF_OPEN_FLAGS(NAME) {} };

#define POLL_EVENTS(prefix) \
	{ prefix "IN", 1 }, { prefix "PRI", 2 }, { prefix "OUT", 4 }, { prefix "RDNORM", 0x40 }, \
	{ prefix "RDBAND", 0x80 }, { prefix "WRNORM", 0x100 }, { prefix "RDHUP", 0x2000 }

static const struct name insn_names[] = { { "none", INSN_NONE }, INSN_KINDS(INSN_NAME) {} };

/* A field: its label in the text, its member of struct step, its place on the wire, and more. */
#define FIELD(how, label, member, ...) \
	&(const struct field){ .name = (label), .kind = (how), STORED_IN(member), __VA_ARGS__ }
#define SUBJECT(...) FIELD(FIELD_CHOICE, __VA_ARGS__, .positional = true)
#define CHOICE(...) FIELD(FIELD_CHOICE, __VA_ARGS__)
#define NUMBER(...) FIELD(FIELD_NUMBER, __VA_ARGS__)
#define FLAGS(...) FIELD(FIELD_FLAGS, __VA_ARGS__)
#define SWITCH(...) FIELD(FIELD_SWITCH, __VA_ARGS__)

#define OWN(slot) .wire = offsetof(struct wire_step, slot)
#define WORD(n) OWN(words[n])
#define QUAD(n) OWN(quads[n])
#define NAMES(...) .names = (const struct name[]){ __VA_ARGS__, {} }
#define RANGE(low, high) .min = (low), .max = (high)
#define UNTITLED .untitled = true
#define LATE .is_late = true

/* Fields that several operations have. */
#define ACTOR(label) SUBJECT(label, task, OWN(task), .names = actor_names, .object = OBJECT_ACTOR)
#define EVENT SUBJECT("event", event, OWN(event), .names = event_names, .object = OBJECT_EVENT)
#define PROG SUBJECT("program", prog, OWN(prog), .names = prog_names, .object = OBJECT_PROG)
#define PROBE SUBJECT("probe", probe, OWN(probe), .names = tracefs_names, .object = OBJECT_PROBE)
#define OTHER(label, ...) \
	CHOICE(label, other, OWN(other), NAMES(EVENTS, { "none", NONE }, { "wrong", WRONG_FD }), \
	       .fallback = NONE, .object = OBJECT_EVENT, __VA_ARGS__)
#define TEXT(label) FIELD(FIELD_TEXT, label, text, OWN(texts[0]), UNTITLED)
#define OFF SWITCH("off", off, WORD(10))
#define COOKIE NUMBER("cookie", cookie, QUAD(1))
#define COPY NUMBER("copy", copy, WORD(3), RANGE(0, MAX_COPIES - 1))
#define INSN CHOICE("insn", insn, WORD(6), .names = insn_names, LATE)
#define GROUP_FLAG \
	FLAGS("flags", ioctl_flags, QUAD(0), NAMES({ "PERF_IOC_FLAG_GROUP", PERF_IOC_FLAG_GROUP }))
#define RING_SHAPE \
	NUMBER("pages", pages, WORD(1), RANGE(0, 64), .fallback = 8, UNTITLED), \
	SWITCH("overwrite", overwrite, WORD(10))
#define PROBE_SITE \
	TEXT("name"), \
	CHOICE("target", target, WORD(2), .names = probed_target_names, .fallback = TARGET_PUSH), \
	SWITCH("retprobe", retprobe, WORD(7), UNTITLED), \
	CHOICE("semaphore", semaphore, WORD(5), NAMES({ "none", SEMAPHORE_NONE }, \
	       { "sem0", SEMAPHORE_0 }, { "sem1", SEMAPHORE_1 }, { "odd", SEMAPHORE_ODD }))

/* A call and its arguments. Constants carry their numbers, as the host's headers may be old. */
#define SYSCALL(function, ...) \
	.call = { .name = #function, .number = SYS_##function, .args = { __VA_ARGS__ } }
#define IOCTL(request, number, arg) \
	SYSCALL(ioctl, EVENT_FD, CONSTANT(PERF_EVENT_IOC_##request, number), arg)
#define EVENT_FD { .kind = ARG_EVENT_FD }
#define OTHER_FD { .kind = ARG_OTHER_FD }
#define PROG_FD { .kind = ARG_PROG_FD }
#define CONSTANT(constant, number) { .kind = ARG_CONSTANT, .name = #constant, .value = (number) }
#define VALUE(member) { .kind = ARG_VALUE, .value = offsetof(struct step, member) }
#define POINTER(member) { .kind = ARG_POINTER, .value = offsetof(struct step, member) }
#define ATTR { .kind = ARG_ATTR }
#define BUFFER(size) { .kind = ARG_BUFFER, .value = (size) }

#define WEIGHT(plain, areas, raised) \
	.weight = { .usual = (plain), .themes = (areas), .themed = (raised) }
#define AFTER(id, odds) .after = { .op = OP_##id, .percent = (odds) }

/* A number that is taken twice, or leaves a gap, does not compile. */
#pragma GCC diagnostic error "-Woverride-init"
const struct op_info ops[OP_COUNT] = {
#define OP(id, number, members, label, ...) [number] = { .name = (label), __VA_ARGS__ },
#include "harness/program/ops.def"
};
/* clang-format on */

const struct field *op_arg_field(enum op op, const struct call_arg *arg)
{
	for_each_own_field(field, op) {
		if (field->bit / 8 == arg->value)
			return field;
	}
	return NULL;
}

const struct call_arg *op_ioctl(enum op op)
{
	return ops[op].call.name && ops[op].call.number == SYS_ioctl ? &ops[op].call.args[1] : NULL;
}
