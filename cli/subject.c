#include "cli/subject.h"

#include <string.h>

#include "triage/replay.h"
#include "triage/report.h"
#include "triage/repro/verify.h"

static int open_finding(struct subject *subject, const char *input, const struct guest_flags *guest,
			bool needs_guest)
{
	AUTO_FREE char *differs = NULL;
	struct vm_options options;
	int error = finding_load(input, &subject->finding);

	if (error || !needs_guest)
		return error;
	options = subject->finding->guest.options;
	guest_flags_apply(guest, &options);
	return finding_open_guest(subject->finding, &options, &subject->harness, &differs);
}

static int provoke(struct subject *subject, const char *input, const struct guest_flags *guest)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	AUTO_FREE struct gaps *gaps = xzalloc(sizeof(*gaps));
	int error =
		program_load(input, program) ?: harness_open(&guest->options, &subject->harness);
	const char *release;

	if (error)
		return error;
	release = harness_facts(subject->harness)->release;
	error = finding_provoke(subject->harness, program, &subject->finding, gaps);
	gaps_note(input, gaps);
	if (*gaps->untested)
		return log_error(ECANCELED, "%s: could not test on %s: %s", input, release,
				 gaps->untested);
	if (!error && !subject->finding)
		return log_error(
			EINVAL,
			"%s: does not fail on %s, so there is nothing to reproduce; name a "
			"kernel that has the defect with --kernel",
			input, release);
	return error;
}

int subject_open(struct subject *subject, const char *input, const struct guest_flags *guest,
		 bool needs_guest)
{
	*subject = (struct subject){ 0 };
	return names_finding(input) ? open_finding(subject, input, guest, needs_guest) :
				      provoke(subject, input, guest);
}

void subject_close(struct subject *subject)
{
	harness_close(subject->harness);
	finding_free(subject->finding);
}

bool subject_is_on_own_kernel(const struct subject *subject)
{
	const struct finding_guest *own = &subject->finding->guest;
	const struct vm_identity *guest =
		subject->harness ? vm_identity(harness_vm(subject->harness)) : NULL;

	return guest && !strcmp(guest->kernel_hash, own->kernel_hash) &&
	       !strcmp(guest->options.append ?: "", own->options.append ?: "") &&
	       guest->options.cpus >= own->options.cpus;
}

void subject_try_forms(struct subject *subject)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	struct finding *finding = subject->finding;
	struct repro_case failure = report_case(finding, program);
	struct repro_rates rates;

	if (!subject_is_on_own_kernel(subject) || repro_plainest_form(&failure) == FORM_ACTORS)
		return;
	if (repro_choose_form(&failure, &vm_identity(harness_vm(subject->harness))->options,
			      &rates)) {
		log_note("so this is the plainest form of the reproducer, which may not show");
		return;
	}
	finding->has_tried_forms = true;
	finding->form = failure.form;
	finding->reproduced =
		(struct rate){ rates.free_running.counts[REPRO_SHOWS], rates.free_running.runs };
}
