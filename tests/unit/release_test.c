/* What release 0.1.0 stored and offered, held against this build with no guest. */
#include "tests/support/release.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/oracle/known.h"
#include "harness/program/encode.h"
#include "harness/program/features.h"
#include "harness/vm/machine.h"
#include "triage/repeats.h"

/* Linux has since named some bits, and so they are written. They mean what they did. */
static void check_renamed(const char *stored, const char *ours, const char *features)
{
	AUTO_FREE char *old_features =
		xstrdup(strstr(stored, "# features: ") + strlen("# features: "));

	*strchr(old_features, '\n') = '\0';
	assert_true(features_include(features, old_features));
	assert_string_equal(strstr(ours, "# request: "), strstr(stored, "# request: "));
}

/*
 * A corpus names an input by its text, a title is made of its features, and a stored guest reads
 * its request. The facts are such as that guest gives, silent on all that was added later.
 */
static void programs_keep_their_text_features_and_request(void **state)
{
	AUTO_FREE char *text = release_text("programs.txt"), *survey = release_text("facts.txt");
	AUTO_FREE char *symbols = release_text("kallsyms.txt");
	struct facts *facts = facts_parse(survey, symbols);
	static struct program program;
	int count = 0;

	(void)state;
	for (char *stored = text, *end; (end = strstr(stored, "\n\n")); stored = end + 2, count++) {
		AUTO_FREE char *printed = NULL, *features = NULL, *ours = NULL;
		AUTO_FREE void *request = NULL;
		struct parse_error error;
		size_t size;

		end[1] = '\0';
		if (!program_parse(stored, strlen(stored), &program, &error))
			fail_msg("%u:%u: %s\n%s", error.line, error.column, error.message, stored);
		printed = program_text(&program);
		features = program_features(&program);
		request = program_encode(&program, facts, &size);
		ours = xasprintf("%s# features: %s\n# request: %zu %016" PRIx64 "\n", printed,
				 features, size, XXH3_64bits(request, size));
		if (strstr(stored, " beyond=") || strstr(stored, " aux_action=") ||
		    strstr(stored, " __reserved_1="))
			check_renamed(stored, ours, features);
		else
			assert_string_equal(ours, stored);
	}
	assert_int_equal(count, 192);
	facts_free(facts);
}

/* They decide a stored finding's digest. */
static void the_boot_arguments_stay(void **state)
{
	AUTO_FREE char *stored = release_text("boot-arguments.txt");
	AUTO_FREE char *ours = machine_boot_arguments(&(struct vm_options){ .cpus = 1 });

	(void)state;
	*strchr(stored, '\n') = '\0';
	assert_string_equal(ours, stored);
}

/* A finding is known by the wording of its check, so a reworded check must keep the old as well. */
static void every_check_keeps_its_wording(void **state)
{
	AUTO_FREE char *checks = release_text("checks.txt"), *path = runtime_path("perfidy");
	AUTO_FREE char *command = NULL;
	size_t size, missing = 0;

	(void)state;
	assert_int_equal(file_read(path, 1 << 30, &command, &size), 0);
	for_each_line(check, checks) {
		if (!memmem(command, size, check, strlen(check) + 1) && ++missing)
			print_error("no check says \"%s\"\n", check);
	}
	assert_int_equal(missing, 0);
}

static void rules_keep_their_names_and_kinds(void **state)
{
	AUTO_FREE char *names = release_text("rules.txt");

	(void)state;
	for_each_line(name, names) {
		int found = 0;

		for (int rule = 0; rule < NR_RULES; rule++)
			found += !strcmp(rule_names[rule], name);
		if (found != 1)
			fail_msg("%d rules are called %s", found, name);
	}
	/* A rule that is added after these two must not be taken for one of them. */
	for (int rule = 0; rule < NR_RULES; rule++)
		assert_int_equal(is_due_for_audit(&(struct violation){ .rule = rule }, 8),
				 rule != RULE_CONSOLE && rule != RULE_HANG);
}

static void a_users_known_defects_load_with_any_variant(void **state)
{
	AUTO_FREE char *names = release_text("variants.txt");
	struct known_list known = { 0 };

	(void)state;
	for_each_line(name, names) {
		AUTO_FREE char *text = xasprintf(
			"perfidy 1\n# known: my %s\n# variant: %s\n# kernels: 6.1-\n", name, name);

		assert_int_equal(known_load(&known, scratch_file("mine.prog", text)), 0);
	}
	assert_int_equal(known.count, 34);
	assert_int_equal(known_load(&known, RELEASE_DATA "/known"), 0);
	assert_int_equal(known.count, 37);
	known_free(&known);
}

static void every_flag_is_still_offered(void **state)
{
	AUTO_FREE char *lines = release_text("flags.txt");

	(void)state;
	for_each_line(line, lines) {
		struct cli_result result = PERFIDY(strsep(&line, " "), "--help");

		assert_status(result, EXIT_CLEAN);
		for (const char *flag; (flag = strsep(&line, " "));) {
			AUTO_FREE char *entry =
				xasprintf(" %s%c", flag, flag[1] == '-' ? ' ' : ',');

			assert_contains(strstr(result.out, "\nFlags:\n"), entry);
		}
	}
}

static void every_make_target_is_still_there(void **state)
{
	(void)state;
	assert_int_equal(system("! env -u MAKEFLAGS make -qp libraries | sed -n 's/^.PHONY://p' | "
				"tr ' ' '\\n' | grep -vxFf - " RELEASE_DATA "/targets.txt"),
			 0);
}

static void findings_open_whole_with_their_titles(void **state)
{
	AUTO_FREE char *lines = release_text("titles.txt");
	const char *campaign = release_campaign("campaign"), *saved = release_campaign("saved");

	(void)state;
	for_each_line(line, lines) {
		const char *folder = strcmp(strsep(&line, " "), "saved") ? campaign : saved;
		AUTO_FREE char *path = xasprintf("%s/findings/%s", folder, strsep(&line, " "));
		bool minimized = !strcmp(strsep(&line, " "), "minimized");
		struct finding *finding;

		assert_int_equal(finding_load(path, &finding), 0);
		assert_string_equal(finding->title, line);
		assert_int_equal(finding->minimized, minimized);
		assert_true(finding->original.epoch_count && finding->original.digest);
		finding_free(finding);
		assert_contains(PERFIDY("triage", folder).out, line);
		assert_contains(PERFIDY("repro", path).out, "int main(");
	}
}

static void the_campaign_opens_with_its_totals(void **state)
{
	const char *campaign = release_campaign("campaign");
	struct cli_result result = PERFIDY("status", "--json", campaign);
	const char *const totals[] = { "runs",	   "corpus",	     "edges",  "opens",
				       "findings", "known_findings", "release" };
	json_t *ours = cli_json(result),
	       *stored = json_load_file(RELEASE_DATA "/status.json", 0, NULL);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
		if (!json_equal(json_object_get(ours, totals[i]),
				json_object_get(stored, totals[i])))
			fail_msg("%s has changed:\n%s", totals[i], result.out);
	}
	json_decref(ours);
	json_decref(stored);
	assert_released_keys("status", result);
	assert_released_keys("triage", PERFIDY("triage", "--json", campaign));
	assert_released_keys("triage-log",
			     PERFIDY("triage", "--json", "tests/data/logs/warn-panic.log"));
	assert_status(PERFIDY("report", campaign), EXIT_CLEAN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(programs_keep_their_text_features_and_request),
		cmocka_unit_test(the_boot_arguments_stay),
		cmocka_unit_test(every_check_keeps_its_wording),
		cmocka_unit_test(rules_keep_their_names_and_kinds),
		cmocka_unit_test(a_users_known_defects_load_with_any_variant),
		cmocka_unit_test(every_flag_is_still_offered),
		cmocka_unit_test(every_make_target_is_still_there),
		cmocka_unit_test(findings_open_whole_with_their_titles),
		cmocka_unit_test(the_campaign_opens_with_its_totals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
