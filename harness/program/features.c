/*
 * A word is left out if it only says how a program causes or observes something. That includes the
 * sources that the minimizer prefers, the dummy event and the instruction breakpoint: a minimal
 * program that has one of those may well fail with any source.
 *
 * A step's words do not depend on other steps, so cutting a program never adds a word.
 */
#include "harness/program/features.h"

#include <stdlib.h>
#include <string.h>

#include "harness/program/attr.h"
#include "harness/program/target.h"

#define SEPARATOR ", "

/* The order of the list; each group is sorted. */
enum group {
	GROUP_SOURCE,
	GROUP_ATTR,
	GROUP_ACTION,
};

struct words {
	struct word {
		enum group group;
		char text[48];
	} * list;
	size_t count;
};

/* The word for the source stands for these. */
static const char *const source_fields[] = { "type", "config", "bp_type", "bp_addr", "bp_len" };

/* A program with the first also has what the second stands for. */
static const char *const implications[][2] = {
	{ "uretprobe", "uprobe" },
	{ "kretprobe", "kprobe" },
	/* Older titles have these bits under the names that they had before Linux gave them one. */
	{ "config4", "beyond" },
	{ "aux_start_paused", "aux_action" },
	{ "aux_pause", "aux_action" },
	{ "aux_resume", "aux_action" },
	{ "defer_callchain", "__reserved_1" },
	{ "defer_output", "__reserved_1" },
	{ "return fprobe", "fprobe" },
};

static void add(struct words *words, enum group group, const char *prefix, const char *name)
{
	struct word word = { group };

	snprintf(word.text, sizeof(word.text), "%s%s", prefix, name);
	for (size_t i = 0; i < words->count; i++) {
		if (!strcmp(words->list[i].text, word.text))
			return;
	}
	if (*word.text)
		*ARRAY_APPEND(words->list, words->count) = word;
}

static const char *source_word(const struct step *step, uint32_t type)
{
	switch (type) {
	case TYPE_UPROBE:
		return step->retprobe ? "uretprobe" : "uprobe";
	case TYPE_KPROBE:
		return step->retprobe ? "kretprobe" : "kprobe";
	case TYPE_FPROBE:
		return step->retprobe ? "return fprobe" : "fprobe";
	case TYPE_TPROBE:
		return "tracepoint probe";
	case TYPE_EPROBE:
		return "eprobe";
	case PERF_TYPE_TRACEPOINT:
		return "tracepoint";
	case PERF_TYPE_BREAKPOINT:
		return step->attr.bp_type == HW_BREAKPOINT_X ? "" : "watchpoint";
	case PERF_TYPE_SOFTWARE:
		if (step->attr.config == PERF_COUNT_SW_DUMMY)
			return "";
		return name_of(software_names, step->attr.config) ?: "unknown software event";
	default:
		return name_of(type_names, type) ?: "unknown type";
	}
}

static void add_bits(struct words *words, enum group group, const struct field *field,
		     uint64_t value)
{
	const char *prefix = strcmp(field->name, "does") ? "" : "BPF ";

	for (const struct name *name = field->names; name->name; name++) {
		if (value & name->value)
			add(words, group, prefix, name->name);
		value &= ~name->value;
	}
	if (value)
		add(words, group, "unknown ", field->name);
}

static void add_task(struct words *words, const struct step *step)
{
	if (step->op == OP_LINK_MULTI)
		add(words, GROUP_ATTR, "", "pid filter");
	else if (step->task >= PID_CGROUP)
		add(words, GROUP_ATTR, "", "cgroup event");
	else if (step->task == PID_ALL)
		add(words, GROUP_ATTR, "", "CPU-wide");
	else if (step->task == PID_MISSING)
		add(words, GROUP_ATTR, "", "missing task");
}

static bool is_plain(const struct field *field, const struct step *step)
{
	for (size_t i = 0; i < ARRAY_SIZE(source_fields); i++) {
		if (!strcmp(field->name, source_fields[i]))
			return true;
	}
	if (!strcmp(field->name, "sample_period"))
		return step->attr.sample_period == 1 || step_is_clock(step);
	return field->positional || field->untitled || !strcmp(field->name, "sample_freq");
}

static void add_field(struct words *words, const struct field *field, const struct step *step)
{
	enum group group = ops[step->op].has_attr ? GROUP_ATTR : GROUP_ACTION;
	int64_t value = field->kind == FIELD_TEXT ? 0 : field_get(field, step);

	if (!strcmp(field->name, "pid"))
		add_task(words, step);
	else if (!strcmp(field->name, "target"))
		add(words, GROUP_ATTR, "at ", targets[value].name);
	else if (!strcmp(field->name, "insn"))
		add(words, GROUP_ATTR, "at a kernel ", name_of(field->names, value));
	else if (!strcmp(field->name, "via"))
		add(words, group, "", "32-bit");
	else if (!strcmp(field->name, "also"))
		add(words, group, "", "several sites");
	else if (!strcmp(field->name, "over"))
		add(words, group, "", "MAP_FIXED");
	else if (!strcmp(field->name, "as"))
		add(words, group, "", name_of(field->names, value));
	else if (!strcmp(field->name, "fail"))
		add(words, GROUP_ACTION, "", "failed allocation");
	else if (field->kind == FIELD_FLAGS && field->names != register_names)
		add_bits(words, group, field, value);
	else
		add(words, group, "", field->name);
}

static void add_step(struct words *words, const struct step *step)
{
	const struct op_info *op = &ops[step->op];
	const struct field *field;

	if (step->op == OP_OPEN)
		add(words, GROUP_SOURCE, "", source_word(step, step->attr.type));
	else if (step->op == OP_DEFINE)
		add(words, GROUP_SOURCE, "", source_word(step, step->probe_type));
	else if (step->op == OP_BPF && step->multi)
		add(words, GROUP_SOURCE, "", multi_is_uprobe(step->multi) ? "uprobe" : "kprobe");
	else if (step->op == OP_LINK_MULTI && step->retprobe)
		add(words, GROUP_ATTR, "", "return link");

	if (multi_is_session(step->multi))
		add(words, GROUP_ATTR, "", "session");
	if (!strcmp(step->text, OVERLAY_PATH))
		add(words, GROUP_ACTION, "", "overlay");
	if (step->op == OP_MADVISE)
		add(words, GROUP_ACTION, "",
		    name_of(step_field(step, "advice")->names, step->advice));
	else if (op->title)
		add(words, GROUP_ACTION, "", op->title);
	else if (op_ioctl(step->op))
		add(words, GROUP_ACTION, "", op_ioctl(step->op)->name + strlen("PERF_EVENT_"));
	else
		add(words, GROUP_ACTION, "", op->name);
	if (step->race)
		add(words, GROUP_ACTION, "", "race");

	for (unsigned int i = 0; (field = op_field(step->op, i)); i++) {
		if (field_is_set(field, step) && !is_plain(field, step))
			add_field(words, field, step);
	}
}

static int compare_words(const void *left, const void *right)
{
	const struct word *a = left, *b = right;

	return (int)a->group - (int)b->group ?: strcmp(a->text, b->text);
}

bool step_is_clock(const struct step *step)
{
	return step->op == OP_OPEN && step->attr.type == PERF_TYPE_SOFTWARE &&
	       step->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

char *program_features(const struct program *program)
{
	struct words words = { 0 };
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for_each_step(step, program)
		add_step(&words, step);
	if (words.count)
		qsort(words.list, words.count, sizeof(*words.list), compare_words);
	for (size_t i = 0; i < words.count; i++)
		fprintf(out, "%s%s", i ? SEPARATOR : "", words.list[i].text);
	fclose(out);
	free(words.list);
	return text;
}

/* Lists may be typed by hand, so the spaces after a comma are optional. */
static const char *next_word(const char *word)
{
	word += strcspn(word, ",");
	return word + strspn(word, SEPARATOR);
}

static bool same_word(const char *a, const char *b)
{
	size_t length = strcspn(a, ",");

	return length == strcspn(b, ",") && !strncmp(a, b, length);
}

static bool has_word(const char *list, const char *wanted)
{
	for (; *list; list = next_word(list)) {
		if (same_word(list, wanted))
			return true;
		for (size_t i = 0; i < ARRAY_SIZE(implications); i++) {
			if (same_word(list, implications[i][0]) &&
			    same_word(wanted, implications[i][1]))
				return true;
		}
	}
	return false;
}

bool features_include(const char *all, const char *some)
{
	for (; *some; some = next_word(some)) {
		if (!has_word(all, some))
			return false;
	}
	return true;
}

size_t features_count(const char *list)
{
	size_t count = 0;

	for (; *list; list = next_word(list))
		count++;
	return count;
}
