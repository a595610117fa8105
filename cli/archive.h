/*
 * Puts Debian's kernels in the cache. Each has a folder named for its package's version, and each
 * name that was asked for is a link to one, so that a finding's kernel stays when a name moves on.
 */
#ifndef PERFIDY_CLI_ARCHIVE_H
#define PERFIDY_CLI_ARCHIVE_H

#include "cli/apt.h"

struct archive {
	bool source; /* it is about source packages, not images */
	char *folder; /* of the cache */
	int lock;
	struct apt apt; /* opened when first needed */
};

void archive_init(struct archive *archive, bool source);
void archive_close(struct archive *archive);

/* Reads the package lists, once. */
int archive_open(struct archive *archive);

/* What uname -r prints on the kernel of an image package; NULL for any other package. */
const char *archive_release(const struct apt_package *package);

/* The package that is built with @image and named as it is, but for its second word and its end. */
const struct apt_package *archive_sibling(const struct archive *archive,
					  const struct apt_package *image, const char *word,
					  const char *end);

/* A name is one that is_release_name() accepts. */
bool archive_answers_to(const struct archive *archive, const struct apt_package *package,
			const char *name);
int archive_find_newest(const struct archive *archive, const char *name,
			const struct apt_package **package);
char *archive_main_file(const struct archive *archive, const char *name); /* the caller frees it */
bool archive_has_fetched(const struct archive *archive, const char *name);
int archive_fetch(struct archive *archive, const char *name);
int archive_fetch_vmlinux(struct archive *archive, const char *name);

#endif
