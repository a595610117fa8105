/* The features of a program, which name a finding once the program is minimal. */
#ifndef PERFIDY_PROGRAM_FEATURES_H
#define PERFIDY_PROGRAM_FEATURES_H

#include "harness/program/program.h"

/*
 * Words such as "uretprobe, inherit, PERF_SAMPLE_READ", in a fixed order and without repeats or
 * numbers. The caller frees the text.
 */
char *program_features(const struct program *program);

/* Whether the list @all holds every word of the list @some. */
bool features_include(const char *all, const char *some);

#endif
