#include "fuzz/report/reach.h"

#include <stdlib.h>

#include "harness/vm/coverage.h"

#define KALLSYMS_LIMIT (256 << 20)

static void list_functions(struct reach *reach)
{
	const struct symbol *list = reach->symbols.list;

	coverage_choose(reach->watched, &reach->symbols);
	for (size_t i = 0; i + 1 < reach->symbols.count; i++) {
		uint64_t size = list[i + 1].address - list[i].address;

		/* Of several names for one address, only the last has a size. */
		if (size && place_of(reach->watched, list[i].address) != NO_PLACE)
			*ARRAY_APPEND(reach->functions, reach->function_count) =
				(struct function){ list[i].name, list[i].address, size };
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

void reach_free(struct reach *reach)
{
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
