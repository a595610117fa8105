/* Where a probe, tracepoint or breakpoint is, and what makes it fire. */
#ifndef PERFIDY_GENERATOR_SITES_H
#define PERFIDY_GENERATOR_SITES_H

#include "fuzz/generator/builder.h"

/* An operation that fires an event; @target is for OP_HIT and OP_EXEC. */
struct cause {
	enum op op;
	int target;
};

/* Gives @open the source of @model. */
void copy_source(struct step *open, const struct step *model);

/* Gives @open the name of any PMU or tracepoint of @list. */
void draw_listed_name(struct builder *builder, struct step *open, const struct source_list *list);

void draw_tracepoint(struct builder *builder, struct step *open);
void draw_breakpoint(struct builder *builder, struct event_attr *attr);

/* These fill in the site of an "open", "define" or "link_multi" step. */

/* One whose hits the model cannot list. */
void draw_busy_tracepoint(struct builder *builder, struct step *open);

void draw_uprobe_site(struct builder *builder, struct step *step);
void draw_kprobe_site(struct builder *builder, struct step *step);
bool draw_insn_site(struct builder *builder, struct step *step); /* false if the kernel has none */
void draw_event_site(struct builder *builder, struct step *define); /* of a tprobe or an eprobe */
int draw_kprobe_offset(struct builder *builder, const struct step *step);

/* The step that says where the event is: its probe's "define", or the "open" itself. */
const struct step *site_of(const struct builder *builder, const struct step *open);

/* TYPE_UPROBE, TYPE_KPROBE or another attr.type, for a step that has a site. */
uint32_t site_type(const struct step *site);

struct cause draw_cause(struct builder *builder, const struct step *site);

#endif
