/*
 * A command declares its flags, usage text and examples once, and gets parsing, --help and errors:
 *
 *	struct guest_flags guest = { 0 };
 *	struct operands programs;
 *	bool json = false;
 *	const struct flag flags[] = {
 *		{ "json", .help = "print one JSON document", .boolean = &json },
 *		{ 0 },
 *	};
 *	const struct usage usage = {
 *		.synopsis = "[FLAG...] PROGRAM...",
 *		.about = "Run programs and judge them.\n",
 *		.examples = "perfidy run a.prog\n",
 *		.flags = flags,
 *		.guest = &guest,
 *		.operand = "PROGRAM", .min_operands = 1, .max_operands = ANY_NUMBER,
 *	};
 *	int error = options_parse(&usage, argc, argv, &programs);
 *
 * Every string that comes out points into argv, so there is nothing to free.
 */
#ifndef PERFIDY_CLI_OPTIONS_H
#define PERFIDY_CLI_OPTIONS_H

#include <jansson.h>

#include "harness/base/log.h"
#include "harness/vm/vm.h"

struct flag_strings {
	const char *list[64];
	size_t count;
};

struct flag { /* NOLINT(clang-analyzer-optin.performance.Padding): ordered for its tables */
	const char *name; /* without the dashes; NULL ends a table */
	char letter; /* the short form, if any */
	const char *value; /* what --help calls the value: "FILE" */
	const char *help;

	/* Set exactly one. Its target keeps its value unless the flag is given. */
	bool *boolean;
	const char **string;
	struct flag_strings *strings; /* may be repeated */
	uint64_t *number; /* from .min to .max */
	double *seconds; /* 90, 90s, 5m, 1.5h, 2d, 1h30m; above zero */
	int *choice; /* an index into .choices */

	uint64_t min, max; /* a .max of 0 means no limit */
	const char *const *choices; /* ends with NULL */
	bool required;
	bool *given; /* optional: set when the flag is given */
};

/* --kernel, --vmlinux, --append, --cpus, --accel and --qemu. Start from a zeroed struct. */
struct guest_flags {
	struct vm_options options;
	struct {
		bool kernel, vmlinux, append, cpus, accel, qemu;
	} given;
};

/*
 * Lays the flags that were given over @options, such as a finding's own. Another kernel drops the
 * old one's vmlinux.
 */
void guest_flags_apply(const struct guest_flags *guest, struct vm_options *options);

#define ANY_NUMBER SIZE_MAX

struct usage {
	const char *synopsis; /* what follows "perfidy COMMAND" */
	const char *about; /* whole lines */
	const char *examples; /* whole lines, not indented */
	const struct flag *flags; /* may be NULL; one of these hides a guest flag of its name */
	struct guest_flags *guest; /* NULL if the command boots no guest */
	const char *operand; /* what errors call a missing operand: "PROGRAM" */
	size_t min_operands, max_operands;
};

struct operands {
	char **list;
	size_t count;
};

/* Gives 0 or -EINVAL. On --help it prints the help and ends the process. @operands may be NULL. */
int options_parse(const struct usage *usage, int argc, char **argv, struct operands *operands);

/* Prints @document on standard output and releases it. See also harness/base/json.h. */
void output_json(json_t *document);

/* Turns a command's result into the exit status; 125 if standard output could not be written. */
int output_finish(int result);

#endif
