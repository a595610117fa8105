/* The plan of "open": whom an event observes, how it relates to the others, and its equipment. */
#ifndef PERFIDY_GENERATOR_OPENS_H
#define PERFIDY_GENERATOR_OPENS_H

#include "fuzz/generator/draft.h"

bool tune_open(struct draft *draft, struct step *open);

#endif
