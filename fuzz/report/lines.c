/* Lays the instructions that ran over a vmlinux's line tables. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/report/flow.h"
#include "harness/base/log.h"
#include "triage/symbolizer.h"
#include "triage/vmlinux.h"

#define LINE_LIMIT (1 << 20)

struct reader {
	struct reach *reach;
	const struct instruction *code;
	bool branches; /* the edges tell which way each went */
	const char *folder; /* in which the current unit was compiled */
	const char *last_source; /* libdw's string for @last_file */
	struct source_file *last_file;
};

/* One header is included by many paths. Not realpath(), as the tree may be gone. */
static void drop_dots(char *path)
{
	char *dots, *parent;

	while ((dots = strstr(path, "/./")))
		memmove(dots, dots + 2, strlen(dots + 2) + 1);
	while ((dots = strstr(path, "/../")) && (parent = memrchr(path, '/', dots - path)))
		memmove(parent, dots + 3, strlen(dots + 3) + 1);
}

static struct source_file *file_of(struct reader *reader, const char *source)
{
	struct reach *reach = reader->reach;
	AUTO_FREE char *path = NULL;
	size_t i = 0;

	if (source == reader->last_source)
		return reader->last_file;
	path = *source == '/' ? xstrdup(source) : xasprintf("%s/%s", reader->folder, source);
	drop_dots(path);
	while (i < reach->file_count && strcmp(reach->files[i]->path, path))
		i++;
	if (i == reach->file_count) {
		*ARRAY_APPEND(reach->files, reach->file_count) = xzalloc(sizeof(**reach->files));
		reach->files[i]->path = xstrdup(path);
	}
	reader->last_source = source;
	return reader->last_file = reach->files[i];
}

static struct source_line *line_of(struct source_file *file, size_t number)
{
	while (file->line_limit <= number)
		(void)ARRAY_APPEND(file->lines, file->line_limit);
	return &file->lines[number];
}

static struct share ways_in(const struct instruction *code, size_t size)
{
	struct share ways = { 0 };

	for (size_t i = 0; i < size; i++) {
		ways.all += 2 * code[i].branch;
		ways.reached += code[i].taken + code[i].not_taken;
	}
	return ways;
}

static void share_add(struct share *sum, struct share more)
{
	sum->reached += more.reached;
	sum->all += more.all;
}

/*
 * A line has code where one of its statements starts or branches. Its other instructions say
 * little, as the compiler moves them into blocks that run whether or not the line does.
 */
static void read_row(struct reader *reader, Dwarf_Line *row, Dwarf_Addr end)
{
	const char *source = dwarf_linesrc(row, NULL, NULL);
	bool statement = false, past_end = true;
	const struct instruction *code;
	struct share ways = { 0 };
	struct function *function;
	struct source_file *file;
	struct source_line *line;
	Dwarf_Addr address = 0;
	int number = 0;

	dwarf_lineaddr(row, &address);
	dwarf_lineno(row, &number);
	dwarf_linebeginstatement(row, &statement);
	dwarf_lineendsequence(row, &past_end);
	function = reach_function_at(reader->reach, address);
	if (!function || !source || past_end || number <= 0 || number >= LINE_LIMIT)
		return;
	code = &reader->code[place_of(reader->reach->watched, address)];
	if (reader->branches)
		ways = ways_in(code,
			       MIN(end - address, function->address + function->size - address));
	if (!statement && !ways.all)
		return;
	file = file_of(reader, source);
	line = line_of(file, number);
	line->has_code = true;
	line->ran |= code->ran || ways.reached;
	share_add(&line->ways, ways);
	share_add(&function->ways, ways);
	if (!function->file) {
		function->file = file;
		function->line = number;
	}
}

static bool is_watched(const struct plugin_shared *watched, Dwarf_Die *unit)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
		for (size_t i = 0; i < watched->range_count; i++) {
			const struct range *range = &watched->ranges[i];

			if (start < range->start + range->size && range->start < end)
				return true;
		}
	}
	return false;
}

static void read_unit(struct reader *reader, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Lines *rows;
	size_t count;

	if (!is_watched(reader->reach->watched, unit) || dwarf_getsrclines(unit, &rows, &count))
		return;
	reader->folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)) ?: ".";
	reader->last_source = NULL;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Addr end = 0;

		dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end);
		read_row(reader, dwarf_onesrcline(rows, i), end);
	}
}

/* Generated headers may lie elsewhere, so the top of the tree is the folder that all .c share. */
static char *top_of_tree(const struct reach *reach)
{
	char *top = NULL;

	for (size_t i = 0; i < reach->file_count; i++) {
		const char *path = reach->files[i]->path;
		size_t shared = 0;

		if (!ends_with(path, ".c"))
			continue;
		top = top ?: xstrdup(path);
		for (size_t j = 0; top[j] && top[j] == path[j]; j++)
			shared = top[j] == '/' ? j + 1 : shared;
		top[shared] = '\0';
	}
	return top ?: xstrdup("");
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(struct source_file *const *)a)->name,
		      (*(struct source_file *const *)b)->name);
}

static void finish_files(struct reach *reach)
{
	AUTO_FREE char *top = top_of_tree(reach);

	for (size_t i = 0; i < reach->file_count; i++) {
		struct source_file *file = reach->files[i];

		file->name = file->path + (starts_with(file->path, top) ? strlen(top) : 0);
		for (size_t number = 0; number < file->line_limit; number++) {
			const struct source_line *line = &file->lines[number];

			share_add(&file->code, (struct share){ line->ran, line->has_code });
			share_add(&file->ways, line->ways);
		}
	}
	if (reach->file_count)
		qsort(reach->files, reach->file_count, sizeof(*reach->files), compare_names);
}

static int check_build(struct reach *reach, const struct campaign *campaign, const char *vmlinux)
{
	struct symbolizer *symbolizer;
	int error = symbolizer_open(vmlinux, &symbolizer);

	error = error ?: symbolizer_check_symbols(symbolizer, &reach->symbols, campaign->path);
	symbolizer_close(symbolizer);
	return error;
}

int reach_add_lines(struct reach *reach, const struct campaign *campaign, const char *path)
{
	AUTO_FREE struct instruction *code = NULL;
	struct vmlinux vmlinux;
	int error = check_build(reach, campaign, path);

	if (error)
		return error;
	error = vmlinux_open(&vmlinux, path) ?: flow_trace(reach, vmlinux.elf, &code);
	if (!error) {
		struct reader reader = { reach, code, campaign->guest.accel == ACCEL_EXACT };
		Dwarf *dwarf = dwarf_begin_elf(vmlinux.elf, DWARF_C_READ, NULL);
		Dwarf_Die unit;

		for (Dwarf_CU *cu = NULL;
		     !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL);)
			read_unit(&reader, &unit);
		dwarf_end(dwarf);
		finish_files(reach);
	}
	vmlinux_close(&vmlinux);
	return error;
}
