/*
 * The fixed text of reproducers, which is in parts/, and the choice of what one of them needs.
 *
 * The parts are C with four kinds of marker:
 *
 *	//= NAME	starts a part that is included only if NAME is in use; with no name, always
 *	//> SECTION	stands for the text that was written to that section
 *	CODE //? NAME...	is a line that is included only if one of the names is in use
 *	CODE //! NAME...	is a line that is included only if none is
 *
 * A name is in use if included code mentions it, or if it was passed to template_use(). A member
 * is written ".NAME". So there is no list of dependencies to keep: a call brings in its callee.
 * A "//!" line must not bring in a name that another "//!" line tests.
 */
#ifndef PERFIDY_TRIAGE_REPRO_TEMPLATE_H
#define PERFIDY_TRIAGE_REPRO_TEMPLATE_H

#include "harness/base/util.h"

enum section {
	SECTION_HEAD,
	SECTION_CONSTANTS,
	SECTION_SETTINGS,
	SECTION_NAMES,
	SECTION_OFFSETS,
	SECTION_ASSEMBLY,
	SECTION_I386,
	SECTION_FIELDS,
	SECTION_STATE,
	SECTION_VARIABLES,
	SECTION_FUNCTIONS,
	SECTION_PREAMBLE,
	SECTION_STEPS,
	SECTION_PROMISE,
	SECTION_LOOKUPS,
	SECTION_OWN_ASSEMBLY,
	SECTION_OPENING,
	SECTION_CLEANUP,
	SECTION_HARNESS,
	SECTION_TEST,
	SECTION_COUNT
};

struct template;

/* @is_plain chooses the parts for the plain forms, and puts the name "plain" in use. */
struct template *template_new(bool is_plain);
void template_free(struct template *template);

/* Appends to a section. Lines of code that are too long are broken later. */
void template_write(struct template *template, enum section section, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* The same, unless the section holds that text already. Gives whether it was new. */
bool template_write_once(struct template *template, enum section section, const char *format, ...)
	PRINTF_LIKE(3, 4);

void template_use(struct template *template, const char *name);

/* Whether the sections so far mention @name, or it was passed to template_use(). */
bool template_uses(struct template *template, const char *name);

/* The whole file, before text_lay_out(). The caller frees it. */
char *template_render(struct template *template);

#endif
