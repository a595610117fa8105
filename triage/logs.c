#include "triage/logs.h"

#include <archive.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/base/log.h"

/* Once the kept reports are this large in all, later ones keep only their first lines. */
#define KEPT_BYTES_LIMIT (32 << 20)
#define SHORT_TEXT 512

struct reading {
	struct log_findings *findings;
	const char *path;
	const char *name; /* for messages */
	int fd;
	bool too_many;
	char block[64 * 1024];
};

static size_t size_of(const struct console_report *report)
{
	/* A frame's names are in the text a second time, and in blocks of their own. */
	return 2 * strlen(report->text) + report->frame_count * (2 * sizeof(*report->frames) + 64);
}

static void shorten(struct console_report *report)
{
	AUTO_FREE char *text = report->text;

	report->text = xasprintf("%.*s\n[the rest is left out to save memory]\n", SHORT_TEXT, text);
	while (report->frame_count) {
		free(report->frames[--report->frame_count].function);
		free(report->frames[report->frame_count].module);
	}
	free(report->frames);
	report->frames = NULL;
}

static struct log_finding *finding_titled(struct log_findings *findings, const char *title)
{
	const json_t *position = json_object_get(findings->index, title);

	if (position)
		return &findings->list[json_integer_value(position)];
	if (findings->count == LOG_TITLE_LIMIT)
		return NULL;
	json_object_set_new(findings->index, title, json_integer(findings->count));
	return ARRAY_APPEND(findings->list, findings->count);
}

static void take_report(struct console_report *report, void *context)
{
	struct reading *reading = context;
	struct log_findings *findings = reading->findings;
	struct log_finding *finding = finding_titled(findings, report->title);

	reading->too_many |= !finding;
	if (finding)
		finding->memory_safety |= report->memory_safety;
	if (!finding || (finding->count++ && (report->truncated || !finding->report.truncated))) {
		console_report_free(report);
		return;
	}
	if (findings->kept_bytes > KEPT_BYTES_LIMIT)
		shorten(report);
	findings->kept_bytes += size_of(report);
	console_report_free(&finding->report);
	finding->report = *report;
	finding->path = reading->path;
}

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
	struct reading *reading = context;
	ssize_t size;

	/* /dev/kmsg gives EPIPE where records were overwritten, and EAGAIN after the last one. */
	do
		size = read(reading->fd, reading->block, sizeof(reading->block));
	while (size < 0 && errno == EPIPE);
	*block = reading->block;
	if (size < 0 && errno == EAGAIN && !strcmp(reading->path, "/dev/kmsg"))
		return 0;
	if (size < 0)
		archive_set_error(archive, errno, "%s", strerror(errno));
	return size;
}

/* Finding no report in one of these would be a false all-clear. */
static int refuse_other_formats(const char *name, const char *start, size_t size)
{
	if (size >= 4 && !memcmp(start, "\177ELF", 4))
		return log_error(EINVAL, "%s: an ELF file, not a log; a kernel goes with --vmlinux",
				 name);
	if ((size >= 8 && !memcmp(start, "LPKSHHRH", 8)) ||
	    memmem(start, MIN(size, 4096), "__CURSOR", 8))
		return log_error(EINVAL, "%s: a journal, not text; use \"journalctl -k -o short\"",
				 name);
	return 0;
}

static int parse(struct reading *reading, struct archive *archive)
{
	struct console_parser *parser = console_parser_new(take_report, reading);
	struct archive_entry *entry;
	int status, error = 0;
	const void *block;
	la_int64_t offset;
	size_t size;

	status = archive_read_open(archive, reading, NULL, read_block, NULL) ?:
			 archive_read_next_header(archive, &entry);
	while (!status && !error && !reading->too_many) {
		status = archive_read_data_block(archive, &block, &size, &offset);
		if (!status && !offset)
			error = refuse_other_formats(reading->name, block, size);
		if (!status && !error)
			console_parser_feed(parser, block, size);
	}
	console_parser_finish(parser);
	/* As when dmesg, earlier in the pipe, was not permitted. */
	if (status == ARCHIVE_EOF && !archive_filter_bytes(archive, 0))
		log_note("%s is empty", reading->name);
	if (status < 0)
		return log_error(EINVAL, "%s: %s", reading->name,
				 archive_error_string(archive) ?: "damaged compressed data");
	if (reading->too_many)
		return log_error(EINVAL, "%s: more than the limit of %d distinct titles",
				 reading->name, LOG_TITLE_LIMIT);
	return error;
}

int log_findings_read(struct log_findings *findings, const char *path)
{
	AUTO_FREE struct reading *reading = xzalloc(sizeof(*reading));
	int mode = O_RDONLY | O_CLOEXEC | (strcmp(path, "/dev/kmsg") ? 0 : O_NONBLOCK);
	bool piped = !strcmp(path, "-");
	struct archive *archive;
	int error;

	reading->findings = findings;
	reading->path = path;
	reading->name = piped ? "standard input" : path;
	reading->fd = piped ? dup(STDIN_FILENO) : open(path, mode);
	if (reading->fd < 0)
		return log_error(EINVAL, "%s: %m", reading->name);
	findings->index = findings->index ?: json_object();
	archive = archive_read_new();
	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_format_empty(archive);
	archive_read_support_format_raw(archive);
	error = parse(reading, archive);
	archive_read_free(archive);
	close(reading->fd);
	return error;
}

void log_findings_free(struct log_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		console_report_free(&findings->list[i].report);
	free(findings->list);
	json_decref(findings->index);
	*findings = (struct log_findings){ 0 };
}
