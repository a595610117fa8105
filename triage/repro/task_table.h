/* The statements that tasks.c has written for each task, and how they are put together. */
#ifndef PERFIDY_TRIAGE_REPRO_TASK_TABLE_H
#define PERFIDY_TRIAGE_REPRO_TASK_TABLE_H

#include "triage/repro/writer.h"

#define MAIN MAX_ACTORS
#define NR_TASKS (MAIN + 1)

/* A line that starts with one of these, and a task's digit, is filled in at the end. */
#define MARK_BLOCK '\1' /* what that child does */
#define MARK_BIRTH '\2' /* its closing of pipe ends */
#define MARK_PARENT '\3' /* its parent's */

struct buffer {
	FILE *out;
	char *text;
	size_t size;
};

struct task {
	struct buffer statements, after_exec;
	int parent, process;
	bool is_born, is_thread, has_ended, has_executed;
	unsigned int inherited_answers; /* the "done" pipes that its parent could write to */

	/* Of a process. */
	unsigned int events;
	unsigned int answers; /* the tasks whose "done" pipe it can write to */
};

struct tasks {
	struct task list[NR_TASKS];
	int running, count;
	unsigned int go_pipes, done_pipes; /* the tasks that have them */
	unsigned int closed_events; /* at any time in the program */
	bool can_assert, has_threads;
};

/* @stem, with the task's number if there is more than one child. */
const char *task_name(struct writer *writer, const char *stem, int task);

/* @root and all that descend from it. */
unsigned int task_family(const struct tasks *tasks, int root);

/* Writes the functions, gives the statements of main(), and frees every buffer. */
const char *task_table_assemble(struct writer *writer);

#endif
