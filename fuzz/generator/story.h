/*
 * A short program about one event: it has a few traits, is hit, takes a few turns, is hit again
 * after each, and is read. Traits and turns are drawn evenly, so that no pair of them is rare.
 */
#ifndef PERFIDY_GENERATOR_STORY_H
#define PERFIDY_GENERATOR_STORY_H

#include "fuzz/generator/draft.h"

/* The sources whose hits the model knows exactly. */
#define STORY_SOURCES (THEME_BREAKPOINT | THEME_TRACEPOINT | THEME_UPROBE | THEME_KPROBE)

/* @sources is a part of STORY_SOURCES. */
void add_story(struct draft *draft, unsigned int sources);

#endif
