#include "triage/store.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/program/wire.h"
#include "tests/support/release.h"
#include "triage/report.h"
#include "triage/save.h"

#define OPEN "perfidy 1\nopen e0 pid=a0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY "

static struct finding *make_finding(enum rule rule, const char *check, const char *attr)
{
	AUTO_FREE char *text = xasprintf(OPEN "%s\nread e0\n", attr);
	struct epoch_entry epoch[] = { { OPEN "\n" }, { text, true } };
	struct example example = {
		epoch,
		ARRAY_SIZE(epoch),
		{ rule, .step = 1, .expected = "3", .seen = "\033[2J", .promise = "A promise.",
		  .claim = { { MEASURE_DATA, 1, .size = 8 }, .low = INT64_MIN, .high = 3 } },
		.console = "\xff garbage\n",
		.endings = "ok ok",
		.digest = UINT64_MAX,
	};
	struct finding *finding = xzalloc(sizeof(*finding));

	snprintf(example.violation.check, sizeof(example.violation.check), "%s", check);
	finding->guest = (struct finding_guest){
		{ xstrdup("/boot/k"), .qemu = xstrdup("qemu"), .cpus = 1,
		  .initramfs = xstrdup(scratch_file("initramfs", "an initramfs")) },
		xstrdup("6.12"),
		xstrdup("1234"),
		xstrdup("QEMU 7"),
		WIRE_VERSION,
	};
	example_copy(&finding->original, &example);
	finding_describe(finding);
	return finding;
}

/* As if minimizing had found nothing to cut. */
static void finish(struct finding *finding, const char *symptom)
{
	example_copy(&finding->minimal, &finding->original);
	finding->minimized = finding->complete = true;
	finding->variant = xstrdup(finding->features);
	if (symptom)
		*ARRAY_APPEND(finding->symptoms, finding->symptom_count) = xstrdup(symptom);
	finding_describe(finding);
}

static void add(const char *campaign, enum rule rule, const char *check, const char *attr,
		const char *symptom)
{
	struct finding *finding = make_finding(rule, check, attr);

	assert_int_equal(finding_create(finding, campaign, "0"), 0);
	finish(finding, symptom);
	assert_int_equal(finding_save_minimal(finding), 0);
	finding_free(finding);
}

static void check_list(const char *campaign, const char *expected)
{
	struct finding_list list;
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_int_equal(store_list(campaign, &list), 0);
	for (size_t i = 0; i < list.count; i++)
		fprintf(out, "%d %s\n", (int)list.items[i]->count, list.items[i]->title);
	fclose(out);
	finding_list_free(&list);
	assert_string_equal(text, expected);
}

static char *read_text(const struct finding *finding, const char *name)
{
	AUTO_FREE char *path = finding_file(finding, name);
	char *text;

	assert_int_equal(file_read(path, 1 << 20, &text, NULL), 0);
	return text;
}

static void a_moved_finding_loads_as_it_was_saved(void **state)
{
	struct finding *saved = make_finding(RULE_COUNT, "too low", "inherit"), *loaded;
	const char *moved = scratch_path("moved"), *campaign = scratch_folder();

	(void)state;
	assert_int_equal(finding_create(saved, campaign, "0"), 0);
	assert_int_equal(rename(saved->path, moved), 0);
	assert_int_equal(folder_remove(campaign), 0);
	assert_int_equal(finding_load(moved, &loaded), 0);
	assert_string_equal(loaded->id, saved->id);
	assert_string_equal(loaded->features, "inherit");
	assert_int_equal(loaded->original.epoch_count, 2);
	assert_false(loaded->original.epoch[0].settle);
	assert_string_equal(example_text(&loaded->original), example_text(&saved->original));
	assert_true(loaded->original.digest == UINT64_MAX);
	assert_true(loaded->original.violation.claim.low == INT64_MIN);
	assert_int_equal(loaded->original.violation.claim.seen.kind, MEASURE_DATA);
	finding_free(loaded);
	finding_free(saved);
}

/* Every value of @stored is in @ours, which may have more keys. */
static bool includes(json_t *ours, json_t *stored)
{
	const char *key;
	json_t *value;
	size_t i;

	json_object_foreach(stored, key, value) {
		if (!includes(json_object_get(ours, key), value))
			return false;
	}
	json_array_foreach(stored, i, value) {
		if (!includes(json_array_get(ours, i), value))
			return false;
	}
	return json_is_object(stored) || json_is_array(stored) || json_equal(ours, stored);
}

static void a_released_finding_is_read_and_written_as_it_was(void **state)
{
	AUTO_FREE char *path = xasprintf("%s/findings/count-4017e693e9", release_campaign("saved"));
	const char *const names[] = { "finding.json", "original.json" };
	struct finding *finding;

	(void)state;
	assert_int_equal(finding_load(path, &finding), 0);
	assert_int_equal(finding->original.epoch_count, 4);
	assert_true(finding->original.digest == 0x04fe76c75937f0d6);
	assert_int_equal(finding->original.violation.rule, RULE_COUNT);
	assert_int_equal(finding->original.violation.claim.seen.kind, MEASURE_DATA);
	assert_int_equal(finding->original.violation.claim.low, 14);

	free(finding->id);
	free(finding->path);
	finding->id = finding->path = NULL;
	assert_int_equal(finding_create(finding, scratch_folder(), "0"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *old = xasprintf("%s/%s", path, names[i]);
		AUTO_FREE char *text = read_text(finding, names[i]);
		json_t *stored = json_load_file(old, 0, NULL), *ours = json_loads(text, 0, NULL);

		if (!stored || !includes(ours, stored))
			fail_msg("this lacks something of %s:\n%s", old, text);
		json_decref(stored);
		json_decref(ours);
	}
	finding_free(finding);
}

static void one_bug_is_listed_once_and_two_stay_apart(void **state)
{
	const char *campaign = scratch_folder();

	(void)state;
	check_list(campaign, "");
	add(campaign, RULE_COUNT, "too low", "inherit pinned", NULL);
	add(campaign, RULE_COUNT, "too low", "inherit", NULL);
	add(campaign, RULE_COUNT, "too low", "inherit cpu=0", NULL);
	add(campaign, RULE_SCOPE, "foreign sample", "inherit comm", "count: too low");
	check_list(campaign, "4 count: too low (inherit)\n");
	add(campaign, RULE_COUNT, "too low", "exclusive", NULL);
	add(campaign, RULE_READ, "wrong size", "inherit", NULL);
	check_list(campaign, "1 count: too low (exclusive)\n"
			     "4 count: too low (inherit)\n"
			     "1 read: wrong size (inherit)\n");
}

static void workers_share_a_finding_and_its_large_files(void **state)
{
	struct finding *first = make_finding(RULE_CONSOLE, "WARNING in f", "inherit");
	struct finding *second = make_finding(RULE_CONSOLE, "WARNING in f", "pinned");
	const char *campaign = scratch_folder();
	AUTO_FREE char *initramfs = NULL;
	struct stat status;

	(void)state;
	assert_int_equal(finding_create(first, campaign, "0"), 0);
	assert_int_equal(finding_create(second, campaign, "1"), -EEXIST);
	assert_int_equal(finding_count_repeat(second, "1", NULL), 0);
	assert_int_equal(finding_count_repeat(first, "0", NULL), 0);
	add(campaign, RULE_CONSOLE, "WARNING in g", "inherit", NULL);
	check_list(campaign, "3 WARNING in f\n1 WARNING in g\n");
	initramfs = finding_file(first, "initramfs");
	assert_int_equal(stat(initramfs, &status), 0);
	assert_int_equal(status.st_nlink, 3);
	finding_free(first);
	finding_free(second);
}

static void a_failed_write_loses_nothing(void **state)
{
	struct finding *saved = make_finding(RULE_COUNT, "too low", "inherit");
	struct finding *lost = make_finding(RULE_READ, "wrong size", "inherit");
	const char *campaign = scratch_folder();
	struct rlimit before, tiny;
	int errors[2];

	(void)state;
	assert_int_equal(finding_create(saved, campaign, "0"), 0);
	finish(saved, NULL);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	tiny = (struct rlimit){ 600, before.rlim_max };
	setrlimit(RLIMIT_FSIZE, &tiny);
	errors[0] = finding_save_minimal(saved);
	errors[1] = finding_create(lost, campaign, "0");
	setrlimit(RLIMIT_FSIZE, &before);
	assert_int_equal(errors[0], -EIO);
	assert_int_equal(errors[1], -EIO);
	check_list(campaign, "1 count: too low\n");
	finding_free(saved);
	finding_free(lost);
}

static void damage_is_named(void **state)
{
	static const char *const names[] = { "finding.json", "original.json", "minimal.json",
					     "initramfs" };
	static const char *const damages[] = { "", "{\"version\": 1}", "{\"version\": 2}" };
	struct finding *finding = make_finding(RULE_COUNT, "too low", "inherit");

	(void)state;
	assert_int_equal(finding_create(finding, scratch_folder(), "0"), 0);
	finish(finding, NULL);
	assert_int_equal(finding_save_minimal(finding), 0);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *path = finding_file(finding, names[i]);
		AUTO_FREE char *sound = read_text(finding, names[i]);

		for (size_t n = 0; n < ARRAY_SIZE(damages); n++) {
			struct cli_result result;

			assert_int_equal(file_write(path, damages[n], strlen(damages[n])), 0);
			result = PERFIDY("replay", finding->path);
			assert_status(result, EXIT_USAGE);
			assert_contains(result.err, path);
		}
		assert_int_equal(file_write(path, sound, strlen(sound)), 0);
	}
	/* Sound again, it lacks only its kernel. */
	assert_status(PERFIDY("replay", finding->path), EXIT_UNTESTED);
	finding_free(finding);
}

static void check_never_a_pass(const char *campaign, const char *named)
{
	const char *junit = scratch_path("damaged.xml");
	const struct cli_result results[] = {
		PERFIDY("triage", campaign, "--junit", junit),
		PERFIDY("compare", "--kernel", "6.1", "--kernel", "6.12", campaign),
	};
	AUTO_FREE char *text = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(results); i++) {
		assert_status(results[i], EXIT_USAGE);
		assert_contains(results[i].err, named);
	}
	assert_int_equal(file_read(junit, 1 << 20, &text, NULL), 0);
	assert_contains(text, "errors=\"1\"");
	assert_contains(text, named);
}

static void a_cut_or_missing_document_is_never_a_pass(void **state)
{
	static const char *const names[] = { "finding.json", "original.json" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct finding *finding = make_finding(RULE_COUNT, "too low", "inherit");
		const char *campaign = scratch_folder();
		AUTO_FREE char *path = NULL;

		assert_int_equal(finding_create(finding, campaign, "0"), 0);
		path = finding_file(finding, names[i]);
		assert_int_equal(truncate(path, 100), 0);
		check_never_a_pass(campaign, path);
		assert_int_equal(unlink(path), 0);
		check_never_a_pass(campaign, path);
		assert_status(PERFIDY("minimize", finding->path), EXIT_USAGE);
		assert_status(PERFIDY("repro", finding->path), EXIT_USAGE);
		finding_free(finding);
	}
}

static void a_finding_that_cannot_be_saved_is_kept_and_missed(void **state)
{
	struct finding *finding = make_finding(RULE_COUNT, "too low", "inherit"), *kept;
	const char *campaign = scratch_folder();
	AUTO_FREE char *blobs = xasprintf("%s/blobs", campaign);
	AUTO_FREE char *text = NULL;

	(void)state;
	assert_int_equal(file_write(blobs, "in the way", 10), 0);
	assert_true(finding_create(finding, campaign, "0") < 0);
	text = finding_rescue(finding, "0");
	assert_contains(text, "inherit\nread e0\n");
	assert_contains(text, finding->path);
	assert_int_equal(finding_load(finding->path, &kept), 0);
	check_never_a_pass(campaign, "could not be saved");

	assert_int_equal(unlink(blobs), 0);
	assert_int_equal(finding_create(finding, campaign, "0"), 0);
	assert_status(PERFIDY("triage", campaign), EXIT_FINDING);
	finding_free(kept);
	finding_free(finding);
}

static void an_inexact_qemu_is_named_in_every_form(void **state)
{
	static const char why[] = "no-such-hook";
	struct finding *finding = make_finding(RULE_COUNT, "too low", "inherit");
	AUTO_FREE char *mail = NULL;

	(void)state;
	finding->guest.inexact = xstrdup(why);
	assert_int_equal(finding_create(finding, scratch_folder(), "0"), 0);
	mail = read_text(finding, FINDING_REPORT);
	assert_contains(mail, why);
	assert_contains(PERFIDY("triage", finding->path).out, why);
	assert_contains(PERFIDY("triage", "--json", finding->path).out,
			"\"inexact\": \"no-such-hook\"");
	assert_contains(PERFIDY("repro", finding->path).err, why);
	finding_free(finding);
}

static void a_reworded_check_keeps_its_identity(void **state)
{
	struct finding *saved = make_finding(RULE_CONSOLE, "QEMU or the conductor died", ""),
		       *loaded;

	(void)state;
	assert_int_equal(finding_create(saved, scratch_folder(), "0"), 0);
	assert_int_equal(finding_load(saved->path, &loaded), 0);
	assert_lacks(loaded->original.violation.check, "QEMU");
	assert_string_equal(loaded->check, loaded->original.violation.check);
	finding_free(loaded);
	finding_free(saved);
}

static void a_flood_of_console_text_is_cut(void **state)
{
	const size_t limit = 256 * 1024;
	AUTO_FREE char *flood = memset(xzalloc(2 * limit + 1), 'x', 2 * limit);
	struct example kept;

	(void)state;
	example_copy(&kept, &(struct example){ .console = flood });
	assert_int_equal(strlen(kept.console), limit);
	example_free(&kept);
}

static void outputs_are_recognized_again(void **state)
{
	struct finding *finding = make_finding(RULE_COUNT, "too low", "inherit");
	AUTO_FREE char *program = report_program(finding);
	const char *output = scratch_path("again.c");

	(void)state;
	assert_int_equal(finding_create(finding, scratch_folder(), "0"), 0);
	for (int i = 0; i < 2; i++)
		assert_status(PERFIDY("repro", finding->path, "-o", output), EXIT_CLEAN);
	assert_int_equal(output_check(&program_output, scratch_file("again.prog", program)), 0);
	finding_free(finding);
}

static void only_a_memory_safety_report_names_the_security_process(void **state)
{
	(void)state;
	for (int unsafe = 0; unsafe < 2; unsafe++) {
		struct finding *finding = make_finding(RULE_CONSOLE, "KASAN: in f", "inherit");
		AUTO_FREE char *report = NULL;

		finding->memory_safety = unsafe;
		assert_int_equal(finding_create(finding, scratch_folder(), "0"), 0);
		report = read_text(finding, FINDING_REPORT);
		assert_int_equal(!!strstr(report, "security@kernel.org"), unsafe);

		assert_lacks(report, "\033");
		finding_free(finding);
	}
}

static void add_known(const char *campaign, const struct known_list *known, const char *name)
{
	struct finding *finding = make_finding(RULE_READ, name, "");
	struct violation *violation = &finding->original.violation;
	struct example marked;

	known_mark(known_find(known, name), STANDING_PRESENT, violation);
	example_copy(&marked, &finding->original);
	violation->known = NULL;
	example_free(&finding->original);
	finding->original = marked;
	finding_describe(finding);
	assert_int_equal(finding_create(finding, campaign, "0"), 0);
	finding_free(finding);
}

static void the_symptoms_of_one_known_cause_are_one_finding(void **state)
{
	const char *campaign = scratch_folder();
	struct known_list known = { 0 };
	struct finding_list list;

	(void)state;
	assert_int_equal(known_load(&known, "corpus/known"), 0);
	add_known(campaign, &known, "cgroup-clock-stays-off");
	add_known(campaign, &known, "idle-cgroup-time-includes-gap");
	add_known(campaign, &known, "cgroup-time-includes-gap");
	add_known(campaign, &known, "task-rewinds-cgroup-time");
	assert_int_equal(store_list(campaign, &list), 0);
	assert_int_equal(list.count, 2);
	assert_string_equal(list.items[0]->title,
			    known_find(&known, "cgroup-time-includes-gap")->defect.title);
	assert_int_equal(list.items[0]->count, 3);
	finding_list_free(&list);
	known_free(&known);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_symptoms_of_one_known_cause_are_one_finding),
		cmocka_unit_test(a_moved_finding_loads_as_it_was_saved),
		cmocka_unit_test(a_released_finding_is_read_and_written_as_it_was),
		cmocka_unit_test(one_bug_is_listed_once_and_two_stay_apart),
		cmocka_unit_test(workers_share_a_finding_and_its_large_files),
		cmocka_unit_test(a_failed_write_loses_nothing),
		cmocka_unit_test(damage_is_named),
		cmocka_unit_test(a_cut_or_missing_document_is_never_a_pass),
		cmocka_unit_test(a_finding_that_cannot_be_saved_is_kept_and_missed),
		cmocka_unit_test(an_inexact_qemu_is_named_in_every_form),
		cmocka_unit_test(a_reworded_check_keeps_its_identity),
		cmocka_unit_test(a_flood_of_console_text_is_cut),
		cmocka_unit_test(outputs_are_recognized_again),
		cmocka_unit_test(only_a_memory_safety_report_names_the_security_process),
	};

	setenv("XDG_CACHE_HOME", scratch_folder(), 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
