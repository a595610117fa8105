#include "fuzz/report/reach.h"

#include <stdlib.h>
#include <string.h>

#include "harness/vm/coverage.h"

#define KALLSYMS_LIMIT (256 << 20)

static void list_functions(struct reach *reach)
{
	const struct symbol *list = reach->symbols.list;

	coverage_choose(reach->watched, &reach->symbols, true);
	for (size_t i = 0; i + 1 < reach->symbols.count; i++) {
		uint64_t size = list[i + 1].address - list[i].address;

		/* Of several names for one address, only the last has a size. */
		if (size && place_of(reach->watched, list[i].address) != NO_PLACE)
			*ARRAY_APPEND(reach->functions, reach->function_count) = (struct function){
				.name = list[i].name, .address = list[i].address, .size = size
			};
	}
}

static int compare_address(const void *key, const void *member)
{
	const struct function *function = member;
	uint64_t address = *(const uint64_t *)key;

	return address < function->address ? -1 : address - function->address >= function->size;
}

struct function *reach_function_at(const struct reach *reach, uint64_t address)
{
	if (!reach->function_count)
		return NULL;
	return bsearch(&address, reach->functions, reach->function_count, sizeof(struct function),
		       compare_address);
}

int reach_load(struct reach *reach, const struct campaign *campaign)
{
	AUTO_FREE char *path = campaign_coverage_path(campaign, "kallsyms", "");
	AUTO_FREE char *kallsyms = NULL;
	int error;

	*reach = (struct reach){ .watched = xzalloc(sizeof(*reach->watched)) };
	error = campaign_edges(campaign, &reach->edges, &reach->edge_count);
	if (error || !file_exists(path))
		return error;
	error = file_read(path, KALLSYMS_LIMIT, &kallsyms, NULL);
	if (error)
		return error;
	symbols_parse(&reach->symbols, kallsyms);
	list_functions(reach);
	for (size_t i = 0; i < reach->edge_count; i++) {
		struct function *function = reach_function_at(reach, reach->edges[i].address);

		if (function)
			function->edges++;
	}
	return 0;
}

void share_add(struct share *sum, struct share more)
{
	sum->reached += more.reached;
	sum->all += more.all;
}

char *source_path(const char *folder, const char *source)
{
	char *path = *source == '/' ? xstrdup(source) : xasprintf("%s/%s", folder, source);

	path_drop_dots(path);
	return path;
}

struct source_file *reach_file(const struct reach *reach, const char *path)
{
	for (size_t i = 0; i < reach->file_count; i++) {
		if (!strcmp(reach->files[i]->path, path))
			return reach->files[i];
	}
	return NULL;
}

/* Source files come before headers, and functions with no file last. */
static int compare_origins(const void *left, const void *right)
{
	const struct origin *a = left, *b = right;

	if (a->file == b->file)
		return a->line - b->line ?: strcmp(a->name, b->name);
	if (!a->file || !b->file)
		return a->file ? -1 : 1;
	return ends_with(a->file->name, ".h") - ends_with(b->file->name, ".h") ?:
		       strcmp(a->file->name, b->file->name);
}

void reach_finish(struct reach *reach)
{
	if (reach->origin_count)
		qsort(reach->origins, reach->origin_count, sizeof(struct origin), compare_origins);
	for (size_t i = 0; i < reach->function_count; i++) {
		const struct function *function = &reach->functions[i];

		if (function->has_origin)
			continue;
		*ARRAY_APPEND(reach->origins, reach->origin_count) = (struct origin){
			.name = xstrdup(function->name),
			.state = function->edges ? ORIGIN_RAN : ORIGIN_MISSED,
			.size = function->size,
			.edges = function->edges,
			.has_symbol = true,
		};
	}
}

void reach_free(struct reach *reach)
{
	for (size_t i = 0; i < reach->origin_count; i++)
		free(reach->origins[i].name);
	free(reach->origins);
	for (size_t i = 0; i < reach->file_count; i++) {
		free(reach->files[i]->path);
		free(reach->files[i]->lines);
		free(reach->files[i]);
	}
	free(reach->files);
	free(reach->functions);
	free(reach->watched);
	free(reach->edges);
	symbols_free(&reach->symbols);
}
