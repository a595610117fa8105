/* The size of generated programs. */
#ifndef PERFIDY_GENERATOR_BOUNDS_H
#define PERFIDY_GENERATOR_BOUNDS_H

/* Nothing is added to a program of this many steps. */
#define STEP_LIMIT 64

/* The text of a generated program is shorter than this. */
#define GENERATED_TEXT_LIMIT (32 << 10)

#endif
