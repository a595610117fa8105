/* One subcommand of perfidy. Each lives in the file of its name. */
#ifndef PERFIDY_CLI_COMMAND_H
#define PERFIDY_CLI_COMMAND_H

struct command {
	const char *name;
	const char *summary; /* one line for "perfidy --help" */
	/* argv[0] is the command's name. Returns an enum exit_status, or a negative errno. */
	int (*main)(int argc, char **argv);
};

#endif
