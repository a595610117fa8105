/*
 * The objects that a program's steps have made so far, by the rules of the language alone.
 *
 * The guest applies each step that succeeded, and skips those that the state does not admit. The
 * model and the writer of reproducers apply the steps that the guest reported so, and the generator
 * those that it expects to succeed. Each keeps beside it only what is its own: descriptors, counts,
 * C names, guesses.
 */
#ifndef PERFIDY_PROGRAM_STATE_H
#define PERFIDY_PROGRAM_STATE_H

#include "harness/program/ops.h"

struct actor_state {
	int process; /* the actor that leads its thread group */
	int memory; /* equal for actors that share their address space */
	int vfork_parent; /* that waits for it, or NONE */
	int cpu, cgroup;
	unsigned int copies; /* the set of the target file's mappings in its memory */
	struct copy_state {
		bool is_writable, is_overlaid;
	} mappings[MAX_COPIES];
};

/* Each unsigned int is a set, with a bit for each actor, event, BPF program or probe. */
struct program_state {
	unsigned int started, alive;
	unsigned int ready; /* alive, and neither blocked nor suspended by a vfork */
	unsigned int blocked;
	unsigned int detached; /* an exec has taken it out of the shared descriptor table */
	unsigned int unprivileged;
	unsigned int in_namespace; /* it is the init of a PID namespace */
	struct actor_state actors[MAX_ACTORS];
	int memory_count;
	int crowd;

	unsigned int ever_opened, open, duplicated; /* the last have two descriptors */
	unsigned int mapped, writable;
	unsigned int polled; /* by an epoll instance */
	unsigned int ever_loaded, loaded, linked;
	unsigned int ever_defined, defined;

	/* The steps that made them, or NULL. */
	const struct step *events[MAX_EVENTS], *progs[MAX_PROGS], *probes[MAX_PROBES];
};

/* A negative @member, such as NONE, is in no set. */
static inline bool set_has(unsigned int set, int member)
{
	return member >= 0 && (set >> member & 1);
}

static inline void set_put(unsigned int *set, int member, bool included)
{
	if (member >= 0)
		*set = included ? *set | 1U << member : *set & ~(1U << member);
}

#define for_each_member(member, set)                                     \
	for (int member = 0; (set) >> (member); (member)++) /* NOLINT */ \
		if (set_has(set, member))

/* a0 runs, with the first copy of the target file. */
void state_init(struct program_state *state);

/* Whether the performer of @step is in a state to take it. */
bool state_has_performer(const struct program_state *state, const struct step *step);

/* Whether @step can run: what it names exists, and no name that it makes has been used. */
bool state_admits(const struct program_state *state, const struct step *step);

/* @step has succeeded. It must outlive the state, and need not have been admitted. */
void state_apply(struct program_state *state, const struct step *step);

/* Whether another living actor is in the process of @actor. */
bool state_has_threads(const struct program_state *state, int actor);

/* An exec would kill the other threads, and might change the actor's tid. */
bool state_can_exec(const struct program_state *state, int actor);

static inline int state_descriptors(const struct program_state *state, int event)
{
	return set_has(state->open, event) + set_has(state->duplicated, event);
}

#endif
