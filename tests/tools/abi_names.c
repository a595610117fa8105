/*
 * Prints the kernel's name for each part of the interface that generated programs use, and for each
 * record type that the oracle reads. scripts/check-abi holds a tree's headers against them.
 */
#include <stdlib.h>

#include "fuzz/generator/generator.h"
#include "harness/program/attr.h"
#include "harness/program/declared.h"
#include "harness/program/names_file.h"
#include "harness/program/steps.h"

#define PROGRAMS 20000

static void print_field(const struct field *field, const struct step *step)
{
	int64_t value = field->kind == FIELD_TEXT ? 0 : field_get(field, step);

	if (field_is_set(field, step) && ops[step->op].has_attr)
		puts(field->name);
	for (const struct name *name = field->names; name && name->name; name++) {
		if (field->kind == FIELD_FLAGS ? value & name->value : value == name->value)
			puts(name->name);
	}
}

/* What the language spells in its own way. */
static void print_implied(const struct step *step)
{
	if (step->op == OP_OPEN && step->attr.type == TYPE_UPROBE)
		puts("uprobe_path");
	if (step->op == OP_OPEN && step->attr.type == TYPE_KPROBE)
		puts(step->by_address ? "kprobe_addr" : "kprobe_func");
	if (step->op == OP_OPEN && step->task >= PID_CGROUP)
		puts("PERF_FLAG_PID_CGROUP");
	if (step->op == OP_LINK)
		puts("BPF_PERF_EVENT");
	if (step->op == OP_LINK_MULTI && step->retprobe)
		puts(*step->text && *step->text != '/' ? "BPF_F_KPROBE_MULTI_RETURN" :
							 "BPF_F_UPROBE_MULTI_RETURN");
	if (step->by_fd)
		puts("BPF_F_UPROBE_MULTI_PATH_FD");
}

static void print_step(const struct step *step)
{
	const struct field *field;

	for (unsigned int i = 0; (field = op_field(step->op, i)); i++) {
		if (field_applies(field, step))
			print_field(field, step);
	}
	if (op_ioctl(step->op))
		puts(op_ioctl(step->op)->name);
	print_implied(step);
}

int main(void)
{
	static struct program program;
	struct facts *facts =
		facts_parse("release 7.3\n", "ffffffff81000000 T __x64_sys_getppid\n");
	struct generator *generator;
	struct rng rng = { 1 };

	facts->op_count = OP_COUNT;
	for (int i = 0; i < FEATURE_COUNT; i++)
		facts->has[i] = true;
	if (names_load() || generator_open(facts, NULL, &generator))
		return EXIT_FAILURE;
	for (int i = 0; i < PROGRAMS; i++) {
		mutate_program(generator, &rng, &program);
		for_each_step(step, &program)
			print_step(step);
	}
	for (const struct name *record = record_names; record->name; record++)
		puts(record->name);
	for_each_declaration(each)
		puts(each->name);
	generator_close(generator);
	facts_free(facts);
	return EXIT_SUCCESS;
}
