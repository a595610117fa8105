/*
 * The tasks of a plain form. Each has its own statements, and one runs at a time: main() gives a
 * child its turn through the pipe "go", and gets it back through "done". They share no descriptor
 * table, unless they are threads, so a task can use only what it has opened or inherited.
 */
#ifndef PERFIDY_TRIAGE_REPRO_TASKS_H
#define PERFIDY_TRIAGE_REPRO_TASKS_H

#include "triage/repro/writer.h"

/* Starts in main(), and forks a0 if the form asks for that. */
void tasks_start(struct writer *writer, bool can_assert);

/* Gives the statements of main(), with the children's inside them. Others become functions. */
const char *tasks_finish(struct writer *writer);

/* The next statements are those of @actor, or of the EXECUTOR. These two do nothing for actors. */
void tasks_turn(struct writer *writer, int actor);

/* The same for main(), which gets the value that the running task has in @variable. */
void tasks_report(struct writer *writer, const char *variable);

/* For the running task. Each is a whole step that succeeds. */
void tasks_fork(struct writer *writer, const struct step *step);
void tasks_exec(struct writer *writer);
void tasks_exit(struct writer *writer);

/* The running task exits, unless it has been killed. Gives that signal's number, or 0, as C. */
const char *tasks_fatal_signal(struct writer *writer);

/* Has main() let each living task go on to its end. */
void tasks_dismiss(struct writer *writer);

/* Notes that the running task uses the descriptor of @event, or has got one. */
void tasks_use_event(struct writer *writer, int event);
void tasks_open_event(struct writer *writer, int event);

/* As C in the running task. With @may_be_0, it may name itself that way. */
const char *tasks_tid(struct writer *writer, int actor, bool may_be_0);

bool tasks_are_several(const struct writer *writer);
bool tasks_have_threads(const struct writer *writer);

#endif
