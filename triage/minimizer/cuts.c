/* Passes that take something away. */
#include <stdlib.h>

#include "harness/program/features.h"
#include "triage/minimizer/search.h"

#define PAIR_LIMIT 12 /* steps; pairs grow with the square */
#define BISECT_LIMIT 4096 /* above it, a power of two is plain enough */

static size_t cut_step_range(size_t first, size_t count, void *context)
{
	struct search *search = context;

	program_remove(search_edit(search), first, count);
	search_try(search);
	return search->best->count;
}

void cut_steps(struct search *search)
{
	cut_in_chunks(search->best->count, cut_step_range, search);
}

/* Some steps only make sense together, such as a disable and its enable. */
void cut_step_pairs(struct search *search)
{
	if (search->best->count > PAIR_LIMIT)
		return;
	for_each_index(second, search)
	{
		for (unsigned int first = 0; first < second; first++) {
			struct program *trial = search_edit(search);

			program_remove(trial, second, 1);
			program_remove(trial, first, 1);
			if (search_try(search))
				return;
		}
	}
}

static bool leave_race(struct search *search, unsigned int first, unsigned int end)
{
	struct program *trial = search_edit(search);

	for (unsigned int i = first; i < end; i++)
		trial->steps[i].race = 0;
	return search_try(search);
}

void cut_races(struct search *search)
{
	for_each_index(i, search)
	{
		if (search->best->steps[i].race &&
		    !leave_race(search, i, program_block_end(search->best, i)))
			leave_race(search, i, i + 1);
	}
}

/* A field that is set, or one bit of a field of flags. */
struct setting {
	unsigned int step;
	const struct field *field;
	uint64_t bit;
};

struct settings {
	struct search *search;
	struct setting *list;
	size_t count;
};

static void list_field(struct settings *settings, unsigned int index, const struct field *field)
{
	const struct step *step = &settings->search->best->steps[index];

	if (field->positional || !field_is_set(field, step) || is_source_field(field, step))
		return;
	if (field->kind != FIELD_FLAGS) {
		*ARRAY_APPEND(settings->list, settings->count) = (struct setting){ index, field };
		return;
	}
	for (uint64_t bits = field_get(field, step); bits; bits &= bits - 1)
		*ARRAY_APPEND(settings->list, settings->count) =
			(struct setting){ index, field, bits & -bits };
}

static void list_settings(struct settings *settings)
{
	const struct field *field;

	free(settings->list);
	*settings = (struct settings){ settings->search };
	for_each_index(i, settings->search)
	{
		for (unsigned int n = 0; (field = op_field(settings->search->best->steps[i].op, n));
		     n++)
			list_field(settings, i, field);
	}
}

static size_t cut_setting_range(size_t first, size_t count, void *context)
{
	struct settings *settings = context;
	struct program *trial = search_edit(settings->search);

	for (size_t i = first; i < first + count; i++) {
		const struct setting *setting = &settings->list[i];
		const struct field *field = setting->field;
		struct step *step = &trial->steps[setting->step];

		if (setting->bit)
			field_set(field, step, field_get(field, step) & ~setting->bit);
		else
			field_clear(field, step);
	}
	if (search_try(settings->search))
		list_settings(settings);
	return settings->count;
}

void cut_fields(struct search *search)
{
	struct settings settings = { search };

	list_settings(&settings);
	cut_in_chunks(settings.count, cut_setting_range, &settings);
	free(settings.list);
}

static void lower_value(struct search *search, unsigned int index, const struct field *field)
{
	uint64_t enough = field_get(field, &search->best->steps[index]), too_low = 0;

	if (!enough || try_value(search, index, field, 0))
		return;
	for (uint64_t power = 1; power < enough && power <= BIT(20); power *= 2) {
		if (try_value(search, index, field, power))
			enough = power;
		else
			too_low = power;
	}
	while (enough <= BISECT_LIMIT && too_low + 1 < enough) {
		uint64_t middle = (too_low + enough) / 2;

		if (try_value(search, index, field, middle))
			enough = middle;
		else
			too_low = middle;
	}
	/* The answers need not be monotonic. */
	if (enough <= BISECT_LIMIT)
		try_value(search, index, field, enough - 1);
}

static bool is_amount(const struct program *program, const struct field *field,
		      const struct step *step)
{
	/* A rival that starts just as the held step arrives would be too early in another guest. */
	for_each_step(held, program) {
		if (*held->switch_point && held->race == step->race &&
		    field == step_field(step, "at"))
			return false;
	}
	/* A clock with a shorter period is not plainer: it floods the guest. */
	if (step_is_clock(step) && field == step_field(step, "sample_period"))
		return false;
	return field->kind == FIELD_NUMBER && !field->names && field_is_set(field, step) &&
	       !is_source_field(field, step);
}

void lower_values(struct search *search)
{
	for_each_index(i, search)
	{
		const struct step *step = &search->best->steps[i];
		const struct field *field;

		for (unsigned int n = 0; (field = op_field(step->op, n)); n++) {
			if (is_amount(search->best, field, step))
				lower_value(search, i, field);
		}
	}
}
