/* An actor's own life: it waits for a call, performs it and answers. */
#ifndef PERFIDY_GUEST_ACTOR_H
#define PERFIDY_GUEST_ACTOR_H

#include "harness/guest/stage.h"

/* Actors outrank the conductor, so that on its CPU it never runs while one of them can. */
#define ACTOR_PRIORITY 10

/* Maps the stage, and sets up the memory and signal handlers that actors inherit. */
void actor_prepare_process(void);

/* Starts actor @index with these clone flags. It answers its mailbox once it is ready. */
long actor_spawn(int index, unsigned long flags);

/* Only for the signal handlers and calls of an actor. */
int actor_self(void);
long actor_exec(void);

void mailbox_post(struct mailbox *mailbox);

/* False if there was no answer for a while. */
bool mailbox_wait(struct mailbox *mailbox);

#endif
