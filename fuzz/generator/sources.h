/* What an event counts, and what makes that happen. */
#ifndef PERFIDY_GENERATOR_SOURCES_H
#define PERFIDY_GENERATOR_SOURCES_H

#include "fuzz/generator/draft.h"

/* An operation that fires an event; @target is for OP_HIT. */
struct cause {
	enum op op;
	int target;
};

/* Gives an "open" step a source of this kind. It may first add a step that defines a probe. */
void draw_source(struct draft *draft, struct step *open, enum theme source);

/* Gives @open the source of @model. */
void copy_source(struct step *open, const struct step *model);

void draw_breakpoint(struct draft *draft, struct event_attr *attr);

/* These fill in the site of an "open", "define" or "link_multi" step. */
void draw_uprobe_site(struct draft *draft, struct step *step);
void draw_kprobe_site(struct draft *draft, struct step *step);
int draw_kprobe_offset(struct draft *draft, const struct step *step);

/* Where a kernel function's own code starts: past its ENDBR and its call to ftrace. */
int kprobe_body_offset(const struct facts *facts);

/* The step that says where the event is: its probe's "define", or the "open" itself. */
const struct step *site_of(const struct draft *draft, const struct step *open);

/* TYPE_UPROBE, TYPE_KPROBE or another attr.type, for a step that has a site. */
uint32_t site_type(const struct step *site);

struct cause draw_cause(struct draft *draft, const struct step *site);

#endif
