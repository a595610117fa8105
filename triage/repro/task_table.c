#include "triage/repro/task_table.h"

#include <stdlib.h>
#include <string.h>

const char *task_name(struct writer *writer, const char *stem, int task)
{
	return writer->tasks->count > 2 ? writer_format(writer, "%s%d", stem, task) : stem;
}

unsigned int task_family(const struct tasks *tasks, int root)
{
	unsigned int family = BIT(root);

	for (int generation = 0; generation < MAX_ACTORS; generation++) {
		for (int task = 0; task < MAX_ACTORS; task++)
			family |= set_has(family, tasks->list[task].parent) << task;
	}
	return family;
}

static void print_closes(struct writer *writer, FILE *out, const char *indent, const char *stem,
			 unsigned int tasks)
{
	for_each_member(task, tasks)
		fprintf(out, "%sclose(%s[1]);\n", indent, task_name(writer, stem, task));
}

/*
 * Each end for writing stays open in one process only, so that its reader sees that process end.
 * NOLINTNEXTLINE(misc-no-recursion): as deep as there are generations of tasks
 */
static void print_statements(struct writer *writer, FILE *out, const char *text, const char *indent)
{
	const struct tasks *tasks = writer->tasks;

	for (const char *line = text ?: ""; *line; line = strchr(line, '\n') + 1) {
		int number = *line <= MARK_PARENT ? line[1] - '0' : MAIN;
		const struct task *task = &tasks->list[number];
		unsigned int family = task_family(tasks, number);

		if (*line == MARK_BLOCK) {
			print_statements(writer, out, task->statements.text,
					 writer_format(writer, "%s\t", indent));
		} else if (*line == MARK_BIRTH) {
			print_closes(writer, out, indent, "go",
				     tasks->list[task->parent].process == MAIN ? tasks->go_pipes :
										 0);
			print_closes(writer, out, indent, "done",
				     tasks->done_pipes & task->inherited_answers & ~family);
		} else if (*line == MARK_PARENT) {
			print_closes(writer, out, indent, "done", tasks->done_pipes & family);
		} else {
			fprintf(out, "%s%.*s\n", *line == '\n' ? "" : indent,
				(int)strcspn(line, "\n"), line);
		}
	}
}

static const char *indented(struct writer *writer, const struct buffer *buffer)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	print_statements(writer, out, buffer->text, "\t");
	fclose(out);
	return writer_keep(writer, text);
}

static void write_functions(struct writer *writer, int number)
{
	const struct task *task = &writer->tasks->list[number];

	if (task->has_executed)
		template_write(writer->file, SECTION_FUNCTIONS,
			       "static __attribute__((constructor)) void after_exec(void)\n{\n"
			       "\tif (!getenv(\"AFTER_EXEC\"))\n\t\treturn;\n%s}\n\n",
			       indented(writer, &task->after_exec));
	/* A thread's function comes before that of the thread that starts it. */
	for (int child = 0; child < MAX_ACTORS; child++) {
		if (writer->tasks->list[child].is_born &&
		    writer->tasks->list[child].parent == number)
			write_functions(writer, child);
	}
	if (task->is_thread)
		template_write(writer->file, SECTION_FUNCTIONS,
			       "static void *%s(void *unused)\n{\n%s\treturn unused;\n}\n\n",
			       task_name(writer, "run_thread", number),
			       indented(writer, &task->statements));
}

const char *task_table_assemble(struct writer *writer)
{
	struct tasks *tasks = writer->tasks;
	const char *text = "";

	for (struct task *task = tasks->list; task < tasks->list + NR_TASKS; task++) {
		if (task->statements.out)
			fclose(task->statements.out);
		if (task->after_exec.out)
			fclose(task->after_exec.out);
	}
	if (!writer->is_unfit) {
		write_functions(writer, MAIN);
		text = indented(writer, &tasks->list[MAIN].statements);
	}
	for (struct task *task = tasks->list; task < tasks->list + NR_TASKS; task++) {
		free(task->statements.text);
		free(task->after_exec.text);
	}
	return text;
}
