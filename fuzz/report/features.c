/* Which rows of the language's tables the corpus uses. A new row shows here by itself. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/report/sections.h"
#include "harness/program/attr.h"
#include "harness/program/program.h"

/* Inputs are named by their hashes, so evenly spaced ones are a random sample. */
#define SAMPLE_LIMIT 4000

struct trait {
	const char *group, *name;
	enum op op; /* unless it has a field */
	const struct field *field;
	const struct name *value; /* or NULL for any but the field's fallback */
	size_t inputs;
};

struct census {
	struct trait *list; /* by group */
	size_t count;
	size_t inputs, corpus; /* how many were read, and of how many */
};

static void add(struct census *census, struct trait trait)
{
	*ARRAY_APPEND(census->list, census->count) = trait;
}

static void list_traits(struct census *census)
{
	for (enum op op = 0; op < OP_COUNT; op++)
		add(census, (struct trait){ "Operations", ops[op].name, op });
	for (const struct field *field = attr_fields; field->name; field++) {
		/* Rows of one name are neighbours, and the first stands for them all. */
		if (field == attr_fields || strcmp(field->name, field[-1].name))
			add(census, (struct trait){ "Fields of perf_event_attr", field->name,
						    .field = field });
	}
	for (const struct field *field = attr_fields; field->name; field++) {
		for (const struct name *value = field->names; value && value->name; value++)
			add(census, (struct trait){ field->name, value->name, .field = field,
						    .value = value });
	}
}

static bool sets_any_row(const struct field *first, const struct step *step)
{
	for (const struct field *field = first;; field++) {
		if (field_is_set(field, step))
			return true;
		if (!field[1].name || strcmp(field[1].name, first->name))
			return false;
	}
}

static bool step_has(const struct step *step, const struct trait *trait)
{
	const struct field *field = trait->field;

	if (!field)
		return step->op == (int)trait->op;
	if (!ops[step->op].has_attr)
		return false;
	if (!trait->value)
		return sets_any_row(field, step);
	if (!field_applies(field, step))
		return false;
	if (field->kind == FIELD_FLAGS)
		return field_get(field, step) & trait->value->value;
	return field_get(field, step) == trait->value->value;
}

static bool program_has(const struct program *program, const struct trait *trait)
{
	for_each_step(step, program) {
		if (step_has(step, trait))
			return true;
	}
	return false;
}

/* Distilling may have removed the input, and it is the workers who complain of a malformed one. */
static void count_input(struct census *census, const char *path, struct program *program)
{
	struct parse_error error;
	size_t size;
	AUTO_FREE char *text = read_head(path, PROGRAM_TEXT_LIMIT, &size);

	if (!text || !program_parse(text, size, program, &error))
		return;
	census->inputs++;
	for (size_t i = 0; i < census->count; i++)
		census->list[i].inputs += program_has(program, &census->list[i]);
}

static int count_corpus(struct census *census, const struct campaign *campaign)
{
	AUTO_FREE struct program *program = xzalloc(sizeof(*program));
	struct path_list corpus = { 0 };
	int error = campaign_corpus(campaign, &corpus);
	size_t sample = MIN(corpus.count, SAMPLE_LIMIT);

	for (size_t i = 0; i < sample; i++)
		count_input(census, corpus.paths[i * corpus.count / sample], program);
	census->corpus = corpus.count;
	path_list_free(&corpus);
	return error;
}

/* Prints the group that starts at @first, and gives the next one. */
static const struct trait *print_group(FILE *out, const struct trait *first,
				       const struct trait *limit)
{
	const struct trait *end = first;
	size_t used = 0;

	for (; end < limit && !strcmp(end->group, first->group); end++)
		used += end->inputs > 0;
	html(out, "<details%s><summary>%s <span class=dim>%zu of %zu used</span></summary>\n",
	     first->value ? "" : " open", first->group, used, (size_t)(end - first));
	html(out, "<ul class=chips>\n");
	for (const struct trait *trait = first; trait < end; trait++) {
		if (trait->inputs)
			html(out, "<li>%s <span class=dim>%'zu</span>\n", trait->name,
			     trait->inputs);
		else
			html(out, "<li class=unused>%s\n", trait->name);
	}
	html(out, "</ul></details>\n");
	return end;
}

int print_features(FILE *out, const struct campaign *campaign)
{
	struct census census = { 0 };
	int error;

	list_traits(&census);
	error = count_corpus(&census, campaign);
	html(out, "<h2 id=features>Features</h2>\n<p class=dim>How many inputs ask for each, ");
	if (census.corpus > SAMPLE_LIMIT)
		html(out, "in a sample of %'zu of the corpus's %'zu, which may miss rare ones",
		     census.inputs, census.corpus);
	else
		html(out, "of the %'zu in the corpus", census.inputs);
	html(out, ". The kernel may have refused the call. Unused ones have a dashed frame.\n");
	for (const struct trait *next = census.list; next < census.list + census.count;)
		next = print_group(out, next, census.list + census.count);
	free(census.list);
	return error;
}
