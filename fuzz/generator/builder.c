#include "fuzz/generator/builder.h"

#include <stdarg.h>
#include <string.h>

#include "fuzz/generator/focus.h"
#include "harness/program/encode.h"

#define OTHER_EVENT_PERCENT 10 /* the odds of any other event, against the favourite's */

struct builder builder_start(const struct generator *generator, struct rng *rng,
			     struct program *program)
{
	return (struct builder){
		.facts = generator->facts,
		.plans = generator->plans,
		.rng = rng,
		.themes = themes_draw(&generator->themes, rng),
		.program = program,
		.sources = (generator->themes.focus & SOURCE_THEMES) ?:
				   generator->themes.available & SOURCE_THEMES,
		.focus = generator->themes.focus,
		.favourite = NONE,
		.available = generator->themes.available,
	};
}

void builder_seek(struct builder *builder, unsigned int index)
{
	builder->cursor = index ? program_block_end(builder->program, index - 1) : 0;
	state_init(&builder->state);
	builder->guesses = (struct guesses){ 0 };
	for (unsigned int i = 0; i < builder->cursor; i++)
		guess_apply(&builder->state, &builder->guesses, &builder->program->steps[i]);
}

bool builder_allows(const struct builder *builder, const struct step *step)
{
	return !step_problem(step) && step_is_supported(step, builder->facts) &&
	       step_in_focus(step, builder->focus);
}

const struct step *builder_add(struct builder *builder, const struct step *step)
{
	struct step *place = &builder->program->steps[builder->cursor];

	if (builder->program->count >= STEP_LIMIT || !builder_allows(builder, step))
		return NULL;
	program_insert(builder->program, builder->cursor++, step);
	guess_apply(&builder->state, &builder->guesses, place);
	return place;
}

int builder_new_name(const struct builder *builder, enum object kind)
{
	/* a0 exists from the start. */
	unsigned int taken = program_makes(builder->program, kind) | (kind == OBJECT_ACTOR);
	int name = __builtin_ctz(~taken);

	return name_of(object_names(kind), name) ? name : NONE;
}

int builder_member(struct builder *builder, unsigned int set)
{
	if (!set)
		return NONE;
	for (uint64_t skip = rng_below(builder->rng, __builtin_popcount(set)); skip; skip--)
		set &= set - 1;
	return __builtin_ctz(set);
}

bool builder_favours(struct builder *builder, int event)
{
	return builder->favourite == NONE || event == NONE || event == builder->favourite ||
	       chance(builder, OTHER_EVENT_PERCENT);
}

int builder_any_event(struct builder *builder)
{
	int event;

	do
		event = builder_member(builder, builder->state.open);
	while (!builder_favours(builder, event));
	return event;
}

int64_t builder_scale(struct builder *builder, int64_t low, int64_t high)
{
	int first = 63 - __builtin_clzll(low | 1), last = 63 - __builtin_clzll(high | 1);
	int64_t floor = BIT(rng_between(builder->rng, first, last));

	return rng_between(builder->rng, floor == 1 ? low : MAX(low, floor),
			   MIN(high, floor + (floor - 1)));
}

void text_set(char *member, const char *text)
{
	memset(member, 0, MAX_TEXT);
	text_append(member, "%s", text);
}

void text_append(char *member, const char *format, ...)
{
	size_t length = strlen(member);
	va_list args;

	va_start(args, format);
	vsnprintf(member + length, MAX_TEXT - length, format, args);
	va_end(args);
}
