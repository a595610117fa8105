/* A kernel's ELF file: its symbols and what identifies its build. */
#ifndef PERFIDY_TRIAGE_VMLINUX_H
#define PERFIDY_TRIAGE_VMLINUX_H

#include <libelf.h>

#include "harness/base/util.h"

struct vmlinux_symbol {
	uint64_t address;
	const char *name;
	bool code; /* lies in an executable section */
	bool function; /* begins one, unlike a label in assembly */
};

struct vmlinux {
	char *path;
	int fd;
	Elf *elf;
	struct vmlinux_symbol *symbols; /* by address */
	const struct vmlinux_symbol **by_name;
	size_t count;
	char *release, *version; /* "uname -r" and "uname -v" */
	char *build_id; /* in hexadecimal; NULL if it has none */
};

/* -EINVAL if @path is not a kernel's ELF file with symbols. Close it either way. */
int vmlinux_open(struct vmlinux *vmlinux, const char *path);
void vmlinux_close(struct vmlinux *vmlinux);

/* Gives how many symbols have @name, as static functions may share one, and points at them. */
size_t vmlinux_named(const struct vmlinux *vmlinux, const char *name,
		     const struct vmlinux_symbol *const **first);

/* The symbol of the code that holds @address, or NULL. */
const struct vmlinux_symbol *vmlinux_code_at(const struct vmlinux *vmlinux, uint64_t address);

/* Whether the kernel could print @size for @symbol: it measures up to the next symbol. */
bool vmlinux_has_size(const struct vmlinux *vmlinux, const struct vmlinux_symbol *symbol,
		      uint64_t size);

#endif
