#include "triage/document.h"

#include <string.h>

#include "harness/base/file.h"
#include "harness/vm/image.h"
#include "triage/finding.h"

#define DOCUMENT_LIMIT (256 << 20)

const char *const accel_words[] = {
	[ACCEL_EXACT] = "exact",
	[ACCEL_TCG] = "tcg",
	[ACCEL_KVM] = "kvm",
};

int document_write(const char *folder, const char *name, json_t *document)
{
	json_t *versioned = json_pack("{si}", "version", FINDING_VERSION);
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_FREE char *json = NULL;
	AUTO_FREE char *text = NULL;
	int error = json_object_update_new(versioned, document);

	json = json_dumps(versioned, JSON_INDENT(1));
	json_decref(versioned);
	if (error || !json)
		return log_error(EIO, "%s: cannot be put as JSON", path);
	text = xasprintf("%s\n", json);
	return file_write(path, text, strlen(text));
}

int document_read(const char *path, json_t **document)
{
	AUTO_FREE char *text = NULL;
	json_error_t cause;
	int version, error;
	size_t size;

	*document = NULL;
	error = file_read(path, DOCUMENT_LIMIT, &text, &size);
	if (error)
		return error;
	*document = json_loadb(text, size, 0, &cause);
	if (!*document)
		return log_error(EINVAL, "%s:%d: damaged: %s", path, cause.line, cause.text);
	error = document_unpack(path, *document, "{si}", "version", &version);
	if (!error && version > FINDING_VERSION)
		error = log_error(EINVAL, "%s: has format %d, and this perfidy reads only up to %d",
				  path, version, FINDING_VERSION);
	if (error) {
		json_decref(*document);
		*document = NULL;
	}
	return error;
}

char *document_hash(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_FREE char *text = NULL;
	size_t size;

	return !file_exists(path) || file_read(path, DOCUMENT_LIMIT, &text, &size) ?
		       NULL :
		       hash_text(text, size);
}

int document_unpack(const char *path, json_t *json, const char *format, ...)
{
	json_error_t cause;
	va_list args;
	int failed;

	va_start(args, format);
	failed = json_vunpack_ex(json, &cause, 0, format, args);
	va_end(args);
	return failed ? document_damaged(path, cause.text) : 0;
}

int name_index(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(names[i], name))
			return i;
	}
	return -1;
}

const char *current_wording(const char *check)
{
	return strcmp(check, "QEMU or the conductor died") ? check : "the executor died";
}
