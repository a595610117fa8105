/* The oracle on Debian's real kernels: the seeds, the founding cases and the known defects. */
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/harness.h"
#include "harness/oracle/known.h"
#include "tests/support/cli.h"

static struct harness *harness;
static struct program program;
static struct outcome outcome;

static int boot(void **state)
{
	return harness_open(&(struct vm_options){ .kernel = *state }, &harness);
}

static int shut_down(void **state)
{
	(void)state;
	harness_close(harness);
	return 0;
}

static const struct verdict *run(const char *path)
{
	const struct violation *violation;

	assert_int_equal(program_load(path, &program), 0);
	assert_int_equal(harness_run(harness, &program, NULL, &outcome), 0);
	violation = verdict_first_new(&outcome.verdict);
	if (violation)
		fail_msg("%s, step %d: %s: expected %s, seen %s", path, violation->step + 1,
			 violation->check, violation->expected, violation->seen);
	return &outcome.verdict;
}

static void seeds_have_no_new_findings_and_use_every_rule(void **state)
{
	struct path_list seeds = { 0 };
	struct tally tally = { 0 };

	(void)state;
	assert_int_equal(folder_list("corpus/seeds", PROGRAM_SUFFIX, &seeds), 0);
	for (size_t i = 0; i < seeds.count; i++)
		tally_add(&tally, &run(seeds.paths[i])->tally);
	for (int rule = 0; rule < NR_RULES; rule++)
		assert_int_not_equal(tally.judged[rule], 0);
	path_list_free(&seeds);
}

static void founding_cases_are_judged_by_their_rules(void **state)
{
	static const struct {
		const char *name;
		enum rule rule;
	} cases[] = {
		{ "1-return-probe-filtering", RULE_SCOPE },
		{ "2-sample-data-before-bpf", RULE_BPF },
		{ "3-text-pokes", RULE_TEXTPOKE },
		{ "4-inherit-and-bpf-reads", RULE_BPF },
		{ "5-precise-callchains", RULE_CALLCHAIN },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *path = xasprintf("corpus/seeds/founding-%s.prog", cases[i].name);

		assert_int_not_equal(run(path)->tally.judged[cases[i].rule], 0);
	}
}

static bool shows(const struct known_entry *entry)
{
	const struct verdict *verdict = run(entry->defect.path);

	for (unsigned int i = 0; i < verdict->count; i++) {
		if (!strcmp(verdict->violations[i].known->title, entry->defect.title))
			return true;
	}
	return false;
}

/* On a kernel outside a defect's versions, its program would fail as a new finding. */
static void known_defects_show_as_themselves(void **state)
{
	unsigned int version = harness_facts(harness)->version, shown = 0;
	struct known_list known = { 0 };

	(void)state;
	assert_int_equal(known_load(&known, "corpus/known"), 0);
	for (const struct known_entry *entry = known.entries; entry < known.entries + known.count;
	     entry++) {
		if (shows(entry))
			shown++;
		else if (version >= entry->first_version && version <= entry->last_version)
			print_message("skipped: %s does not have %s\n",
				      harness_facts(harness)->release, entry->defect.path);
	}
	assert_in_range(shown, known.count / 2, known.count);
	known_free(&known);
}

static void run_repeats_its_digests(void **state)
{
	static const char timer[] = "corpus/seeds/timer-callchains.prog";
	static const char leak[] = "corpus/known/uretprobe-bpf-leak.prog";
	struct cli_result result = PERFIDY("run", "--json", timer, leak, timer, leak);
	const char *digests[4], *title, *rule;
	json_t *runs = cli_json(result);

	(void)state;
	assert_status(result, 1);
	for (int i = 0; i < 4; i++)
		digests[i] = json_string_value(json_object_get(json_array_get(runs, i), "digest"));
	assert_string_equal(digests[0], digests[2]);
	assert_string_equal(digests[1], digests[3]);
	assert_string_not_equal(digests[0], digests[1]);
	assert_int_equal(json_unpack(json_array_get(runs, 1), "{s:[{s:s, s:s}!]}", "findings",
				     "title", &title, "rule", &rule),
			 0);
	assert_string_equal(rule, "bpf");
	assert_contains(title, "outside its scope");
	json_decref(runs);
}

static void run_shows_steps_and_names_a_typo(void **state)
{
	const char *good = scratch_file(
		"good.prog", "perfidy 1\nopen e0 type=uprobe\na0: hit push count=3\nread e0\n");
	const char *bad = scratch_file("bad.prog", "perfidy 1\n\nopen e0 inherrit\n");
	struct cli_result result = PERFIDY("run", good);

	(void)state;
	assert_status(result, 0);
	assert_contains(result.out, "read e0\n       got 3\n");
	result = PERFIDY("run", good, bad);
	assert_status(result, 2);
	assert_contains(result.err, "bad.prog:3:9: expected a field of \"open\"");
}

#define ON_KERNEL(test, kernel)                                    \
	{                                                          \
#test " on " kernel, test, boot, shut_down, kernel \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_KERNEL(seeds_have_no_new_findings_and_use_every_rule, "6.12"),
		ON_KERNEL(seeds_have_no_new_findings_and_use_every_rule, "6.1"),
		ON_KERNEL(founding_cases_are_judged_by_their_rules, "6.12"),
		ON_KERNEL(known_defects_show_as_themselves, "6.12"),
		ON_KERNEL(known_defects_show_as_themselves, "6.1"),
		cmocka_unit_test(run_repeats_its_digests),
		cmocka_unit_test(run_shows_steps_and_names_a_typo),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
