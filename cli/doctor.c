/* Says what this host and kernel can do, and the remedy for what they cannot. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "harness/base/file.h"
#include "harness/base/json.h"
#include "harness/exactness.h"
#include "harness/oracle/model/versions.h"
#include "harness/vm/image.h"
#include "harness/vm/qemu.h"

#define REBUILD "run make, or install perfidy again"
#define INEXACT_REMEDY \
	"campaigns run, but their findings may not replay; use Debian's QEMU 7.2, 10 or 11.1"

struct check {
	const char *name;
	bool required; /* for the default campaign */
	bool ok;
	const char *detail;
	const char *remedy;
};

struct checkup {
	json_t *document; /* NULL when the output is text */
	const char *section;
	bool broken;
};

static void begin_section(struct checkup *checkup, const char *name, const char *title)
{
	checkup->section = name;
	if (checkup->document)
		json_object_set_new(checkup->document, name, json_array());
	else
		puts(title);
}

static bool report(struct checkup *checkup, struct check check)
{
	const char *state = check.ok ? "ok" : check.required ? "MISSING" : "absent";

	checkup->broken |= check.required && !check.ok;
	if (checkup->document) {
		json_array_append_new(json_object_get(checkup->document, checkup->section),
				      json_pack("{ss sb sb so so}", "name", check.name, "ok",
						check.ok, "required", check.required, "detail",
						json_from_text(check.detail), "remedy",
						json_from_text(check.ok ? NULL : check.remedy)));
		return check.ok;
	}
	print_safely(stdout, "  %-8s %-13s %s%s%s\n", state, check.name, check.detail,
		     check.ok ? "" : ": ", check.ok ? "" : check.remedy);
	fflush(stdout); /* the next check may explain itself on standard error */
	return check.ok;
}

static bool built(const char *name)
{
	AUTO_FREE char *path = runtime_path(name);

	return file_exists(path);
}

static bool on_path(const char *program)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "");
	char *rest = folders;

	for (const char *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, program);

		if (!access(path, X_OK))
			return true;
	}
	return false;
}

/* Returns whether a boot is worth trying. */
static bool check_host(struct checkup *checkup, const struct vm_options *options)
{
	const char *qemu = options->qemu ?: MACHINE_QEMU;
	AUTO_FREE char *version = NULL, *kernel = NULL, *hash = NULL;
	bool bootable, found;

	begin_section(checkup, "host", "This host");
	found = !qemu_version(qemu, &version);
	report(checkup,
	       (struct check){ "qemu", true, found, version ?: qemu, "install qemu-system-x86" });
	found = !kernel_find(options->kernel, &kernel, &hash);
	report(checkup, (struct check){ "kernel", true, found,
					kernel			?:
						options->kernel ?:
								  "Debian's " DEFAULT_KERNEL,
					"run \"perfidy fetch\", or give --kernel a bzImage" });
	report(checkup, (struct check){ "init", true, built("perfidy-guest"),
					"the guest's side of perfidy", REBUILD });
	report(checkup, (struct check){ "plugin", options->accel == ACCEL_EXACT,
					built("perfidy-plugin.so"), "for --accel exact", REBUILD });
	report(checkup, (struct check){ "kvm", options->accel == ACCEL_KVM,
					!access("/dev/kvm", R_OK | W_OK), "for --accel kvm",
					"needs hardware virtualization and access to /dev/kvm" });
	bootable = !checkup->broken;
	report(checkup,
	       (struct check){ "libfuzzer", true, built("perfidy-libfuzzer"), "the default engine",
			       "install clang and libclang-rt-dev, then " REBUILD });
	report(checkup, (struct check){ "afl", false, on_path("afl-fuzz") && built("perfidy-afl"),
					"for --engine afl", "install afl++, then " REBUILD });
	return bootable;
}

static void check_features(struct checkup *checkup, const struct facts *facts, enum vm_accel accel)
{
	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		AUTO_FREE char *remedy = xasprintf("needs %s", features[i].remedy);

		report(checkup, (struct check){ features[i].name, i == FEATURE_PERF, facts->has[i],
						i == FEATURE_HARDWARE && facts->has_pmu_model ?
							PMU_MODEL_WORDS :
							features[i].description,
						remedy });
	}
	report(checkup,
	       (struct check){ "coverage", false,
			       accel == ACCEL_EXACT ||
				       symbols_address(&facts->symbols, KCOV_SYMBOL),
			       "feedback for the engines", "needs CONFIG_KCOV, or --accel exact" });
}

static void check_model(struct checkup *checkup, const struct facts *facts)
{
	bool is_newer = kernel_is_newer(facts);
	AUTO_FREE char *detail =
		xasprintf("the kernel is %s than the model, which is of Linux %d.%d",
			  is_newer ? "newer" : "no newer", NEWEST_VERSION_READ / 1000,
			  NEWEST_VERSION_READ % 1000);

	report(checkup,
	       (struct check){ "model", false, !is_newer, detail,
			       "what is new goes untested; see make check-abi, and --names" });
}

static char *describe_exactness(const char *inexact, const struct exactness *exactness)
{
	if (inexact)
		return xstrdup(inexact);
	if (exactness->first_different)
		return xasprintf("%s ran in two different ways", exactness->first_different);
	return xasprintf("%zu programs ran twice, and each in exactly the same way",
			 exactness->programs);
}

static void check_exactness(struct checkup *checkup, const struct vm_options *options)
{
	AUTO_FREE char *seeds = runtime_path("corpus/seeds"), *detail = NULL;
	struct exactness exactness = { 0 };
	struct harness *harness = NULL;
	const char *inexact;

	if (harness_open(options, &harness) || exactness_measure(harness, seeds, &exactness)) {
		report(checkup, (struct check){ "exact", true, false, "the programs did not run",
						"see the message on standard error" });
	} else {
		inexact = vm_identity(harness_vm(harness))->inexact;
		detail = describe_exactness(inexact, &exactness);
		report(checkup,
		       (struct check){ "exact", true, !inexact && !exactness.first_different,
				       detail, INEXACT_REMEDY });
		report(checkup,
		       (struct check){ "speed-up", false, vm_helps_caches(harness_vm(harness)),
				       "the plugin's help for QEMU's caches",
				       "needs Debian's QEMU 7.2, 10 or 11.1" });
	}
	free(exactness.first_different);
	harness_close(harness);
}

static void check_kernel(struct checkup *checkup, const struct vm_options *options)
{
	struct vm *vm = NULL;
	struct facts *facts;

	begin_section(checkup, "kernel", "The kernel");
	if (vm_open(options, &vm) || vm_restore(vm)) {
		report(checkup, (struct check){ "boot", true, false, "no guest came up",
						"see the message on standard error" });
	} else {
		facts = facts_parse(vm_facts(vm), vm_kallsyms(vm));
		report(checkup, (struct check){ "boot", true, true, facts->release });
		check_model(checkup, facts);
		check_features(checkup, facts, options->accel);
		facts_free(facts);
	}
	vm_close(vm);
}

static int doctor_main(int argc, char **argv)
{
	struct guest_flags guest = { 0 };
	struct checkup checkup = { 0 };
	bool json = false;
	const struct flag flags[] = {
		{ "json", .help = "print one JSON document", .boolean = &json },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "[FLAG...]",
		.about = "Check this host, boot the kernel, and list what it can do. Campaigns "
			 "skip\n"
			 "what is absent. In exact mode, run the seeds twice to prove that runs "
			 "repeat.\n"
			 "The exit status is 125 if something required is missing.\n",
		.examples = "perfidy doctor\n"
			    "perfidy doctor --kernel arch/x86/boot/bzImage --cpus 2\n",
		.flags = flags,
		.guest = &guest,
	};
	int error = options_parse(&usage, argc, argv, NULL);

	if (error)
		return error;
	checkup.document = json ? json_pack("{s[] s[]}", "host", "kernel") : NULL;
	if (check_host(&checkup, &guest.options))
		check_kernel(&checkup, &guest.options);
	if (!checkup.broken && guest.options.accel == ACCEL_EXACT)
		check_exactness(&checkup, &guest.options);
	if (json) {
		json_object_set_new(checkup.document, "ok", json_boolean(!checkup.broken));
		output_json(checkup.document);
	}
	return checkup.broken ? EXIT_UNTESTED : EXIT_CLEAN;
}

const struct command doctor_command = {
	"doctor",
	"say what this host and kernel can do, and how to fix the rest",
	doctor_main,
};
