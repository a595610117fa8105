/* C expressions for the parts of a step. Each defines the names that it gives. */
#ifndef PERFIDY_TRIAGE_REPRO_VALUES_H
#define PERFIDY_TRIAGE_REPRO_VALUES_H

#include "triage/repro/names.h"
#include "triage/repro/targets.h"

const char *c_constant(struct writer *writer, const char *name, int64_t value);
const char *c_number(struct writer *writer, int64_t value);
const char *c_field(struct writer *writer, const struct field *field, int64_t value);
const char *c_named_field(struct writer *writer, const struct step *step, const char *name);
const char *c_tid(struct writer *writer, int actor);
const char *c_pid(struct writer *writer, int actor);
const char *c_event(struct writer *writer, int event); /* also takes NONE and WRONG_FD */

const char *c_semaphore(struct writer *writer, int semaphore);
const char *c_uprobe_path(struct writer *writer, const struct step *step);

/* A struct site, which is looked up for the insn= of @step. */
const char *c_site(struct writer *writer, const struct step *step);

/* A variable that is set to @lookup before the test starts; in a plain form, @lookup itself. */
const char *c_looked_up(struct writer *writer, const char *name, const char *lookup);
const char *c_symbol(struct writer *writer, const char *symbol);

/* "VERB_OBJECT", or a variant of it if a function has that name already. */
const char *c_function_name(struct writer *writer, const struct step *step, const char *object);

#endif
