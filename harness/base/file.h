/* Whole files and folders. Each function logs its own failure (see log.h). */
#ifndef PERFIDY_BASE_FILE_H
#define PERFIDY_BASE_FILE_H

#include "harness/base/util.h"

/*
 * Reads at most @limit bytes into a new NUL-terminated buffer; @size may be NULL. A file that is
 * missing, unreadable or longer gives -EINVAL.
 */
int file_read(const char *path, size_t limit, char **data, size_t *size);

/* Writes by rename: a reader, on any machine, sees the old contents or all of the new. */
int file_write(const char *path, const void *data, size_t size);

bool file_exists(const char *path);
bool is_folder(const char *path);
bool is_regular_file(const char *path);
bool is_same_file(const char *one, const char *other); /* false if either is missing */

/* Takes "." and ".." out of an absolute path, by its text alone: the files may be gone. */
void path_drop_dots(char *path);

int folder_make(const char *path); /* with its parents */
int folder_remove(const char *path); /* with its contents; a missing one is no error */

struct path_list {
	char **paths;
	size_t count;
};

/* Appends the entries of @folder that end in @suffix, in either case, and are
 * not hidden; sorted. */
int folder_list(const char *folder, const char *suffix, struct path_list *list);
void path_list_free(struct path_list *list);

/* A file that is built or installed beside the running executable. The caller frees the path. */
char *runtime_path(const char *name);

/* A file under $XDG_CACHE_HOME/perfidy. The caller frees the path. */
char *cache_path(const char *name);

#endif
