/* The file that declares what is newer than perfidy, and what the parser and generator
 * make of it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/generator/generator.h"
#include "harness/program/attr.h"
#include "harness/program/declared.h"
#include "harness/program/names_file.h"
#include "tests/support/cli.h"
#include "tests/support/recording.h"

#define NAMES                                                                              \
	"perfidy-names 1\nflag fresh 40\nword depth 176\nsample_type PERF_SAMPLE_NEW 25\n" \
	"software PERF_COUNT_SW_NEW 12\nioctl PERF_EVENT_IOC_NEW 0x240c arg=1 expect=EINVAL\n"
#define NEW_REQUEST 0x240c

static struct program program;

static int declare(const char *text)
{
	setenv(NAMES_VARIABLE, scratch_file("new.names", text), true);
	return names_load();
}

static int forget(void **state)
{
	(void)state;
	unsetenv(NAMES_VARIABLE);
	return names_load();
}

static bool parses(const char *text)
{
	struct parse_error error;

	return program_parse(text, strlen(text), &program, &error);
}

static void declared_names_are_read_and_numbers_are_written(void **state)
{
	static const char text[] =
		"perfidy 1\nopen e0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_NEW fresh depth=3 "
		"sample_type=PERF_SAMPLE_IP|PERF_SAMPLE_NEW\nioctl e0 PERF_EVENT_IOC_NEW\n";
	const struct event_attr *attr = &program.steps[0].attr;
	AUTO_FREE char *written = NULL;

	assert_false(parses(text));
	assert_int_equal(declare(NAMES), 0);
	assert_true(parses(text));
	written = program_text(&program);
	forget(state);
	assert_true(parses(written));
	assert_int_equal(attr->config, 12);
	assert_int_equal(attr_flag_bits(attr), BIT(40));
	assert_int_equal(attr->word176, 3);
	assert_int_equal(attr->sample_type, PERF_SAMPLE_IP | BIT(25));
	assert_int_equal(program.steps[1].request, NEW_REQUEST);
}

static void a_typed_file_reads_as_a_clean_one(void **state)
{
	(void)state;
	assert_int_equal(declare("\xef\xbb\xbf# mine\r\n\r\nPerfidy-Names 1\r\n  FLAG\tfresh  0x28 "
				 "# new\r\n"),
			 0);
	assert_int_equal(declared.count, 1);
	assert_int_equal(declared.list->value, BIT(40 - FIRST_RESERVED_FLAG));
}

static void a_mistake_is_named_with_its_line(void **state)
{
	static const char *const cases[][2] = {
		{ "flag fresh 40\n", ":1: expected \"perfidy-names 1\" first" },
		{ "perfidy-names 2\n", ":1: format 2 needs a newer perfidy" },
		{ "perfidy-names 1\nflag fresh 64\n",
		  ":2: expected a bit for fresh, from 38 to 63" },
		{ "perfidy-names 1\n\nbit fresh 40\n", ":3: expected flag, word," },
		{ "perfidy-names 1\nword depth 180\n", ":2: a word's offset is a multiple of 8" },
		{ "perfidy-names 1\nflag a 40\nflag A 41\n", ":3: A has another meaning above" },
		{ "perfidy-names 1\nioctl NEW 0x240c expect=ENOSUCH\n", ":2: " },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cli_result result = PERFIDY(
			"run", "--names", scratch_file("bad.names", cases[i][0]), "corpus/seeds");

		assert_status(result, 2);
		assert_contains(result.err, cases[i][1]);
	}
}

static void the_generator_uses_each_name_and_states_only_declared_answers(void **state)
{
	unsigned int flags = 0, words = 0, bits = 0, configs = 0, ioctls = 0;
	struct generator *generator;
	struct rng rng = { 1 };

	(void)state;
	assert_int_equal(declare(NAMES), 0);
	assert_int_equal(generator_open(recording_facts(), NULL, &generator), 0);
	for (int i = 0; i < 600; i++) {
		assert_int_equal(program_load("corpus/seeds/stated-answers.prog", &program), 0);
		mutate_program(generator, &rng, &program);
		for_each_step(step, &program) {
			const struct event_attr attr = attr_as_copied(&step->attr);

			flags += !!(attr_flag_bits(&attr) & BIT(40));
			words += !!attr.word176;
			bits += !!(attr.sample_type & BIT(25));
			configs += attr.type == PERF_TYPE_SOFTWARE && attr.config == 12;
			ioctls += step->expect == -EINVAL;
			assert_true(step->expect == EXPECT_NOTHING ||
				    (step->request == NEW_REQUEST && step->ioctl_arg == 1));
		}
	}
	generator_close(generator);
	assert_true(flags && words && bits && configs && ioctls);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(declared_names_are_read_and_numbers_are_written, forget),
		cmocka_unit_test_teardown(a_typed_file_reads_as_a_clean_one, forget),
		cmocka_unit_test(a_mistake_is_named_with_its_line),
		cmocka_unit_test_teardown(
			the_generator_uses_each_name_and_states_only_declared_answers, forget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
