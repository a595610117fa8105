/* Steps that make an open event count or sample. */
#ifndef PERFIDY_GENERATOR_HITS_H
#define PERFIDY_GENERATOR_HITS_H

#include "fuzz/generator/builder.h"

/* For @event, NONE means any. A hit is any operation that fires the event, mostly "hit". */
bool draw_hit(struct builder *builder, int event, struct step *step);
void add_hit(struct builder *builder, int event);
void add_hit_by(struct builder *builder, int actor);

/* Any ready actor calls @target @calls times, whatever is open. */
void add_calls(struct builder *builder, int target, int calls);

/* @site is an "open", "define" or "link_multi" step; @scope is the set of actors to prefer. */
void add_hit_at(struct builder *builder, const struct step *site, unsigned int scope);

/* @leader starts a thread and exits. The thread hits @site, often in a new mapping. */
void add_handover(struct builder *builder, const struct step *site, int leader);

#endif
