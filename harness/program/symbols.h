/* The guest kernel's text symbols, from its /proc/kallsyms. */
#ifndef PERFIDY_PROGRAM_SYMBOLS_H
#define PERFIDY_PROGRAM_SYMBOLS_H

#include "harness/base/util.h"

struct symbol {
	uint64_t address;
	const char *name;
};

struct symbols {
	struct symbol *list; /* by address; aliases are neighbours */
	size_t count;
	const struct symbol **by_name;
	char *names;
};

/* Takes "ADDRESS TYPE NAME" lines. Other lines, data symbols and padding are left out. */
void symbols_parse(struct symbols *symbols, const char *kallsyms);
void symbols_free(struct symbols *symbols);

/* 0 if there is no such symbol. */
uint64_t symbols_address(const struct symbols *symbols, const char *name);

/* Up to the next symbol, so with any padding; 0 if there is no such symbol. */
uint64_t symbols_size(const struct symbols *symbols, const char *name);

/* The symbol that holds @address, or NULL outside the kernel image's text. */
const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address);

/* Of a valid text of location.h; 0 if there is no such function, or it is not that long. */
uint64_t symbols_locate(const struct symbols *symbols, const char *location);

/* The reverse. False if the text would not fit, or would name another function of that name. */
bool symbols_name_location(const struct symbols *symbols, uint64_t address, char *location,
			   size_t size);

#endif
