#include "harness/program/field.h"

#include <string.h>
#include <strings.h>

static uint64_t mask_of(const struct field *field)
{
	return field->width >= 64 ? ~0ULL : BIT(field->width) - 1;
}

static uint64_t own_mask_of(const struct field *field)
{
	return mask_of(field) & ~(BIT(field->named_bits) - 1);
}

/* Bit numbers count from the lowest bit of the lowest byte, as on the x86-64 guest. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian");

static uint64_t word_of(const struct field *field, const struct step *step)
{
	uint64_t word;

	memcpy(&word, (const char *)step + field->bit / 64 * 8, sizeof(word));
	return word;
}

int64_t field_get(const struct field *field, const struct step *step)
{
	uint64_t value = (word_of(field, step) >> field->bit % 64) & own_mask_of(field);

	if (field->width == 32 && (field->min < 0 || field->kind == FIELD_CHOICE))
		return (int32_t)value;
	return value;
}

void field_set(const struct field *field, struct step *step, int64_t value)
{
	uint64_t word = word_of(field, step), mask = mask_of(field) << field->bit % 64;

	word &= ~(own_mask_of(field) << field->bit % 64);
	word |= ((uint64_t)value << field->bit % 64) & mask;
	memcpy((char *)step + field->bit / 64 * 8, &word, sizeof(word));
}

char *field_text(const struct field *field, const struct step *step)
{
	return (char *)step + field->bit / 8;
}

bool field_applies(const struct field *field, const struct step *step)
{
	return !field->applies || field->applies(step);
}

bool field_accepts(const struct field *field, int64_t value)
{
	if (field->kind == FIELD_CHOICE)
		return name_of(field->names, value);
	if (field->kind == FIELD_SWITCH)
		return value == 0 || value == 1;
	if (field->only_named)
		return !(value & ~names_mask(field->names));
	if (field->min || field->max)
		return value >= field->min && value <= field->max;
	return !(value & ~mask_of(field));
}

bool field_is_set(const struct field *field, const struct step *step)
{
	if (!field_applies(field, step))
		return false;
	if (field->kind == FIELD_TEXT)
		return *field_text(field, step);
	return field_get(field, step) != field->fallback;
}

void field_clear(const struct field *field, struct step *step)
{
	if (field->kind == FIELD_TEXT)
		memset(field_text(field, step), 0, MAX_TEXT);
	else
		field_set(field, step, field->fallback);
}

uint64_t names_mask(const struct name *names)
{
	uint64_t mask = 0;

	for (; names->name; names++)
		mask |= names->value;
	return mask;
}

const char *name_of(const struct name *names, int64_t value)
{
	for (; names && names->name; names++) {
		if (names->value == value)
			return names->name;
	}
	return NULL;
}

const struct name *name_find(const struct name *names, const char *name)
{
	for (; names && names->name; names++) {
		if (!strcasecmp(names->name, name))
			return names;
	}
	return NULL;
}

size_t name_count(const struct name *names)
{
	size_t count = 0;

	while (names && names[count].name)
		count++;
	return count;
}
