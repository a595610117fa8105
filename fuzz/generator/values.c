#include "fuzz/generator/values.h"

#include <string.h>

int64_t draw_name(struct draft *draft, const struct name *names)
{
	return names[rng_below(draft->rng, name_count(names))].value;
}

uint64_t draw_flags(struct draft *draft, const struct name *names, unsigned int percent)
{
	uint64_t flags = 0;

	for (; names->name; names++)
		flags |= chance(draft, percent) ? names->value : 0;
	return flags;
}

static uint64_t draw_bit(struct draft *draft, const struct field *field)
{
	return BIT(chance(draft, 25) ? field->width - 1 : rng_below(draft->rng, field->width));
}

static int64_t draw_bounded(struct draft *draft, const struct field *field, int64_t old)
{
	int64_t value = old + PICK(draft, -2, -1, 1, 2, old, -old / 2);

	if (chance(draft, 10))
		return PICK(draft, field->min, field->max);
	if (chance(draft, 50) && field_accepts(field, value))
		return value;
	return field->min + draft_scale(draft, 0, field->max - field->min);
}

static uint64_t draw_number(struct draft *draft, const struct field *field, uint64_t old)
{
	if (field->names && chance(draft, 70))
		return draw_name(draft, field->names);
	if (field->min || field->max)
		return draw_bounded(draft, field, (int64_t)old);
	switch (rng_below(draft->rng, 6)) {
	case 0:
		return old + PICK(draft, -8, -1, 1, 8);
	case 1:
		return chance(draft, 50) ? old * 2 : old / 2;
	case 2:
		return draw_bit(draft, field);
	case 3:
		return PICK(draft, 0, 0, -1, -8, 4096, 4097);
	default:
		return draft_scale(draft, 1, 64);
	}
}

static void change_text(struct draft *draft, char *text)
{
	static const char marks[] = " !\"#$%&'()*+,-./019:;<=>@[\\]_az{|}~";
	size_t length = strlen(text), at = rng_below(draft->rng, length);

	if (length && chance(draft, 30))
		memset(text + at, 0, length - at);
	else if (length && chance(draft, 30))
		memmove(text + at, text + at + 1, length - at);
	else
		text[at] = marks[rng_below(draft->rng, sizeof(marks) - 1)];
}

void change_field(struct draft *draft, struct step *step, const struct field *field)
{
	uint64_t value;

	if (field->kind == FIELD_TEXT) {
		change_text(draft, field_text(field, step));
		return;
	}
	value = field_get(field, step);
	if (field->kind == FIELD_SWITCH)
		value = !value;
	else if (field->kind == FIELD_CHOICE)
		value = draw_name(draft, field->names);
	else if (field->kind == FIELD_NUMBER)
		value = draw_number(draft, field, value);
	else if (step->op == OP_BPF || chance(draft, 85)) /* only the kernel can refuse a bit */
		value ^= draw_name(draft, field->names);
	else
		value ^= draw_bit(draft, field);
	field_set(field, step, (int64_t)value);
}

/* Fields that are in use matter more than the rest, and flags hold many choices in one row. */
static unsigned int field_weight(const struct field *field, const struct step *step)
{
	if (!field_applies(field, step) || !strcmp(field->name, "fail") ||
	    (!strcmp(field->name, "at") && !step->race))
		return 0;
	return (field_is_set(field, step) ? 3 : 1) * (field->kind == FIELD_FLAGS ? 3 : 1);
}

void change_any_field(struct draft *draft, struct step *step)
{
	const struct field *field, *choice = NULL;
	unsigned int total = 0;

	for (unsigned int i = 0; (field = op_field(step->op, i)); i++) {
		unsigned int weight = field_weight(field, step);

		if (weight && rng_below(draft->rng, total += weight) < weight)
			choice = field;
	}
	if (choice)
		change_field(draft, step, choice);
}
