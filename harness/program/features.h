/* The features of a program, which name a finding once the program is minimal. */
#ifndef PERFIDY_PROGRAM_FEATURES_H
#define PERFIDY_PROGRAM_FEATURES_H

#include "harness/program/program.h"

/*
 * Words such as "uretprobe, inherit, PERF_SAMPLE_READ", in a fixed order and without repeats or
 * numbers. The caller frees the text.
 */
char *program_features(const struct program *program);

/* Whether the list @all holds every word of the list @some. A return probe is also a probe. */
bool features_include(const char *all, const char *some);
size_t features_count(const char *list);

/* Whether @step opens a clock event, whose period is a time and not a number of hits. */
bool step_is_clock(const struct step *step);

#endif
