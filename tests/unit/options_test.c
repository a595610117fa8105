/* The command line as a whole, and the layer that each command parses its flags with. */
#include <string.h>

#include "cli/options.c" /* NOLINT(bugprone-suspicious-include): cli/ is in no library */
#include "harness/base/json.h"
#include "tests/support/cli.h"

struct parsed {
	int error;
	bool quiet;
	const char *output;
	struct flag_strings tags;
	uint64_t jobs;
	double seconds;
	struct guest_flags guest;
	size_t operands;
};

static struct parsed parse(char **argv)
{
	struct parsed parsed = { .jobs = 1 };
	const struct flag flags[] = {
		{ "quiet", 'q', .boolean = &parsed.quiet },
		{ "output", 'o', "DIR", .string = &parsed.output, .required = true },
		{ "tag", .strings = &parsed.tags },
		{ "jobs", .number = &parsed.jobs, .min = 1, .max = 64 },
		{ "time", .seconds = &parsed.seconds },
		{ 0 },
	};
	const struct usage usage = { .flags = flags, .guest = &parsed.guest, .max_operands = 1 };
	struct operands operands = { 0 };
	int argc = 0;

	while (argv[argc])
		argc++;
	parsed.error = options_parse(&usage, argc, argv, &operands);
	parsed.operands = operands.count;
	return parsed;
}

#define PARSE(...) parse((char *[]){ "test", "-o", "out", __VA_ARGS__, NULL })

static void flags_fill_their_targets(void **state)
{
	struct parsed parsed = PARSE("a.prog", "-q", "--tag=a", "--tag", "b", "--jobs", "010");

	(void)state;
	assert_int_equal(parsed.error, 0);
	assert_true(parsed.quiet && parsed.jobs == 10 && parsed.operands == 1);
	assert_string_equal(parsed.output, "out");
	assert_int_equal(parsed.tags.count, 2);
	assert_string_equal(parsed.tags.list[1], "b");
	assert_int_equal(PARSE("-q").jobs, 1);
}

static void durations_take_units(void **state)
{
	(void)state;
	assert_int_equal(PARSE("--time", "90").seconds, 90);
	assert_int_equal(PARSE("--time", "90s").seconds, 90);
	assert_int_equal(PARSE("--time", "1.5m").seconds, 90);
	assert_int_equal(PARSE("--time", "1H30m").seconds, 5400);
	assert_int_equal(PARSE("--time", "2d").seconds, 172800);
}

static void bad_values_are_refused(void **state)
{
	static char *const words[] = { "--time=",      "--time=0",   "--time=-5s", "--time=5ms",
				       "--time=1h30",  "--time=1e3", "--time=nan", "--jobs=0",
				       "--jobs=65",    "--jobs=-1",  "--jobs=2x",  "--jobs=",
				       "--accel=fast", "--cpus=0",   "--quiet=1",  "--what",
				       "-x",	       "--kernel" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		assert_int_equal(PARSE(words[i]).error, -EINVAL);
	assert_int_equal(PARSE("one", "two").error, -EINVAL);
	assert_int_equal(parse((char *[]){ "test", NULL }).error, -EINVAL);
}

static void only_given_guest_flags_override(void **state)
{
	struct vm_options own = { "old", "old.debug", "quiet", .cpus = 2, .accel = ACCEL_TCG };
	struct parsed parsed = PARSE("--accel", "exact", "--append", "");

	(void)state;
	guest_flags_apply(&parsed.guest, &own);
	assert_true(own.accel == ACCEL_EXACT && own.cpus == 2 && !*own.append);
	assert_string_equal(own.vmlinux, "old.debug");
	parsed = PARSE("--kernel", "new", "--cpus", "1");
	guest_flags_apply(&parsed.guest, &own);
	assert_true(!strcmp(own.kernel, "new") && !own.vmlinux && own.cpus == 1);
}

static void every_command_has_help_with_examples(void **state)
{
	struct cli_result help = PERFIDY("--help");
	const char *line = strstr(help.out, "Commands:\n");

	(void)state;
	assert_status(help, EXIT_CLEAN);
	assert_contains(line, "  triage ");
	while (line = strchr(line, '\n') + 1, *line == ' ') {
		AUTO_FREE char *name = xmemdup(line + 2, strcspn(line + 2, " "));
		AUTO_FREE char *example = xasprintf("perfidy %s", name);
		struct cli_result result = PERFIDY("help", name);

		assert_status(result, EXIT_CLEAN);
		assert_contains(strstr(result.out, "Examples:\n") ?: "", example);
	}
	assert_string_equal(PERFIDY("triage", "-h").out, PERFIDY("help", "triage").out);
	assert_string_equal(PERFIDY("--version").out, "perfidy " PERFIDY_VERSION "\n");
}

static void assert_usage_error(struct cli_result result, const char *message)
{
	assert_status(result, EXIT_USAGE);
	assert_contains(result.err, message);
	assert_string_equal(result.out, "");
}

static void mistakes_are_named(void **state)
{
	(void)state;
	assert_usage_error(PERFIDY(NULL), "Usage: perfidy COMMAND");
	assert_usage_error(PERFIDY("fuz"), "unknown command \"fuz\"");
	assert_usage_error(PERFIDY("help", "fuz"), "unknown command \"fuz\"");
	assert_usage_error(PERFIDY("triage", "--what"), "unknown flag \"--what\"");
	assert_usage_error(PERFIDY("triage", "--junit"), "--junit needs a value");
	/* An abbreviation would stop working once a later release adds a flag like it. */
	assert_usage_error(PERFIDY("triage", "--vm", "x"), "unknown flag \"--vm\"");
	assert_usage_error(PERFIDY("triage", "--js"), "unknown flag \"--js\"");
}

static void a_failed_write_is_an_error(void **state)
{
	struct cli_streams full = { .out = "/dev/full" };

	(void)state;
	assert_status(cli_wait(cli_start(full, CLI_ARGS("--version"))), EXIT_UNTESTED);
	assert_status(cli_wait(cli_start(full, CLI_ARGS("triage", "--help"))), EXIT_UNTESTED);
}

#define BAD "\xef\xbf\xbd"

static void any_bytes_make_a_json_string(void **state)
{
	static const char bytes[] =
		"a\0\xc3\xa9\xc0\x80\xed\xa0\x80\xf0\x9f\x90\xa7\xf4\x90\xe2\x82";
	json_t *string = json_from_bytes(bytes, sizeof(bytes) - 1);

	(void)state;
	assert_string_equal(json_string_value(string), "a" BAD "\xc3\xa9" BAD BAD BAD BAD BAD
						       "\xf0\x9f\x90\xa7" BAD BAD BAD BAD);
	assert_true(json_is_null(json_from_text(NULL)));
	json_decref(string);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flags_fill_their_targets),
		cmocka_unit_test(durations_take_units),
		cmocka_unit_test(bad_values_are_refused),
		cmocka_unit_test(only_given_guest_flags_override),
		cmocka_unit_test(every_command_has_help_with_examples),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(a_failed_write_is_an_error),
		cmocka_unit_test(any_bytes_make_a_json_string),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
