//= find_site
/* Where a kprobe goes: the first instruction of some kind in a list of functions. */
struct site {
	const char *function;
	__u64 offset;
};

/* Gives the number of bytes, up to @size, that the function has before the next symbol. */
static size_t read_function(const char *name, unsigned char *code, size_t size)
{
	static char *symbols;
	static size_t capacity;
	FILE *file = symbols ? NULL : fopen("/proc/kallsyms", "r");
	int kcore = open("/proc/kcore", O_RDONLY);
	char pattern[256], *line;
	__u64 start, end;
	Elf64_Ehdr header;
	Elf64_Phdr part;

	if (!symbols && (!file || getdelim(&symbols, &capacity, '\0', file) < 0 || fclose(file)))
		err(UNTESTED, "cannot test: /proc/kallsyms");
	if (kcore < 0 || read(kcore, &header, sizeof(header)) < 0)
		err(UNTESTED, "cannot test: /proc/kcore");
	snprintf(pattern, sizeof(pattern), " %s\n", name);
	line = strstr(symbols, pattern);
	start = end = line ? strtoull(line - strlen("ffffffff81000000 T"), NULL, 16) : 0;
	while (line && end == start && (line = strchr(line + 1, '\n')))
		end = strtoull(line + 1, NULL, 16);
	size = end - start < size ? end - start : size;
	for (int i = 0; size && i < header.e_phnum; i++) {
		if (pread(kcore, &part, sizeof(part), header.e_phoff + i * sizeof(part)) > 0 &&
		    start - part.p_vaddr < part.p_filesz)
			size = pread(kcore, code, size, part.p_offset + (start - part.p_vaddr));
	}
	if ((ssize_t)size < 0)
		err(UNTESTED, "cannot test: /proc/kcore");
	close(kcore);
	return size;
}

/* The kernel has a decoder, and refuses a kprobe inside an instruction. */
static bool starts_instruction(struct site site)
{
	struct perf_event_attr attr = {
		.type = look_up("/sys/bus/event_source/devices/kprobe/type"),
		.size = sizeof(attr),
		.kprobe_func = (unsigned long)site.function,
		.probe_offset = site.offset,
		.disabled = 1,
	};
	int fd = perf_event_open(&attr, 0, -1, -1, 0);

	return fd < 0 ? errno != EILSEQ : !close(fd);
}

static struct site find_site(enum insn_kind kind, const char **functions)
{
	unsigned char code[INSN_REACH];

	for (; *functions; functions++) {
		size_t size = read_function(*functions, code, sizeof(code));

		for (struct site site = { *functions, 0 }; site.offset + 8 < size; site.offset++) {
			if (insn_is(kind, code + site.offset) && starts_instruction(site))
				return site;
		}
	}
	errx(UNTESTED, "cannot test: this build has no such instruction in those functions");
}

//= with_site
static const char *with_site(const char *before, struct site site, const char *after)
{
	static char line[1024];

	snprintf(line, sizeof(line), "%s%s+%llu%s", before, site.function, site.offset, after);
	return line;
}

