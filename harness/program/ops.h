/* What a row of ops.def holds. Host and guest share the table. */
#ifndef PERFIDY_PROGRAM_OPS_H
#define PERFIDY_PROGRAM_OPS_H

#include "harness/program/facts.h"
#include "harness/program/field.h"
#include "harness/program/theme.h"

#define MAX_OP_FIELDS 13
#define MAX_CALL_ARGS 6

enum performer {
	BY_ANYONE,
	BY_EXECUTOR, /* rings and BPF objects live in the executor */
	BY_ACTOR,
};

/* What must hold of the objects that a step names, or it is skipped; see state_admits(). */
enum op_need {
	NEEDS_DESCRIPTOR = 1 << 0,
	NEEDS_RING = 1 << 1,
	NEEDS_WRITABLE_RING = 1 << 2,
	NEEDS_PROG = 1 << 3,
	NEEDS_LINK = 1 << 4,
	NEEDS_PROBE = 1 << 5,
	NEEDS_COPY = 1 << 6,
	NEEDS_NO_RACE = 1 << 7,
};

/* The events whose state a step may change under the other steps of a race. */
enum race_effect {
	RACE_NAMED, /* those that it names and their relatives, or all if it names none */
	RACE_READS, /* none */
	RACE_ALL, /* all: it cuts the very relations that would tell which */
};

struct call_arg {
	enum {
		ARG_NONE,
		ARG_EVENT_FD, /* the descriptors of step.event, step.other and step.prog */
		ARG_OTHER_FD,
		ARG_PROG_FD,
		ARG_CONSTANT,
		ARG_VALUE, /* of a field */
		ARG_POINTER, /* to a field */
		ARG_ATTR, /* a pointer to the attr */
		ARG_BUFFER, /* that the call fills, and the oracle gets */
	} kind;
	const char *name; /* of a constant */
	/* The constant; the field's offset in a step; the buffer's size, or 0 for the result. */
	int64_t value;
};

/* One system call, which the guest makes and a reproducer spells out. */
struct op_call {
	const char *name; /* in the C library; NULL if the operation has code of its own in both */
	long number;
	struct call_arg args[MAX_CALL_ARGS];
};

/* How often the generator draws an operation, against the others. */
struct op_weight {
	unsigned int usual;
	unsigned int themes, themed; /* in a program with any of these themes */
};

/* For an operation that only shows after another: how often it follows that, on the same event. */
struct op_sequel {
	enum op op;
	unsigned int percent;
};

struct op_info {
	const char *name;
	enum performer by;
	const struct field *fields[MAX_OP_FIELDS + 1]; /* positional ones first; ends with NULL */
	bool has_attr; /* it also takes every row of attr_fields */
	struct op_call call;
	bool no_syscall;
	bool no_fail; /* it takes no "fail=" */
	enum feature feature; /* without which it is skipped */
	unsigned int needs; /* enum op_need */
	enum object makes, destroys; /* if it succeeds */
	enum race_effect race;
	const char *title; /* its word in a finding's title; NULL for its ioctl or its name */
	struct op_weight weight;
	struct op_sequel after;
};

extern const struct op_info ops[OP_COUNT];
extern const struct name actor_names[], event_names[], prog_names[], tracefs_names[];
extern const struct name raw_tracepoints[], command_files[], shown_files[];

/* An operation's own fields: not those of the attr, or those that every step has. */
#define for_each_own_field(each, op)                                                      \
	for (const struct field *const *each##_slot = ops[op].fields, *each; /* NOLINT */ \
	     ((each) = *each##_slot); each##_slot++)

/* The field of an ARG_VALUE or ARG_POINTER. */
const struct field *op_arg_field(enum op op, const struct call_arg *arg);

/* The request of an operation that is an ioctl, or NULL. */
const struct call_arg *op_ioctl(enum op op);

#endif
