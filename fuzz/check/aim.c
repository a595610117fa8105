#include "fuzz/check/aim.h"

#include <stdlib.h>
#include <string.h>

/* How far from a removed line the code that stands for it may be. */
#define NEARBY_LINES 3

struct line_code {
	enum line_evidence evidence; /* the best that there is; the addresses are all of it */
	uint64_t *addresses;
	size_t count;
};

struct file_code {
	struct line_code *lines; /* by number */
	size_t limit;
};

/* The code of every line that a patch has on one side, changed or not. */
struct code_map {
	enum side side;
	const char **names;
	struct file_code *files;
	size_t count;
};

static void add_address(const struct line_address *found, void *context)
{
	struct file_code *file = &((struct code_map *)context)->files[found->file];
	struct line_code *line;

	if (found->line >= file->limit)
		return;
	line = &file->lines[found->line];
	if (found->evidence > line->evidence) {
		free(line->addresses);
		*line = (struct line_code){ found->evidence };
	}
	if (found->evidence == line->evidence)
		*ARRAY_APPEND(line->addresses, line->count) = found->address;
}

static void map_open(struct code_map *map, const struct patch *patch, enum side side,
		     struct symbolizer *symbolizer)
{
	size_t named = 0;

	*map = (struct code_map){ side };
	for (const struct patch_line *line = patch->lines; line < patch->lines + patch->count;
	     line++) {
		struct file_code *file;

		if (!named || map->names[named - 1] != line->files[side]) {
			*ARRAY_APPEND(map->names, named) = line->files[side];
			(void)ARRAY_APPEND(map->files, map->count);
		}
		file = &map->files[map->count - 1];
		file->limit = MAX(file->limit, line->numbers[side] + NEARBY_LINES + 1);
	}
	for (size_t i = 0; i < map->count; i++)
		map->files[i].lines = xzalloc(map->files[i].limit * sizeof(struct line_code));
	symbolizer_each_line(symbolizer, map->names, map->count, add_address, map);
}

static void map_close(struct code_map *map)
{
	for (size_t i = 0; i < map->count; i++) {
		for (size_t number = 0; number < map->files[i].limit; number++)
			free(map->files[i].lines[number].addresses);
		free(map->files[i].lines);
	}
	free(map->files);
	free(map->names);
}

static const struct line_code *code_of(const struct code_map *map, const struct patch_line *line,
				       int distance)
{
	size_t file = 0;

	while (map->names[file] != line->files[map->side])
		file++;
	return &map->files[file].lines[MAX((int)line->numbers[map->side] + distance, 0)];
}

static bool take_code(struct patch_line *line, enum side side, const struct line_code *code)
{
	if (!code->count)
		return false;
	line->side = side;
	line->addresses = xmemdup(code->addresses, code->count * sizeof(*code->addresses));
	line->address_count = code->count;
	return true;
}

/* Neither blank, nor a comment, a directive or a brace alone. */
static bool looks_like_code(const char *text)
{
	text += strspn(text, " \t{}");
	return *text && *text != '#' && !starts_with(text, "/*") && !starts_with(text, "//") &&
	       !starts_with(text, "* ") && !starts_with(text, "*/") && strcmp(text, "*") != 0;
}

static bool is_unfinished(const char *text)
{
	size_t length = strlen(text);

	while (length && strchr(" \t", text[length - 1]))
		length--;
	return looks_like_code(text) && !strchr(";{}:/", text[length - 1]);
}

/* The compiler may give all of a long statement to its first line, and a condition is
 * none of it. */
static void aim_at_statement(const struct code_map *map, struct patch_line *line)
{
	char other = line->sign == '+' ? '-' : '+';
	int open = 0;

	if (take_code(line, map->side, code_of(map, line, 0)) || !looks_like_code(line->text))
		return;
	for (const struct patch_line *before = line - 1; before->sign != '@'; before--) {
		if (before->sign == other)
			continue;
		if (!is_unfinished(before->text))
			return;
		for (const char *at = before->text; *at; at++)
			open += (*at == '(') - (*at == ')');
		if ((open > 0 || !ends_with(before->text, ")")) && !strstr(before->text, "else") &&
		    take_code(line, map->side, code_of(map, before, 0)))
			return;
	}
}

void aim_at_lines(struct patch *patch, enum side side, struct symbolizer *symbolizer)
{
	struct code_map map;

	map_open(&map, patch, side, symbolizer);
	for (size_t i = 0; i < patch->count; i++) {
		if (patch->lines[i].sign == (side == SIDE_NEW ? '+' : '-'))
			aim_at_statement(&map, &patch->lines[i]);
	}
	map_close(&map);
}

/* The first code from @line on in the new file, unless a function ends or begins before it. */
static void aim_at_gap(const struct code_map *map, const struct patch *patch,
		       struct patch_line *line)
{
	for (const struct patch_line *next = line + 1;
	     next < patch->lines + patch->count && next->sign != '@'; next++) {
		if (next->sign != '-' && *next->text != '{' &&
		    take_code(line, SIDE_NEW, code_of(map, next, 0)))
			return;
		if (*next->text == '}' || *next->text == '{')
			return;
	}
	for (int distance = 0; distance <= NEARBY_LINES; distance++) {
		if (take_code(line, SIDE_NEW, code_of(map, line, distance)))
			return;
	}
}

void aim_at_gaps(struct patch *patch, struct symbolizer *symbolizer)
{
	struct code_map map;

	map_open(&map, patch, SIDE_NEW, symbolizer);
	for (struct patch_line *line = patch->lines; line < patch->lines + patch->count; line++) {
		if (line->sign == '-' && strchr(" \t", *line->text) && looks_like_code(line->text))
			aim_at_gap(&map, patch, line);
	}
	map_close(&map);
}

static int compare_addresses(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

uint64_t *aim_marks(const struct patch *patch, enum side side, size_t *count)
{
	uint64_t *marks = NULL;
	size_t all = 0;

	for (size_t i = 0; i < patch->count; i++) {
		const struct patch_line *line = &patch->lines[i];

		for (size_t n = 0; line->side == side && n < line->address_count; n++)
			*ARRAY_APPEND(marks, all) = line->addresses[n];
	}
	if (all)
		qsort(marks, all, sizeof(*marks), compare_addresses);
	*count = 0;
	for (size_t i = 0; i < all; i++) {
		if (!i || marks[i] != marks[*count - 1])
			marks[(*count)++] = marks[i];
	}
	return marks;
}
