/* The JSON files of a finding. Each carries FINDING_VERSION, and is replaced whole or
 * not at all. */
#ifndef PERFIDY_TRIAGE_DOCUMENT_H
#define PERFIDY_TRIAGE_DOCUMENT_H

#include <jansson.h>

#include "harness/base/log.h"

#define DOCUMENT_FINDING "finding.json" /* never changes */
#define DOCUMENT_ORIGINAL "original.json" /* never changes */
#define DOCUMENT_MINIMAL "minimal.json"
#define DOCUMENT_RECHECK "recheck.json"
#define DOCUMENT_VERSIONS "versions.json"
#define FOLDER_COUNTS "counts"
#define FOLDER_SNAPSHOT "snapshot"
#define FILE_INITRAMFS "initramfs"

#define SUFFIX_UNSAVED ".unsaved" /* of an empty file, where a folder could not be made */
#define FOLDER_REFUGE "unsaved" /* in the user's cache: a store for such findings */

#define LARGE_FILE_LIMIT (1UL << 30)

/* Takes over @document. */
int document_write(const char *folder, const char *name, json_t *document);

/* A missing, damaged or newer file gives -EINVAL. */
int document_read(const char *path, json_t **document);

/* Of the file's bytes; NULL if there are none to read. The caller frees it. */
char *document_hash(const char *folder, const char *name);

/* Like json_unpack(), but a mismatch is logged as damage to @path and gives -EINVAL. */
int document_unpack(const char *path, json_t *json, const char *format, ...);

#define document_damaged(path, cause) log_error(EINVAL, "%s: damaged: %s", path, cause)

/* The index of @name among the @count of @names, or -1. */
int name_index(const char *const *names, size_t count, const char *name);

/* A check's wording is its identity, so a stored one that has been reworded is translated. */
const char *current_wording(const char *check);

extern const char *const accel_words[3];

#endif
