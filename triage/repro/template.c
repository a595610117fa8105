#include "triage/repro/template.h"

#include <ctype.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "triage/repro/text.h"

#define SHARED_PART(path) ".incbin \"" path ".inc\"\n"
#define PART(name) SHARED_PART("triage/repro/parts/" name)

/* In the order of the file, so each may use those before it. */
/* clang-format off */
#define COMMON_PARTS \
	PART("system") SHARED_PART("harness/guest/guard") PART("targets") PART("events") \
	SHARED_PART("harness/program/insn_kind") PART("insns") PART("bpf")
__asm__(".pushsection .rodata\n"
	"repro_actors_parts:\n"
	PART("head") PART("shared") PART("base") PART("actors") COMMON_PARTS PART("rings") PART("main")
	".byte 0\n"
	"repro_plain_parts:\n"
	PART("head") PART("base") COMMON_PARTS PART("plain_helpers") PART("plain_main")
	".byte 0\n"
	".popsection\n");
/* clang-format on */

extern const char repro_actors_parts[] __attribute__((visibility("hidden")));
extern const char repro_plain_parts[] __attribute__((visibility("hidden")));

static const char *const section_names[SECTION_COUNT] = {
	[SECTION_HEAD] = "head",	   [SECTION_CONSTANTS] = "constants",
	[SECTION_SETTINGS] = "settings",   [SECTION_NAMES] = "names",
	[SECTION_OFFSETS] = "offsets",	   [SECTION_ASSEMBLY] = "assembly",
	[SECTION_I386] = "i386",	   [SECTION_FIELDS] = "fields",
	[SECTION_STATE] = "state",	   [SECTION_VARIABLES] = "variables",
	[SECTION_FUNCTIONS] = "functions", [SECTION_PREAMBLE] = "preamble",
	[SECTION_STEPS] = "steps",	   [SECTION_PROMISE] = "promise",
	[SECTION_LOOKUPS] = "lookups",	   [SECTION_OWN_ASSEMBLY] = "own_assembly",
	[SECTION_OPENING] = "opening",	   [SECTION_CLEANUP] = "cleanup",
	[SECTION_HARNESS] = "harness",	   [SECTION_TEST] = "test",
};

struct template
{
	struct {
		FILE *out;
		char *text;
		size_t size;
	} sections[SECTION_COUNT];
	const char *parts;
	void *names; /* a tsearch() tree of those in use */
	size_t name_count;
};

struct template *template_new(bool is_plain)
{
	struct template *template = xzalloc(sizeof(*template));

	for (int i = 0; i < SECTION_COUNT; i++) {
		template->sections[i].out =
			open_memstream(&template->sections[i].text, &template->sections[i].size);
	}
	template->parts = is_plain ? repro_plain_parts : repro_actors_parts;
	if (is_plain)
		template_use(template, "plain");
	return template;
}

void template_free(struct template *template)
{
	for (int i = 0; i < SECTION_COUNT; i++) {
		fclose(template->sections[i].out);
		free(template->sections[i].text);
	}
	tdestroy(template->names, free);
	free(template);
}

static const char *section_text(struct template *template, enum section section)
{
	fflush(template->sections[section].out);
	return template->sections[section].text;
}

void template_write(struct template *template, enum section section, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(template->sections[section].out, format, args);
	va_end(args);
}

bool template_write_once(struct template *template, enum section section, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list args;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	if (strstr(section_text(template, section), text))
		return false;
	fputs(text, template->sections[section].out);
	return true;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool has_name(const struct template *template, const char *name)
{
	return tfind(name, &template->names, compare_names);
}

void template_use(struct template *template, const char *name)
{
	if (has_name(template, name))
		return;
	tsearch(xstrdup(name), &template->names, compare_names);
	template->name_count++;
}

static void use_names_in(struct template *template, const char *code)
{
	for (const char *at = code, *end; *at; at = end) {
		bool member = at > code && (at[-1] == '.' || (at[-1] == '>' && at[-2] == '-'));
		char name[80];

		end = starts_with(at, "#include") ? strchrnul(at, '\n') : text_token_end(at);
		if (!isalpha((unsigned char)*at) && *at != '_')
			continue;
		snprintf(name, sizeof(name), "%s%.*s", member ? "." : "", (int)(end - at), at);
		template_use(template, name);
	}
}

bool template_uses(struct template *template, const char *name)
{
	for (int i = 0; i < SECTION_COUNT && !has_name(template, name); i++)
		use_names_in(template, section_text(template, i));
	return has_name(template, name);
}

static bool has_any(const struct template *template, char *names)
{
	for (const char *name; (name = strsep(&names, " "));) {
		if (has_name(template, name))
			return true;
	}
	return false;
}

static void render_section(struct template *template, const char *name, FILE *out)
{
	for (int i = 0; i < SECTION_COUNT; i++) {
		if (!strcmp(name, section_names[i]))
			fputs(section_text(template, i), out);
	}
}

/* The text for the names that are in use so far; @fallbacks allows the "//!" lines. */
static char *render(struct template *template, bool fallbacks)
{
	AUTO_FREE char *parts = xstrdup(template->parts);
	char *rest = parts, *text;
	bool included = true;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (char *line; (line = strsep(&rest, "\n"));) {
		char *marker = strstr(line, " //? ") ?: strstr(line, " //! ");

		if (starts_with(line, "//=")) {
			included = !line[3] || has_any(template, line + 4);
		} else if (!included) {
			continue;
		} else if (starts_with(line, "//> ")) {
			render_section(template, line + 4, out);
		} else if (!marker) {
			fprintf(out, "%s\n", line);
		} else if (has_any(template, marker + 5) ? marker[3] == '?' :
							   marker[3] == '!' && fallbacks) {
			fprintf(out, "%.*s\n", (int)(marker - line), line);
		}
	}
	fclose(out);
	return text;
}

/* Renders until the text brings in no more names. */
static char *settle(struct template *template, bool fallbacks)
{
	for (;;) {
		size_t known = template->name_count;
		char *text = render(template, fallbacks);

		use_names_in(template, text);
		if (template->name_count == known)
			return text;
		free(text);
	}
}

char *template_render(struct template *template)
{
	free(settle(template, false));
	return settle(template, true);
}
