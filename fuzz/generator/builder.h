/* A program being written: where the next step goes, the state at that point, and the rng. */
#ifndef PERFIDY_GENERATOR_BUILDER_H
#define PERFIDY_GENERATOR_BUILDER_H

#include "fuzz/generator/bounds.h"
#include "fuzz/generator/guesses.h"
#include "fuzz/generator/themes.h"

struct builder;

/*
 * Any operation can be drawn from its row in ops.def alone. A plan does better: it knows which
 * values make sense, and what should follow so that their effect is seen.
 */
struct plan {
	/* Gets a step that has a performer and an event. False if there is no sense in it now. */
	bool (*tune)(struct builder *builder, struct step *step);
	void (*follow)(struct builder *builder, const struct step *step);
};

struct generator {
	const struct facts *facts;
	struct theme_limits themes;
	struct plan plans[OP_COUNT];
};

struct builder {
	const struct facts *facts;
	const struct plan *plans; /* by operation */
	struct rng *rng;
	unsigned int themes;
	struct program *program;
	unsigned int sources; /* those that the kernel and the focus allow, whatever the themes */
	unsigned int available; /* the themes that the kernel has */
	unsigned int focus;
	int favourite; /* the event that most changes should concern, or NONE */
	unsigned int cursor;
	struct program_state state; /* after the steps before the cursor */
	struct guesses guesses;
};

struct builder builder_start(const struct generator *generator, struct rng *rng,
			     struct program *program);

/* Moves the cursor to @index, or past the race block that holds it. */
void builder_seek(struct builder *builder, unsigned int index);

/* Whether the language and the kernel have this step, and it keeps to the focus. */
bool builder_allows(const struct builder *builder, const struct step *step);

/* Inserts at the cursor. NULL if the program is full, or the step is not allowed. */
const struct step *builder_add(struct builder *builder, const struct step *step);

/* A name of @kind that no step, anywhere in the program, has taken; or NONE. */
int builder_new_name(const struct builder *builder, enum object kind);

static inline unsigned int builder_scope(const struct builder *builder, int event)
{
	return guess_scope(&builder->state, &builder->guesses, event);
}

/* One of @set, or NONE if it is empty. */
int builder_member(struct builder *builder, unsigned int set);

/* Whether to take a choice that concerns @event. NONE concerns them all. */
bool builder_favours(struct builder *builder, int event);

/* One of the open events, or NONE. */
int builder_any_event(struct builder *builder);

/* From @low to @high; each order of magnitude is equally likely. */
int64_t builder_scale(struct builder *builder, int64_t low, int64_t high);

static inline bool chance(struct builder *builder, unsigned int percent)
{
	return rng_percent(builder->rng, percent);
}

/* One chance in a program that has any of @themes, and another in the rest. */
static inline bool odds(struct builder *builder, unsigned int themes, unsigned int with,
			unsigned int without)
{
	return chance(builder, builder->themes & themes ? with : without);
}

/* Repeat a value to favour it. The values must not draw random numbers themselves. */
#define PICK(builder, ...) RNG_PICK((builder)->rng, ((const int64_t[]){ __VA_ARGS__ }))
#define PICK_TEXT(builder, ...) RNG_PICK((builder)->rng, ((const char *const[]){ __VA_ARGS__ }))

/* Fills a text member of a step, cutting it short if need be. */
void text_set(char *member, const char *text);
void text_append(char *member, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
