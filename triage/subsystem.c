#include "triage/subsystem.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/base/process.h"
#include "harness/program/features.h"

#define CORE "kernel/events/core.c"
#define SCRIPT "scripts/get_maintainer.pl"

/* By the start of a path. The first match counts. */
static const char *const prefixes[][2] = {
	{ "kernel/events/uprobes.c", "uprobes" },
	{ "kernel/events/hw_breakpoint.c", "perf/hw_breakpoint" },
	{ "kernel/events/", "perf/core" },
	{ "kernel/trace/bpf_trace.c", "bpf" },
	{ "kernel/trace/trace_uprobe.c", "tracing/uprobes" },
	{ "kernel/trace/trace_kprobe.c", "tracing/kprobes" },
	{ "kernel/trace/trace_fprobe.c", "tracing/fprobe" },
	{ "kernel/trace/", "tracing" },
	{ "kernel/bpf/", "bpf" },
	{ "kernel/kprobes.c", "kprobes" },
	{ "arch/x86/kernel/uprobes.c", "uprobes/x86" },
	{ "arch/x86/kernel/kprobes/", "x86/kprobes" },
	{ "arch/x86/", "perf/x86" },
};

/* By a feature that the minimal program has kept. The first match counts. */
static const char *const files[][2] = {
	{ "BPF", "kernel/trace/bpf_trace.c" },
	{ "PERF_TYPE_HARDWARE", "arch/x86/events/core.c" },
	{ "IOC_SET_FILTER", "kernel/trace/trace_events_filter.c" },
	{ "fprobe", "kernel/trace/trace_fprobe.c" },
	{ "uprobe, tracefs", "kernel/trace/trace_uprobe.c" },
	{ "uprobe", "kernel/events/uprobes.c" },
	{ "kprobe", "kernel/trace/trace_kprobe.c" },
	{ "eprobe", "kernel/trace/trace_eprobe.c" },
};

static char *file_in_report(const char *console)
{
	regmatch_t match[3];
	regex_t pattern;
	char *file = NULL;

	regcomp(&pattern, "(WARNING:[^\n]*|BUG at) ((arch|kernel)/[a-z0-9_/]+[.]c):[0-9]",
		REG_EXTENDED);
	if (!regexec(&pattern, console, ARRAY_SIZE(match), match, 0))
		file = xmemdup(console + match[2].rm_so, match[2].rm_eo - match[2].rm_so);
	regfree(&pattern);
	return file;
}

char *subsystem_file(const struct example *example, const struct known_entry *entry)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	AUTO_FREE char *features = NULL;
	char *file = xstrdup(entry ? entry->file : NULL);

	if (!file && example->violation.rule == RULE_CONSOLE)
		file = file_in_report(example->console);
	example_program(example, program);
	features = program_features(program);
	for (size_t i = 0; !file && i < ARRAY_SIZE(files); i++)
		file = xstrdup(features_include(features, files[i][0]) ? files[i][1] : NULL);
	return file ?: xstrdup(CORE);
}

const char *subsystem_prefix(const char *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (starts_with(file, prefixes[i][0]))
			return prefixes[i][1];
	}
	return "perf";
}

static bool is_an_address(const char *line)
{
	for (const char *at = line; *at; at++) {
		if (*at <= ' ' || *at > '~' || strchr(",;<>\"", *at))
			return false;
	}
	return strchr(line, '@');
}

/* Prints a header with an address on each line, after @first if that is not NULL. */
static int print_header(FILE *out, const char *name, const char *first, const char *tree,
			const char *file, const char *const roles[2])
{
	const char *const argv[] = { "perl",	 SCRIPT,
				     "--no-n",	 "--no-rolestats",
				     "--no-git", "--no-git-fallback",
				     roles[0],	 roles[1],
				     "-f",	 file,
				     NULL };
	AUTO_FREE char *output = NULL;
	int status = process_output(argv, tree, &output);
	size_t column = 0;

	if (status)
		return status < 0 ? status :
				    log_error(EINVAL, "%s/" SCRIPT " fails for %s", tree, file);
	if (first)
		column = fprintf(out, "%s: %s", name, first);
	for (char *rest = output, *line; (line = strsep(&rest, "\n"));) {
		if (!is_an_address(line))
			continue;
		if (column && column + strlen(line) + strlen(", ,") > MAIL_WIDTH)
			column = fprintf(out, ",\n") - 2;
		else
			column += fprintf(out, "%s%s", column ? "" : name, column ? "," : ":");
		column += fprintf(out, " %s", line);
	}
	fputs(column ? "\n" : "", out);
	return 0;
}

int subsystem_recipients(const char *tree, const char *file, bool is_private, char **lines)
{
	static const char *const maintainers[] = { "--no-r", "--no-l" }, *const others[] = {
		"--no-m", "--l"
	};
	AUTO_FREE char *script = xasprintf("%s/" SCRIPT, tree),
		       *path = xasprintf("%s/%s", tree, file);
	size_t size;
	FILE *out;
	int error;

	*lines = NULL;
	if (!file_exists(script))
		return log_error(EINVAL, "%s: not a Linux source tree, as it has no " SCRIPT, tree);
	file = file_exists(path) ? file : CORE;
	out = open_memstream(lines, &size);
	error = print_header(out, "To", is_private ? SECURITY_ADDRESS : NULL, tree, file,
			     maintainers);
	if (!error && !is_private)
		error = print_header(out, "Cc", NULL, tree, file, others);
	fclose(out);
	return error;
}
