#include "harness/program/symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/program/location.h"

static int compare_addresses(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return strcmp(a->name, b->name);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp((*(struct symbol *const *)left)->name,
		      (*(struct symbol *const *)right)->name);
}

void symbols_parse(struct symbols *symbols, const char *kallsyms)
{
	char *rest;

	*symbols = (struct symbols){ .names = xstrdup(kallsyms) };
	rest = symbols->names;
	for (char *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(line, &line, 16);

		if (!starts_with(line, " t ") && !starts_with(line, " T ") &&
		    !starts_with(line, " W "))
			continue;
		/* A tab sets off the owner of a symbol outside the image, such as "[bpf]". */
		if (strchr(line, '\t') || starts_with(line + 3, "__pfx_"))
			continue;
		*ARRAY_APPEND(symbols->list, symbols->count) = (struct symbol){ address, line + 3 };
	}
	if (!symbols->count)
		return;
	qsort(symbols->list, symbols->count, sizeof(*symbols->list), compare_addresses);
	symbols->by_name = xreallocarray(NULL, symbols->count, sizeof(*symbols->by_name));
	for (size_t i = 0; i < symbols->count; i++)
		symbols->by_name[i] = &symbols->list[i];
	qsort(symbols->by_name, symbols->count, sizeof(*symbols->by_name), compare_names);
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->list);
	free(symbols->by_name);
	free(symbols->names);
	*symbols = (struct symbols){ 0 };
}

uint64_t symbols_address(const struct symbols *symbols, const char *name)
{
	const struct symbol wanted = { .name = name }, *key = &wanted, **found;

	if (!symbols->count)
		return 0;
	found = bsearch(&key, symbols->by_name, symbols->count, sizeof(*found), compare_names);
	return found ? (*found)->address : 0;
}

const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (symbols->list[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && low < symbols->count ? &symbols->list[low - 1] : NULL;
}

uint64_t symbols_size(const struct symbols *symbols, const char *name)
{
	const struct symbol *last_alias = symbols_at(symbols, symbols_address(symbols, name));

	return last_alias ? last_alias[1].address - last_alias->address : 0;
}

uint64_t symbols_locate(const struct symbols *symbols, const char *location)
{
	AUTO_FREE char *name = xmemdup(location, location_name_length(location));
	uint64_t offset = location_offset(location);

	return offset < symbols_size(symbols, name) ? symbols_address(symbols, name) + offset : 0;
}

bool symbols_name_location(const struct symbols *symbols, uint64_t address, char *location,
			   size_t size)
{
	const struct symbol *symbol = symbols_at(symbols, address);

	return symbol &&
	       (size_t)snprintf(location, size, "%s+0x%" PRIx64, symbol->name,
				address - symbol->address) < size &&
	       symbols_locate(symbols, location) == address;
}
