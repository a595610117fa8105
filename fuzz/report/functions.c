/* Coverage by function: its totals on the index, and the page that lists every function. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/report/sections.h"

#define LISTED_MISSES 30

static const struct {
	const char *style, *text;
} states[] = {
	[ORIGIN_UNWATCHED] = { .style = "unwatched", .text = "not watched" },
	[ORIGIN_MISSED] = { .style = "missed", .text = "did not run" },
	[ORIGIN_RAN] = { .style = "ran", .text = "ran" },
};

static size_t count_in(const struct reach *reach, enum origin_state state)
{
	size_t count = 0;

	for (size_t i = 0; i < reach->origin_count; i++)
		count += reach->origins[i].state == state;
	return count;
}

static void print_name(FILE *out, const struct origin *origin)
{
	AUTO_FREE char *page = origin->file ? page_name(SOURCE_PAGES, origin->file->name) : NULL;

	if (page)
		html(out, "<a href=\"%s#L%d\">%s</a>", page, origin->line, origin->name);
	else
		html(out, "%s", origin->name);
}

static int compare_sizes(const void *left, const void *right)
{
	const struct origin *a = left, *b = right;

	return a->size != b->size ? (a->size < b->size ? 1 : -1) : strcmp(a->name, b->name);
}

static void print_misses(FILE *out, const struct reach *reach)
{
	AUTO_FREE struct origin *misses = NULL;
	size_t count = 0;

	for (size_t i = 0; i < reach->origin_count; i++) {
		if (reach->origins[i].state == ORIGIN_MISSED)
			*ARRAY_APPEND(misses, count) = reach->origins[i];
	}
	if (!count)
		return;
	qsort(misses, count, sizeof(*misses), compare_sizes);
	html(out, "<h3>The largest that did not run</h3>\n<ul class=chips>\n");
	for (size_t i = 0; i < MIN(count, LISTED_MISSES); i++) {
		html(out, "<li>");
		print_name(out, &misses[i]);
	}
	html(out, "</ul>\n");
}

void print_functions(FILE *out, const struct reach *reach)
{
	size_t ran = count_in(reach, ORIGIN_RAN);

	html(out,
	     "<p>The corpus reaches %'zu of the <a href=" FUNCTIONS_PAGE ">%'zu watched "
	     "functions</a>%s: those of perf, probes, BPF tracing and the unwinder, and their "
	     "neighbours in the kernel's image. Drivers of hardware PMUs run only in the "
	     "<code>pmu</code> flavour, or under <code>--accel kvm</code>.\n",
	     ran, ran + count_in(reach, ORIGIN_MISSED),
	     reach->file_count ? ", inlined ones included" : "");
	print_misses(out, reach);
}

static void print_totals(FILE *out, const struct reach *reach)
{
	html(out, "<p><b>%'zu ran, %'zu did not run", count_in(reach, ORIGIN_RAN),
	     count_in(reach, ORIGIN_MISSED));
	if (reach->file_count)
		html(out,
		     ", %'zu beside them are not watched.</b> Any other function of the kernel is "
		     "not watched either, or has no code in this build. The branches of an inlined "
		     "function count once for each copy, and for its callers too.\n",
		     count_in(reach, ORIGIN_UNWATCHED));
	else
		html(out,
		     ".</b> These are the kernel's symbols. Any other function is not watched, "
		     "or is inlined: give <code>--vmlinux</code> to see whether those ran.\n");
}

static void print_row(FILE *out, const struct reach *reach, const struct origin *origin)
{
	html(out, "<tr><td class=wide><code>");
	print_name(out, origin);
	html(out, "</code>");
	if (origin->inlined.all)
		html(out, " <small class=dim>%sinlined: %'zu of %'zu ran</small>",
		     origin->has_symbol ? "also " : "", origin->inlined.reached,
		     origin->inlined.all);
	html(out, "<td><span class=\"tag %s\">%s</span>", states[origin->state].style,
	     states[origin->state].text);
	if (!reach->file_count)
		html(out, "<td class=n>%'" PRIu64 "<td class=n>%'zu", origin->size, origin->edges);
	else if (origin->state == ORIGIN_UNWATCHED || !reach->has_branches)
		html(out, "<td>");
	else
		html_share(out, origin->ways.reached, origin->ways.all, "no branches");
	html(out, "\n");
}

static void begin_table(FILE *out, const struct reach *reach, const struct source_file *file)
{
	if (!reach->file_count) {
		html(out, "<table>\n<tr><th>Function<th>State<th class=n>Bytes<th class=n>Edges\n");
		return;
	}
	html(out, "<h3>%s</h3>\n<table>\n<tr><th>Function<th>State<th>%s\n",
	     file ? file->name : "With no source lines",
	     reach->has_branches ? "Ways out of branches" : "");
}

int write_functions_page(struct site *site, const struct reach *reach)
{
	const struct origin *end = reach->origins + reach->origin_count;
	struct page page;

	page_begin_below(&page, "Coverage by function", "coverage");
	print_totals(page.out, reach);
	for (const struct origin *origin = reach->origins; origin < end; origin++) {
		if (origin == reach->origins || origin[-1].file != origin->file)
			begin_table(page.out, reach, origin->file);
		print_row(page.out, reach, origin);
		if (origin + 1 == end || origin[1].file != origin->file)
			html(page.out, "</table>\n");
	}
	return page_save(&page, site, FUNCTIONS_PAGE);
}
