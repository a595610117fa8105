/* The conductor's view of the actors. Each is started at most once in a program. */
#ifndef PERFIDY_GUEST_CAST_H
#define PERFIDY_GUEST_CAST_H

#include "harness/guest/stage.h"

enum role_state {
	ROLE_UNUSED,
	ROLE_RESERVED,
	ROLE_READY,
	ROLE_SUSPENDED,
	ROLE_GONE
};

struct role {
	enum role_state state;
	int tid, tgid;
	int memory; /* equal for actors that share their address space */
	int cpu;
	int vfork_parent; /* or NONE */
	bool detached; /* it has left the shared descriptor table */
	bool in_own_namespace; /* it is the init of a PID namespace */
};

extern struct role cast[MAX_ACTORS];

static inline bool role_is_alive(int actor)
{
	return cast[actor].state == ROLE_READY || cast[actor].state == ROLE_SUSPENDED;
}

bool role_has_threads(int actor);
bool role_shares_memory(int actor);

/* Starts a0. */
void cast_start(void);

/* Waits for the actor to answer. Gives 0, or the signal that killed it. */
int cast_await(int actor);

/* Waits until an actor that is exiting has left perf, and its parent runs again. */
void cast_await_exit(int actor);
void cast_release_vfork_parent(int actor);

/* Notes the SIGTRAPs that actors took. */
void cast_observe(void);

void cast_dismiss(void);

#endif
