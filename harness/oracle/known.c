#include "harness/oracle/known.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/oracle/model/variants.h"
#include "harness/program/facts.h"
#include "harness/program/typed.h"

#define NO_CHECK "expected a rule and a check, such as \"count: wrong counter value\""

#define VARIANT_NAME(constant, name) { name, constant },
static const struct name variant_names[] = { VARIANTS(VARIANT_NAME){} };

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

/* The text after "KEY:", or NULL. */
static char *value_of(char *comment, const char *key)
{
	if (strncasecmp(comment, key, strlen(key)))
		return NULL;
	comment = trim(comment + strlen(key));
	return *comment == ':' ? trim(comment + 1) : NULL;
}

/* "6.12", or nothing. */
static char *take_version(char *text, unsigned int *version)
{
	unsigned long major;

	text = trim(text);
	if (!isdigit((unsigned char)*text))
		return text;
	major = strtoul(text, &text, 10) % 1000;
	if (*text != '.')
		return "?";
	*version = KERNEL_VERSION(major, strtoul(text + 1, &text, 10) % 1000);
	return trim(text);
}

static bool parse_versions(struct known_entry *entry, char *text)
{
	text = take_version(text, &entry->first_version);
	if (*text == '-')
		text = take_version(text + 1, &entry->last_version);
	else
		entry->last_version = entry->first_version;
	return !*text && entry->last_version && entry->first_version <= entry->last_version;
}

static void add_string(struct strings *list, const char *text)
{
	*ARRAY_APPEND(list->items, list->count) = xstrdup(text);
}

/* "6.19, 6.18.2" */
static bool parse_releases(struct strings *list, char *text)
{
	for (char *word; (word = strsep(&text, ","));) {
		unsigned int version = 0;
		const char *rest = take_version(word, &version);
		size_t digits = *rest == '.' ? strspn(rest + 1, "0123456789") : 0;

		if (!version || rest[digits ? digits + 1 : 0])
			return false;
		add_string(list, trim(word));
	}
	return true;
}

static bool starts_with_rule(const char *pattern)
{
	for (int rule = 0; rule < NR_RULES; rule++) {
		size_t length = strlen(rule_names[rule]);

		if (starts_with(pattern, rule_names[rule]) && starts_with(pattern + length, ": "))
			return true;
	}
	return false;
}

/* What shows if an event gains or misses a hit. In a shared ring it may pass for another's. */
static void excuse_wrong_hits(struct known_entry *entry)
{
	static const char *const checks[] = {
		"count: *",
		"notify: *",
		"bpf: *",
		"read: wrong number of *",
		"read: wrong count*",
		"read: wrong id",
		"read: *time_*",
		"read: the lock of the control page stands still",
		"record: *",
		"scope: *",
		"callchain: *",
		"sideband: no * record",
		"sideband: * without a cause",
		"sideband: *SWITCH*",
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		add_string(&entry->excuses, checks[i]);
}

static bool parse_status(struct known_defect *defect, const char *word)
{
	defect->disputed = !strcasecmp(word, "disputed");
	defect->arguable = !strcasecmp(word, "arguable");
	return defect->disputed || defect->arguable || !strcasecmp(word, "undisputed");
}

static bool parse_for_mail(struct known_entry *entry, char *comment)
{
	const struct {
		const char *key;
		char **text;
	} lines[] = { { "subject", &entry->subject },
		      { "file", &entry->file },
		      { "perf-command", &entry->perf_command },
		      { "proven-by", &entry->proof } };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		const char *value = value_of(comment, lines[i].key);
		AUTO_FREE char *before = NULL;

		if (!value)
			continue;
		before = *lines[i].text;
		*lines[i].text = xasprintf("%s%s%s", before ?: "", before ? "\n" : "", value);
		return true;
	}
	return false;
}

/* Gives what is wrong with the comment, or NULL. */
static const char *parse_comment(struct known_entry *entry, char *comment, FILE *explanation)
{
	char *value;

	if ((value = value_of(comment, "known"))) {
		if (entry->defect.title || !*value)
			return "expected one title after \"known:\"";
		entry->defect.title = xstrdup(value);
	} else if ((value = value_of(comment, "kernels"))) {
		if (!parse_versions(entry, value))
			return "expected versions such as 6.12, 6.1-6.11, 6.6- or -6.8";
	} else if ((value = value_of(comment, "variant"))) {
		if (!name_find(variant_names, value))
			return "the model has no such variant";
		entry->variant = name_find(variant_names, value)->value;
	} else if ((value = value_of(comment, "status"))) {
		if (!parse_status(&entry->defect, value))
			return "expected \"undisputed\", \"arguable\" or \"disputed\" after "
			       "\"status:\"";
	} else if ((value = value_of(comment, "excuses"))) {
		if (!strcasecmp(value, "wrong hits"))
			excuse_wrong_hits(entry);
		else if (starts_with_rule(value))
			add_string(&entry->excuses, value);
		else
			return NO_CHECK;
	} else if ((value = value_of(comment, "then-excuses"))) {
		if (!starts_with_rule(value))
			return NO_CHECK;
		add_string(&entry->effects, value);
	} else if ((value = value_of(comment, "fixed-in"))) {
		if (!parse_releases(&entry->fixed_in, value))
			return "expected releases such as 6.19, 6.18.2";
	} else if ((value = value_of(comment, "seen-on"))) {
		if (!parse_releases(&entry->seen_on, value))
			return "expected releases such as 6.12.122, 7.3.8";
	} else if ((value = value_of(comment, "fix-commit"))) {
		add_string(&entry->fix_commits, value);
	} else if ((value = value_of(comment, "public-report"))) {
		add_string(&entry->public_reports, value);
	} else if ((value = value_of(comment, "if-silent"))) {
		if (strcasecmp(value, "unknown"))
			return "expected \"unknown\" after \"if-silent:\"";
		entry->silence_is_unknown = true;
	} else if ((value = value_of(comment, "same-cause-as"))) {
		if (entry->same_cause_as || !*value)
			return "expected one name after \"same-cause-as:\"";
		entry->same_cause_as = xstrdup(value);
	} else if (*comment && !parse_for_mail(entry, comment)) {
		fprintf(explanation, "%s%s", ftell(explanation) ? " " : "",
			value_of(comment, "cause") ?: comment);
	}
	return NULL;
}

static int parse_entry(struct known_entry *entry, char *text)
{
	const char *problem = NULL;
	unsigned int number = 0;
	size_t size;
	FILE *explanation = open_memstream(&entry->defect.explanation, &size);

	for (char *line; !problem && (line = strsep(&text, "\n")); number++) {
		line = trim(line);
		if (*line == '#')
			problem = parse_comment(entry, trim(line + 1), explanation);
	}
	fclose(explanation);
	if (problem)
		return log_error(EINVAL, "%s:%u: %s", entry->defect.path, number, problem);
	if (!entry->defect.title)
		return log_error(EINVAL, "%s: expected a line \"# known: TITLE\"",
				 entry->defect.path);
	return 0;
}

static int load_file(struct known_list *list, const char *path)
{
	struct known_entry *entry = ARRAY_APPEND(list->entries, list->count);
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	AUTO_FREE char *lines = NULL;
	const char *name = basename(path);
	int error;

	*entry = (struct known_entry){
		.defect.path = xstrdup(path),
		.name = xmemdup(name, strlen(name) - (ends_with(name, PROGRAM_SUFFIX) ?
							      strlen(PROGRAM_SUFFIX) :
							      0)),
		.variant = NONE,
		.last_version = UINT_MAX,
	};
	error = program_load(path, program) ?: typed_file_read(path, &entry->text);
	lines = xstrdup(entry->text);
	return error ?: parse_entry(entry, lines);
}

/* A further symptom of one defect takes its status from the main entry, and adds to its cause. */
static int join_cause(const struct known_list *list, struct known_entry *entry)
{
	const struct known_entry *head = known_find(list, entry->same_cause_as);
	struct known_defect *defect = &entry->defect;
	AUTO_FREE char *own = NULL;

	if (!head || head->same_cause_as)
		return log_error(EINVAL, "%s: \"same-cause-as:\" names no main entry",
				 defect->path);
	own = defect->explanation;
	defect->explanation = xasprintf("%s%s%s", head->defect.explanation, *own ? " " : "", own);
	defect->disputed = head->defect.disputed;
	defect->arguable = head->defect.arguable;
	entry->file = entry->file ?: xstrdup(head->file);
	return 0;
}

int known_load(struct known_list *list, const char *path)
{
	struct path_list files = { 0 };
	size_t first = list->count;
	int error =
		is_folder(path) ? folder_list(path, PROGRAM_SUFFIX, &files) : load_file(list, path);

	for (size_t i = 0; i < files.count && !error; i++)
		error = load_file(list, files.paths[i]);
	path_list_free(&files);
	for (size_t i = first; i < list->count && !error; i++) {
		if (list->entries[i].same_cause_as)
			error = join_cause(list, &list->entries[i]);
	}
	return error;
}

int known_load_all(struct known_list *known)
{
	AUTO_FREE char *shipped = runtime_path("corpus/known");
	AUTO_FREE char *paths = xstrdup(getenv("PERFIDY_KNOWN"));
	int error = known_load(known, shipped) ? -ENOENT : 0;

	for (char *rest = paths, *path; !error && (path = strsep(&rest, ":"));)
		error = *path ? known_load(known, path) : 0;
	return error;
}

static void free_strings(struct strings *list)
{
	while (list->count)
		free(list->items[--list->count]);
	free(list->items);
}

void known_free(struct known_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct known_entry *entry = &list->entries[i];

		free(entry->defect.title);
		free(entry->defect.path);
		free(entry->defect.explanation);
		free(entry->name);
		free(entry->text);
		free(entry->same_cause_as);
		free(entry->subject);
		free(entry->file);
		free(entry->perf_command);
		free(entry->proof);
		free_strings(&entry->excuses);
		free_strings(&entry->effects);
		free_strings(&entry->fixed_in);
		free_strings(&entry->seen_on);
		free_strings(&entry->fix_commits);
		free_strings(&entry->public_reports);
	}
	free(list->entries);
	*list = (struct known_list){ 0 };
}

struct known_entry *known_find(const struct known_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++) {
		if (!strcmp(list->entries[i].name, name))
			return &list->entries[i];
	}
	return NULL;
}

const char *known_cause(const struct known_entry *entry)
{
	return entry->same_cause_as ?: entry->name;
}

void known_witness(const struct known_entry *entry, struct program *program)
{
	struct parse_error unused;

	/* The text was checked when it was loaded. */
	if (!program_parse(entry->text, strlen(entry->text), program, &unused))
		program->count = 0;
}
