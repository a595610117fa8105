/* The parts of a transcript. Each notes what the scribe's current step showed of its subject. */
#ifndef PERFIDY_DIFFER_PARTS_H
#define PERFIDY_DIFFER_PARTS_H

#include "harness/differ/scribe.h"
#include "harness/oracle/reply/record.h"
#include "harness/program/fields.h"

/* counters.c: a read buffer at @offset of the view, in the format of its event, taken at @pace. */
void note_counters(struct scribe *scribe, const struct view *view, size_t offset, enum pace pace);

/* raw.c: the raw part of a sample. */
void note_raw(struct scribe *scribe, const struct view *view, size_t offset);

/* samples.c: the parts of a decoded record. @is_own is false if its writer is only a guess. */
void note_parts(struct scribe *scribe, const struct view *view, const struct record *record,
		bool is_own);

/* sideband.c: the body of any other record. */
void note_body(struct scribe *scribe, const struct view *view, const struct record *record);

/* rings.c */
void note_ring(struct scribe *scribe, int ring, const struct ring_look *look,
	       const struct wire_page *page);

/* page.c: @page is NULL if it has not changed. */
void note_page(struct scribe *scribe, int ring, const struct wire_page *page);

/* builds.c: where a step means something else in another build. Call it before its result. */
void note_builds(struct scribe *scribe, const struct step *step);

/* Whether a probe's fetch arguments read what only the compiler decides. */
bool fetch_depends_on_build(const struct scribe *scribe, const struct step *define);

#endif
