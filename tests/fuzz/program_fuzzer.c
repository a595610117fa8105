/* Any bytes are refused with a place and a cause, or are a program that prints and encodes. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "harness/program/encode.h"
#include "harness/program/features.h"

static void check_error(const struct parse_error *error, size_t size)
{
	assert(error->line >= 1 && error->line <= size + 1);
	assert(error->column >= 1 && error->column <= size + 1);
	assert(*error->message);
	for (const char *at = error->message; *at; at++)
		assert(*at >= ' ' && *at <= '~');
}

static void check_program(const struct program *program)
{
	static struct program again;
	static struct facts *facts;
	AUTO_FREE char *text = program_text(program);
	struct parse_error error;
	size_t size;

	assert(program_parse(text, strlen(text), &again, &error));
	assert(program_equal(program, &again));
	program_tidy(&again);
	assert(program_equal(program, &again));

	if (!facts)
		facts = facts_parse("feature bpf\npmu 8 kprobe\npmu 9 uprobe\ntracepoint 1 a:b\n",
				    "");
	free(program_encode(program, facts, &size));
	free(program_features(program));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct program program;
	struct parse_error error;

	if (program_parse((const char *)data, size, &program, &error))
		check_program(&program);
	else
		check_error(&error, size);
	return 0;
}
