#include "triage/repro/tasks.h"

#include <stdlib.h>

#include "triage/repro/names.h"
#include "triage/repro/task_table.h"

static int task_of(const struct writer *writer, int actor)
{
	return actor == EXECUTOR || (!actor && writer->is_direct) ? MAIN : actor;
}

static struct task *process_of(struct tasks *tasks, int task)
{
	return &tasks->list[tasks->list[task].process];
}

static void write_in(struct writer *writer, int number)
{
	struct task *task = &writer->tasks->list[number];
	struct buffer *buffer = task->has_executed ? &task->after_exec : &task->statements;

	if (!buffer->out)
		buffer->out = open_memstream(&buffer->text, &buffer->size);
	writer->out = buffer->out;
	writer->can_assert = writer->tasks->can_assert && number == MAIN;
	writer->has_executed = task->has_executed;
}

/* Index 0 is the end for reading. A task that has executed has its two as standard streams. */
static const char *pipe_end(struct writer *writer, int task, bool is_go, int end)
{
	set_put(is_go ? &writer->tasks->go_pipes : &writer->tasks->done_pipes, task, true);
	if (writer->has_executed)
		return is_go ? "STDIN_FILENO" : "STDOUT_FILENO";
	return writer_format(
		writer, "%s[%d]",
		declare(writer, "int", task_name(writer, is_go ? "go" : "done", task), "[2]"), end);
}

/* After an exec there are no variables. */
static const char *a_byte(struct writer *writer)
{
	return writer->has_executed ?
		       "&(char){ 0 }" :
		       writer_format(writer, "&%s", declare(writer, "char", "byte", ""));
}

/* @variable, if not NULL, goes through the pipe to main()'s variable of that name. */
static void give_back(struct writer *writer, const char *variable)
{
	const char *message =
		variable ? writer_format(writer, "&%s, sizeof(%s)", variable, variable) : NULL;
	int task = writer->tasks->running;
	const char *call = writer_format(writer, "write(%s, %s)", pipe_end(writer, task, false, 1),
					 message ?: "\"\", 1");

	write_statement(writer, "%s", c_must_succeed(writer, call, "write"));
	write_in(writer, writer->tasks->running = MAIN);
	call = writer_format(writer, "read(%s, %s)", pipe_end(writer, task, false, 0),
			     message ?: writer_format(writer, "%s, 1", a_byte(writer)));
	write_statement(writer,
			writer->can_assert ?
				"ASSERT_LT(0, %s)" :
				"if (%s <= 0)\n\terrx(UNTESTED, \"cannot test: a child has died\")",
			call);
}

/* It gives 0 once main() has ended. */
static const char *wait_for_turn(struct writer *writer, int task)
{
	return writer_format(writer, "read(%s, %s, 1)", pipe_end(writer, task, true, 0),
			     a_byte(writer));
}

static void turn_to(struct writer *writer, int task)
{
	struct tasks *tasks = writer->tasks;

	if (tasks->running == task)
		return;
	if (tasks->running != MAIN)
		give_back(writer, NULL);
	writer->is_unfit |= !tasks->list[task].is_born || tasks->list[task].has_ended;
	if (task == MAIN)
		return;
	write_statement(writer, "%s",
			c_must_succeed(writer,
				       writer_format(writer, "write(%s, \"\", 1)",
						     pipe_end(writer, task, true, 1)),
				       "write"));
	write_in(writer, tasks->running = task);
	write_statement(writer, "if (%s <= 0)\n\t_exit(0)", wait_for_turn(writer, task));
}

void tasks_turn(struct writer *writer, int actor)
{
	if (writer->tasks)
		turn_to(writer, task_of(writer, actor));
}

void tasks_report(struct writer *writer, const char *variable)
{
	if (writer->tasks && writer->tasks->running != MAIN)
		give_back(writer, variable);
}

static bool is_forked_by(const struct tasks *tasks, int task, int parent)
{
	return !tasks->list[task].is_thread && tasks->list[task].parent == parent;
}

static const char *pid_variable(struct writer *writer, int task)
{
	return declare(writer, "pid_t",
		       writer->tasks->list[task].is_thread ? task_name(writer, "tid", task) :
							     task_name(writer, "child", task),
		       "");
}

static bool is_named_later(const struct writer *writer, int actor)
{
	const struct claim *claim = claim_of(writer);

	for_each_step(step, writer->failure->program) {
		if (step->op == OP_EXIT ? step->actor == actor :
					  step->op != OP_FORK && step->task == actor &&
						  (step->op == OP_OPEN || step->op == OP_SETOWN ||
						   step->op == OP_LINK_MULTI))
			return true;
		if (step->op == OP_FORK && step->actor == actor && step->fork_kind == FORK_THREAD)
			return true;
	}
	return claim->base.kind == MEASURE_PID || claim->base.kind == MEASURE_TID;
}

static void start_process(struct writer *writer, int number)
{
	struct tasks *tasks = writer->tasks;
	struct task *child = &tasks->list[number], *parent = process_of(tasks, child->parent);
	const char *pid = pid_variable(writer, number);

	write_statement(writer, "\n%s = fork()", pid);
	write_statement(writer, "%s", c_must_succeed(writer, pid, "fork"));
	fprintf(writer->out, "if (!%s) {\n%c%d\n}\n%c%d\n", pid, MARK_BLOCK, number, MARK_PARENT,
		number);
	child->process = number;
	child->inherited_answers = parent->answers;
	child->answers = task_family(tasks, number);
	parent->answers &= ~child->answers;
	child->events = parent->events & ~tasks->closed_events;

	write_in(writer, number);
	fprintf(writer->out, "%c%d\n", MARK_BIRTH, number);
	/* Its copy would keep alive what the parent means to close. */
	for_each_member(event, parent->events & tasks->closed_events & writer->state.open) {
		write_statement(writer, "close(%s)", c_event_name(writer, event, false));
		writer->is_unfit |= set_has(writer->state.duplicated | writer->dup_is_older, event);
	}
	writer->is_unfit |= (writer->state.loaded && writer_has_op(writer, OP_UNLOAD)) ||
			    (writer->state.linked && writer_has_op(writer, OP_UNLINK));
}

static void start_task(struct writer *writer, int number)
{
	struct tasks *tasks = writer->tasks;
	struct task *task = &tasks->list[number];

	writer->is_unfit |= task->is_born || task->parent != tasks->running;
	if (writer->is_unfit)
		return;
	task->is_born = true;
	if (task->is_thread) {
		write_statement(writer, "errno = pthread_create(&%s, NULL, %s, NULL)",
				declare(writer, "pthread_t", "thread", ""),
				task_name(writer, "run_thread", number));
		write_statement(writer, "%s", c_skip_if(writer, "errno", "pthread_create"));
		task->process = tasks->list[task->parent].process;
		write_in(writer, number);
	} else {
		start_process(writer, number);
	}
	tasks->running = number;
	if (!is_forked_by(tasks, number, MAIN) && is_named_later(writer, number)) {
		write_statement(writer, "%s = syscall(SYS_gettid)", pid_variable(writer, number));
		give_back(writer, pid_variable(writer, number));
	}
}

void tasks_fork(struct writer *writer, const struct step *step)
{
	start_task(writer, step->task);
}

void tasks_exec(struct writer *writer)
{
	struct tasks *tasks = writer->tasks;
	int number = tasks->running;

	for (int task = 0; task < NR_TASKS; task++)
		writer->is_unfit |= tasks->list[task].has_executed;
	/* Variables and functions may move, in a position-independent executable. */
	writer->is_unfit |= number == MAIN || !writer->is_native || tasks->list[number].is_thread;
	write_statement(writer, "dup2(%s, STDIN_FILENO)", pipe_end(writer, number, true, 0));
	write_statement(writer, "dup2(%s, STDOUT_FILENO)", pipe_end(writer, number, false, 1));
	write_statement(writer, "setenv(\"AFTER_EXEC\", \"1\", 1)");
	write_statement(writer, "execl(\"/proc/self/exe\", \"init\", NULL)");
	write_statement(writer, "err(UNTESTED, \"cannot test: exec\")");
	template_use(writer->file, "executes");
	tasks->list[number].has_executed = true;
	process_of(tasks, number)->events = 0;
	write_in(writer, number);
}

/* @status_test is true of a wait status that must not be. */
static void exit_and_reap(struct writer *writer, const char *status_test)
{
	struct tasks *tasks = writer->tasks;
	int number = tasks->running;
	const char *failed;

	write_statement(writer, "_exit(0)");
	tasks->list[number].has_ended = true;
	write_in(writer, tasks->running = MAIN);
	failed =
		writer_format(writer, "waitpid(%s, &%s, 0) < 0 || %s", pid_variable(writer, number),
			      declare(writer, "int", "status", ""), status_test);
	write_statement(writer,
			writer->can_assert ?
				"ASSERT_FALSE(%s)" :
				"if (%s)\n\terrx(UNTESTED, \"cannot test: a child has failed\")",
			failed);
}

static bool main_can_reap(const struct writer *writer)
{
	int number = writer->tasks->running;

	return number != MAIN && is_forked_by(writer->tasks, number, MAIN) &&
	       !state_has_threads(&writer->state, number);
}

void tasks_exit(struct writer *writer)
{
	struct tasks *tasks = writer->tasks;
	int number = tasks->running;

	/* What it has opened itself would go with it. */
	for_each_effective_step(step, writer)
		writer->is_unfit |= step->op == OP_OPEN && task_of(writer, step->actor) == number;
	if (main_can_reap(writer)) {
		exit_and_reap(writer, "status");
		return;
	}
	/* Only an answer tells that its earlier calls have succeeded. */
	turn_to(writer, MAIN);
	turn_to(writer, number);
	write_statement(writer, "syscall(SYS_exit, 0)");
	tasks->list[number].has_ended = true;
	write_in(writer, tasks->running = MAIN);
	write_statement(writer, "wait_for_exit(%s)", pid_variable(writer, number));
}

const char *tasks_fatal_signal(struct writer *writer)
{
	writer->is_unfit |= !main_can_reap(writer);
	if (!writer->is_unfit)
		exit_and_reap(writer, "WEXITSTATUS(status)");
	return "WTERMSIG(status)";
}

void tasks_dismiss(struct writer *writer)
{
	for (int number = 0; number < MAX_ACTORS; number++) {
		const struct task *task = &writer->tasks->list[number];

		if (task->is_born && !task->has_ended && task->process != MAIN)
			write_statement(writer, "close(%s)", pipe_end(writer, number, true, 1));
	}
}

void tasks_use_event(struct writer *writer, int event)
{
	if (writer->tasks)
		writer->is_unfit |=
			!set_has(process_of(writer->tasks, writer->tasks->running)->events, event);
}

void tasks_open_event(struct writer *writer, int event)
{
	struct tasks *tasks = writer->tasks;

	set_put(&process_of(tasks, tasks->running)->events, event, true);
}

const char *tasks_tid(struct writer *writer, int actor, bool may_be_0)
{
	struct tasks *tasks = writer->tasks;
	int task = task_of(writer, actor);

	if (task == tasks->running)
		return may_be_0 ? "0" : "(pid_t)syscall(SYS_gettid)";
	writer->is_unfit |= !tasks->list[task].is_born ||
			    (tasks->running != MAIN && !is_forked_by(tasks, task, tasks->running));
	return pid_variable(writer, task);
}

bool tasks_are_several(const struct writer *writer)
{
	return writer->tasks->count > 1;
}

bool tasks_have_threads(const struct writer *writer)
{
	return writer->tasks->has_threads;
}

void tasks_start(struct writer *writer, bool can_assert)
{
	struct tasks *tasks = writer->tasks = xzalloc(sizeof(*tasks));

	*tasks = (struct tasks){ .running = MAIN,
				 .count = 2 - writer->is_direct,
				 .can_assert = can_assert };
	for (int task = 0; task < NR_TASKS; task++)
		tasks->list[task].parent = task || writer->is_direct ? NONE : MAIN;
	tasks->list[MAIN] = (struct task){
		.parent = NONE, .process = MAIN, .is_born = true, .answers = BIT(MAX_ACTORS) - 1
	};
	for_each_effective_step(step, writer) {
		set_put(&tasks->closed_events, step->op == OP_CLOSE ? step->event : NONE, true);
		if (step->op != OP_FORK || !step->task || tasks->list[step->task].parent != NONE)
			continue;
		tasks->list[step->task].parent = task_of(writer, step->actor);
		tasks->list[step->task].is_thread = step->fork_kind == FORK_THREAD;
		tasks->has_threads |= step->fork_kind == FORK_THREAD;
		tasks->count++;
	}
	write_in(writer, MAIN);
	if (!writer->is_direct)
		start_task(writer, 0);
}

static void write_pipes(struct writer *writer)
{
	const char *failed = NULL;

	for (int i = 0; i < 2 * MAX_ACTORS; i++) {
		if (set_has(i % 2 ? writer->tasks->done_pipes : writer->tasks->go_pipes, i / 2))
			failed = writer_format(writer, "%s%spipe(%s)", failed ?: "",
					       failed ? " || " : "",
					       task_name(writer, i % 2 ? "done" : "go", i / 2));
	}
	if (failed)
		write_preamble(writer, writer->can_assert ?
					       writer_format(writer, "ASSERT_FALSE(%s)", failed) :
					       c_skip_if(writer, failed, "pipe"));
}

const char *tasks_finish(struct writer *writer)
{
	struct tasks *tasks = writer->tasks;
	const char *text;

	turn_to(writer, MAIN);
	for (int number = 0; number < MAX_ACTORS; number++) {
		if (!tasks->list[number].is_born || tasks->list[number].has_ended)
			continue;
		write_in(writer, number);
		fprintf(writer->out, "_exit(%s); /* once the test has ended */\n",
			wait_for_turn(writer, number));
	}
	write_in(writer, MAIN);
	write_pipes(writer);
	text = task_table_assemble(writer);
	free(tasks);
	writer->tasks = NULL;
	writer->out = NULL;
	return text;
}
