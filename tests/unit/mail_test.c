/* The mail of a finding. "git send-email" gets it with --dry-run only. */
#include "triage/mail.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/process.h"
#include "tests/support/cli.h"

#define REPRODUCER "int main(void);\n"
#define STEPS                                                                      \
	"perfidy 1\nopen e0 type=uprobe inherit\nopen e1 type=PERF_TYPE_SOFTWARE " \
	"config=PERF_COUNT_SW_DUMMY\na0: fork "                                    \
	"a1\na1: hit push count=3\nread e0\n"

static struct finding *finding;
static char *mail;

static void make_finding(const char *steps, struct violation violation)
{
	struct epoch_entry entry = { (char *)steps };

	finding_free(finding);
	finding = xzalloc(sizeof(*finding));
	finding->guest = (struct finding_guest){ { .kernel = xstrdup("/none"), .cpus = 1 },
						 xstrdup("6.12.90+deb12"),
						 .qemu_version = xstrdup("7.2 (Debian)") };
	example_copy(&finding->minimal,
		     &(struct example){ &entry, 1, violation, .endings = "ok ok ok ok ok" });
	finding->minimized = finding->complete = true;
	finding_describe(finding);
}

static void sketch_lost_hits(void)
{
	make_finding(STEPS,
		     (struct violation){
			     RULE_COUNT, "wrong counter value", .step = 4, .expected = "3",
			     .seen = "0", .promise = "Hits count.",
			     .claim = { { MEASURE_DATA, 4, .size = 8 }, .low = 3, .high = 3 } });
}

/* Gives the number of lines above the reproducer. */
static int write_mail(const char *tree)
{
	int lines = 0;

	free(mail);
	assert_int_equal(mail_write(finding, REPRODUCER, tree, &mail), 0);
	assert_true(ends_with(mail, "\n\n" REPRODUCER));
	for (const char *line = mail; *line; line = strchr(line, '\n') + 1, lines++) {
		if (strcspn(line, "\n") > 72)
			fail_msg("a line is too long in:\n%s", mail);
	}
	for (const char *at = mail; *at; at++)
		assert_true(*at == '\n' || (*at >= ' ' && *at <= '~'));
	return lines - 1;
}

static void it_speaks_of_the_kernel_alone(void **state)
{
	(void)state;
	sketch_lost_hits();
	assert_true(write_mail(NULL) <= 25);
	assert_true(starts_with(
		mail, "Subject: [BUG] uprobes: wrong counter value with uprobe, inherit\n"));
	assert_contains(mail, "  The uprobe event's count:\n    expected: 3\n    seen:     0\n");
	assert_contains(mail, "Bad:     6.12.90\nGood:    none known\n");
	assert_contains(mail, "CONFIG_UPROBE_EVENTS=y");
	assert_contains(mail, "has not\nbeen run");
	assert_lacks(mail, " a0");
	assert_lacks(mail, " e0");
	assert_lacks(mail, "regzbot");
	assert_int_equal(output_check(&mail_output, scratch_file("again.eml", mail)), 0);
}

static void a_regression_is_told_to_regzbot_unless_it_is_private(void **state)
{
	(void)state;
	sketch_lost_hits();
	versions_add(&finding->versions, "6.1.195")->result = VERSION_GOOD;
	versions_add(&finding->versions, "6.12.74")->result = VERSION_GOOD;
	versions_add(&finding->versions, "6.12.75")->result = VERSION_UNTESTED;
	versions_add(&finding->versions, "6.12.77")->result = VERSION_BAD;
	write_mail(NULL);
	assert_contains(mail, "Bad:     6.12.77, 6.12.90\nGood:    6.1.195, 6.12.74\n");
	assert_contains(mail, "\n\n#regzbot introduced: v6.12.74..v6.12.77\n\n");

	finding->memory_safety = true;
	write_mail(NULL);
	assert_contains(mail, "\nTo: security@kernel.org\n");
	assert_lacks(mail, "regzbot");
}

static void each_known_defect_has_a_short_subject_of_its_own(void **state)
{
	struct known_list known = { 0 };

	(void)state;
	assert_int_equal(known_load(&known, "corpus/known"), 0);
	for (const struct known_entry *entry = known.entries; entry < known.entries + known.count;
	     entry++) {
		struct violation violation = { RULE_COUNT, "a check" };
		AUTO_FREE char *fix = xasprintf("kernel/fixes/%s.fix", entry->proof ?: "");

		known_mark(entry, STANDING_PRESENT, &violation);
		make_finding(entry->text, violation);
		write_mail(NULL);
		assert_non_null(entry->file);
		if (entry->subject &&
		    !memmem(mail, strcspn(mail, "\n"), entry->subject, strlen(entry->subject)))
			fail_msg("the subject does not fit one line:\n%s", mail);
		assert_int_equal(file_exists(fix), !!strstr(mail, "confirmed by a trial fix"));
		assert_int_equal(file_exists(fix), !!entry->proof);
	}
	known_free(&known);
}

/* It stands in for the kernel's script, which needs a whole tree. */
static const char *tree_with_maintainers(void)
{
	const char *tree = scratch_folder();
	AUTO_FREE char *scripts = xasprintf("%s/scripts", tree),
		       *path = xasprintf("%s/get_maintainer.pl", scripts);
	static const char script[] =
		"print \"@ARGV\" =~ /--no-m/ ? \"list\\@example.invalid\\nBcc: x\\@y\\n\" : "
		"\"one\\@example.invalid\\ntwo\\@example.invalid\\n\";\n";

	assert_int_equal(folder_make(scripts) ?: file_write(path, script, strlen(script)), 0);
	return tree;
}

static void git_accepts_it_with_its_recipients(void **state)
{
	const char *argv[] = { "git",
			       "-C",
			       scratch_folder(),
			       "-c",
			       "sendemail.from=me@example.invalid",
			       "send-email",
			       "--dry-run",
			       "--confirm=never",
			       NULL,
			       NULL };
	AUTO_FREE char *output = NULL;

	(void)state;
	make_finding(STEPS, (struct violation){ RULE_COUNT,
						"a wording that is much too long for any subject, "
						"\xff\033 and then goes on for a while",
						.expected = "\n.\r", .seen = "\033[2J" });
	write_mail(tree_with_maintainers());
	assert_contains(
		mail, "\nTo: one@example.invalid, two@example.invalid\nCc: list@example.invalid\n");
	assert_lacks(mail, "Bcc");
	argv[ARRAY_SIZE(argv) - 2] = scratch_file("bug.eml", mail);
	assert_int_equal(process_output(argv, NULL, &output), 0);
	assert_contains(output, "RCPT TO:<list@example.invalid>");
	assert_contains(output, "Result: OK");

	finding->memory_safety = true;
	write_mail(tree_with_maintainers());
	assert_contains(mail,
			"\nTo: security@kernel.org, one@example.invalid, two@example.invalid\nX-");
	free(mail);
	assert_int_equal(mail_write(finding, REPRODUCER, scratch_folder(), &mail), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_speaks_of_the_kernel_alone),
		cmocka_unit_test(a_regression_is_told_to_regzbot_unless_it_is_private),
		cmocka_unit_test(each_known_defect_has_a_short_subject_of_its_own),
		cmocka_unit_test(git_accepts_it_with_its_recipients),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	finding_free(finding);
	free(mail);
	return failures;
}
