/*
 * A guess at the state that some steps leave, taking every call to succeed. It only guides the
 * choice of the next step: where it is wrong, that step fails or is skipped.
 */
#ifndef PERFIDY_GENERATOR_SKETCH_H
#define PERFIDY_GENERATOR_SKETCH_H

#include "harness/program/program.h"

/* Each set has a bit for each actor, event, BPF program or probe. */
struct sketch {
	unsigned int ready; /* actors that can take a step */
	unsigned int alive, detached, unprivileged, in_namespace;
	struct sketched_actor {
		int process, memory; /* the actor that first had them */
		int vfork_parent, cpu, cgroup;
		unsigned int copies; /* mappings of the target, by the owner of the memory */
	} actors[MAX_ACTORS];

	unsigned int open, duplicated, enabled, mapped, writable, redirected, with_prog;
	struct sketched_event {
		const struct step *open;
		unsigned int tasks; /* its own, and those that inherited it */
	} events[MAX_EVENTS];

	unsigned int loaded, linked, defined;
	const struct step *progs[MAX_PROGS], *probes[MAX_PROBES];
};

#define for_each_member(member, set)                                     \
	for (int member = 0; (set) >> (member); (member)++) /* NOLINT */ \
		if ((set) >> (member)&1)

void sketch_start(struct sketch *sketch);

/* The sketch may keep a pointer to @step. */
void sketch_apply(struct sketch *sketch, const struct step *step);

/* The actor that an "open" step observes, or NONE. */
int observed_actor(const struct step *open);

/* The actors whose hits the event should count. */
unsigned int sketch_scope(const struct sketch *sketch, int event);

/* The open events but dummies, and those that only BPF programs write to. */
unsigned int sketch_hittable(const struct sketch *sketch);
unsigned int sketch_copies(const struct sketch *sketch, int actor);
bool sketch_can_exec(const struct sketch *sketch, int actor);

#endif
