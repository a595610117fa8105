/* Words for a program's objects and a claim's measures, for a reader who knows only the kernel. */
#ifndef PERFIDY_TRIAGE_REPRO_MEANINGS_H
#define PERFIDY_TRIAGE_REPRO_MEANINGS_H

#include "harness/differ/page.h"
#include "triage/repro/writer.h"

#define HEADER_SIZE_OFFSET 6

const struct step *open_of(const struct writer *writer, int event); /* NULL if none succeeds */
struct event_attr attr_of(const struct writer *writer, int event); /* all zero in that case */

/* As in "uprobe" or "cpu-clock"; "the second uprobe event"; "the child". */
const char *event_kind(struct writer *writer, const struct step *open);
const char *event_noun(struct writer *writer, int event);
const char *task_noun(struct writer *writer, int actor);

/* As in "the event's time_enabled". */
const char *measure_meaning(struct writer *writer, const struct measure *measure);

/* The parts of a measure, kept in bounds. */
unsigned int size_of(const struct measure *measure);
const char *symbol_of(struct writer *writer, const struct measure *measure);
const char *inspected_member(const struct measure *measure); /* of struct copy, or NULL */
const char *state_member_of(const struct measure *measure);
const char *trap_member_of(const struct measure *measure);
const struct page_field *page_field_of(const struct measure *measure);

#endif
