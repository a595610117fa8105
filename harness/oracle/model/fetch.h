/* The fetch arguments of a tracefs probe, after kernel/trace/trace_probe.c. */
#ifndef PERFIDY_MODEL_FETCH_H
#define PERFIDY_MODEL_FETCH_H

#include "harness/oracle/model/range.h"
#include "harness/program/step.h"

#define MAX_FETCH_ARGS 12
#define MAX_DEREFS 4
#define FETCH_NAME_LIMIT 32

/* Where an argument's value, or the first address of it, comes from. */
enum fetch_op {
	FETCH_OP_REG, /* by its offset in struct pt_regs */
	FETCH_OP_STACKP,
	FETCH_OP_STACK,
	FETCH_OP_RETVAL,
	FETCH_OP_ARG, /* from 0 */
	FETCH_OP_IMM,
	FETCH_OP_FOFFS,
	FETCH_OP_SYMBOL,
	FETCH_OP_COMM,
	FETCH_OP_DATA, /* a string in the definition */
};

/* What the kernel knows of the probed function's prototype. */
enum fetch_btf {
	NO_BTF,
	BTF_RETURNS_LONG,
	BTF_TAKES_REGS, /* long f(const struct pt_regs *regs) */
	BTF_UNKNOWN
};

struct fetch_arg {
	char name[FETCH_NAME_LIMIT + 1];
	enum fetch_op op;
	uint64_t operand; /* of FETCH_OP_DATA, the string's length */
	const char *data;
	unsigned int deref_count;
	uint64_t offsets[MAX_DEREFS]; /* innermost first */
	bool is_user; /* the last of those is "+u" */
	bool reads_user; /* any of them is, or its type is "ustring" */

	char kind; /* see fields.h */
	bool by_name; /* of a parameter, in the kernel's BTF */
	enum fetch_btf typed_by; /* NO_BTF unless it is a return value with no type of its own */
	bool is_symstr;
	unsigned int size, count; /* of one element; 0 elements for no array */
	unsigned int bit_width, bit_offset;
};

struct fetch_site {
	enum fetch_btf btf;
	bool in_kernel, on_return;
	bool is_fprobe; /* it has arguments, and no registers */
	enum maybe at_entry; /* of a function */
};

struct fetch {
	struct fetch_arg args[MAX_FETCH_ARGS];
	unsigned int count;
	int error; /* that a definition with these must give, or 0 */
	bool may_be_refused; /* for a return value or a symbol that the kernel may lack */
	bool lacks_symbol; /* which only its registration finds */
	bool is_lost; /* only the first @count arguments are understood */
};

/* Follows traceprobe_parse_probe_arg() for each word of @text, which must outlive @fetch. */
void fetch_parse(struct fetch *fetch, const char *text, struct fetch_site site);

/* Whether the two are numbers from one place, which are equal as far as both go. */
bool fetch_args_agree(const struct fetch_arg *a, const struct fetch_arg *b, bool on_return);

/* Follows is_good_name(). */
bool is_good_name(const char *name, size_t length);

#endif
