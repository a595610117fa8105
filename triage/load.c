/* Reads a finding's folder. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "harness/base/file.h"
#include "harness/vm/image.h"
#include "triage/document.h"
#include "triage/finding.h"
#include "triage/report.h"
#include "triage/save.h"

typedef int document_reader(struct finding *finding, json_t *json, const char *path);

static int read_document(struct finding *finding, const char *name, bool optional,
			 document_reader *reader)
{
	AUTO_FREE char *path = finding_file(finding, name);
	json_t *json;
	int error;

	if (!file_exists(path))
		return optional ? 0 : document_damaged(path, strerror(errno));
	error = document_read(path, &json) ?: reader(finding, json, path);
	json_decref(json);
	return error;
}

static char *optional_text(json_t *json, const char *key)
{
	return xstrdup(json_string_value(json_object_get(json, key)));
}

static int read_guest(struct finding *finding, json_t *json, const char *path)
{
	const char *kernel, *release, *hash, *qemu, *version, *accel_word;
	struct finding_guest *guest = &finding->guest;
	int cpus, wire, accel;
	json_t *files;

	if (document_unpack(path, json, "{ss ss ss ss ss ss si si so}", "kernel", &kernel,
			    "release", &release, "kernel_hash", &hash, "qemu", &qemu,
			    "qemu_version", &version, "accel", &accel_word, "cpus", &cpus,
			    "wire_version", &wire, "files", &files))
		return -EINVAL;
	accel = name_index(accel_words, ARRAY_SIZE(accel_words), accel_word);
	if (accel < 0 || cpus < 1 || !json_object_get(files, FILE_INITRAMFS))
		return document_damaged(path, "it describes no guest that can exist");
	*guest = (struct finding_guest){
		.options = {
			.kernel = xstrdup(kernel),
			.vmlinux = optional_text(json, "vmlinux"),
			.append = optional_text(json, "append"),
			.qemu = xstrdup(qemu),
			.cpus = cpus,
			.accel = accel,
			.initramfs = finding_file(finding, FILE_INITRAMFS),
		},
		.release = xstrdup(release),
		.kernel_hash = xstrdup(hash),
		.qemu_version = xstrdup(version),
		.inexact = optional_text(json, "inexact"),
		.has_pmu_model = json_is_true(json_object_get(json, "pmu_model")),
		.wire_version = wire,
		.files = json_incref(files),
	};
	if (json_object_size(files) > 1)
		guest->options.snapshot = finding_file(finding, FOLDER_SNAPSHOT);
	return 0;
}

static int read_identity(struct finding *finding, json_t *json, const char *path)
{
	const char *id, *title, *rule, *check, *features;
	int known, memory_safety, serial;
	json_t *guest;

	if (document_unpack(path, json, "{ss ss ss ss ss sb sb si so}", "id", &id, "title", &title,
			    "rule", &rule, "check", &check, "features", &features, "known", &known,
			    "memory_safety", &memory_safety, "serial", &serial, "guest", &guest))
		return -EINVAL;
	finding->id = xstrdup(id);
	finding->title = xstrdup(title);
	finding->rule = xstrdup(rule);
	finding->check = xstrdup(current_wording(check));
	finding->features = xstrdup(features);
	finding->known = known;
	finding->memory_safety = memory_safety;
	finding->serial = serial;
	finding->original_hash = optional_text(json, "original_hash");
	return read_guest(finding, guest, path);
}

static int read_minimal(struct finding *finding, json_t *json, const char *path)
{
	json_t *symptoms, *example;
	const char *variant;
	int complete;

	if (document_unpack(path, json, "{sb ss so s{si si} so}", "complete", &complete, "variant",
			    &variant, "symptoms", &symptoms, "rate", "shown", &finding->rate.shown,
			    "runs", &finding->rate.runs, "example", &example) ||
	    example_from_json(example, path, &finding->minimal))
		return -EINVAL;
	for (size_t i = 0; i < json_array_size(symptoms); i++)
		*ARRAY_APPEND(finding->symptoms, finding->symptom_count) =
			xstrdup(json_string_value(json_array_get(symptoms, i)) ?: "");
	finding->minimized = true;
	finding->complete = finding->minimal.is_minimal = complete;
	finding->variant = xstrdup(variant);
	finding_describe(finding);
	return 0;
}

static int read_recheck(struct finding *finding, json_t *json, const char *path)
{
	const char *hash;
	int fixed;

	if (document_unpack(path, json, "{ss sb}", "kernel_hash", &hash, "fixed", &fixed))
		return -EINVAL;
	/* A hash alone equals no key, so the finding is checked again. */
	finding->checked_on = optional_text(json, "guest") ?: xstrdup(hash);
	finding->fixed = fixed;
	return 0;
}

static int read_versions(struct finding *finding, json_t *json, const char *path)
{
	finding->own_version = optional_text(json, "own");
	if (!versions_from_json(json_object_get(json, "results"), &finding->versions))
		return document_damaged(path, "its results are no list of versions");
	return 0;
}

static int read_original(struct finding *finding, json_t *json, const char *path)
{
	return example_from_json(json, path, &finding->original);
}

static bool is_as_written(const struct finding *finding)
{
	AUTO_FREE char *hash =
		finding->original_hash ? document_hash(finding->path, DOCUMENT_ORIGINAL) : NULL;

	return hash && !strcmp(hash, finding->original_hash);
}

/* An original is large, and a campaign lists its findings often, so each is checked only once. */
static int check_original(struct finding *finding)
{
	static json_t *sound;
	AUTO_FREE char *path = finding_file(finding, DOCUMENT_ORIGINAL);
	AUTO_FREE char *stamp = NULL;
	struct stat status = { 0 };
	int error;

	stat(path, &status);
	stamp = xasprintf("%lu %lu %ld %ld.%ld", status.st_dev, status.st_ino, status.st_size,
			  status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
	sound = sound ?: json_object();
	if (json_object_get(sound, stamp))
		return 0;
	error = is_as_written(finding) ?
			0 :
			read_document(finding, DOCUMENT_ORIGINAL, false, read_original);
	example_free(&finding->original);
	if (!error)
		json_object_set_new(sound, stamp, json_true());
	return error;
}

static void add_up_counts(struct finding *finding)
{
	AUTO_FREE char *folder = finding_file(finding, FOLDER_COUNTS);
	struct path_list files = { 0 };

	if (is_folder(folder))
		folder_list(folder, "", &files);
	for (size_t i = 0; i < files.count; i++)
		finding->count += count_read(files.paths[i]);
	finding->count = MAX(finding->count, 1);
	path_list_free(&files);
}

static int check_large_files(const struct finding *finding)
{
	const char *name;
	json_t *recorded;

	json_object_foreach(finding->guest.files, name, recorded) {
		AUTO_FREE char *path = finding_file(finding, name);
		AUTO_FREE char *data = NULL;
		AUTO_FREE char *hash = NULL;
		size_t size;

		if (file_read(path, LARGE_FILE_LIMIT, &data, &size))
			return -EINVAL;
		hash = hash_text(data, size);
		if (strcmp(hash, json_string_value(recorded) ?: ""))
			return document_damaged(path,
						"its hash is not the one in " DOCUMENT_FINDING);
	}
	return 0;
}

char *finding_folder(const char *path)
{
	size_t length = strlen(path);

	if (!is_folder(path))
		length = basename(path) - path;
	while (length > 1 && path[length - 1] == '/')
		length--;
	return length ? xmemdup(path, length) : xstrdup(".");
}

static bool holds(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	return file_exists(path);
}

bool is_finding(const char *path)
{
	AUTO_FREE char *folder = finding_folder(path);

	return file_exists(path) &&
	       (holds(folder, DOCUMENT_FINDING) || holds(folder, DOCUMENT_ORIGINAL) ||
		(holds(folder, FINDING_PROGRAM) && holds(folder, FOLDER_COUNTS)));
}

bool names_finding(const char *operand)
{
	return is_folder(operand) || (!ends_with(operand, PROGRAM_SUFFIX) && is_finding(operand));
}

static int read_large_parts(struct finding *finding)
{
	int error = read_document(finding, DOCUMENT_ORIGINAL, false, read_original) ?:
			    read_document(finding, DOCUMENT_VERSIONS, true, read_versions);

	if (!error)
		report_recall(finding);
	return error ?: check_large_files(finding);
}

static int load(const char *path, int (*finish)(struct finding *), struct finding **loaded)
{
	struct finding *finding = xzalloc(sizeof(*finding));
	int error;

	finding->path = finding_folder(path);
	error = read_document(finding, DOCUMENT_FINDING, false, read_identity);
	error = error ?: read_document(finding, DOCUMENT_MINIMAL, true, read_minimal);
	error = error ?: read_document(finding, DOCUMENT_RECHECK, true, read_recheck);
	error = error ?: finish(finding);
	if (error) {
		finding_free(finding);
		return error;
	}
	add_up_counts(finding);
	*loaded = finding;
	return 0;
}

int finding_load(const char *path, struct finding **finding)
{
	if (!file_exists(path))
		return log_error(EINVAL, "%s: %m", path);
	if (!is_finding(path))
		return log_error(EINVAL,
				 "%s: not a finding, as it has no " DOCUMENT_FINDING
				 "; \"perfidy triage DIR\" lists those of a campaign",
				 path);
	return load(path, read_large_parts, finding);
}

char *finding_try_summary(const char *folder, struct finding **finding)
{
	AUTO_FREE char *message = NULL;
	int error;

	log_hold();
	error = load(folder, check_original, finding);
	message = log_release();
	return error ? xstrdup(message) : NULL;
}
