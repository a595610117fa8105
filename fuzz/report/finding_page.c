/* The page of one finding, and the copies of its files that the page links to. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/report/sections.h"
#include "triage/document.h"

#define SHOWN_LIMIT (256 << 10) /* bytes of one file */
#define COPIED_LIMIT (64 << 20)

static const struct shown_file {
	const char *name, *label;
	bool folded;
} finding_files[] = {
	{ .name = FINDING_MINIMAL, .label = "Minimized program" },
	{ .name = FINDING_PROGRAM, .label = "Program as found" },
	{ .name = FINDING_CONSOLE, .label = "Kernel log" },
	{ .name = FINDING_REPRO, .label = "C reproducer", .folded = true },
	{ .name = FINDING_REPORT, .label = "Mail for a kernel list", .folded = true },
};

struct contents {
	char *text; /* NULL if the finding lacks the file */
	size_t size;
};

/* A list of findings leaves out the originals, which are large. */
static int read_original(const struct finding *finding, struct example *example)
{
	AUTO_FREE char *path = finding_file(finding, DOCUMENT_ORIGINAL);
	json_t *json = NULL;
	int error = document_read(path, &json) ?: example_from_json(json, path, example);

	json_decref(json);
	return error;
}

static void print_step(FILE *out, const struct example *example)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	int step = example->violation.step;
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *line;

	example_program(example, program);
	if (step < 0 || step >= (int)program->count)
		return;
	line = open_memstream(&text, &size);
	step_print(line, &program->steps[step]);
	fclose(line);
	html(out, "<tr><th>Step %d<td><code>%s</code>\n", step + 1, text);
}

static void print_known(FILE *out, const struct violation *violation)
{
	AUTO_FREE char *likeness = likeness_describe(&violation->likeness);
	const struct known_defect *known = violation->known;

	html(out, "<tr><th>Known defect<td>%s", known ? known->explanation : "None explains it.");
	if (known && known->disputed)
		html(out, " Upstream disputes that it is a bug.");
	if (known && known->arguable)
		html(out, " No document promises otherwise in so many words.");
	html(out, "\n");
	html_fact(out, "On this kernel", likeness);
}

static void print_violation(FILE *out, const struct example *example)
{
	const struct violation *violation = &example->violation;

	print_step(out, example);
	html(out, "<tr><th>Check<td>%s: %s", rule_names[violation->rule], violation->check);
	if (violation->event >= 0)
		html(out, ", for event <code>e%d</code>", violation->event);
	html(out, "\n");
	html_fact(out, "Expected", violation->expected);
	html_fact(out, "Seen", violation->seen);
	html_fact(out, "Promise", violation->promise);
	print_known(out, violation);
}

static void print_state_of(FILE *out, const struct finding *finding)
{
	html(out, "<tr><th>State<td>");
	print_finding_tag(out, finding);
	if (finding->fixed)
		html(out, " It did not show on the campaign's latest kernel.");
	if (finding_never_shows(finding))
		html(out, " Unconfirmed: " NEVER_SHOWS ".");
	else if (!finding->complete)
		html(out, " Not %sminimized.", finding->minimized ? "fully " : "");
	html(out, "\n");
}

static void print_facts(FILE *out, const struct finding *finding)
{
	struct example original = { 0 };

	html(out, "<table class=facts>\n");
	print_state_of(out, finding);
	if (finding->minimized)
		print_violation(out, &finding->minimal);
	else if (!read_original(finding, &original))
		print_violation(out, &original);
	example_free(&original);
	html(out, "<tr><th>Found on<td>Linux %s\n<tr><th>Times seen<td>%'" PRIu64 "\n",
	     finding->guest.release, finding->count);
	html_fact(out, "PMU", finding->guest.has_pmu_model ? PMU_MODEL_WORDS : NULL);
	html_fact(out, "Not exact", finding->guest.inexact);
	if (finding->rate.runs)
		html(out, "<tr><th>Shows in<td>%u of %u runs\n", finding->rate.shown,
		     finding->rate.runs);
	html(out, "</table>\n");
}

static void print_commands(FILE *out, const struct finding *finding)
{
	AUTO_FREE char *folder = shell_path(finding->path);

	html(out, "<h3>Replay it</h3>\n<pre class=command>perfidy replay %s</pre>\n", folder);
	html(out, "<h3>Minimize it</h3>\n<pre class=command>perfidy minimize %s</pre>\n", folder);
}

/* The report may be served without the campaign around it, so it has copies. */
static int link_file(FILE *out, struct site *site, const struct finding *finding,
		     const struct shown_file *file, struct contents contents)
{
	AUTO_FREE char *suffix = xasprintf("-%s", file->name);
	AUTO_FREE char *name = site_name(FINDING_PAGES, basename(finding->path), suffix);

	html(out, "<li><a href=\"%s\" download=\"%s\">%s</a> <span class=dim>%s</span>\n", name,
	     file->name, file->name, file->label);
	return site_write(site, name, contents.text, contents.size);
}

static void print_file(FILE *out, const struct shown_file *file, struct contents contents,
		       bool folded)
{
	html(out, "<details%s><summary>%s <span class=dim>%s</span></summary>\n",
	     folded ? "" : " open", file->label, file->name);
	if (contents.size > SHOWN_LIMIT)
		html(out, "<p class=dim>Only the first %d KiB are shown.\n", SHOWN_LIMIT >> 10);
	html(out, "<pre>\n%.*s</pre></details>\n", (int)MIN(contents.size, SHOWN_LIMIT),
	     contents.text);
}

static int print_files(FILE *out, struct site *site, const struct finding *finding)
{
	struct contents contents[ARRAY_SIZE(finding_files)] = { 0 };
	int error = 0;

	html(out, "<h3>Files</h3>\n<ul class=files>\n");
	for (size_t i = 0; !error && i < ARRAY_SIZE(finding_files); i++) {
		AUTO_FREE char *path = finding_file(finding, finding_files[i].name);

		contents[i].text = read_head(path, COPIED_LIMIT, &contents[i].size);
		if (contents[i].size)
			error = link_file(out, site, finding, &finding_files[i], contents[i]);
	}
	html(out, "</ul>\n");
	for (size_t i = 0; i < ARRAY_SIZE(finding_files); i++) {
		const struct shown_file *file = &finding_files[i];
		bool superseded = finding->minimized && !strcmp(file->name, FINDING_PROGRAM);

		if (contents[i].size)
			print_file(out, file, contents[i], file->folded || superseded);
		free(contents[i].text);
	}
	return error;
}

int write_finding_page(struct site *site, const struct finding *finding)
{
	AUTO_FREE char *name = page_name(FINDING_PAGES, basename(finding->path));
	struct page page;
	int error;

	page_begin_below(&page, finding->title, "findings");
	if (finding->memory_safety)
		html(page.out,
		     "<p class=alert>This looks like a memory-safety bug, which may be a security "
		     "bug. Keep this page private; the mail below says where to send it.\n");
	print_facts(page.out, finding);
	print_commands(page.out, finding);
	error = print_files(page.out, site, finding);
	if (error) {
		page_discard(&page);
		return error;
	}
	return page_save(&page, site, name);
}
