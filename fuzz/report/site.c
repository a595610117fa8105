#include "fuzz/report/site.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "fuzz/report/html.h"

/* clang-format off */
__asm__(".pushsection .rodata\n"
	"report_style:\n"
	".incbin \"fuzz/report/style.css\"\n"
	".byte 0\n"
	".popsection\n");
/* clang-format on */

extern const char report_style[] __attribute__((visibility("hidden")));

int site_open(struct site *site, const struct campaign *campaign)
{
	*site = (struct site){ campaign_path(campaign, "report") };
	return folder_make(site->folder);
}

void site_close(struct site *site)
{
	path_list_free(&site->written);
	free(site->folder);
}

char *read_head(const char *path, size_t limit, size_t *size)
{
	struct stat status;
	FILE *in = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	char *text;

	if (!in)
		return NULL;
	limit = MIN(limit, (size_t)status.st_size);
	text = xzalloc(limit + 1);
	*size = fread(text, 1, limit, in);
	fclose(in);
	return text;
}

int site_write(struct site *site, const char *name, const char *data, size_t size)
{
	char *path = xasprintf("%s/%s", site->folder, name);
	size_t old_size;
	AUTO_FREE char *old = read_head(path, size + 1, &old_size);

	*ARRAY_APPEND(site->written.paths, site->written.count) = path;
	return old && old_size == size && !memcmp(old, data, size) ? 0 :
								     file_write(path, data, size);
}

static bool is_ours(const char *name)
{
	if (starts_with(name, FINDING_PAGES) || starts_with(name, SOURCE_PAGES))
		return ends_with(name, ".html");
	return !strcmp(name, FUNCTIONS_PAGE) || !strcmp(name, LCOV_FILE);
}

static bool was_written(const struct site *site, const char *path)
{
	for (size_t i = 0; i < site->written.count; i++) {
		if (!strcmp(site->written.paths[i], path))
			return true;
	}
	return false;
}

int site_prune(const struct site *site)
{
	struct path_list files = { 0 };
	int error = folder_list(site->folder, "", &files);

	for (size_t i = 0; i < files.count; i++) {
		if (is_ours(basename(files.paths[i])) && !was_written(site, files.paths[i]))
			unlink(files.paths[i]);
	}
	path_list_free(&files);
	return error;
}

char *page_name(const char *prefix, const char *subject)
{
	return xasprintf("%s%016" PRIx64 ".html", prefix, XXH3_64bits(subject, strlen(subject)));
}

void page_begin(struct page *page, const char *title)
{
	page->out = open_memstream(&page->text, &page->size);
	html(page->out,
	     "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
	     "<meta name=viewport content=\"width=device-width\">\n"
	     "<meta http-equiv=Content-Security-Policy "
	     "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	     "<title>%s - perfidy</title>\n<style>\n",
	     title);
	fputs(report_style, page->out);
	html(page->out, "</style>\n<main>\n");
}

void page_begin_below(struct page *page, const char *title, const char *section)
{
	page_begin(page, title);
	html(page->out, "<p><a href=\"" INDEX_PAGE "#%s\">&larr; Campaign</a>\n<h1>%s</h1>\n",
	     section, title);
}

int page_save(struct page *page, struct site *site, const char *name)
{
	int error;

	html(page->out, "</main>\n</html>\n");
	fflush(page->out);
	error = site_write(site, name, page->text, page->size);
	page_discard(page);
	return error;
}

void page_discard(struct page *page)
{
	fclose(page->out);
	free(page->text);
}
