/* An actor's main loop: it waits for a call, performs it and answers. */
#ifndef PERFIDY_GUEST_ACTOR_H
#define PERFIDY_GUEST_ACTOR_H

#include "harness/guest/shared.h"

/* Actors outrank the executor, so that on its CPU it never runs while one of them can. */
#define ACTOR_PRIORITY 10

/* It ends a "block". */
#define WAKE_SIGNAL SIGUSR2

/* Maps the shared memory, and sets up the pages and signal handlers that actors inherit. */
void actor_prepare_process(void);

/* Starts actor @index with these clone flags. It answers its mailbox once it is ready. */
long actor_spawn(int index, unsigned long flags);

/* Makes the calling actor execute this binary again, which continues in actor_resume(). */
long actor_exec(const struct step *step);
_Noreturn void actor_resume(char **argv);

void mailbox_post(struct mailbox *mailbox);

/* False if there was no answer for a while. */
bool mailbox_wait(struct mailbox *mailbox);

#endif
