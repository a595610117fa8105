#include "fuzz/campaign/state.h"

#include <inttypes.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/log.h"

#define DOCUMENT_LIMIT (16 << 20)

static const char *const accel_names[] = {
	[ACCEL_EXACT] = "exact",
	[ACCEL_TCG] = "tcg",
	[ACCEL_KVM] = "kvm",
};

int state_read(const char *path, json_t **document)
{
	AUTO_FREE char *text = NULL;
	json_error_t problem;
	uint64_t format;
	size_t size;
	int error = file_read(path, DOCUMENT_LIMIT, &text, &size);

	*document = NULL;
	if (error)
		return error;
	*document = json_loadb(text, size, 0, &problem);
	if (!*document)
		return log_error(EINVAL, "%s:%d: damaged: %s", path, problem.line, problem.text);
	format = state_count(*document, "format");
	if (format == CAMPAIGN_FORMAT)
		return 0;
	json_decref(*document);
	*document = NULL;
	if (!format)
		return log_error(EINVAL, "%s: not perfidy's: it has no \"format\" number", path);
	return log_error(EINVAL,
			 "%s: format %" PRIu64 " is newer than this perfidy's %d; upgrade perfidy",
			 path, format, CAMPAIGN_FORMAT);
}

int state_write(const char *path, json_t *document)
{
	AUTO_FREE char *text = NULL;

	json_object_set_new(document, "format", json_integer(CAMPAIGN_FORMAT));
	text = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(14));
	json_decref(document);
	if (!text)
		return log_error(ENOMEM, "%s: could not be encoded", path);
	return file_write(path, text, strlen(text));
}

uint64_t state_count(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

double state_real(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

const char *state_string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

json_t *guest_to_json(const struct vm_options *guest)
{
	return json_pack("{s:s?, s:s?, s:s?, s:s?, s:i, s:s}", "kernel", guest->kernel, "vmlinux",
			 guest->vmlinux, "append", guest->append, "qemu", guest->qemu, "cpus",
			 guest->cpus ?: 1, "accel", accel_names[guest->accel]);
}

struct vm_options guest_from_json(const json_t *object)
{
	struct vm_options guest = {
		.kernel = state_string(object, "kernel"),
		.vmlinux = state_string(object, "vmlinux"),
		.append = state_string(object, "append"),
		.qemu = state_string(object, "qemu"),
		.cpus = state_count(object, "cpus"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(accel_names); i++) {
		if (!strcmp(state_string(object, "accel") ?: "", accel_names[i]))
			guest.accel = i;
	}
	return guest;
}
