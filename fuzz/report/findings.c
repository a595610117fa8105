/* The list of findings, and a page for each. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/report/sections.h"

#define SHOWN_LIMIT (256 << 10) /* bytes of one file */
#define OPEN_ROWS 25

enum standing {
	NEW,
	KNOWN,
	FIXED,
	STANDING_COUNT
};

static const char *const standing_names[] = { "new", "known", "fixed" };

static enum standing standing_of(const struct finding *finding)
{
	return finding->fixed ? FIXED : finding->known ? KNOWN : NEW;
}

static char *page_of(const struct finding *finding)
{
	return page_name(FINDING_PAGES, basename(finding->path));
}

static void print_tag(FILE *out, const struct finding *finding)
{
	const char *name = standing_names[standing_of(finding)];

	html(out, "<span class=\"tag %s\">%s</span>", name, name);
}

static void print_row(FILE *out, const struct finding *finding)
{
	AUTO_FREE char *page = page_of(finding);

	html(out, "<tr><td>");
	print_tag(out, finding);
	html(out, "<td class=wide><a href=\"%s\">%s</a>", page, finding->title);
	if (finding->memory_safety)
		html(out, " <span class=\"tag new\">memory safety</span>");
	html(out, "<td class=\"n dim\">%s<td class=n>%'" PRIu64 "\n",
	     finding->minimized ? "" : "not minimized", finding->count);
}

static void begin_table(FILE *out)
{
	html(out, "<div class=scroll><table>\n<tr><th><th>Title<th><th class=n>Times seen\n");
}

void print_findings(FILE *out, const struct summary *summary)
{
	const struct finding_list *list = &summary->findings;
	size_t rows = 0;

	html(out, "<h2 id=findings>Findings</h2>\n");
	if (list->damaged)
		html(out,
		     "<p class=alert>Damaged findings left out: %zu. <code>perfidy triage</code> "
		     "names their files.\n",
		     list->damaged);
	if (!list->count) {
		html(out, "<p class=dim>None so far.\n");
		return;
	}
	begin_table(out);
	for (enum standing standing = NEW; standing < STANDING_COUNT; standing++) {
		for (size_t i = 0; i < list->count; i++) {
			if (standing_of(list->items[i]) != standing)
				continue;
			if (rows++ == OPEN_ROWS) {
				html(out, "</table></div>\n<details><summary>%'zu more</summary>\n",
				     list->count - OPEN_ROWS);
				begin_table(out);
			}
			print_row(out, list->items[i]);
		}
	}
	html(out, "</table></div>\n");
	if (rows > OPEN_ROWS)
		html(out, "</details>\n");
}

static void print_facts(FILE *out, const struct finding *finding)
{
	const struct violation *violation = &finding->minimal.violation;

	html(out, "<table class=facts>\n<tr><th>State<td>");
	print_tag(out, finding);
	if (finding->fixed)
		html(out, " It did not show on the campaign's latest kernel.");
	html(out, "\n<tr><th>Rule<td>%s\n", finding->rule);
	if (violation->known)
		html(out, "<tr><th>Known defect<td>%s%s\n", violation->known->explanation,
		     violation->known->disputed ? " Upstream disputes that it is a bug." : "");
	if (violation->promise)
		html(out, "<tr><th>Promise<td>%s\n", violation->promise);
	if (*violation->expected)
		html(out, "<tr><th>Expected<td>%s\n<tr><th>Seen<td>%s\n", violation->expected,
		     violation->seen);
	html(out, "<tr><th>Found on<td>Linux %s\n<tr><th>Times seen<td>%'" PRIu64 "\n",
	     finding->guest.release, finding->count);
	if (finding->rate.runs)
		html(out, "<tr><th>Shows in<td>%u of %u runs\n", finding->rate.shown,
		     finding->rate.runs);
	html(out, "<tr><th>Folder<td><code>findings/%s</code>, for <code>perfidy replay</code>\n",
	     basename(finding->path));
	html(out, "</table>\n");
}

struct shown_file {
	const char *name, *label;
	bool open, wrapped;
};

static void print_file(FILE *out, const struct finding *finding, struct shown_file file)
{
	AUTO_FREE char *path = finding_file(finding, file.name);
	size_t size;
	AUTO_FREE char *text = read_head(path, SHOWN_LIMIT + 1, &size);

	if (!text || !size)
		return;
	html(out, "<details%s><summary>%s <span class=dim>%s</span></summary>\n",
	     file.open ? " open" : "", file.label, file.name);
	if (size > SHOWN_LIMIT)
		html(out, "<p class=dim>Only the first %d KiB are shown.\n", SHOWN_LIMIT >> 10);
	html(out, "<pre class=\"%s\">\n%.*s</pre></details>\n", file.wrapped ? "wrap" : "",
	     (int)MIN(size, SHOWN_LIMIT), text);
}

static void print_files(FILE *out, const struct finding *finding)
{
	const struct shown_file files[] = {
		{ FINDING_MINIMAL,
		  finding->complete ? "Minimal program" : "Smallest program so far", .open = true,
		  .wrapped = true },
		{ FINDING_PROGRAM, "Program as found", !finding->minimized, .wrapped = true },
		{ FINDING_CONSOLE, "Kernel log", .open = true },
		{ FINDING_REPRO, "C reproducer" },
		{ FINDING_REPORT, "Report for a mailing list" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		print_file(out, finding, files[i]);
}

static int write_page(struct site *site, const struct finding *finding)
{
	AUTO_FREE char *name = page_of(finding);
	struct page page;

	page_begin_below(&page, finding->title, "findings");
	if (finding->memory_safety)
		html(page.out,
		     "<p class=alert>This looks like a memory-safety bug, which may be a security "
		     "bug. Keep this page private; the report below says where to send it.\n");
	print_facts(page.out, finding);
	print_files(page.out, finding);
	return page_save(&page, site, name);
}

int write_finding_pages(struct site *site, const struct finding_list *findings)
{
	int error = 0;

	for (size_t i = 0; !error && i < findings->count; i++)
		error = write_page(site, findings->items[i]);
	return error;
}
