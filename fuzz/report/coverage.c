/* Coverage on the index, the page of functions, and a page for each source file. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/report/sections.h"

#define LISTED_MISSES 30
#define LISTED_LINES 200 /* a file with fewer lines of watched code is folded away */
#define SOURCE_LIMIT (16 << 20)

static int compare_sizes(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return a->size != b->size ? (a->size < b->size ? 1 : -1) : strcmp(a->name, b->name);
}

static void print_function_name(FILE *out, const struct function *function)
{
	AUTO_FREE char *page = NULL;

	if (!function->file) {
		html(out, "%s", function->name);
		return;
	}
	page = page_name(SOURCE_PAGES, function->file->name);
	html(out, "<a href=\"%s#L%d\">%s</a>", page, function->line, function->name);
}

static void print_misses(FILE *out, const struct reach *reach)
{
	AUTO_FREE struct function *misses = NULL;
	size_t count = 0;

	for (size_t i = 0; i < reach->function_count; i++) {
		if (!reach->functions[i].edges)
			*ARRAY_APPEND(misses, count) = reach->functions[i];
	}
	html(out,
	     "<p>The corpus reaches %'zu of the <a href=" FUNCTIONS_PAGE ">%'zu watched "
	     "functions</a>: those of perf, probes, BPF tracing and the unwinder, and their "
	     "neighbours in the kernel's image. Drivers of hardware PMUs run only under "
	     "<code>--accel kvm</code>.\n",
	     reach->function_count - count, reach->function_count);
	if (!count)
		return;
	qsort(misses, count, sizeof(*misses), compare_sizes);
	html(out, "<h3>The largest that it does not reach</h3>\n<ul class=chips>\n");
	for (size_t i = 0; i < MIN(count, LISTED_MISSES); i++) {
		html(out, "<li>");
		print_function_name(out, &misses[i]);
	}
	html(out, "</ul>\n");
}

static void print_files(FILE *out, const struct reach *reach, bool large)
{
	html(out, "<div class=scroll><table>\n"
		  "<tr><th>File<th colspan=3>Lines<th colspan=3>Ways out of branches\n");
	for (size_t i = 0; i < reach->file_count; i++) {
		const struct source_file *file = reach->files[i];
		AUTO_FREE char *page = page_name(SOURCE_PAGES, file->name);

		if ((file->code.all >= LISTED_LINES) != large)
			continue;
		html(out, "<tr><td><a href=\"%s\">%s</a>", page, file->name);
		html_share(out, file->code.reached, file->code.all);
		html_share(out, file->ways.reached, file->ways.all);
		html(out, "\n");
	}
	html(out, "</table></div>\n");
}

void print_coverage(FILE *out, const struct reach *reach)
{
	html(out, "<h2 id=coverage>Coverage</h2>\n");
	if (!reach->function_count) {
		html(out, "<p class=dim>The folder has no symbols for this kernel.\n");
		return;
	}
	print_misses(out, reach);
	if (reach->unfit_vmlinux)
		html(out, "<p class=alert>The campaign's vmlinux gives no source lines. "
			  "<code>perfidy report</code> says why.\n");
	else if (!reach->file_count)
		html(out, "<p class=dim>Give <code>--vmlinux</code> for source lines and lcov.\n");
	if (!reach->file_count)
		return;
	html(out, "<h3>Source files</h3>\n<p class=dim>Only watched functions count. The same "
		  "figures are in <a href=" LCOV_FILE ">" LCOV_FILE "</a>, for lcov.\n");
	print_files(out, reach, true);
	html(out, "<details><summary>Files with under %d lines of watched code</summary>\n",
	     LISTED_LINES);
	print_files(out, reach, false);
	html(out, "</details>\n");
}

static int write_functions(struct site *site, const struct reach *reach)
{
	struct page page;

	page_begin_below(&page, "Coverage by function", "coverage");
	html(page.out, "<p class=dim>In the order of the kernel's image, which keeps each file's "
		       "functions together. Those in red were not reached.\n"
		       "<div class=scroll><table>\n"
		       "<tr><th>Function<th class=n>Bytes<th class=n>Edges");
	if (reach->file_count)
		html(page.out, "<th>File<th colspan=3>Ways out of branches");
	for (size_t i = 0; i < reach->function_count; i++) {
		const struct function *function = &reach->functions[i];

		html(page.out, "\n<tr%s><td><code>", function->edges ? "" : " class=missed");
		print_function_name(page.out, function);
		html(page.out, "</code><td class=n>%'" PRIu64 "<td class=n>%'zu", function->size,
		     function->edges);
		if (!reach->file_count)
			continue;
		html(page.out, "<td class=dim>%s", function->file ? function->file->name : "");
		html_share(page.out, function->ways.reached, function->ways.all);
	}
	html(page.out, "\n</table></div>\n");
	return page_save(&page, site, FUNCTIONS_PAGE);
}

static void print_line(FILE *out, size_t number, struct source_line line, const char *text,
		       int length)
{
	const char *ran = line.ways.reached < line.ways.all ? "partly" : "ran";

	if (line.has_code)
		html(out, "<tr id=L%zu class=%s>", number, line.ran ? ran : "missed");
	else
		html(out, "<tr>");
	html(out, "<td>%zu<td>", number);
	if (line.ways.all)
		html(out, "%zu/%zu", line.ways.reached, line.ways.all);
	html(out, "<td>%s<td>%.*s</tr>\n",
	     !line.has_code ? "" :
	     line.ran	    ? "+" :
			      "-",
	     length, text);
}

static int write_source(struct site *site, const struct source_file *file)
{
	AUTO_FREE char *name = page_name(SOURCE_PAGES, file->name);
	size_t size;
	AUTO_FREE char *source = read_head(file->path, SOURCE_LIMIT, &size);
	const char *text = source ?: "";
	struct page page;

	page_begin_below(&page, file->name, "coverage");
	html(page.out,
	     "<p class=dim>%'zu of %'zu lines with watched code ran (+). A fraction gives the ways "
	     "out of that line's branches that were taken.\n",
	     file->code.reached, file->code.all);
	if (!source)
		html(page.out, "<p class=dim>%s cannot be read, so only numbers are shown.\n",
		     file->path);
	html(page.out, "<div class=scroll><table class=source>\n");
	for (size_t number = 1; *text || number < file->line_limit; number++) {
		struct source_line line =
			number < file->line_limit ? file->lines[number] : (struct source_line){ 0 };
		int length = strcspn(text, "\n");

		if (*text || line.has_code)
			print_line(page.out, number, line, text, length);
		text += length + !!text[length];
	}
	html(page.out, "</table></div>\n");
	return page_save(&page, site, name);
}

static int write_lcov(struct site *site, const struct reach *reach)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	print_lcov(out, reach);
	fclose(out);
	return site_write(site, LCOV_FILE, text, size);
}

int write_coverage_pages(struct site *site, const struct reach *reach)
{
	int error = reach->file_count ? write_lcov(site, reach) : 0;

	for (size_t i = 0; !error && i < reach->file_count; i++)
		error = write_source(site, reach->files[i]);
	return error ?: reach->function_count ? write_functions(site, reach) : 0;
}
