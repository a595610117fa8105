/*
 * The generator's state: what some steps leave if every call succeeds. It only guides the choice of
 * the next step: where it is wrong, that step fails or is skipped.
 */
#ifndef PERFIDY_GENERATOR_GUESSES_H
#define PERFIDY_GENERATOR_GUESSES_H

#include "harness/program/program.h"
#include "harness/program/state.h"

/* What the generator expects of the kernel. Each is a set of events, or of actors. */
struct guesses {
	unsigned int redirected; /* to another event's ring */
	unsigned int with_prog;
	unsigned int disabled;
	unsigned int tasks[MAX_EVENTS]; /* its own, and those that inherited it */
};

/* Applies @step, unless it is plain that it would do nothing. It must outlive @state. */
void guess_apply(struct program_state *state, struct guesses *guesses, const struct step *step);

/* The actors whose hits the event should count. */
unsigned int guess_scope(const struct program_state *state, const struct guesses *guesses,
			 int event);

/* The actor that an "open" step observes, or NONE. */
int observed_actor(const struct step *open);

/* The open events but dummies, and those that only BPF programs write to. */
unsigned int hittable_events(const struct program_state *state);

#endif
