#include "fuzz/generator/values.h"

#include <string.h>

int64_t draw_name(struct builder *builder, const struct name *names)
{
	return names[rng_below(builder->rng, name_count(names))].value;
}

uint64_t draw_flags(struct builder *builder, const struct name *names, unsigned int percent)
{
	uint64_t flags = 0;

	for (; names->name; names++)
		flags |= chance(builder, percent) ? names->value : 0;
	return flags;
}

static uint64_t draw_bit(struct builder *builder, const struct field *field)
{
	return BIT(chance(builder, 25) ? field->width - 1 : rng_below(builder->rng, field->width));
}

static int64_t draw_bounded(struct builder *builder, const struct field *field, int64_t old)
{
	int64_t value = old + PICK(builder, -2, -1, 1, 2, old, -old / 2);

	if (chance(builder, 10))
		return PICK(builder, field->min, field->max);
	if (chance(builder, 50) && field_accepts(field, value))
		return value;
	return field->min + builder_scale(builder, 0, field->max - field->min);
}

static uint64_t draw_number(struct builder *builder, const struct field *field, uint64_t old)
{
	if (field->names && chance(builder, 70))
		return draw_name(builder, field->names);
	if (field->min || field->max)
		return draw_bounded(builder, field, (int64_t)old);
	switch (rng_below(builder->rng, 6)) {
	case 0:
		return old + PICK(builder, -8, -1, 1, 8);
	case 1:
		return chance(builder, 50) ? old * 2 : old / 2;
	case 2:
		return draw_bit(builder, field);
	case 3:
		return PICK(builder, 0, 0, -1, -8, 4096, 4097);
	default:
		return builder_scale(builder, 1, 64);
	}
}

static void change_text(struct builder *builder, char *text)
{
	static const char marks[] = " !\"#$%&'()*+,-./019:;<=>@[\\]_az{|}~";
	size_t length = strlen(text), at = rng_below(builder->rng, length);

	if (length && chance(builder, 30))
		memset(text + at, 0, length - at);
	else if (length && chance(builder, 30))
		memmove(text + at, text + at + 1, length - at);
	else
		text[at] = marks[rng_below(builder->rng, sizeof(marks) - 1)];
}

void change_field(struct builder *builder, struct step *step, const struct field *field)
{
	uint64_t value;

	if (field->kind == FIELD_TEXT) {
		change_text(builder, field_text(field, step));
		return;
	}
	value = field_get(field, step);
	if (field->kind == FIELD_SWITCH)
		value = !value;
	else if (field->kind == FIELD_CHOICE)
		value = draw_name(builder, field->names);
	else if (field->kind == FIELD_NUMBER)
		value = draw_number(builder, field, value);
	else if (step->op == OP_BPF || field->only_named ||
		 chance(builder, 85)) /* only the kernel can refuse a bit */
		value ^= draw_name(builder, field->names);
	else
		value ^= draw_bit(builder, field);
	field_set(field, step, (int64_t)value);
}

/* Fields that are in use matter more than the rest, and flags hold many choices in one row. */
static unsigned int field_weight(const struct field *field, const struct step *step)
{
	if (!field_applies(field, step) || !strcmp(field->name, "fail") ||
	    starts_with(field->name, "expect") || starts_with(field->name, "switch") ||
	    ((!strcmp(field->name, "at") || !strcmp(field->name, "spins")) && !step->race))
		return 0;
	return (field_is_set(field, step) ? 3 : 1) * (field->kind == FIELD_FLAGS ? 3 : 1);
}

void change_any_field(struct builder *builder, struct step *step)
{
	const struct field *field, *choice = NULL;
	unsigned int total = 0;

	for (unsigned int i = 0; (field = op_field(step->op, i)); i++) {
		unsigned int weight = field_weight(field, step);

		if (weight && rng_below(builder->rng, total += weight) < weight)
			choice = field;
	}
	if (choice)
		change_field(builder, step, choice);
}
