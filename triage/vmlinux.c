#include "triage/vmlinux.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/base/log.h"

/* Of symbols at one address, a function comes last, where a search for the address ends. */
static int compare_addresses(const void *left, const void *right)
{
	const struct vmlinux_symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return a->function - b->function ?: strcmp(a->name, b->name);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp((*(struct vmlinux_symbol *const *)left)->name,
		      (*(struct vmlinux_symbol *const *)right)->name);
}

/* "Linux version RELEASE (BUILDER) (COMPILER) VERSION\n" */
static void read_banner(struct vmlinux *vmlinux, Elf_Scn *section, uint64_t offset)
{
	const Elf_Data *data = elf_getdata(section, NULL);
	AUTO_FREE char *banner = NULL;
	const char *release, *version;

	if (vmlinux->release || !data || !data->d_buf || offset >= data->d_size)
		return;
	banner = xmemdup((char *)data->d_buf + offset, MIN(data->d_size - offset, 1024));
	version = strstr(banner, ") #");
	if (!starts_with(banner, "Linux version ") || !version)
		return;
	release = banner + strlen("Linux version ");
	vmlinux->release = xmemdup(release, strcspn(release, " "));
	vmlinux->version = xmemdup(version + 2, strcspn(version + 2, "\n"));
}

static void read_symbols(struct vmlinux *vmlinux, Elf_Data *table, size_t names)
{
	GElf_Shdr home;
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(table, i, &entry); i++) {
		const char *name = elf_strptr(vmlinux->elf, names, entry.st_name);
		Elf_Scn *section = elf_getscn(vmlinux->elf, entry.st_shndx);

		if (!name || !*name || !section || !gelf_getshdr(section, &home) ||
		    !(home.sh_flags & SHF_ALLOC))
			continue;
		*ARRAY_APPEND(vmlinux->symbols, vmlinux->count) = (struct vmlinux_symbol){
			.address = entry.st_value,
			.name = name,
			.code = home.sh_flags & SHF_EXECINSTR,
			.function = GELF_ST_TYPE(entry.st_info) == STT_FUNC,
		};
		if (!strcmp(name, "linux_banner"))
			read_banner(vmlinux, section, entry.st_value - home.sh_addr);
	}
}

static void read_build_id(struct vmlinux *vmlinux)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(vmlinux->elf, &bytes);

	if (size <= 0)
		return;
	vmlinux->build_id = xzalloc(2 * size + 1);
	for (ssize_t i = 0; i < size; i++)
		sprintf(vmlinux->build_id + 2 * i, "%02x", ((const unsigned char *)bytes)[i]);
}

int vmlinux_open(struct vmlinux *vmlinux, const char *path)
{
	GElf_Shdr header;

	*vmlinux =
		(struct vmlinux){ .path = xstrdup(path), .fd = open(path, O_RDONLY | O_CLOEXEC) };
	if (vmlinux->fd < 0)
		return log_error(EINVAL, "%s: %m", path);
	elf_version(EV_CURRENT);
	vmlinux->elf = elf_begin(vmlinux->fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(vmlinux->elf) != ELF_K_ELF)
		return log_error(EINVAL,
				 "%s: not an ELF file; give the vmlinux at the top of the kernel's "
				 "build folder, not a bzImage",
				 path);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(vmlinux->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			read_symbols(vmlinux, elf_getdata(section, NULL), header.sh_link);
	}
	if (!vmlinux->release)
		return log_error(EINVAL,
				 "%s: not a Linux kernel, or one that is stripped or cut short",
				 path);
	qsort(vmlinux->symbols, vmlinux->count, sizeof(*vmlinux->symbols), compare_addresses);
	vmlinux->by_name = xreallocarray(NULL, vmlinux->count, sizeof(*vmlinux->by_name));
	for (size_t i = 0; i < vmlinux->count; i++)
		vmlinux->by_name[i] = &vmlinux->symbols[i];
	qsort(vmlinux->by_name, vmlinux->count, sizeof(*vmlinux->by_name), compare_names);
	read_build_id(vmlinux);
	return 0;
}

void vmlinux_close(struct vmlinux *vmlinux)
{
	elf_end(vmlinux->elf);
	if (vmlinux->fd >= 0)
		close(vmlinux->fd);
	free(vmlinux->path);
	free(vmlinux->symbols);
	free(vmlinux->by_name);
	free(vmlinux->release);
	free(vmlinux->version);
	free(vmlinux->build_id);
}

size_t vmlinux_named(const struct vmlinux *vmlinux, const char *name,
		     const struct vmlinux_symbol *const **first)
{
	const struct vmlinux_symbol wanted = { .name = name }, *key = &wanted, **low, **high;

	low = bsearch(&key, vmlinux->by_name, vmlinux->count, sizeof(key), compare_names);
	if (!low)
		return 0;
	high = low;
	while (low > vmlinux->by_name && !strcmp(low[-1]->name, name))
		low--;
	while (high < vmlinux->by_name + vmlinux->count && !strcmp((*high)->name, name))
		high++;
	*first = low;
	return high - low;
}

const struct vmlinux_symbol *vmlinux_code_at(const struct vmlinux *vmlinux, uint64_t address)
{
	size_t low = 0, high = vmlinux->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (vmlinux->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* Past the last symbol of a section lies a gap, or data. */
	if (!low || low == vmlinux->count || !vmlinux->symbols[low - 1].code ||
	    !vmlinux->symbols[low].code)
		return NULL;
	return &vmlinux->symbols[low - 1];
}

bool vmlinux_has_size(const struct vmlinux *vmlinux, const struct vmlinux_symbol *symbol,
		      uint64_t size)
{
	/* kallsyms leaves out some labels, but never a function. */
	for (const struct vmlinux_symbol *next = symbol; next < vmlinux->symbols + vmlinux->count;
	     next++) {
		uint64_t distance = next->address - symbol->address;

		if (distance >= size || (distance && next->function))
			return distance == size;
	}
	return false;
}
