/* A test case: steps for the executor and up to four actors. docs/programs.md has the language. */
#ifndef PERFIDY_PROGRAM_PROGRAM_H
#define PERFIDY_PROGRAM_PROGRAM_H

#include <stdio.h>

#include "harness/program/steps.h"

#define PROGRAM_VERSION 1
#define PROGRAM_SUFFIX ".prog"
#define PROGRAM_TEXT_LIMIT (1 << 20)

/* Plain data, about 64 KiB. A program is safe to run whatever its steps refer to. */
struct program {
	unsigned int count;
	struct step steps[MAX_STEPS];
};

#define for_each_step(step, program)                                                \
	for (__typeof__(&(program)->steps[0]) step = (program)->steps; /* NOLINT */ \
	     (step) < (program)->steps + (program)->count; (step)++)

void program_copy(struct program *to, const struct program *from);
bool program_equal(const struct program *a, const struct program *b);

/* False if the program is full. */
bool program_insert(struct program *program, unsigned int index, const struct step *step);
void program_remove(struct program *program, unsigned int index, unsigned int count);

/* The index just past the race block that starts at @index, or just past a step outside one. */
unsigned int program_block_end(const struct program *program, unsigned int index);

bool program_has_race(const struct program *program);

/* The set of all that its steps make of @kind. */
unsigned int program_makes(const struct program *program, enum object kind);

/*
 * Makes an edited program one that the parser would give: renumbers race blocks, dissolves those
 * of one step, splits those that use an actor twice, and drops steps with a step_problem().
 */
void program_tidy(struct program *program);

struct parse_error {
	unsigned int line, column;
	char message[256];
};

/* Logs nothing. False, with @error filled in, if the text is malformed. */
bool program_parse(const char *text, size_t size, struct program *program,
		   struct parse_error *error);

/* Logs "PATH:LINE:COLUMN: cause" and gives -EINVAL for a malformed file. */
int program_load(const char *path, struct program *program);

/* The canonical text, which parses back to an equal program. The caller frees it. */
char *program_text(const struct program *program);

/* One step as it stands in that text, without the newline. */
void step_print(FILE *out, const struct step *step);

#endif
