/* What is newer than this program: the names that a user has declared, and unknown ioctls. */
#ifndef PERFIDY_GENERATOR_NOVELTIES_H
#define PERFIDY_GENERATOR_NOVELTIES_H

#include "fuzz/generator/builder.h"

/* Gives an "open" step some of the declared flags, words and values. */
void draw_declared(struct builder *builder, struct step *open);

/* The plan of "ioctl". */
bool tune_ioctl(struct builder *builder, struct step *step);

/* A declared ioctl, or NULL if there is none. */
const struct step *draw_declared_ioctl(struct builder *builder);

/*
 * A stated answer holds only where it was written, so this leaves @step with none but that of a
 * declaration. An ioctl without one gets a number that no kernel has, as it could do anything.
 */
void keep_to_declarations(struct step *step);

#endif
