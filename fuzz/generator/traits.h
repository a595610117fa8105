/* What a program does, as sets of numbers: one set for each of its events and multi-probe links. */
#ifndef PERFIDY_GENERATOR_TRAITS_H
#define PERFIDY_GENERATOR_TRAITS_H

#include "harness/program/program.h"

#define MAX_SUBJECTS 8
#define MAX_TRAITS 96

/*
 * A trait is a hash: of an operation, of a field with the rough size of its value, of a flag, of a
 * word in a text, or of two operations that race.
 */
struct trait_set {
	int event; /* NONE for a link */
	unsigned int count;
	uint32_t traits[MAX_TRAITS];
};

struct program_traits {
	unsigned int count;
	struct trait_set subjects[MAX_SUBJECTS];
};

#define for_each_subject(subject, all)                                       \
	for (const struct trait_set *subject = (all)->subjects; /* NOLINT */ \
	     (subject) < (all)->subjects + (all)->count; (subject)++)

void traits_find(const struct program *program, struct program_traits *traits);

#endif
