/*
 * What a program is about. Each program draws a few themes and uses their features heavily, since
 * a bug needs two or three features together and is hidden by most of the others.
 */
#ifndef PERFIDY_GENERATOR_THEMES_H
#define PERFIDY_GENERATOR_THEMES_H

#include "harness/base/rng.h"
#include "harness/program/facts.h"
#include "harness/program/program.h"
#include "harness/program/theme.h"

/* Sets of themes: those that the kernel has, and those that --focus names. */
struct theme_limits {
	unsigned int available, focus;
};

/* 0 if no area has this name. */
enum theme theme_named(const char *name);

/* Takes NULL or a list of areas. An unknown one is logged and gives -EINVAL. */
int focus_parse(const char *focus, unsigned int *themes);

/* A focus on an area that the kernel lacks is logged too. */
int themes_limit(const struct facts *facts, const char *focus, struct theme_limits *limits);

/* At least one source, and at least one theme of each kind that the focus names. */
unsigned int themes_draw(const struct theme_limits *limits, struct rng *rng);

/* One of the sources in @themes, by their usual odds. */
enum theme themes_pick_source(unsigned int themes, struct rng *rng);

/* The source of an "open" step. */
enum theme theme_of_source(const struct step *open);

/* A "link_multi" step names either functions or a file. */
static inline bool links_uprobes(const struct step *link)
{
	return !*link->text || *link->text == '/';
}

#endif
