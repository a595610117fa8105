#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"

extern const struct command check_command;
extern const struct command fuzz_command;
extern const struct command run_command;
extern const struct command status_command;
extern const struct command report_command;
extern const struct command triage_command;
extern const struct command replay_command;
extern const struct command minimize_command;
extern const struct command repro_command;
extern const struct command versions_command;
extern const struct command mail_command;
extern const struct command compare_command;
extern const struct command fetch_command;
extern const struct command doctor_command;

static const struct command *const commands[] = {
	&check_command,	 &fuzz_command,	   &run_command,      &status_command, &report_command,
	&triage_command, &replay_command,  &minimize_command, &repro_command,  &versions_command,
	&mail_command,	 &compare_command, &fetch_command,    &doctor_command,
};

static void print_help(FILE *out)
{
	fputs("Usage: perfidy COMMAND [FLAG...] [ARGUMENT...]\n"
	      "\n"
	      "Find where Linux's perf_event subsystem crashes or gives a wrong answer.\n"
	      "Programs run only in a QEMU guest, never on this machine's kernel.\n"
	      "\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
	}
	fputs("\n"
	      "Examples:\n"
	      "  perfidy check -o verdict --tree ~/linux --base HEAD~\n"
	      "  perfidy fetch\n"
	      "  perfidy fuzz -o campaign --time 5m\n"
	      "  perfidy fuzz -o mine --time 8h --kernel arch/x86/boot/bzImage\n"
	      "  perfidy triage campaign\n"
	      "  dmesg | perfidy triage\n"
	      "\n"
	      "Exit status: 0 clean, 1 a finding, 2 bad usage or input, 125 could not test.\n"
	      "\"perfidy help COMMAND\" describes a command; \"perfidy --version\" names this "
	      "release.\n",
	      out);
}

static int run(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i]->name, argv[0]))
			return commands[i]->main(argc, argv);
	}
	return log_error(EINVAL, "unknown %s \"%s\"; see \"perfidy --help\"",
			 argv[0][0] == '-' ? "flag" : "command", argv[0]);
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[0], "--version")) {
		puts("perfidy " PERFIDY_VERSION);
		return EXIT_CLEAN;
	}
	if (!asks_for_help(argv[0]))
		return run(argc, argv);
	if (argc > 1 && !asks_for_help(argv[1]))
		return run(2, (char *[]){ argv[1], "--help", NULL });
	print_help(stdout);
	return EXIT_CLEAN;
}

/*
 * The next file to be opened would take the number of a closed stream, and get its output. Each
 * stand-in is open the wrong way round, so that using the stream still fails.
 */
static void hold_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
	}
}

int main(int argc, char **argv)
{
	hold_closed_streams();
	return output_finish(dispatch(argc - 1, argv + 1));
}
