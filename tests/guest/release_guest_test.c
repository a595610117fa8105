/* Findings and a campaign that release 0.1.0 stored, replayed and resumed by this build. */
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/vm/image.h"
#include "harness/vm/machine.h"
#include "harness/vm/qemu.h"
#include "tests/support/release.h"
#include "triage/replay.h"
#include "triage/store.h"

/* The kernel that they were made on. Later ones lack some of their defects. */
#define RELEASE_KERNEL "6.12.122"

static const char witness[] = RELEASE_DATA "/known/by-variant.prog";

/* Only on the very kernel and QEMU that made a finding can its digest be the same. */
static bool is_own_machine(const struct finding *finding)
{
	AUTO_FREE char *path = NULL, *hash = NULL, *version = NULL;

	assert_int_equal(kernel_find(RELEASE_KERNEL, &path, &hash), 0);
	assert_int_equal(qemu_version(MACHINE_QEMU, &version), 0);
	return !strcmp(hash, finding->guest.kernel_hash) &&
	       !strcmp(version, finding->guest.qemu_version);
}

static void check_replay(const struct finding *finding, const char *flag)
{
	struct cli_result result =
		PERFIDY("replay", finding->path, "--kernel", RELEASE_KERNEL, "--json", flag);
	json_t *document = cli_json(result);

	assert_status(result, EXIT_FINDING);
	assert_released_keys("replay", result);
	if (is_own_machine(finding) && !json_is_true(json_object_get(document, "exact")))
		fail_msg("the replay is not exact:\n%s", result.out);
	json_decref(document);
}

static void check_replays(const char *name, size_t count)
{
	AUTO_FREE char *folder = xasprintf("%s/findings", release_campaign(name));
	struct path_list paths = { 0 };

	assert_int_equal(folder_list(folder, "", &paths), 0);
	assert_int_equal(paths.count, count);
	for (size_t i = 0; i < paths.count; i++) {
		struct finding *finding;

		assert_int_equal(finding_load(paths.paths[i], &finding), 0);
		check_replay(finding, NULL);
		if (finding->minimized) {
			AUTO_FREE char *minimal = finding_file(finding, "minimal.json");

			check_replay(finding, "--original");
			/* As it stood before it was minimized. */
			assert_int_equal(remove(minimal), 0);
			check_replay(finding, NULL);
		}
		finding_free(finding);
	}
	path_list_free(&paths);
}

static void every_finding_replays(void **state)
{
	(void)state;
	check_replays("campaign", 1);
	check_replays("saved", 3);
}

static void a_finding_minimizes_in_its_own_guest(void **state)
{
	AUTO_FREE char *path =
		xasprintf("%s/findings/contract-b25dc33bee", release_campaign("campaign"));
	struct cli_result result = PERFIDY("minimize", "--json", "--kernel", RELEASE_KERNEL, path);

	(void)state;
	assert_status(result, EXIT_FINDING);
	assert_released_keys("minimize", result);
	assert_contains(result.out, "does=read_value");
}

/* Later seeds have operations that the old guest lacks, and lean on facts that it does not give. */
static void the_stored_guest_runs_todays_seeds(void **state)
{
	AUTO_FREE char *path =
		xasprintf("%s/findings/contract-b25dc33bee", release_campaign("campaign"));
	AUTO_FREE char *differs = NULL;
	struct path_list seeds = { 0 };
	static struct program program;
	static struct outcome outcome;
	struct vm_options options;
	struct finding *finding;
	struct harness *harness;

	(void)state;
	assert_int_equal(finding_load(path, &finding), 0);
	assert_int_equal(finding->guest.wire_version, 1);
	options = finding->guest.options;
	options.kernel = RELEASE_KERNEL;
	assert_int_equal(finding_open_guest(finding, &options, &harness, &differs), 0);
	assert_string_equal(vm_identity(harness_vm(harness))->options.initramfs ?: "this build's",
			    options.initramfs);
	assert_int_equal(folder_list("corpus/seeds", PROGRAM_SUFFIX, &seeds), 0);
	for (size_t i = 0; i < seeds.count; i++) {
		assert_int_equal(program_load(seeds.paths[i], &program), 0);
		assert_int_equal(harness_run(harness, &program, NULL, &outcome), 0);
		if (outcome.end != VM_DONE || verdict_first_new(&outcome.verdict))
			fail_msg("%s fails in the stored guest", seeds.paths[i]);
	}
	path_list_free(&seeds);
	harness_close(harness);
	finding_free(finding);
}

static json_int_t number_in(json_t *document, const char *key)
{
	assert_true(json_is_integer(json_object_get(document, key)));
	return json_integer_value(json_object_get(document, key));
}

static void the_campaign_resumes(void **state)
{
	const char *campaign = release_campaign("campaign");
	struct cli_result result = PERFIDY("fuzz", "-o", campaign, "--json", "--runs", "20",
					   "--seed", "1", "--no-seeds", "--kernel", RELEASE_KERNEL);
	json_t *after = cli_json(result),
	       *before = json_load_file(RELEASE_DATA "/status.json", 0, NULL);
	AUTO_FREE char *lost =
		xasprintf("! diff -rq " RELEASE_DATA "/campaign/corpus '%s/corpus' | "
			  "grep " RELEASE_DATA,
			  campaign);
	AUTO_FREE char *old_marks = xasprintf("%s/coverage/59cf29a7e9ffc25d", campaign);

	(void)state;
	assert_status(result, EXIT_CLEAN);
	assert_released_keys("fuzz", result);
	assert_int_equal(number_in(after, "runs"), number_in(before, "runs") + 20);
	assert_true(number_in(after, "known_findings") >= number_in(before, "known_findings"));
	assert_int_equal(number_in(after, "fixed_findings"), 0);
	assert_true(number_in(after, "edges") > 0);
	assert_int_equal(system(lost), 0);
	/* Their numbers meant other features then, and would steer the deletion of inputs. */
	assert_false(is_folder(old_marks));
	json_decref(after);
	json_decref(before);
}

/* In a copy of the command that ships no known defects, so that only the user's can explain. */
static void assert_known(const char *users, const char *program, bool known)
{
	AUTO_FREE char *built = runtime_path(""), *script = NULL;
	const char *output = scratch_path("run.json");
	json_t *document, *finding;

	script = xasprintf("d='%s'; mkdir -p \"$d/corpus/known\" && "
			   "cp '%s'perfidy '%s'perfidy-guest '%s'perfidy-plugin*.so \"$d\" && "
			   "PERFIDY_KNOWN=%s \"$d/perfidy\" run --json %s >'%s'",
			   scratch_folder(), built, built, built, users, program, output);
	assert_int_equal(system(script), EXIT_FINDING << 8);
	document = json_load_file(output, 0, NULL);
	finding = json_array_get(json_object_get(json_array_get(document, 0), "findings"), 0);
	assert_ptr_equal(json_object_get(finding, "known"), json_boolean(known));
	json_decref(document);
}

static void a_users_known_defects_still_excuse(void **state)
{
	(void)state;
	assert_known("", witness, false);
	assert_known(RELEASE_DATA "/known", witness, true);
	assert_known(RELEASE_DATA "/known", RELEASE_DATA "/known/by-title.prog", true);
}

static void the_other_commands_keep_their_keys(void **state)
{
	(void)state;
	assert_released_keys("run", PERFIDY("run", "--json", witness));
	assert_released_keys("compare", PERFIDY("compare", "--json", "--kernel", RELEASE_KERNEL,
						"--kernel", RELEASE_KERNEL, witness));
	assert_released_keys("doctor", PERFIDY("doctor", "--json"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_finding_replays),
		cmocka_unit_test(a_finding_minimizes_in_its_own_guest),
		cmocka_unit_test(the_stored_guest_runs_todays_seeds),
		cmocka_unit_test(the_campaign_resumes),
		cmocka_unit_test(a_users_known_defects_still_excuse),
		cmocka_unit_test(the_other_commands_keep_their_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
