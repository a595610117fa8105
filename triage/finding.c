#include "triage/finding.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/program/features.h"
#include "harness/program/wire.h"
#include "harness/vm/image.h"
#include "triage/document.h"
#include "triage/kept.h"

static void replace(char **text, char *with)
{
	free(*text);
	*text = with;
}

const struct example *finding_best(const struct finding *finding)
{
	return finding->minimized ? &finding->minimal : &finding->original;
}

bool finding_never_shows(const struct finding *finding)
{
	return finding->rate.runs && !finding->rate.shown;
}

void finding_describe(struct finding *finding)
{
	const struct violation *violation = &finding_best(finding)->violation;
	const struct likeness *likeness = &violation->likeness;
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));

	example_program(finding_best(finding), program);
	replace(&finding->features, program_features(program));
	/* The features of a program that could still be cut would mislead. */
	replace(&finding->title,
		violation_title(violation, finding->complete ? finding->features : NULL));
	replace(&finding->rule, xstrdup(rule_names[violation->rule]));
	replace(&finding->check, xstrdup(violation->check));
	finding->known = violation->known;
	if (likeness_is_evidence(likeness) && *likeness->cause) {
		replace(&finding->cause, xstrdup(likeness->cause));
		finding->is_side_effect = strcmp(likeness->cause, likeness->defect);
	}
	finding->memory_safety |= violation->memory_safety;
}

struct finding *finding_new(const struct harness *harness, const struct outcome *outcome,
			    const struct violation *violation)
{
	const struct vm_identity *identity = vm_identity(harness_vm(harness));
	const struct vm_options *options = &identity->options;
	struct finding *finding = xzalloc(sizeof(*finding));
	/* Two boots of a guest with several CPUs can differ, so only its own snapshot will do. */
	bool needs_snapshot = options->cpus > 1 && options->accel == ACCEL_EXACT;

	finding->guest = (struct finding_guest){
		.options = {
			.kernel = xstrdup(options->kernel),
			.vmlinux = xstrdup(options->vmlinux),
			.append = xstrdup(options->append),
			.qemu = xstrdup(options->qemu),
			.cpus = options->cpus,
			.accel = options->accel,
			.initramfs = xstrdup(identity->initramfs),
			.snapshot = needs_snapshot ? xstrdup(identity->snapshot) : NULL,
		},
		.release = xstrdup(harness_facts(harness)->release),
		.kernel_hash = xstrdup(identity->kernel_hash),
		.qemu_version = xstrdup(identity->qemu_version),
		.inexact = xstrdup(identity->inexact),
		.has_pmu_model = harness_facts(harness)->has_pmu_model,
		.wire_version = WIRE_VERSION,
	};
	example_take(&finding->original, harness, outcome, violation);
	finding_describe(finding);
	return finding;
}

void finding_name_kernel(struct finding *finding, const char *kernel, const char *vmlinux)
{
	replace((char **)&finding->guest.options.kernel, xstrdup(kernel));
	replace((char **)&finding->guest.options.vmlinux, xstrdup(vmlinux));
}

char *guest_key(const char *kernel_hash, const struct vm_options *options)
{
	return xasprintf("%s %u %s %s", kernel_hash, options->cpus, accel_words[options->accel],
			 options->append ?: "");
}

bool finding_same_guest(const struct finding *a, const struct finding *b)
{
	AUTO_FREE char *left = guest_key(a->guest.kernel_hash, &a->guest.options);
	AUTO_FREE char *right = guest_key(b->guest.kernel_hash, &b->guest.options);

	return !strcmp(left, right) && !strcmp(a->guest.qemu_version, b->guest.qemu_version) &&
	       json_equal(a->guest.files, b->guest.files);
}

/* The kept copy comes first, as the recorded path may hold a later build. */
char *finding_vmlinux(const struct finding *finding)
{
	const struct vm_options *options = &finding->guest.options;

	if (!options->vmlinux)
		return kernel_fetched_vmlinux(options->kernel);
	return kept_vmlinux(finding->guest.kernel_hash) ?:
		       xstrdup(file_exists(options->vmlinux) ? options->vmlinux : NULL);
}

char *finding_file(const struct finding *finding, const char *name)
{
	return xasprintf("%s/%s", finding->path, name);
}

void finding_forget_minimal(struct finding *finding)
{
	while (finding->symptom_count)
		free(finding->symptoms[--finding->symptom_count]);
	free(finding->symptoms);
	finding->symptoms = NULL;
	replace(&finding->variant, NULL);
	example_free(&finding->minimal);
	finding->minimized = finding->complete = false;
	finding->rate = finding->reproduced = (struct rate){ 0 };
	finding->has_tried_forms = false;
}

static void free_strings(const struct finding *finding)
{
	const struct finding_guest *guest = &finding->guest;
	const struct vm_options *options = &guest->options;
	const char *const strings[] = {
		finding->path,	   finding->id,	       finding->title,	     finding->rule,
		finding->check,	   finding->features,  finding->checked_on,  finding->original_hash,
		guest->release,	   guest->kernel_hash, options->kernel,	     guest->qemu_version,
		options->vmlinux,  options->append,    options->qemu,	     options->initramfs,
		options->snapshot, guest->inexact,     finding->own_version, finding->cause,
	};

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		free((char *)strings[i]);
}

void finding_free(struct finding *finding)
{
	if (!finding)
		return;
	finding_forget_minimal(finding);
	example_free(&finding->original);
	json_decref(finding->guest.files);
	free(finding->versions.list);
	free_strings(finding);
	free(finding);
}
