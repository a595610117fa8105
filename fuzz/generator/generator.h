/* Makes and changes programs for one kernel. All choices come from the rng argument. */
#ifndef PERFIDY_GENERATOR_GENERATOR_H
#define PERFIDY_GENERATOR_GENERATOR_H

#include "fuzz/generator/bounds.h"
#include "harness/base/rng.h"
#include "harness/program/facts.h"
#include "harness/program/program.h"

struct generator;

/*
 * @focus is NULL or a list such as "uprobe,bpf". An unknown area, or one that this kernel lacks,
 * is logged and gives -EINVAL. @facts must outlive the generator.
 */
int generator_open(const struct facts *facts, const char *focus, struct generator **generator);
void generator_close(struct generator *generator);

/* Checks the names in @focus alone, before any guest has booted. */
int focus_check(const char *focus);

/*
 * Whether @program uses a source that @focus names, and no other; always true if it names none.
 * This holds for all that the functions below give, whatever programs they are given.
 */
bool focus_admits(const char *focus, const struct program *program);

void generate_program(const struct generator *generator, struct rng *rng, struct program *program);

/* Its two halves: what the program is about, and the further events that most programs get. */
void generate_outline(const struct generator *generator, struct rng *rng, struct program *program);
void fill_outline(const struct generator *generator, struct rng *rng, struct program *program);

/* Sometimes, and always for an empty program, this starts afresh, with an outline. */
void mutate_program(const struct generator *generator, struct rng *rng, struct program *program);

/* The same, but it starts afresh only if nothing is left that is worth running. */
void vary_program(const struct generator *generator, struct rng *rng, struct program *program);

/* Most changes concern @event, unless that is NONE. */
void vary_event(const struct generator *generator, struct rng *rng, struct program *program,
		int event);

/* Adds a few steps, or some fields of an attr, if there is room. */
void grow_program(const struct generator *generator, struct rng *rng, struct program *program);

void cross_programs(const struct generator *generator, struct rng *rng, struct program *program,
		    const struct program *donor);

#endif
