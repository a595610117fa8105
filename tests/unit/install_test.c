/* The real "make install", into a staging folder. tests/install runs a campaign from one. */
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "tests/support/cli.h"

#define MAKE "env -u MAKEFLAGS make -s B=\"$BUILD\" DESTDIR=\"$STAGE\" PREFIX=/opt/p "
#define PREFIX "\"$STAGE\"/opt/p"

/* Gives what a bash @script prints, until the next call. The script must succeed. */
static const char *shell(const char *script)
{
	static char output[1 << 16];
	FILE *in;

	setenv("SCRIPT", script, true);
	in = popen("bash -e -o pipefail -c \"$SCRIPT\"", "r");
	output[fread(output, 1, sizeof(output) - 1, in)] = '\0';
	if (pclose(in))
		fail_msg("%s\nfailed, after printing:\n%s", script, output);
	return output;
}

static int install(void **state)
{
	AUTO_FREE char *above = runtime_path("..");
	AUTO_FREE char *build = realpath(above, NULL);
	AUTO_FREE char *here = realpath(".", NULL);
	AUTO_FREE char *inside = xasprintf("%s/", here);

	(void)state;
	/* make tells targets apart by their spelling. */
	setenv("BUILD", build + (starts_with(build, inside) ? strlen(inside) : 0), true);
	setenv("STAGE", scratch_path("a stage"), true);
	return system("umask 077 && " MAKE "install");
}

static void it_runs_from_anywhere_for_anyone(void **state)
{
	(void)state;
	assert_string_equal(shell("cd / && " PREFIX "/bin/perfidy --version"),
			    "perfidy " PERFIDY_VERSION "\n");
	assert_string_equal(shell("find " PREFIX " ! -perm -o=r -o -xtype l -o -lname '/*'"), "");
	shell("diff -r corpus " PREFIX "/lib/perfidy/corpus");
	shell("test -x " PREFIX "/share/perfidy/scripts/../build/perfidy");
}

static const char *complete(const char *words)
{
	AUTO_FREE char *script = xasprintf(
		"PATH=" PREFIX "/bin:$PATH; . " PREFIX "/share/bash-completion/completions/perfidy;"
		"COMP_WORDS=(perfidy %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
		"_perfidy perfidy \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\";"
		"echo \"${COMPREPLY[*]} \"",
		words);

	return shell(script);
}

static void check_flags(const char *command)
{
	const char *help = strstr(PERFIDY(command, "--help").out, "\nFlags:\n") + 1;
	AUTO_FREE char *flags = xmemdup(help, (strstr(help, "\n\n") ?: strchr(help, 0)) - help);
	AUTO_FREE char *script = xasprintf("sed -n '/^.SS perfidy %s$/,/^.S[SH]/p' " PREFIX
					   "/share/man/man1/perfidy.1 | sed 's/\\\\-/-/g'",
					   command);
	AUTO_FREE char *manual = xstrdup(shell(script));
	AUTO_FREE char *words = xasprintf("%s --", command);
	AUTO_FREE char *offered = xstrdup(complete(words));
	char *rest = flags;

	assert_contains(manual, command);
	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *flag = strstr(line, "--");
		int length = flag ? strcspn(flag, " ") : 0;
		AUTO_FREE char *word = xasprintf("%.*s ", length, flag ?: "");
		AUTO_FREE char *entry = xasprintf("%.*s\\fI", length, flag ?: "");

		if (!flag || !strcmp(word, "--help "))
			continue;
		assert_contains(offered, word);
		assert_contains(manual, entry);
	}
}

static void manual_and_completion_agree_with_help(void **state)
{
	AUTO_FREE char *commands = xstrdup(complete("help ''"));
	char *rest;

	(void)state;
	assert_contains(commands, "fuzz run status report triage ");
	for (char *name = strtok_r(commands, " \n", &rest); name; name = strtok_r(0, " \n", &rest))
		check_flags(name);
}

static void check_values(const char *words, const char *command)
{
	AUTO_FREE char *values = xstrdup(complete(words));
	const char *help = PERFIDY(command, "--help").out;
	char *rest, *value = strtok_r(values, " \n", &rest);

	assert_non_null(value);
	for (; value; value = strtok_r(NULL, " \n", &rest))
		assert_contains(help, value);
}

static void values_complete(void **state)
{
	(void)state;
	check_values("fuzz --accel ''", "fuzz");
	check_values("fuzz --engine ''", "fuzz");
	check_values("fetch ''", "fetch");
	assert_string_equal(complete("run --accel = e"), "exact \n");
	assert_string_equal(complete("sta"), "status \n");
	assert_string_equal(complete("run --kernel bz"), " \n");
}

static void uninstall_removes_only_its_own(void **state)
{
	(void)state;
	shell("touch " PREFIX "/bin/other && " MAKE "uninstall");
	assert_string_equal(shell("find \"$STAGE\" ! -type d -printf '%f\\n'"), "other\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_runs_from_anywhere_for_anyone),
		cmocka_unit_test(manual_and_completion_agree_with_help),
		cmocka_unit_test(values_complete),
		cmocka_unit_test(uninstall_removes_only_its_own),
	};

	return cmocka_run_group_tests(tests, install, NULL);
}
