/* Lists the kernel's event sources, from sysfs and tracefs. */
#include <dirent.h>
#include <errno.h>
#include <link.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "harness/guest/handlers.h"
#include "harness/guest/probes.h"
#include "harness/guest/sys.h"

#define PMUS "/sys/bus/event_source/devices"

static void list_pmus(FILE *facts)
{
	DIR *folder = opendir(PMUS);

	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		char path[512], type[16];

		snprintf(path, sizeof(path), PMUS "/%s/type", entry->d_name);
		if (read_text(path, type, sizeof(type)) > 0)
			fprintf(facts, "pmu %ld %s\n", strtol(type, NULL, 10), entry->d_name);
	}
	closedir(folder);
}

/* From "\tfield:char comm[16];\toffset:8;..." makes " comm:s". */
static void list_field(FILE *facts, char *declaration)
{
	char *name;
	bool is_string;

	*strchrnul(declaration, ';') = '\0';
	is_string = strstr(declaration, "char") && strpbrk(declaration, "[*");
	name = strrchr(declaration, ' ');
	if (!name || !strncmp(name, " common_", 8) || (strchr(declaration, '[') && !is_string) ||
	    (strchr(name, ']') && !strchr(name, '[')))
		return;
	*strchrnul(name, '[') = '\0';
	fprintf(facts, "%s:%c", name, is_string ? 's' : 'n');
}

/* Follows filter_assign_type(). harness/program/fields.h names the kinds. */
static char kind_of(const char *type, const char *rest)
{
	bool has_chars = strstr(type, "char");

	if (strstr(type, "_loc "))
		return has_chars && strstr(type, "__data_loc") ? 'd' : 'n';
	if (strchr(type, '['))
		return has_chars ? 's' : 'n';
	if (!strncmp(type + (strncmp(type, "const ", 6) ? 0 : 6), "char * ", 7))
		return 'p';
	return strstr(rest, "signed:1") ? 'i' : 'u';
}

/* From the same line makes " 8:16:s:comm". */
static void list_place(FILE *facts, const char *declaration)
{
	const char *rest = strchr(declaration, ';'), *end = rest, *name = rest;
	const char *place = strstr(rest, "offset:"), *size = strstr(rest, "size:");
	char type[256];

	snprintf(type, sizeof(type), "%.*s", (int)(rest - declaration), declaration);
	if (strchr(type, '[') && !strstr(type, "_loc "))
		name = end = strchr(declaration, '[');
	while (name > declaration && name[-1] != ' ')
		name--;
	if (place && size && strncmp(name, "common_", 7))
		fprintf(facts, " %ld:%ld:%c:%.*s", strtol(place + 7, NULL, 10),
			strtol(size + 5, NULL, 10), kind_of(type, rest), (int)(end - name), name);
}

static void list_tracepoint(FILE *facts, const char *name)
{
	const char *colon = strchrnul(name, ':');
	char path[512], format[4096], *rest, *fields[64];
	size_t count = 0;
	long id;

	snprintf(path, sizeof(path), TRACEFS "/events/%.*s/%s/format", (int)(colon - name), name,
		 colon + !!*colon);
	if (read_text(path, format, sizeof(format)) <= 0 || !(rest = strstr(format, "ID: ")))
		return;
	id = strtol(rest + 4, NULL, 10);
	for (char *line; count < ARRAY_SIZE(fields) && (line = strsep(&rest, "\n"));) {
		if (!strncmp(line, "\tfield:", 7) && strchr(line, ';'))
			fields[count++] = line + 7;
	}
	fprintf(facts, "layout %ld %s", id, name);
	for (size_t i = 0; i < count; i++)
		list_place(facts, fields[i]);
	fprintf(facts, "\ntracepoint %ld %s", id, name);
	for (size_t i = 0; i < count; i++)
		list_field(facts, fields[i]);
	fputc('\n', facts);
}

static void list_tracepoints(FILE *facts)
{
	FILE *names = fopen(TRACEFS "/available_events", "r");
	char name[256];

	if (!names)
		return;
	while (fscanf(names, "%255s", name) == 1)
		list_tracepoint(facts, name);
	fclose(names);
}

/* In the order of a PERF_RECORD_NAMESPACES. */
static void list_namespaces(FILE *facts)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };

	fputs("namespaces", facts);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct stat status = { 0 };
		char path[32];

		snprintf(path, sizeof(path), "/proc/self/ns/%s", names[i]);
		stat(path, &status);
		fprintf(facts, " %lu %lu", status.st_dev, status.st_ino);
	}
	fputc('\n', facts);
}

/* That of this executable, which an actor maps when it executes. */
static int list_build_id(struct dl_phdr_info *object, size_t size, void *facts)
{
	(void)size;
	for (const Elf64_Phdr *part = object->dlpi_phdr;
	     part < object->dlpi_phdr + object->dlpi_phnum; part++) {
		const Elf64_Nhdr *note = (const void *)part->p_vaddr;
		uint32_t words[5];

		if (part->p_type != PT_NOTE || note->n_type != NT_GNU_BUILD_ID ||
		    note->n_descsz != sizeof(words))
			continue;
		memcpy(words, (const char *)(note + 1) + note->n_namesz, sizeof(words));
		fprintf(facts, "build_id %u %u %u %u %u\n", words[0], words[1], words[2], words[3],
			words[4]);
	}
	return 1;
}

void survey_kernel(FILE *facts)
{
	struct utsname system;

	uname(&system);
	fprintf(facts, "release %s\n", system.release);
	if (!access("/proc/self/ns/pid", F_OK) && !access("/proc/self/ns/uts", F_OK))
		fputs("feature namespaces\n", facts);
	if (sys(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) == -EFAULT)
		fputs("feature seccomp\n", facts);
	probe_abi(facts, system.release);
	list_namespaces(facts);
	dl_iterate_phdr(list_build_id, facts);
	list_pmus(facts);
	list_tracepoints(facts);
}
