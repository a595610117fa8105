/* Which events are due which side-band records. */
#ifndef PERFIDY_MODEL_SIDEBAND_H
#define PERFIDY_MODEL_SIDEBAND_H

#include "harness/oracle/model/model.h"

/* Whether @attr asks for records of this type. */
bool attr_asks_for(const struct event_attr *attr, uint32_t type);

/* Whether it asks for any record but samples and what goes with them. */
bool attr_has_sideband(const struct event_attr *attr);

/* Whether one clock writes all its records, so that none interrupts another. */
bool ring_has_lone_timer(const struct model *model, const struct ring *ring);

/* A record that is surely due, about one actor or about NONE. */
struct sideband sideband_about(uint32_t type, int subject);

/* Follows perf_iterate_sb(), with @actor or the EXECUTOR as the current task. */
void iterate_sb(struct model *model, int actor, struct sideband record);
void event_expect_sideband(struct event *event, struct sideband record);

/* Follows perf_event_mmap(), for a page of the target file, or of memory if @offset is @address. */
void event_mmap(struct model *model, int actor, uint64_t address, const char *name, uint64_t offset,
		unsigned int protection, enum maybe due);

/* The same for the two pages of one copy of the target file. */
void event_mmap_target(struct model *model, int actor, int copy, const char *path, enum maybe due);

#endif
