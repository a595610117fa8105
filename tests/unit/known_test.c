/* Known defects: their files, when they excuse a violation, and the manual's table of them. */
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "tests/support/cli.h"
#include "tests/support/recording.h"

/* The recording "leak", of Linux 6.12.122, breaks this check, as this variant predicts. */
#define LEAK "bpf: program ran for a process outside its scope"
#define BY_TITLE "# known: " LEAK " (uretprobe)\n"
#define BY_VARIANT "# known: a leak\n# variant: uretprobe-runs-for-all\n"

static enum presence answer;
static unsigned int questions;

static enum presence measure(const struct known_entry *entry, void *context)
{
	(void)entry;
	(void)context;
	questions++;
	return answer;
}

static int load_text(struct known_list *known, const char *comments)
{
	AUTO_FREE char *text = xasprintf("perfidy 1\n%s", comments);

	return known_load(known, scratch_file("own.prog", text));
}

static enum known_standing standing_with(const char *entry, const char *more)
{
	AUTO_FREE char *comments = xasprintf("%s%s", entry, more);
	struct known_list known = { .measure = measure };
	const struct verdict *verdict;
	enum known_standing standing;

	assert_int_equal(load_text(&known, comments), 0);
	verdict = recording_judge(recording_load("leak"), &known);
	standing = verdict->violations[0].likeness.standing;
	assert_int_equal(verdict->count, 1);
	assert_int_equal(!!verdict_first_new(verdict),
			 standing != STANDING_PRESENT && standing != STANDING_ASSUMED);
	known_free(&known);
	return standing;
}

static void the_witness_decides_and_versions_only_stand_in(void **state)
{
	static const struct {
		const char *lines;
		enum presence presence;
		enum known_standing standing;
	} cases[] = {
		{ "", PRESENCE_PRESENT, STANDING_PRESENT },
		{ "", PRESENCE_ABSENT, STANDING_ABSENT },
		{ "", PRESENCE_UNKNOWN, STANDING_ASSUMED },
		{ "# kernels: 6.12\n", PRESENCE_ABSENT, STANDING_ABSENT },
		{ "# kernels: 6.18-\n", PRESENCE_PRESENT, STANDING_PRESENT },
		{ "# kernels: 6.18-\n", PRESENCE_UNKNOWN, STANDING_UNEXPECTED },
		{ "# kernels: -6.11\n", PRESENCE_PRESENT, STANDING_RELAPSED },
		{ "# fixed-in: 6.13\n", PRESENCE_PRESENT, STANDING_PRESENT },
		{ "# fixed-in: 6.13, 6.12.100\n", PRESENCE_PRESENT, STANDING_RELAPSED },
		{ "# fixed-in: 6.10\n", PRESENCE_UNKNOWN, STANDING_UNEXPECTED },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		answer = cases[i].presence;
		assert_int_equal(standing_with(BY_TITLE, cases[i].lines), cases[i].standing);
		assert_int_equal(standing_with(BY_VARIANT, cases[i].lines), cases[i].standing);
	}
}

static void an_entry_excuses_only_the_checks_that_it_names(void **state)
{
	(void)state;
	answer = PRESENCE_PRESENT;
	assert_int_equal(standing_with(BY_VARIANT, "# excuses: " LEAK "\n"), STANDING_PRESENT);
	assert_int_equal(standing_with(BY_VARIANT, "# excuses: bpf: *\n"), STANDING_PRESENT);
	assert_int_equal(standing_with("# known: a leak (uretprobe)\n", "# excuses: bpf: *\n"),
			 STANDING_PRESENT);
	questions = 0;
	assert_int_equal(standing_with(BY_VARIANT, "# excuses: count: *\n"), STANDING_NONE);
	assert_int_equal(standing_with("# known: a leak (inherit)\n", "# excuses: bpf: *\n"),
			 STANDING_NONE);
	assert_int_equal(questions, 0);
}

static void a_report_is_excused_only_under_its_variants_precondition(void **state)
{
	static const char report[] =
		"------------[ cut here ]------------\n"
		"WARNING: CPU: 0 PID: 1 at kernel/events/core.c:1 ctx_sched_in+0x1/0x2\n"
		"---[ end trace 0000000000000000 ]---\n";
	struct known_list known = { 0 };
	struct recording *recording;

	(void)state;
	assert_int_equal(load_text(&known,
				   BY_VARIANT "# excuses: bpf: *\n"
					      "# excuses: console: WARNING in ctx_sched_in\n"),
			 0);
	recording = recording_load("leak");
	recording->console = report;
	assert_null(verdict_first_new(recording_judge(recording, &known)));
	assert_int_equal(recording->verdict.count, 2);
	recording = recording_load("reads");
	recording->console = report;
	assert_non_null(verdict_first_new(recording_judge(recording, &known)));
	known_free(&known);
}

static void a_consequence_is_excused_only_after_its_cause(void **state)
{
	AUTO_FREE struct verdict *verdict = xzalloc(sizeof(*verdict));
	const struct program *program = &recording_load("leak")->program;
	struct known_list known = { 0 };

	(void)state;
	assert_int_equal(
		load_text(&known, "# known: a\n# excuses: read: *\n# then-excuses: count: *\n"), 0);
	verdict->violations[0] = (struct violation){ .rule = RULE_COUNT, .step = 1 };
	verdict->violations[1] = (struct violation){ .rule = RULE_COUNT, .step = 2 };
	verdict->violations[2] = (struct violation){ .rule = RULE_READ, .step = 2 };
	verdict->count = 3;
	known_match(&known, "6.12", program, 0, verdict);
	assert_null(verdict->violations[0].known);
	assert_non_null(verdict->violations[1].known);
	known_free(&known);
}

static void a_stored_relapse_does_not_become_known(void **state)
{
	struct known_list known = { 0 };
	struct recording *recording = recording_load("leak");
	struct violation violation = recording_judge(recording, &known)->violations[0];

	(void)state;
	assert_int_equal(load_text(&known, BY_TITLE), 0);
	assert_non_null(known_by_title(&known, "6.12.1", &violation, &recording->program));
	known_mark(known.entries, STANDING_RELAPSED, &violation);
	assert_null(known_by_title(&known, "6.12.1", &violation, &recording->program));
	known_free(&known);
}

static void a_stable_fix_holds_for_its_own_series(void **state)
{
	static const struct {
		const char *release;
		bool is_fixed;
	} cases[] = {
		{ "6.12.68+deb12-cloud-amd64", false },
		{ "6.12.69", true },
		{ "6.13.100", false },
		{ "6.1.0-40-cloud-amd64", false },
		{ "6.19.0-rc3+", false },
		{ "6.19.0", true },
		{ "7.0.0-rc1", true },
		{ "", false },
	};
	struct known_list known = { 0 };

	(void)state;
	assert_int_equal(load_text(&known, "# known: a\n# fixed-in: 6.19, 6.12.69, 6.1.160\n"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(known_is_fixed(known.entries, cases[i].release),
				 cases[i].is_fixed);
	known_free(&known);
}

static void bad_lines_are_named(void **state)
{
	static const char *const lines[] = {
		"fixed-in: soon", "fixed-in: 6.1.",   "fixed-in: 6.1,", "seen-on: 6",
		"status: odd",	  "excuses: nothing", "if-silent: yes", "same-cause-as:",
	};
	struct known_list known = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		AUTO_FREE char *comments = xasprintf("# known: a\n# %s\n", lines[i]);

		assert_int_equal(load_text(&known, comments), -EINVAL);
		assert_contains(log_last(), "own.prog:3: expected");
		known_free(&known);
	}
	assert_int_equal(load_text(&known, "# known: a\n# same-cause-as: own\n"), -EINVAL);
	known_free(&known);
}

/* Users' files hold these names. */
static void released_variant_names_still_load(void **state)
{
	char names[] =
		"uretprobe-runs-for-all no-read-at-exit fork-rereads-string "
		"dropped-sample-notifies "
		"no-sigio-at-watermark shared-sample-data empty-stack-dump-overruns "
		"uprobe-waits-for-exec two-samples-after-period kprobe-unwinds-from-next "
		"swapped-uprobe-misses foreign-sibling-waits sideband-list-incomplete "
		"cgroup-time-includes-gap inherit-stat-mixes-events huge-stack-dump-wraps "
		"child-exit-detaches-prog fork-needs-privilege throttled-task-clock-gains "
		"output-reuses-callchain remap-unbalances-semaphore group-read-drops-lost "
		"wakeup-events-is-signed wakeups-ignore-state task-rewinds-cgroup-time "
		"cgroup-switch-stalls-pmu exiting-stack-dump-overruns sampling-takes-the-cpu "
		"output-reuses-helpers-callchain cgroup-clock-stays-off cpu-context-stays-off "
		"kernel-breakpoint-stops-fork modify-stops-halfway orphan-ignores-enable";
	struct known_list known = { 0 };

	(void)state;
	for (char *rest = names, *name; (name = strsep(&rest, " "));) {
		AUTO_FREE char *comments = xasprintf("# known: a\n# variant: %s\n", name);

		assert_int_equal(load_text(&known, comments), 0);
	}
	assert_int_equal(known.count, 34);
	known_free(&known);
}

static void shipped_entries_are_complete(void **state)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	struct known_list known = { 0 };

	(void)state;
	assert_int_equal(known_load(&known, "corpus/known"), 0);
	for (const struct known_entry *entry = known.entries; entry < known.entries + known.count;
	     entry++) {
		known_witness(entry, program);
		/* None of Debian's kernels can inject a failure, or has lockdep. */
		if (!strstr(entry->text, "\n# cause: ") ||
		    (!entry->seen_on.count && !strstr(entry->text, " fail=") &&
		     !strstr(entry->text, "lockdep")) ||
		    !(entry->same_cause_as || strstr(entry->text, "\n# status: ")) ||
		    (entry->variant != NONE ? !entry->excuses.count :
					      !known_covers(entry, program)))
			fail_msg("%s lacks a cause, status, kernel, check or feature",
				 entry->defect.path);
		for (size_t i = 0; i < entry->seen_on.count; i++)
			assert_false(known_is_fixed(entry, entry->seen_on.items[i]));
	}
	known_free(&known);
}

static void print_list(FILE *out, const struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		fprintf(out, "%s%s", i ? ", " : " ", list->items[i]);
	fputs(" |", out);
}

static void print_row(FILE *out, const struct known_entry *entry)
{
	const struct known_defect *defect = &entry->defect;

	fprintf(out, "| [%s](../%s) | %s |", defect->title, defect->path,
		entry->same_cause_as ? "same cause" :
		defect->disputed     ? "disputed" :
		defect->arguable     ? "arguable" :
				       "undisputed");
	print_list(out, &entry->seen_on);
	print_list(out, &entry->fixed_in);
	for (size_t i = 0; i < entry->fix_commits.count; i++)
		fprintf(out, " `%.12s`", entry->fix_commits.items[i]);
	for (size_t i = 0; i < entry->public_reports.count; i++)
		fprintf(out, " [report](%s)", entry->public_reports.items[i]);
	fputs(" |\n", out);
}

static void the_manual_lists_what_the_entries_say(void **state)
{
	AUTO_FREE char *manual = NULL, *table = NULL;
	struct known_list known = { 0 };
	size_t size;
	FILE *out = open_memstream(&table, &size);

	(void)state;
	assert_int_equal(known_load(&known, "corpus/known"), 0);
	fputs("| Defect | Status | Seen on | Fixed in | Fix and report |\n|---|---|---|---|---|\n",
	      out);
	for (size_t i = 0; i < known.count; i++) {
		if (known.entries[i].same_cause_as)
			continue;
		print_row(out, &known.entries[i]);
		for (size_t other = 0; other < known.count; other++) {
			if (!strcmp(known.entries[other].same_cause_as ?: "",
				    known.entries[i].name))
				print_row(out, &known.entries[other]);
		}
	}
	fputc('\n', out);
	fclose(out);
	known_free(&known);
	assert_int_equal(file_read("docs/findings.md", 1 << 20, &manual, NULL), 0);
	if (strstr(manual, table))
		return;
	fputs(table, stdout);
	fail_msg("docs/findings.md must hold the table above");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_witness_decides_and_versions_only_stand_in),
		cmocka_unit_test(an_entry_excuses_only_the_checks_that_it_names),
		cmocka_unit_test(a_report_is_excused_only_under_its_variants_precondition),
		cmocka_unit_test(a_consequence_is_excused_only_after_its_cause),
		cmocka_unit_test(a_stored_relapse_does_not_become_known),
		cmocka_unit_test(a_stable_fix_holds_for_its_own_series),
		cmocka_unit_test(bad_lines_are_named),
		cmocka_unit_test(released_variant_names_still_load),
		cmocka_unit_test(shipped_entries_are_complete),
		cmocka_unit_test(the_manual_lists_what_the_entries_say),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
