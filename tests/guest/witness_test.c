/* Measuring known defects on real kernels, and what a campaign makes of the answers. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/harness.h"
#include "harness/program/encode.h"
#include "harness/vm/image.h"
#include "tests/support/cli.h"

#define OPEN "open e0 pid=a0 target=push type=uprobe inherit"
#define FORK_FAILS OPEN " transient\na0: fork a1\n"
#define FORK_WORKS OPEN "\na0: fork a1\n"
#define FAILING "perfidy 1\n" FORK_FAILS "read e0\n"

static struct program program;
static struct outcome outcome;

static const struct violation *run(struct harness *harness, const char *text)
{
	struct parse_error problem;

	assert_true(program_parse(text, strlen(text), &program, &problem));
	assert_int_equal(harness_run(harness, &program, NULL, &outcome), 0);
	return outcome.verdict.count ? outcome.verdict.violations : NULL;
}

/* A harness whose entry for the failing fork has these steps for its witness. */
static struct harness *open_with_witness(const char *steps)
{
	struct known_entry *entry;
	struct harness *harness;

	assert_int_equal(harness_open(&(struct vm_options){ .kernel = "6.12" }, &harness), 0);
	entry = known_find(harness_known(harness), "fork-rereads-string");
	free(entry->text);
	entry->text = xasprintf("perfidy 1\n%s", steps);
	return harness;
}

static void only_a_witness_that_shows_or_cannot_tell_gives_an_excuse(void **state)
{
	static const struct {
		const char *steps;
		enum known_standing standing;
	} cases[] = {
		{ FORK_FAILS, STANDING_PRESENT },
		{ FORK_WORKS, STANDING_ABSENT },
		{ "", STANDING_ASSUMED },
		{ "a0: migrate cpu=1\n", STANDING_ASSUMED },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct harness *harness = open_with_witness(cases[i].steps);
		const struct violation *violation = run(harness, FAILING);

		assert_non_null(violation);
		assert_int_equal(violation->likeness.standing, cases[i].standing);
		assert_int_equal(!violation->known, cases[i].standing == STANDING_ABSENT);
		harness_close(harness);
	}
}

static char *cache_file(struct harness *harness)
{
	AUTO_FREE struct wire_request *request = NULL;
	AUTO_FREE char *hash = NULL, *no_setting = hash_text("", 0);
	size_t size;

	known_witness(known_find(harness_known(harness), "fork-rereads-string"), &program);
	request = program_encode(&program, harness_facts(harness), &size);
	request->settle = true;
	hash = hash_text(request, size);
	return xasprintf("%s/.witnesses/%s-%s", vm_identity(harness_vm(harness))->snapshot, hash,
			 no_setting);
}

/* Gives the digest of a program that follows a measurement, and the inode of the cache's file. */
static uint64_t measure_and_go_on(bool damages_cache, ino_t *inode)
{
	struct harness *harness = open_with_witness(FORK_FAILS "a0: exit\n");
	AUTO_FREE char *path = cache_file(harness);
	struct stat status;
	size_t epoch;

	if (damages_cache)
		assert_int_equal(truncate(path, 100), 0);
	assert_int_equal(run(harness, FAILING)->likeness.standing, STANDING_PRESENT);
	run(harness, "perfidy 1\n" FORK_WORKS);
	harness_epoch(harness, &epoch);
	assert_int_equal(epoch, 2);
	assert_int_equal(stat(path, &status), 0);
	*inode = status.st_ino;
	harness_close(harness);
	return outcome.digest;
}

static void the_cache_is_used_and_changes_nothing(void **state)
{
	ino_t first, later;
	uint64_t digest = measure_and_go_on(false, &first);

	(void)state;
	assert_int_equal(measure_and_go_on(false, &later), digest);
	assert_int_equal(later, first);
	assert_int_equal(measure_and_go_on(true, &later), digest);
	assert_int_not_equal(later, first);
}

static struct cli_result fuzz_one(const char *folder, const char *kernel, const char *seed)
{
	return PERFIDY("fuzz", "-o", folder, "--kernel", kernel, "--seeds", seed, "--runs=1",
		       "--no-minimize");
}

/* A campaign that has seen a defect go holds every later kernel to that, but for the first. */
static void a_defect_that_comes_back_fails_the_campaign(void **state)
{
	static const char seed[] = "corpus/known/no-read-at-exit.prog";
	const char *folder = scratch_folder(), *report;
	struct cli_result result;
	json_t *findings;

	(void)state;
	assert_status(fuzz_one(folder, "6.12", seed), 0);
	assert_status(fuzz_one(folder, "7.3", seed), 0);
	assert_status(fuzz_one(folder, "6.12", seed), 0);
	assert_status(fuzz_one(folder, "6.1", seed), 1);
	result = PERFIDY("triage", "--json", folder);
	findings = cli_json(result);
	assert_int_equal(json_unpack(json_array_get(findings, 0), "{s:s}", "report", &report), 0);
	assert_contains(report, "This had been fixed, and is back.");
	json_decref(findings);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_witness_that_shows_or_cannot_tell_gives_an_excuse),
		cmocka_unit_test(the_cache_is_used_and_changes_nothing),
		cmocka_unit_test(a_defect_that_comes_back_fails_the_campaign),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
