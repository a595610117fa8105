#include "triage/save.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/file.h"
#include "harness/base/json.h"
#include "harness/vm/image.h"
#include "triage/document.h"
#include "triage/mail.h"
#include "triage/report.h"

#define ID_DIGITS 10

static int write_text(const char *folder, const char *name, const char *text)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	return file_write(path, text, strlen(text));
}

/* The campaign keeps each large file once, and each finding has a hard link to it. */
static int add_large_file(struct finding *finding, const char *campaign, const char *draft,
			  const char *source, const char *name)
{
	AUTO_FREE char *blobs = xasprintf("%s/blobs", campaign);
	AUTO_FREE char *path = xasprintf("%s/%s", draft, name);
	AUTO_FREE char *data = NULL;
	AUTO_FREE char *hash = NULL;
	AUTO_FREE char *blob = NULL;
	size_t size;
	int error;

	if (file_read(source, LARGE_FILE_LIMIT, &data, &size))
		return -EIO;
	hash = hash_text(data, size);
	blob = xasprintf("%s/%s", blobs, hash);
	json_object_set_new(finding->guest.files, name, json_string(hash));
	error = file_exists(blob) ? 0 : folder_make(blobs) ?: file_write(blob, data, size);
	if (error || !link(blob, path))
		return error;
	/* Some file systems have no links, and another user's file may refuse them. */
	return file_write(path, data, size);
}

static int add_guest_files(struct finding *finding, const char *campaign, const char *draft)
{
	const struct vm_options *options = &finding->guest.options;
	AUTO_FREE char *snapshot = xasprintf("%s/" FOLDER_SNAPSHOT, draft);
	struct path_list parts = { 0 };
	int error;

	json_decref(finding->guest.files);
	finding->guest.files = json_object();
	error = add_large_file(finding, campaign, draft, options->initramfs, FILE_INITRAMFS);
	if (!error && options->snapshot)
		error = folder_make(snapshot) ?: folder_list(options->snapshot, "", &parts);
	for (size_t i = 0; !error && i < parts.count; i++) {
		AUTO_FREE char *name = xasprintf(FOLDER_SNAPSHOT "/%s", basename(parts.paths[i]));

		error = add_large_file(finding, campaign, draft, parts.paths[i], name);
	}
	path_list_free(&parts);
	return error;
}

static json_t *identity_to_json(const struct finding *finding, const char *draft)
{
	const struct finding_guest *guest = &finding->guest;
	const struct vm_options *options = &guest->options;
	AUTO_FREE char *original = document_hash(draft, DOCUMENT_ORIGINAL);
	json_t *json = json_pack(
		"{so so ss so so so so ss si si sO}", "kernel", json_from_text(options->kernel),
		"release", json_from_text(guest->release), "kernel_hash", guest->kernel_hash,
		"vmlinux", json_from_text(options->vmlinux), "append",
		json_from_text(options->append), "qemu", json_from_text(options->qemu),
		"qemu_version", json_from_text(guest->qemu_version), "accel",
		accel_words[options->accel], "cpus", options->cpus, "wire_version",
		guest->wire_version, "files", guest->files);

	if (guest->has_pmu_model)
		json_object_set_new(json, "pmu_model", json_true());
	if (guest->inexact)
		json_object_set_new(json, "inexact", json_from_text(guest->inexact));
	return json_pack("{ss so ss so ss sb sb si so ss*}", "id", finding->id, "title",
			 json_from_text(finding->title), "rule", finding->rule, "check",
			 json_from_text(finding->check), "features", finding->features, "known",
			 finding->known, "memory_safety", finding->memory_safety, "serial",
			 finding->serial, "guest", json, "original_hash", original);
}

static int write_reports(const struct finding *finding, const char *folder)
{
	AUTO_FREE char *repro = report_reproducer(finding);
	AUTO_FREE char *report = NULL;

	mail_write(finding, repro, NULL, &report);

	return write_text(folder, FINDING_CONSOLE, finding_best(finding)->console) ?:
		       write_text(folder, FINDING_REPRO, repro)			   ?:
		       write_text(folder, FINDING_REPORT, report);
}

static int write_count(const char *folder, const char *worker, uint64_t count)
{
	AUTO_FREE char *counts = xasprintf("%s/" FOLDER_COUNTS, folder);
	AUTO_FREE char *text = xasprintf("%" PRIu64 "\n", count);
	int error = is_folder(counts) ? 0 : folder_make(counts);

	return error ?: write_text(counts, worker, text);
}

static bool is_damaged(const char *folder)
{
	struct finding *finding = NULL;
	AUTO_FREE char *cause = file_exists(folder) ? finding_try_summary(folder, &finding) : NULL;

	finding_free(finding);
	return cause;
}

/* Where the title says which bug it is, all workers come to one id, and the rename picks one. */
static void choose_id(struct finding *finding, const char *campaign)
{
	bool by_title = finding->known || finding->original.violation.rule == RULE_CONSOLE;
	AUTO_FREE char *key = xasprintf("%d %s\n%s", finding->known, finding->title,
					by_title ? "" : example_text(&finding->original));

	do {
		AUTO_FREE char *hashed = key;

		key = hash_text(hashed, strlen(hashed));
		free(finding->id);
		free(finding->path);
		finding->id = xasprintf("%s-%.*s", finding->rule, ID_DIGITS, key);
		finding->path = xasprintf("%s/findings/%s", campaign, finding->id);
	} while (is_damaged(finding->path));
}

int finding_create(struct finding *finding, const char *campaign, const char *worker)
{
	/* Only a dead worker of this name can have left such a draft. */
	AUTO_FREE char *draft = xasprintf("%s/findings/.draft-%s", campaign, worker);
	int error;

	choose_id(finding, campaign);
	if (file_exists(finding->path))
		return -EEXIST;
	error = folder_remove(draft) ?: folder_make(draft);
	error = error ?: add_guest_files(finding, campaign, draft);
	error = error ?:
			document_write(draft, DOCUMENT_ORIGINAL,
				       example_to_json(&finding->original));
	error = error ?: document_write(draft, DOCUMENT_FINDING, identity_to_json(finding, draft));
	error = error ?: write_text(draft, FINDING_PROGRAM, example_text(&finding->original));
	error = error ?: write_reports(finding, draft);
	error = error ?: write_count(draft, worker, 1);
	if (!error && rename(draft, finding->path))
		error = errno == ENOTEMPTY || errno == EEXIST ? -EEXIST : log_errno(finding->path);
	if (error)
		folder_remove(draft);
	return error;
}

/* An empty file needs no block, so even a full disk mostly has room for one. */
static void mark_unsaved(const struct finding *finding)
{
	AUTO_FREE char *marker = xasprintf("%s" SUFFIX_UNSAVED, finding->path);

	mknod(marker, S_IFREG | 0666, 0);
}

char *finding_rescue(struct finding *finding, const char *worker)
{
	AUTO_FREE char *refuge = cache_path(FOLDER_REFUGE);
	AUTO_FREE char *program = report_program(finding);
	bool is_kept;
	int error;

	mark_unsaved(finding);
	error = finding_create(finding, refuge, worker);
	is_kept = !error || error == -EEXIST;
	return xasprintf("This finding could not be saved: %s\n%s%s. Its program:\n%s",
			 finding->title, is_kept ? "It is kept in " : "It is kept nowhere else",
			 is_kept ? finding->path : "", program);
}

int finding_save_report(const struct finding *finding)
{
	return write_reports(finding, finding->path);
}

int finding_save_minimal(const struct finding *finding)
{
	AUTO_FREE char *program = report_program(finding);
	json_t *symptoms = json_array();
	int error = write_text(finding->path, FINDING_MINIMAL, program) ?:
			    write_reports(finding, finding->path);

	for (size_t i = 0; i < finding->symptom_count; i++)
		json_array_append_new(symptoms, json_from_text(finding->symptoms[i]));
	/* Last, so that a finding whose copies are only partly new gets minimized again. */
	if (!error)
		error = document_write(finding->path, DOCUMENT_MINIMAL,
				       json_pack("{sb ss sO s{si si} so}", "complete",
						 finding->complete, "variant", finding->variant,
						 "symptoms", symptoms, "rate", "shown",
						 finding->rate.shown, "runs", finding->rate.runs,
						 "example", example_to_json(&finding->minimal)));
	json_decref(symptoms);
	return error;
}

int finding_save_versions(const struct finding *finding)
{
	return document_write(finding->path, DOCUMENT_VERSIONS, json_pack("{ss so}", "own", finding->own_version, "results", versions_to_json(&finding->versions))) ?:
		       finding_save_report(finding);
}

int finding_save_recheck(struct finding *finding, const char *guest, bool fixed)
{
	free(finding->checked_on);
	finding->checked_on = xstrdup(guest);
	finding->fixed = fixed;
	return document_write(finding->path, DOCUMENT_RECHECK,
			      json_pack("{ss% so sb}", "kernel_hash", guest, strcspn(guest, " "),
					"guest", json_from_text(guest), "fixed", fixed));
}

int finding_forget_recheck(const struct finding *finding)
{
	AUTO_FREE char *path = finding_file(finding, DOCUMENT_RECHECK);

	return unlink(path) && errno != ENOENT ? log_errno(path) : 0;
}

uint64_t count_read(const char *path)
{
	AUTO_FREE char *text = NULL;
	uint64_t count;
	char *end;

	if (file_read(path, 32, &text, NULL))
		return 0;
	count = strtoull(text, &end, 10);
	if (*text >= '0' && *text <= '9' && !strcmp(end, "\n"))
		return count;
	log_note("%s: damaged: not a count", path);
	return 0;
}

int finding_count_repeat(const struct finding *finding, const char *worker, uint64_t *count)
{
	AUTO_FREE char *path = xasprintf("%s/" FOLDER_COUNTS "/%s", finding->path, worker);
	uint64_t share = (file_exists(path) ? count_read(path) : 0) + 1;

	if (count)
		*count = share;
	return write_count(finding->path, worker, share);
}
