/* The program language: its tables, its text form, its errors and its edits. */
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/log.h"
#include "harness/program/attr.h"
#include "harness/program/bpf.h"
#include "harness/program/debugreg.h"
#include "harness/program/encode.h"
#include "harness/program/target.h"
#include "tests/support/cli.h"

#define HEAD "perfidy 1\n"

static struct program program, other;

static void parse(const char *text, struct program *into)
{
	struct parse_error error;

	if (!program_parse(text, strlen(text), into, &error))
		fail_msg("%u:%u: %s\n%s", error.line, error.column, error.message, text);
}

static void check_round_trip(void)
{
	AUTO_FREE char *text = program_text(&program);

	parse(text, &other);
	if (!program_equal(&program, &other))
		fail_msg("this text does not give the same program:\n%s", text);
}

static void text_gives_the_kernels_numbers(void **state)
{
	const struct step *open = &program.steps[0], *hit = &program.steps[1];
	uint64_t words[6];

	(void)state;
	parse(HEAD
	      "open e3 pid=a1 cpu=1 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY \\\n"
	      " sample_period=010 sample_type=PERF_SAMPLE_TID|0x20 inherit precise_ip=2 sigtrap\n"
	      "a2: hit nop count=5\n",
	      &program);
	memcpy(words, &open->attr, sizeof(words));
	assert_int_equal(program.count, 2);
	assert_int_equal(open->actor, EXECUTOR);
	assert_int_equal(open->event, 3);
	assert_int_equal(words[0], 1 | 128ULL << 32);
	assert_int_equal(words[1], 9);
	assert_int_equal(words[2], 10);
	assert_int_equal(words[3], 0x22);
	assert_int_equal(words[5], BIT(1) | 2 << 15 | BIT(37));
	assert_int_equal(hit->actor, 2);
	assert_int_equal(hit->target, TARGET_NOP);
	assert_int_equal(hit->calls, 5);
}

static void rows_cover_the_whole_attr(void **state)
{
	struct step step = { 0 };
	struct event_attr ones;

	(void)state;
	memset(&ones, 0xff, sizeof(ones));
	for (const struct field *field = attr_fields; field->name; field++)
		field_set(field, &step, -1);
	assert_memory_equal(&step.attr, &ones, sizeof(ones));
	assert_int_equal(offsetof(struct event_attr, word176), PERF_ATTR_SIZE_VER10);
}

static struct step plain_step(enum op op)
{
	struct step step = step_new(op, ops[op].by == BY_EXECUTOR ? EXECUTOR : 1);
	const struct field *field;

	for (unsigned int i = 0; (field = op_field(op, i))->positional; i++)
		field_set(field, &step, field->names ? field->names[0].value : 1);
	return step;
}

static int try_value(enum op op, const struct field *field, int64_t value)
{
	program.count = 1;
	program.steps[0] = plain_step(op);
	if (starts_with(field->name, "switch") || !strcmp(field->name, "spins")) {
		program.steps[0].race = 1;
		strcpy(program.steps[0].switch_point, "perf_read+0x4"); /* NOLINT: it fits */
		program.steps[program.count] = step_new(OP_SLEEP, 2);
		program.steps[program.count++].race = 1;
	}
	if (field->kind == FIELD_TEXT && strcmp(field->name, "switch") != 0)
		strcpy(field_text(field, program.steps), "a \"b\" \\ # c"); /* NOLINT: it fits */
	else if (field->kind != FIELD_TEXT && field_accepts(field, value))
		field_set(field, program.steps, value);
	if (step_problem(program.steps))
		return 0;
	check_round_trip();
	return 1;
}

static void every_row_round_trips(void **state)
{
	const struct field *field;

	(void)state;
	for (int op = 0; op < OP_COUNT; op++) {
		for (unsigned int i = 0; (field = op_field(op, i)); i++) {
			int tried = try_value(op, field, 1) + try_value(op, field, field->min) +
				    try_value(op, field, field->max) +
				    try_value(op, field,
					      (int64_t)(~0ULL >> (64 - MIN(field->width, 64))));

			for (const struct name *name = field->names; name && name->name; name++)
				tried += try_value(op, field, name->value);
			assert_true(tried);
		}
	}
}

static void errors_give_place_and_cause(void **state)
{
	static const struct {
		const char *text;
		unsigned int line, column;
		const char *cause;
	} cases[] = {
		{ "", 1, 1, "\"perfidy 1\"" },
		{ "My test\n" HEAD, 1, 1, "comments start with #" },
		{ "perfidy 2\n", 1, 9, "newer perfidy" },
		{ HEAD "\n  opne e0\n", 3, 3, "expected an operation" },
		{ HEAD "open e8\n", 2, 6, "one of e0, e1" },
		{ HEAD "read\n", 2, 5, "found the end of the line" },
		{ HEAD "open e0 inherits\n", 2, 9, "a field of \"open\"" },
		{ HEAD "open e0 \\\r\n cpu=x\n", 3, 6, "a number from -2 to 4096" },
		{ HEAD "open e0 cpu\n", 2, 12, "\"=\" and a value" },
		{ HEAD "open e0 precise_ip=4\n", 2, 20, "at most 2 bits" },
		{ HEAD "open e0 config=18446744073709551616\n", 2, 16, "at most 64 bits" },
		{ HEAD "open e0 sample_type=PERF_SAMPLE_IP|IP\n", 2, 36, "PERF_SAMPLE_TID" },
		{ HEAD "open e0 sample_period=1 sample_freq=2\n", 2, 25, "given twice" },
		{ HEAD "hit nop\n", 2, 1, "needs an actor" },
		{ HEAD "a0: mmap e0\n", 2, 1, "leave out the actor" },
		{ HEAD "a0: hit nop at=5\n", 2, 1, "inside a race block" },
		{ HEAD "a0: comm name=\"x\n", 2, 15, "closing quote" },
		{ HEAD "a0: comm name=\xe2\x80\x9cx\n", 2, 15, "the byte 0xe2" },
		{ HEAD "race\na0: exit\n", 2, 1, "\"end\"" },
		{ HEAD "race\na0: exit\nend\n", 2, 1, "at least two steps" },
		{ HEAD "race\na0: exit\na0: exec\nend\n", 4, 1, "one step from each actor" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct parse_error error;

		assert_false(program_parse(cases[i].text, strlen(cases[i].text), &program, &error));
		if (error.line != cases[i].line || error.column != cases[i].column ||
		    !strstr(error.message, cases[i].cause))
			fail_msg("%u:%u: %s\n%s", error.line, error.column, error.message,
				 cases[i].text);
	}
}

static void typed_forms_mean_the_same(void **state)
{
	static const char *const forms[] = {
		"perfidy 1\r\nopen e0 type=uprobe sample_type=PERF_SAMPLE_IP|2\r\na0: hit push\r\n",
		"perfidy 1\ropen e0 type=uprobe sample_type=3\ra0: hit push",
		"PERFIDY 1\nOpen E0 TYPE=Uprobe Sample_Type=perf_sample_ip|0X2\nA0: HIT PUSH\n",
		"\xef\xbb\xbf# caf\xc3\xa9\n\n perfidy\t1 \n\n\nopen e0 type = uprobe \\\n"
		"\tsample_type = PERF_SAMPLE_TID | PERF_SAMPLE_IP # why\n \na0 hit push "
		"count=1\n\n",
	};

	(void)state;
	parse(HEAD "open e0 type=uprobe sample_type=3\na0: hit push\n", &program);
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		parse(forms[i], &other);
		assert_true(program_equal(&program, &other));
	}
}

static void limits_are_stated(void **state)
{
	char text[sizeof(HEAD) + 6UL * (MAX_STEPS + 1)] = HEAD, *end = text + strlen(HEAD);
	AUTO_FREE char *wordy = xasprintf(HEAD "a0: comm name=%0*d\n", MAX_TEXT, 0);
	AUTO_FREE char *huge = xasprintf(HEAD "#%*s\n", PROGRAM_TEXT_LIMIT, "");
	struct parse_error error;

	(void)state;
	for (int i = 0; i < MAX_STEPS; i++)
		end = stpcpy(end, "sleep\n");
	parse(text, &program);
	stpcpy(end, "sleep\n");
	assert_false(program_parse(text, strlen(text), &program, &error));
	assert_contains(error.message, "limit of 128 steps");
	assert_false(program_parse(wordy, strlen(wordy), &program, &error));
	assert_contains(error.message, "longer than 127");
	assert_int_equal(program_load(scratch_file("huge.prog", huge), &program), -EINVAL);
}

static void tidying_mends_race_blocks(void **state)
{
	(void)state;
	parse(HEAD "race\na0: exit\na1: exit at=5\nend\n"
		   "race\na2: exit\nsleep at=7\na3: exit at=9\nend\n",
	      &program);
	program_remove(&program, 0, 1);
	program.steps[3].actor = 2;
	program_tidy(&program);
	parse(HEAD "a1: exit\nrace\na2: exit\nsleep at=7\nend\na2: exit\n", &other);
	assert_true(program_equal(&program, &other));
}

static void the_wire_form_has_this_kernels_numbers(void **state)
{
	struct facts *facts = facts_parse("pmu 9 uprobe\ntracepoint 77 a:b\n", "");
	AUTO_FREE struct wire_request *request = NULL;
	const struct wire_step *wire;
	size_t size;

	(void)state;
	parse(HEAD "open e0 type=uprobe target=inc retprobe semaphore=sem1\n"
		   "open e1 type=PERF_TYPE_TRACEPOINT name=a:b\nopen e2 type=kprobe name=f\n",
	      &program);
	request = program_encode(&program, facts, &size);
	wire = (const void *)(request + 1);
	assert_int_equal(size, sizeof(*request) + 3 * sizeof(*wire));
	assert_int_equal(wire[0].type, 9);
	assert_int_equal(wire[0].config, 1 | (GUEST_PAGE + 2ULL) << 32);
	assert_int_equal(wire[0].config2, TARGET_INC * TARGET_SLOT);
	assert_int_equal(wire[1].config, 77);
	assert_true(!wire[0].unsupported && !wire[1].unsupported && wire[2].unsupported);
	facts_free(facts);
}

static void commands_cannot_leave_their_group(void **state)
{
	AUTO_FREE char *lines = NULL;

	(void)state;
	parse(HEAD "command kprobe_events lines=\"r4:a f x=%di:u8;; p /t:0; -:perfidy/p0;-\"\n",
	      &program);
	lines = scratch_commands(program.steps);
	assert_string_equal(lines, "r4:scratch/a f x=%di:u8\np:scratch/ /t:0\n"
				   "-:scratch/perfidy/p0\n-:scratch/\n");
}

static void debugreg_has_the_bits_of_dr7(void **state)
{
	(void)state;
	parse(HEAD "debugreg a0 len=8\ndebugreg a1 slot=3 access=rw len=4 offset=4 off\n",
	      &program);
	assert_int_equal(debugreg_of(&program.steps[0]).bits, 0x00090001);
	assert_int_equal(debugreg_of(&program.steps[1]).bits, 0xf0000000);
	assert_int_equal(debugreg_of(&program.steps[1]).mask, 0xf0000040);
	assert_int_equal(debugreg_of(&program.steps[1]).address, WATCHED_VAR(5) + 4);
}

/* A finding of the first release replays in the guest that it was made with. */
static void released_numbers_stay(void **state)
{
	(void)state;
	assert_int_equal(OP_HOTPLUG, 54);
	assert_int_equal(TARGET_SPIN, 27);
}

static void the_longest_bpf_program_fits(void **state)
{
	const struct facts facts = { 0 };
	struct step step = step_new(OP_BPF, EXECUTOR);
	struct bpf_code code;

	(void)state;
	step.prog_type = PROG_PERF_EVENT;
	step.verdict = VERDICT_ODD;
	step.does = ~0ULL;
	bpf_assemble(&step, &facts, &code);
	assert_in_range(code.count, 1, BPF_MAX_INSNS);
}

static void seeds_load_and_round_trip(void **state)
{
	struct path_list seeds = { 0 };

	(void)state;
	assert_int_equal(folder_list("corpus/seeds", PROGRAM_SUFFIX, &seeds), 0);
	assert_true(seeds.count >= 25);
	for (size_t i = 0; i < seeds.count; i++) {
		assert_int_equal(program_load(seeds.paths[i], &program), 0);
		check_round_trip();
	}
	path_list_free(&seeds);
}

static void check_documented(const char *manual, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = manual; (at = strstr(at, word)); at++) {
		if (at > manual && strchr("` ", at[-1]) && strchr("`= ", at[length]))
			return;
	}
	fail_msg("docs/programs.md does not mention %s", word);
}

static void the_manual_names_every_row(void **state)
{
	AUTO_FREE char *manual = NULL;
	const struct field *field;

	(void)state;
	assert_int_equal(file_read("docs/programs.md", 1 << 20, &manual, NULL), 0);
	for (int op = 0; op < OP_COUNT; op++) {
		check_documented(manual, ops[op].name);
		for (unsigned int i = 0; (field = op_field(op, i)); i++) {
			if (!field->positional)
				check_documented(manual, field->name);
		}
	}
	for (int target = 0; target < TARGET_COUNT; target++)
		check_documented(manual, targets[target].name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_gives_the_kernels_numbers),
		cmocka_unit_test(rows_cover_the_whole_attr),
		cmocka_unit_test(every_row_round_trips),
		cmocka_unit_test(errors_give_place_and_cause),
		cmocka_unit_test(typed_forms_mean_the_same),
		cmocka_unit_test(limits_are_stated),
		cmocka_unit_test(tidying_mends_race_blocks),
		cmocka_unit_test(the_wire_form_has_this_kernels_numbers),
		cmocka_unit_test(commands_cannot_leave_their_group),
		cmocka_unit_test(debugreg_has_the_bits_of_dr7),
		cmocka_unit_test(released_numbers_stay),
		cmocka_unit_test(the_longest_bpf_program_fits),
		cmocka_unit_test(seeds_load_and_round_trip),
		cmocka_unit_test(the_manual_names_every_row),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
