#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "harness/program/names_file.h"
#include "triage/vmlinux.h"

#define MAX_FLAGS 48
#define MAX_GUEST_CPUS 8
#define MAX_SECONDS 1e9
#define LONG_CODE 256 /* getopt gives this plus the flag's index, or the flag's letter */

struct parser {
	const char *command;
	struct flag flags[MAX_FLAGS];
	bool seen[MAX_FLAGS];
	size_t count;
	/* Targets of the flags that this file adds. */
	bool help;
	uint64_t cpus;
	int accel;
	const char *names;
};

static const char *const accel_names[] = {
	[ACCEL_EXACT] = "exact",
	[ACCEL_TCG] = "tcg",
	[ACCEL_KVM] = "kvm",
	NULL,
};

static void add_flags(struct parser *parser, const struct flag *flags)
{
	for (const struct flag *flag = flags; flag && flag->name; flag++) {
		bool hidden = false;

		for (size_t i = 0; i < parser->count; i++)
			hidden |= !strcmp(parser->flags[i].name, flag->name);
		if (!hidden && parser->count < MAX_FLAGS)
			parser->flags[parser->count++] = *flag;
	}
}

static void add_guest_flags(struct parser *parser, struct guest_flags *guest)
{
	const struct flag flags[] = {
		{ "kernel", 0, "FILE", "bzImage, vmlinux or fetched release (default: 6.12)",
		  .string = &guest->options.kernel, .given = &guest->given.kernel },
		{ "vmlinux", 0, "FILE", "the kernel's debug information, for files and lines",
		  .string = &guest->options.vmlinux, .given = &guest->given.vmlinux },
		{ "append", 0, "ARGS", "more arguments for the kernel's command line",
		  .string = &guest->options.append, .given = &guest->given.append },
		{ "cpus", 0, "N", "virtual CPUs (default: 1)", .number = &parser->cpus, .min = 1,
		  .max = MAX_GUEST_CPUS, .given = &guest->given.cpus },
		{ "accel", 0, "MODE", "exact (deterministic; the default), tcg or kvm",
		  .choice = &parser->accel, .choices = accel_names, .given = &guest->given.accel },
		{ "names", 0, "FILE", "attr bits and ioctls that are newer than perfidy",
		  .string = &parser->names },
		{ "qemu", 0, "PATH", "the QEMU to run (default: qemu-system-x86_64)",
		  .string = &guest->options.qemu, .given = &guest->given.qemu },
		{ 0 },
	};

	add_flags(parser, flags);
}

void guest_flags_apply(const struct guest_flags *guest, struct vm_options *options)
{
	if (guest->given.kernel)
		options->kernel = guest->options.kernel;
	if (guest->given.kernel || guest->given.vmlinux)
		options->vmlinux = guest->options.vmlinux;
	if (guest->given.append)
		options->append = guest->options.append;
	if (guest->given.cpus)
		options->cpus = guest->options.cpus;
	if (guest->given.accel)
		options->accel = guest->options.accel;
	if (guest->given.qemu)
		options->qemu = guest->options.qemu;
}

static void print_help(const struct parser *parser, const struct usage *usage)
{
	printf("Usage: perfidy %s %s\n\n", parser->command, usage->synopsis ?: "");
	if (usage->about)
		printf("%s%s\n", usage->about, ends_with(usage->about, "\n") ? "" : "\n");
	puts("Flags:");
	for (const struct flag *flag = parser->flags; flag < parser->flags + parser->count;
	     flag++) {
		int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");

		width += printf("--%s %s", flag->name, flag->boolean ? "" : flag->value ?: "VALUE");
		printf("%*s%s\n", MAX(24 - width, 1), "", flag->help);
	}
	if (usage->examples)
		puts("\nExamples:");
	for (const char *line = usage->examples; line && *line;) {
		int length = strcspn(line, "\n");

		printf("  %.*s\n", length, line);
		line += length + !!line[length];
	}
}

static int parse_number(const struct flag *flag, const char *text)
{
	uint64_t max = flag->max ?: UINT64_MAX, number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || errno || number < flag->min || number > max)
		return log_error(EINVAL,
				 "--%s: expected a whole number from %" PRIu64 " to %" PRIu64
				 ", not \"%s\"",
				 flag->name, flag->min, max, text);
	*flag->number = number;
	return 0;
}

/* Gives 0 for text that is no duration. */
static double seconds_in(const char *text)
{
	static const char units[] = "smhd";
	static const double unit_seconds[] = { 1, 60, 3600, 86400 };
	double total = 0;

	while (*text) {
		size_t digits = strspn(text, "0123456789.");
		const char *unit;
		char *end;
		double amount = strtod(text, &end);

		if (!digits || end != text + digits)
			return 0;
		if (!*end) /* "90" is seconds, but "1h30" could be anything */
			return total ? 0 : amount;
		unit = strchr(units, tolower((unsigned char)*end));
		if (!unit)
			return 0;
		total += amount * unit_seconds[unit - units];
		text = end + 1;
	}
	return total;
}

static int parse_duration(const struct flag *flag, const char *text)
{
	double seconds = seconds_in(text);

	if (seconds <= 0 || seconds > MAX_SECONDS)
		return log_error(EINVAL,
				 "--%s: expected a duration such as 90s, 5m, 8h or 2d, not \"%s\"",
				 flag->name, text);
	*flag->seconds = seconds;
	return 0;
}

static int parse_choice(const struct flag *flag, const char *text)
{
	AUTO_FREE char *expected = NULL;

	for (int i = 0; flag->choices[i]; i++) {
		AUTO_FREE char *before = expected;
		const char *separator = flag->choices[i + 1] ? ", " : " or ";

		expected = xasprintf("%s%s%s", before ?: "", i ? separator : "", flag->choices[i]);
		if (!strcasecmp(text, flag->choices[i])) {
			*flag->choice = i;
			return 0;
		}
	}
	return log_error(EINVAL, "--%s: expected %s, not \"%s\"", flag->name, expected, text);
}

static int set_flag(const struct flag *flag, const char *text)
{
	if (flag->given)
		*flag->given = true;
	if (flag->number)
		return parse_number(flag, text);
	if (flag->seconds)
		return parse_duration(flag, text);
	if (flag->choice)
		return parse_choice(flag, text);
	if (flag->boolean)
		*flag->boolean = true;
	else if (flag->string)
		*flag->string = text;
	else if (flag->strings->count < ARRAY_SIZE(flag->strings->list))
		flag->strings->list[flag->strings->count++] = text;
	else
		return log_error(EINVAL, "--%s: given more than %zu times", flag->name,
				 flag->strings->count);
	return 0;
}

static const struct flag *flag_of_code(const struct parser *parser, int code)
{
	for (size_t i = 0; code && i < parser->count; i++) {
		if (code == parser->flags[i].letter || code == LONG_CODE + (int)i)
			return &parser->flags[i];
	}
	return NULL;
}

/* Explains why getopt_long() refused @word. */
static int refuse(const struct parser *parser, const char *word)
{
	const struct flag *flag = flag_of_code(parser, optopt);

	if (flag)
		return log_error(EINVAL, "--%s %s", flag->name,
				 flag->boolean ? "takes no value" : "needs a value");
	return log_error(EINVAL, "unknown flag \"%s\"; see \"perfidy help %s\"",
			 optopt ? (char[]){ '-', optopt, '\0' } : word, parser->command);
}

/* getopt_long() accepts any unique start of a name, which a later release's flag could break. */
static const char *abbreviation(const struct flag *flag, char **argv)
{
	const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];

	return strcspn(word + 2, "=") == strlen(flag->name) ? NULL : word;
}

static int read_flags(struct parser *parser, int argc, char **argv)
{
	struct option options[MAX_FLAGS + 1] = { 0 };
	char letters[2 * MAX_FLAGS + 1] = "", *next = letters;
	int code, error = 0;

	for (size_t i = 0; i < parser->count; i++) {
		const struct flag *flag = &parser->flags[i];

		options[i] = (struct option){ flag->name, !flag->boolean, NULL, LONG_CODE + i };
		if (flag->letter)
			next += sprintf(next, flag->boolean ? "%c" : "%c:", flag->letter);
	}
	optind = opterr = 0;
	while (!error && (code = getopt_long(argc, argv, letters, options, NULL)) != -1) {
		const struct flag *flag = flag_of_code(parser, code);

		if (!flag)
			return refuse(parser, argv[optind - 1]);
		if (code >= LONG_CODE && abbreviation(flag, argv))
			return log_error(EINVAL, "unknown flag \"%s\"; did you mean --%s?",
					 abbreviation(flag, argv), flag->name);
		parser->seen[flag - parser->flags] = true;
		error = set_flag(flag, optarg);
	}
	return error;
}

static int check_complete(const struct parser *parser, const struct usage *usage,
			  const struct operands *operands)
{
	for (size_t i = 0; i < parser->count; i++) {
		if (parser->flags[i].required && !parser->seen[i])
			return log_error(EINVAL, "missing --%s %s; see \"perfidy help %s\"",
					 parser->flags[i].name, parser->flags[i].value ?: "VALUE",
					 parser->command);
	}
	if (operands->count < usage->min_operands)
		return log_error(EINVAL, "missing %s; see \"perfidy help %s\"",
				 usage->operand ?: "argument", parser->command);
	if (operands->count > usage->max_operands)
		return log_error(EINVAL, "unexpected argument \"%s\"; see \"perfidy help %s\"",
				 operands->list[usage->max_operands], parser->command);
	return 0;
}

/* It is first read when a finding is written, which may be hours away. */
static int check_vmlinux(const struct guest_flags *guest)
{
	struct vmlinux vmlinux;
	int error;

	if (!guest || !guest->given.vmlinux)
		return 0;
	error = vmlinux_open(&vmlinux, guest->options.vmlinux);
	vmlinux_close(&vmlinux);
	return error;
}

/* Through the environment, they reach the processes that a command starts. */
static int declare_names(const char *path)
{
	AUTO_FREE char *absolute = path ? realpath(path, NULL) : NULL;

	if (path)
		setenv(NAMES_VARIABLE, absolute ?: path, true);
	return names_load();
}

int options_parse(const struct usage *usage, int argc, char **argv, struct operands *operands)
{
	struct parser parser = { .command = argv[0] };
	const struct flag help[] = {
		{ "help", 'h', .help = "show this text", .boolean = &parser.help },
		{ 0 },
	};
	struct operands rest;
	int error;

	add_flags(&parser, usage->flags);
	if (usage->guest)
		add_guest_flags(&parser, usage->guest);
	add_flags(&parser, help);
	error = read_flags(&parser, argc, argv);
	if (error)
		return error;
	if (parser.help) {
		print_help(&parser, usage);
		exit(output_finish(EXIT_CLEAN));
	}
	if (usage->guest && usage->guest->given.cpus)
		usage->guest->options.cpus = parser.cpus;
	if (usage->guest && usage->guest->given.accel)
		usage->guest->options.accel = parser.accel;
	rest = (struct operands){ argv + optind, argc - optind };
	if (operands)
		*operands = rest;
	return check_complete(&parser, usage, &rest) ?:
		       check_vmlinux(usage->guest)   ?:
						       declare_names(parser.names);
}

void output_json(json_t *document)
{
	json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	putchar('\n');
	json_decref(document);
}

int output_finish(int result)
{
	if (fflush(stdout))
		result = log_errno("standard output");
	else if (ferror(stdout))
		result = log_error(EIO, "standard output: a write failed");
	return result < 0 ? (int)exit_status_of(result) : result;
}
