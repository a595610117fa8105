/* Lays the instructions that ran over a vmlinux's line tables. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/report/origins.h"
#include "harness/base/log.h"
#include "triage/symbolizer.h"
#include "triage/vmlinux.h"

#define LINE_LIMIT (1 << 20)

struct reader {
	struct reach *reach;
	const struct instruction *code;
	const char *folder; /* in which the current unit was compiled */
	const char *last_source; /* libdw's string for @last_file */
	struct source_file *last_file;
};

static struct source_file *file_of(struct reader *reader, const char *source)
{
	struct reach *reach = reader->reach;
	AUTO_FREE char *path = NULL;
	struct source_file *file;

	if (source == reader->last_source)
		return reader->last_file;
	path = source_path(reader->folder, source);
	file = reach_file(reach, path);
	if (!file) {
		file = *ARRAY_APPEND(reach->files, reach->file_count) = xzalloc(sizeof(*file));
		file->path = xstrdup(path);
	}
	reader->last_source = source;
	return reader->last_file = file;
}

static struct source_line *line_of(struct source_file *file, size_t number)
{
	while (file->line_limit <= number)
		(void)ARRAY_APPEND(file->lines, file->line_limit);
	return &file->lines[number];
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
	if (reader->reach->has_branches)
		ways = flow_ways(code,
				 MIN(end - address, function->address + function->size - address));
	if (!statement && !ways.all)
		return;
	file = file_of(reader, source);
	line = line_of(file, number);
	line->has_code = true;
	line->ran |= code->ran || ways.reached;
	share_add(&line->ways, ways);
}

static bool is_watched(const struct plugin_shared *watched, Dwarf_Die *unit)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
		for (size_t i = 0; i < watched->range_count; i++) {
			const struct text_range *range = &watched->ranges[i];

			if (start < range->start + range->size && range->start < end)
				return true;
		}
	}
	return false;
}

static const char *folder_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)) ?: ".";
}

static void read_unit(struct reader *reader, Dwarf_Die *unit)
{
	Dwarf_Lines *rows;
	size_t count;

	if (dwarf_getsrclines(unit, &rows, &count))
		return;
	reader->folder = folder_of(unit);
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

static void read_units(struct reach *reach, Dwarf *dwarf, const struct instruction *code)
{
	struct reader lines = { .reach = reach, .code = code };
	struct origin_reader origins = { .reach = reach, .code = code, .index = json_object() };
	AUTO_FREE Dwarf_Die *units = NULL;
	size_t count = 0;
	Dwarf_Die unit;

	for (Dwarf_CU *cu = NULL; !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL);) {
		if (is_watched(reach->watched, &unit))
			*ARRAY_APPEND(units, count) = unit;
	}
	for (size_t i = 0; i < count; i++)
		read_unit(&lines, &units[i]);
	finish_files(reach);
	for (size_t i = 0; i < count; i++) {
		origins.folder = folder_of(&units[i]);
		origins_read_unit(&origins, &units[i]);
	}
	json_decref(origins.index);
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
		Dwarf *dwarf = dwarf_begin_elf(vmlinux.elf, DWARF_C_READ, NULL);

		reach->has_branches = campaign->guest.accel == ACCEL_EXACT;
		read_units(reach, dwarf, code);
		dwarf_end(dwarf);
	}
	vmlinux_close(&vmlinux);
	return error;
}
