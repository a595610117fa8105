/* The oracle on Debian's real kernels: the seeds, the founding cases and the known defects. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/conflicts.h"
#include "harness/oracle/oracle.h"
#include "harness/vm/image.h"
#include "tests/support/cli.h"

static struct harness *harness;
static struct program program;
static struct outcome outcome;

static int boot(void **state)
{
	/* On 6.18 any program that hits nop5 twice shows this, which campaigns report as new. */
	setenv("PERFIDY_KNOWN", "tests/data/cases/nop5-red-zone.prog", true);
	return harness_open(&(struct vm_options){ .kernel = *state }, &harness);
}

static int shut_down(void **state)
{
	(void)state;
	harness_close(harness);
	return 0;
}

static const struct verdict *run_loaded(const char *path)
{
	const struct run_options settled = { .settle = true };
	const struct violation *violation;

	assert_int_equal(harness_run(harness, &program, &settled, &outcome), 0);
	violation = verdict_first_new(&outcome.verdict);
	if (violation)
		fail_msg("%s, step %d: %s: expected %s, seen %s", path, violation->step + 1,
			 violation->check, violation->expected, violation->seen);
	return &outcome.verdict;
}

static const struct verdict *run(const char *path)
{
	assert_int_equal(program_load(path, &program), 0);
	return run_loaded(path);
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

static void seeds_meet_no_known_defect(void **state)
{
	struct path_list seeds = { 0 };

	(void)state;
	assert_int_equal(folder_list("corpus/seeds", PROGRAM_SUFFIX, &seeds), 0);
	for (size_t i = 0; i < seeds.count; i++) {
		if (run(seeds.paths[i])->count)
			fail_msg("%s is not clean", seeds.paths[i]);
	}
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

/* With no other entry to take the credit. */
static bool last_run_shows(const struct known_entry *entry)
{
	const struct known_list alone = { .entries = (struct known_entry *)entry, .count = 1 };
	static struct verdict verdict;
	bool shown = false;

	oracle_judge(&outcome.evidence, harness_facts(harness), &alone, &verdict, NULL);
	for (unsigned int i = 0; i < verdict.count; i++)
		shown |= verdict.violations[i].likeness.standing != STANDING_NONE;
	return shown;
}

static bool shows(const struct known_entry *entry, bool fresh)
{
	if (fresh)
		harness_end_epoch(harness);
	run(entry->defect.path);
	return last_run_shows(entry);
}

/* A witness's switch point names an instruction of one build, so each conflict stands in for it. */
static bool shows_at_some_conflict(const struct known_entry *entry)
{
	AUTO_FREE struct conflict *conflicts = NULL;
	static struct program unheld;
	size_t count;

	known_witness(entry, &unheld);
	for_each_step(step, &unheld)
		step_clear_switch(step);
	program_copy(&program, &unheld);
	run_loaded(entry->defect.path);
	conflicts = conflicts_find(&unheld, &outcome, &count);
	for (size_t i = 0; i < count && !last_run_shows(entry); i++) {
		program_copy(&program, &unheld);
		conflict_aim(&conflicts[i], harness, false, &program);
		run_loaded(entry->defect.path);
	}
	return last_run_shows(entry);
}

static bool shows_on_two_cpus(const struct known_entry *entry, void **state)
{
	struct harness *first = harness;
	bool shown;

	assert_int_equal(
		harness_open(&(struct vm_options){ .kernel = *state, .cpus = 2 }, &harness), 0);
	shown = shows(entry, true) ||
		(strstr(entry->text, " switch=") && shows_at_some_conflict(entry));
	harness_close(harness);
	harness = first;
	return shown;
}

/* The version of Debian's package, as the guest gives every 6.1.y as "6.1.0-N". */
static char *package_version(const char *kernel)
{
	AUTO_FREE char *path = kernel_fetched_path(kernel), *image = realpath(path, NULL);

	assert_non_null(image);
	return xstrdup(basename(dirname(image)));
}

/* A defect that is gone means a blind oracle, until its entry records the fix. */
static void kernels_have_the_defects_that_their_entries_say(void **state)
{
	AUTO_FREE char *release = package_version(*state);
	struct known_list *known = harness_known(harness);
	/* A restore for each witness is slow, so on the other kernels it is a second try. */
	bool always_fresh = !strcmp(*state, "6.12");
	unsigned int wrong = 0;

	if (!always_fresh)
		known->measure = NULL;
	for (const struct known_entry *entry = known->entries;
	     entry < known->entries + known->count; entry++) {
		/* tests/pmu runs those that need the modelled PMU. */
		bool expected = known_was_seen_on(entry, release) &&
				!known_is_fixed(entry, release) &&
				!strstr(entry->text, "type=PERF_TYPE_HARDWARE");

		if (strstr(entry->defect.title, "migrate") || strstr(entry->text, " switch=") ?
			    shows_on_two_cpus(entry, state) == expected :
			    (!always_fresh && shows(entry, false) == expected) ||
				    shows(entry, true) == expected)
			continue;
		print_message("%s %s on %s; see its \"seen-on\" and \"fixed-in\"\n", entry->name,
			      expected ? "does not show" : "shows", release);
		wrong++;
	}
	assert_int_equal(wrong, 0);
}

static void assert_last_call_gives(const char *path, int error)
{
	const struct verdict *verdict = run(path);
	const struct fate *last = &verdict->fates[program.count - 1];

	assert_int_equal(last->kind, error ? FATE_FAILED : FATE_SUCCEEDED);
	assert_int_equal(last->error, error);
	assert_int_equal(verdict->tally.not_judged[RULE_CONTRACT], 0);
}

static void filters_need_privilege_from_6_12_123(void **state)
{
	AUTO_FREE char *version = package_version(*state);
	bool is_guarded = strverscmp(version, "6.12.123") >= 0;

	assert_last_call_gives("tests/data/programs/unprivileged-filter.prog",
			       is_guarded ? EACCES : 0);
	assert_last_call_gives("tests/data/programs/unprivileged-string-filter.prog",
			       is_guarded ? EPERM : 0);
}

static void deliberate_changes_raise_no_alarm(void **state)
{
	bool is_new = !strcmp(*state, "7.3");

	assert_last_call_gives("tests/data/programs/mmap-after-set-output.prog",
			       is_new ? EBUSY : 0);
	assert_int_equal(run("tests/data/programs/unknown-attr-bit.prog")->fates[0].error,
			 is_new ? 0 : EINVAL);
}

/* Each of these has an answer that looks wrong, and is right. */
static void sound_answers_raise_no_alarm(void **state)
{
	struct path_list programs = { 0 };

	(void)state;
	assert_int_equal(folder_list("tests/data/programs/sound", PROGRAM_SUFFIX, &programs), 0);
	for (size_t i = 0; i < programs.count; i++)
		run(programs.paths[i]);
	assert_int_not_equal(programs.count, 0);
	path_list_free(&programs);
	assert_status(PERFIDY("run", "--kernel", "7.3", "--cpus", "2",
			      "tests/data/programs/timer-after-hotplug.prog",
			      "tests/data/programs/enabled-as-exec-removes.prog"),
		      0);
}

static void a_watchpoint_that_qemu_may_echo_has_no_exact_count(void **state)
{
	const char *path = "tests/data/programs/watchpoint-echoes-on-cpu1.prog";

	assert_int_equal(harness_open(&(struct vm_options){ .kernel = "7.3", .cpus = 2 }, &harness),
			 0);
	assert_int_equal(run(path)->tally.reads_tight, 0);
	program.steps->cpu = 0;
	assert_int_equal(run_loaded(path)->tally.reads_tight, 1);
	shut_down(state);
}

/* Together these spin for over a second, which would make the scheduler preempt the actors. */
static void busy_programs_in_a_row_raise_no_alarm(void **state)
{
	(void)state;
	assert_int_equal(program_load("tests/data/programs/busy-actors.prog", &program), 0);
	for (int i = 0; i < 6; i++) {
		assert_int_equal(harness_run(harness, &program, NULL, &outcome), 0);
		assert_int_equal(outcome.verdict.count, 0);
	}
}

static void the_trampolines_mapping_has_a_cause(void **state)
{
	const struct verdict *verdict = run("tests/data/programs/nop5-trampoline.prog");
	(void)state;
	for_each_violation(violation, verdict)
		assert_non_null(strstr(violation->check, "red zone"));
	assert_non_null(memmem(outcome.reply, outcome.reply_size, "[uprobes-", 9));
}

static void consequences_of_a_defect_are_known(void **state)
{
	(void)state;
	assert_int_not_equal(run("tests/data/programs/throttled-by-two-samples.prog")->count, 0);
	assert_int_not_equal(run("tests/data/programs/missed-hit-moves-sample.prog")->count, 0);
	assert_int_not_equal(run("tests/data/programs/extra-sample-in-shared-ring.prog")->count, 0);
	assert_int_not_equal(run("tests/data/programs/leaked-output-in-shared-ring.prog")->count,
			     0);
}

static void a_count_that_a_defect_throttles_is_known(void **state)
{
	(void)state;
	assert_int_not_equal(run("tests/data/programs/throttled-by-two-samples.prog")->count, 0);
}

/* 6.12.122 has the defect but not its two warnings. */
static void one_defect_with_two_warnings_is_one_finding(void **state)
{
	static const char warns[] = "corpus/known/cgroup-switch-warns.prog";
	struct cli_result result = PERFIDY("run", "--json", "--kernel", "6.18.15", warns);
	json_t *document = cli_json(result);
	const char *title;
	int known;

	(void)state;
	assert_int_equal(json_unpack(document, "[{s:[{s:s, s:b}!]}]", "findings", "title", &title,
				     "known", &known),
			 0);
	assert_true(known);
	assert_contains(title, "all software events stop");
	json_decref(document);
	result = PERFIDY("compare", "--json", "--kernel", "6.12", "--kernel", "6.18.15", warns);
	document = cli_json(result);
	assert_status(result, 0);
	assert_int_equal(json_unpack(document, "{s:[!], s:[!]}", "fixed", "new"), 0);
	json_decref(document);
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
		ON_KERNEL(seeds_have_no_new_findings_and_use_every_rule, "7.3"),
		ON_KERNEL(seeds_have_no_new_findings_and_use_every_rule, "6.18.15"),
		ON_KERNEL(seeds_meet_no_known_defect, "6.12"),
		ON_KERNEL(seeds_meet_no_known_defect, "7.3"),
		ON_KERNEL(founding_cases_are_judged_by_their_rules, "6.12"),
		ON_KERNEL(kernels_have_the_defects_that_their_entries_say, "6.12"),
		ON_KERNEL(kernels_have_the_defects_that_their_entries_say, "6.1"),
		ON_KERNEL(kernels_have_the_defects_that_their_entries_say, "6.18.15"),
		ON_KERNEL(kernels_have_the_defects_that_their_entries_say, "7.3"),
		ON_KERNEL(deliberate_changes_raise_no_alarm, "6.12"),
		ON_KERNEL(deliberate_changes_raise_no_alarm, "7.3"),
		ON_KERNEL(filters_need_privilege_from_6_12_123, "6.12"),
		ON_KERNEL(filters_need_privilege_from_6_12_123, "6.12.122"),
		ON_KERNEL(sound_answers_raise_no_alarm, "7.3"),
		ON_KERNEL(busy_programs_in_a_row_raise_no_alarm, "7.3"),
		ON_KERNEL(the_trampolines_mapping_has_a_cause, "6.18.15"),
		ON_KERNEL(consequences_of_a_defect_are_known, "6.12"),
		ON_KERNEL(a_count_that_a_defect_throttles_is_known, "7.3"),
		cmocka_unit_test(one_defect_with_two_warnings_is_one_finding),
		cmocka_unit_test(a_watchpoint_that_qemu_may_echo_has_no_exact_count),
		cmocka_unit_test(run_repeats_its_digests),
		cmocka_unit_test(run_shows_steps_and_names_a_typo),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
