/* The executor's dealings with the actors' tasks: starting, awaiting and ending them. */
#ifndef PERFIDY_GUEST_TASK_TABLE_H
#define PERFIDY_GUEST_TASK_TABLE_H

/* Starts a0, and with it the program's state. */
void tasks_start(void);

/* Waits for the actor to answer. Gives 0, or the signal that killed it. */
int task_await(int actor);

/* Its letter in /proc, or 'Z' if it is gone. */
char task_state(int tid);

/* Waits until an actor that is exiting has left perf. Call it before applying the exit. */
void task_await_exit(int actor);

/* Notes the SIGTRAPs that actors took. */
void tasks_observe(void);

void tasks_kill(void);

#endif
