#include "fuzz/generator/traits.h"

#include <ctype.h>
#include <string.h>

#include "harness/base/rng.h"
#include "harness/program/attr.h"

#define MOST_WORDS 10

enum trait_kind {
	TRAIT_OP,
	TRAIT_FIELD,
	TRAIT_WORD,
	TRAIT_RACE,
	TRAIT_NEIGHBOUR,
};

static uint32_t hash(uint64_t a, uint64_t b, uint64_t c)
{
	return rng_next(&(struct rng){ (a << 48) ^ (b << 20) ^ (c * 0x9e3779b97f4a7c15) });
}

static void add(struct trait_set *set, uint32_t trait)
{
	for (unsigned int i = 0; i < set->count; i++) {
		if (set->traits[i] == trait)
			return;
	}
	if (set->count < MAX_TRAITS)
		set->traits[set->count++] = trait;
}

static uint32_t hash_text(const char *text, size_t length)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < length; i++)
		sum = sum * 31 + (isdigit((unsigned char)text[i]) ? '0' : text[i]);
	return sum;
}

/* A name is one word; a filter or a fetch argument has names, numbers and operators. */
static void add_text(struct trait_set *set, uint32_t field, const char *text)
{
	if (!strpbrk(text, " =")) {
		add(set, hash(TRAIT_WORD, field, hash_text(text, strlen(text))));
		return;
	}
	for (int left = MOST_WORDS; left && *(text += strspn(text, " ")); left--) {
		bool is_name = isalnum((unsigned char)*text) || *text == '_';
		size_t length = 1;

		while (text[length] && text[length] != ' ' &&
		       is_name == (isalnum((unsigned char)text[length]) || text[length] == '_'))
			length++;
		add(set, hash(TRAIT_WORD, field,
			      isdigit((unsigned char)*text) ? 0 : hash_text(text, length)));
		text += length;
	}
}

static void add_field(struct trait_set *set, const struct step *step, const struct field *field)
{
	uint32_t id = step->op << 16 | field->bit;
	uint64_t value;

	if (field->kind == FIELD_TEXT) {
		add_text(set, id, field_text(field, step));
		return;
	}
	value = field_get(field, step);
	if (field->object && name_of(object_names(field->object), value)) {
		if (!field->positional)
			add(set, hash(TRAIT_FIELD, id, 0));
	} else if (field->kind == FIELD_FLAGS && field->names != register_names) {
		for (; value; value &= value - 1)
			add(set, hash(TRAIT_FIELD, id, value & -value));
	} else if (field->kind == FIELD_FLAGS) {
		add(set, hash(TRAIT_FIELD, id, 0));
	} else {
		bool is_exact =
			field->kind != FIELD_NUMBER || value < 2 || name_of(field->names, value);

		add(set, hash(TRAIT_FIELD, id,
			      is_exact ? value : ~((64ULL - __builtin_clzll(value)) / 4)));
	}
}

static void find_own_traits(const struct step *step, struct trait_set *set)
{
	const struct field *field;

	set->count = 0;
	add(set, hash(TRAIT_OP, step->op, 0));
	for (unsigned int i = 0; (field = op_field(step->op, i)); i++) {
		if (field->positional ? field_applies(field, step) : field_is_set(field, step))
			add_field(set, step, field);
	}
}

static bool is_subject(const struct step *step)
{
	return step->op == OP_OPEN || step->op == OP_LINK_MULTI || step->op == OP_LINK_RAW;
}

static uint32_t source_of(const struct step *step)
{
	return hash(TRAIT_NEIGHBOUR, step->op * 2 + (step->probe != NONE), step->attr.type);
}

/* A step that names no event, program or probe concerns them all. */
static bool concerns(const struct step *step, const struct step *subject, unsigned int progs)
{
	if (step->event != NONE)
		return subject->event != NONE &&
		       (step->event == subject->event ||
			(step->other == subject->event && step->op != OP_OPEN));
	if (step->prog != NONE)
		return step->prog >= 0 && progs & BIT(step->prog);
	return step->probe == NONE || step->probe == subject->probe;
}

static void find_subject_traits(const struct program *program, const struct step *subject,
				const struct trait_set *own, struct trait_set *set)
{
	const struct step *last = NULL;
	unsigned int progs = 0;

	for_each_step(step, program) {
		if (step->prog >= 0 &&
		    (step == subject || (step->event != NONE && step->event == subject->event)))
			progs |= BIT(step->prog);
	}
	*set = own[subject - program->steps];
	set->event = subject->event;

	for_each_step(step, program) {
		const struct trait_set *more = &own[step - program->steps];

		if (step == subject)
			continue;
		if (is_subject(step)) {
			add(set, hash(TRAIT_NEIGHBOUR, source_of(step) == source_of(subject),
				      step->other == subject->event));
			continue;
		}
		if (!concerns(step, subject, progs))
			continue;
		for (unsigned int i = 0; i < more->count; i++)
			add(set, more->traits[i]);
		if (last && step->race && step->race == last->race)
			add(set,
			    hash(TRAIT_RACE, MIN(last->op, step->op), MAX(last->op, step->op)));

		last = step;
	}
}

void traits_find(const struct program *program, struct program_traits *traits)
{
	struct trait_set own[MAX_STEPS];

	for (unsigned int i = 0; i < program->count; i++)
		find_own_traits(&program->steps[i], &own[i]);
	traits->count = 0;
	for_each_step(step, program) {
		if (is_subject(step) && traits->count < MAX_SUBJECTS)
			find_subject_traits(program, step, own, &traits->subjects[traits->count++]);
	}
}
