/* What a reproducer calls the program's objects. In a plain form, each declares its variable. */
#ifndef PERFIDY_TRIAGE_REPRO_NAMES_H
#define PERFIDY_TRIAGE_REPRO_NAMES_H

#include "triage/repro/writer.h"

const char *c_performer(struct writer *writer, int actor); /* its struct actor */
const char *c_event_name(struct writer *writer, int event, bool is_dup);
const char *c_attr_name(struct writer *writer, const struct step *step);
const char *c_ring(struct writer *writer, int event); /* a struct ring, or the control page */
const char *c_page(struct writer *writer, int event); /* the control page, in any form */
const char *c_head(struct writer *writer, int event); /* its data_head, in a plain form */
const char *c_prog(struct writer *writer, int prog);
const char *c_link(struct writer *writer, int prog);

/* What the last call of @actor has returned in memory, as an array of __u64. */
const char *c_buffer(struct writer *writer, int actor);

/* What "inspect" has seen, as two of struct copy. */
const char *c_copies(struct writer *writer, int actor);

/* A long long that outlasts its step, such as "seen". */
const char *c_kept(struct writer *writer, const char *name);

const char *c_sysctl_path(struct writer *writer, enum sysctl sysctl);

/* Of a plain form: the folder of a cgroup, with @file appended. */
const char *c_cgroup(struct writer *writer, int cgroup, const char *file);

#endif
