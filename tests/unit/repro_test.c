/* The text of reproducers. They are compiled here, and run
 * only by tests/guest/repro_guest_test.c. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/generator/generator.h"
#include "harness/base/file.h"
#include "harness/program/attr.h"
#include "harness/program/wire.h"
#include "tests/support/cli.h"
#include "triage/repro/endings.h"
#include "triage/repro/verify.h"

static struct program program;

static void parse(const char *steps)
{
	AUTO_FREE char *text = xasprintf("perfidy 1\n%s", steps);
	struct parse_error error;

	if (!program_parse(text, strlen(text), &program, &error))
		fail_msg("%u:%u: %s", error.line, error.column, error.message);
}

static char *text_for(struct violation violation, const char *endings)
{
	return repro_text(
		&(struct repro_case){ &program, &violation, "a title", "6.12.0", endings });
}

static char *text_in(enum repro_form form, const struct violation *violation, const char *endings,
		     const char *selftest)
{
	return repro_text(&(struct repro_case){ &program, violation, "a title", "7.3.0", endings,
						"WARNING in a_function", form, selftest });
}

static char *text_for_measure(struct measure seen, const char *endings)
{
	return text_for((struct violation){ .claim = { seen, .low = 1, .high = 1 } }, endings);
}

/* Files wait here, so that each compiler starts only once. */
static char *queue;

static void enqueue(char *text)
{
	static int number;
	AUTO_FREE char *name = xasprintf("%d.c", number++);
	AUTO_FREE char *old = queue;

	queue = xasprintf("%s %s", old ?: "", scratch_file(name, text));
	free(text);
}

static unsigned int plain_count;

/* The plainest of the forms with native hits, and of those with the target file. */
static void enqueue_plain(const struct violation *violation, const char *endings)
{
	for (enum repro_form form = FORM_DIRECT; form > FORM_ACTORS; form -= 2) {
		char *text = text_in(form, violation, endings, NULL) ?:
				     text_in(form - 1, violation, endings, NULL);

		plain_count += !!text;
		if (text)
			enqueue(text);
		if (text && !getenv("REPRO_PROGRAMS"))
			break;
	}
}

static void assert_queue_compiles(void)
{
	/* Only when it makes code does gcc notice a function that nothing calls. */
	AUTO_FREE char *command = xasprintf("cd %s && gcc -Wall -Wextra -Werror -c%s && clang "
					    "-Wall -Wextra -Werror -fsyntax-only%s",
					    scratch_folder(), queue, queue);

	free(queue);
	queue = NULL;
	assert_int_equal(system(command), 0);
}

#define EVENT "open e0 type=PERF_TYPE_SOFTWARE\n"

/* Alone, each shows that it brings in all the helpers that it needs and no others. */
static void each_operation_compiles_alone(void **state)
{
	(void)state;
	for (int op = 0; op < OP_COUNT; op++) {
		struct step step = step_new(op, ops[op].by == BY_EXECUTOR ? EXECUTOR : 0);
		const struct field *field;

		for (int i = 0; (field = op_field(op, i)) && field->positional; i++)
			field_set(field, &step, field->names ? field->names[0].value : 1);
		parse(EVENT);
		program_insert(&program, 1, &step);
		enqueue(text_for((struct violation){ RULE_HANG }, "ok ok"));
		enqueue_plain(&(struct violation){ RULE_CONSOLE, "WARNING in a_function" },
			      "ok ok");
	}
	assert_queue_compiles();
}

static void each_measure_compiles(void **state)
{
	const struct claim in_function = {
		{ MEASURE_RECORD }, { MEASURE_SYMBOL, .symbol = "f" }, 0, 99
	};

	(void)state;
	parse("open e0 write_backward sigtrap\nmmap e0\nbpf b0\na0: inspect\nread e0\n");
	for (int kind = MEASURE_RESULT; kind <= MEASURE_SAMPLED; kind++) {
		struct measure measure = { kind,	4,	   .type = PERF_RECORD_SAMPLE,
					   .offset = 8, .size = 8, .symbol = "f.part.0" };
		struct claim claim = { measure, measure, INT64_MIN, -5000, kind % 2 };

		claim.base.step = 3;
		claim.base.size = 2;
		enqueue(text_for((struct violation){ .claim = claim }, NULL));
		enqueue_plain(&(struct violation){ .claim = claim }, NULL);
	}
	enqueue(text_for((struct violation){ RULE_CALLCHAIN, .claim = in_function }, NULL));
	enqueue(text_for((struct violation){ RULE_CONSOLE }, NULL));
	enqueue(text_for((struct violation){ RULE_COUNT }, NULL));
	assert_queue_compiles();
}

static void the_size_of_each_sample_part_compiles(void **state)
{
	const struct measure size = { MEASURE_RECORD, 1, 0, PERF_RECORD_SAMPLE, 0, 6, 2 };
	const uint64_t types[] = { 0, PERF_SAMPLE_READ, PERF_SAMPLE_RAW, ~0ULL };

	(void)state;
	parse(EVENT "mmap e0\n");
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		char *text;

		program.steps->attr.sample_type = types[i];
		text = text_for((struct violation){ RULE_RECORD, .claim = { size } }, NULL);
		assert_contains(text, "= contents_size(");
		enqueue(text);
	}
	assert_queue_compiles();
}

static void every_attr_field_is_set(void **state)
{
	(void)state;
	parse(EVENT);
	for (const struct field *field = attr_fields; field->name; field++) {
		AUTO_FREE char *as_member = xasprintf(".%s = ", field->name);
		AUTO_FREE char *by_position =
			xasprintf("set_field(&padded, ATTR_%s, ", field->name);
		AUTO_FREE char *text = NULL;

		if (!field_applies(field, program.steps))
			continue;
		field_set(field, program.steps,
			  field->kind == FIELD_FLAGS ? -1 : 1 << field->named_bits);
		text = text_for((struct violation){ RULE_HANG }, NULL);
		if (!strstr(text, as_member))
			assert_contains(text, by_position);
	}
	enqueue(text_for((struct violation){ RULE_HANG }, NULL));
	assert_queue_compiles();
}

static void generated_programs_compile(void **state)
{
	static const char *const words[] = { "ok", "ok", "ok", "ok", "failed", "skipped" };
	struct facts *facts = facts_parse(
		"operations 1000\n"
		"release 6.12.0\nfeature perf\nfeature optprobe\nfeature bpf\nfeature sleepable\n"
		"feature sample_data\nfeature cgroup\nfeature namespaces\nfeature seccomp\n"
		"feature fail_nth\nfeature smp\nfeature hotplug\n"
		"pmu 4 cpu\npmu 5 breakpoint\npmu 8 kprobe\npmu 9 uprobe\n"
		"tracepoint 20 syscalls:sys_enter_getpriority which:n who:n\n"
		"tracepoint 22 task:task_rename pid:n oldcomm:s newcomm:s\n",
		"ffffffff81000100 T __x64_sys_getppid\nffffffff81000200 T __x64_sys_getpriority\n"
		"ffffffff81000300 t bpf_perf_link_release\n"
		"ffffffff81000400 t bpf_uprobe_multi_link_release\n"
		"ffffffff81000500 t bpf_kprobe_multi_link_release\nffffffff81000600 T _etext\n");
	int count = atoi(getenv("REPRO_PROGRAMS") ?: "30");
	struct generator *generator;
	struct rng rng = { 1 };

	(void)state;
	plain_count = 0;
	assert_int_equal(generator_open(facts, NULL, &generator), 0);
	for (int i = 0; i < count; i++) {
		struct violation violation = { i % 2 ? RULE_CONSOLE : RULE_HANG };
		char endings[MAX_STEPS * 8 + 1], *end = endings;

		generate_program(generator, &rng, &program);
		for (int changes = 0; changes < i % 8; changes++)
			mutate_program(generator, &rng, &program);
		for (int step = 0; step < MAX_STEPS; step++)
			end += sprintf(end, "%s ", RNG_PICK(&rng, words));
		violation.claim.seen =
			(struct measure){ i % 3 ? rng_below(&rng, MEASURE_SAMPLED + 1) :
						  MEASURE_NONE,
					  program.count - 1, rng_below(&rng, 4), .symbol = "f" };
		enqueue(text_for(violation, i % 4 ? endings : NULL));
		/* Few plain forms could make sense of steps that fail at random. */
		strcpy(violation.check, "WARNING in a_function");
		violation.claim.seen.step = rng_below(&rng, program.count);
		enqueue_plain(&violation, NULL);
	}
	assert_true(plain_count > (unsigned int)count / 4);
	generator_close(generator);
	facts_free(facts);
	assert_queue_compiles();
}

static void a_simple_case_has_only_what_it_uses(void **state)
{
	AUTO_FREE char *text = NULL;
	AUTO_FREE char *again = NULL;
	const struct measure count = { MEASURE_DATA, 3, .size = 8 };

	(void)state;
	parse("open e0 type=uprobe target=nop\nreset e1\nrefresh e0\nread e0\nbpf b0\n");
	text = text_for_measure(count, "ok skipped failed ok ok");
	again = text_for_measure(count, "ok skipped failed ok ok");
	assert_string_equal(text, again);
	assert_contains(text, "\t\t/* 1. open e0 pid=a0 target=nop type=uprobe */\n"
			      "\t\te0 = must(open_e0());\n\n"
			      "\t\t/* 2. reset e1 (skipped) */\n\n"
			      "\t\t/* 3. refresh e0 */\n"
			      "\t\trefused(ioctl(e0, PERF_EVENT_IOC_REFRESH, 1));\n\n"
			      "\t\t/* 4. read e0 */\n"
			      "\t\tmust(read(e0, executor->buffer, 1024));\n"
			      "\t\t/* Measure: the event's count */\n"
			      "\t\tshared->seen = executor->buffer[0];\n");
	assert_contains(text, "target_nop:");
	assert_lacks(text, "target_push:");
	assert_lacks(text, "bpf");
	assert_lacks(text, "struct ring");
	assert_lacks(text, "//");
}

static void a_plain_case_is_calls_in_main(void **state)
{
	const struct violation count = {
		RULE_COUNT, .seen = "0",
		.claim = { { MEASURE_DATA, 3, .size = 8 }, .low = 2, .high = 2 }
	};
	AUTO_FREE char *text = NULL, *selftest = NULL;
	int lines = 0;

	(void)state;
	parse("open e0 type=PERF_TYPE_BREAKPOINT bp_type=HW_BREAKPOINT_W bp_addr=var0 bp_len=8 "
	      "inherit\na0: fork a1\na1: hit store0 count=2\nread e0\n");
	text = text_in(FORM_DIRECT, &count, "ok ok ok ok", NULL);
	assert_contains(text, "\tif (!child) {\n\t\tclose(go[1]);\n\t\tfor (int i = 0; i < 2; "
			      "i++)\n\t\t\tvar0 = 1;\n");
	assert_contains(text, "\treturn seen != 2;\n}\n");
	assert_lacks(text + strlen("/*"), "actor");
	assert_lacks(strstr(text, "#include"), "#define");
	for (const char *at = text; *at; at++)
		lines += *at == '\n';
	assert_true(lines <= 70);

	selftest = text_in(FORM_DIRECT, &count, "ok ok ok ok", "lost-hits");
	assert_contains(
		selftest,
		" * Makefile: TEST_GEN_PROGS += lost-hits\n * config:   CONFIG_PERF_EVENTS=y\n");
	assert_contains(selftest, "TEST(lost_hits)");
	assert_contains(selftest, "\tif (fd < 0)\n\t\tSKIP(return, ");
	assert_contains(selftest, "\tEXPECT_EQ(2, seen)\n");
}

static enum repro_form plainest(const char *steps, const char *seen, struct claim claim)
{
	struct violation violation = { RULE_COUNT, .claim = claim };

	parse(steps);
	violation.claim.seen.step = program.count - 1;
	snprintf(violation.seen, sizeof(violation.seen), "%s", seen);
	return repro_plainest_form(&(struct repro_case){ &program, &violation, "" });
}

/* Each of these could fail on a correct kernel in a plainer form. */
static void a_form_is_refused_where_its_claim_need_not_hold(void **state)
{
	const struct claim count = { { MEASURE_DATA, .size = 8 }, .low = 3, .high = 9 };
	const struct claim ip = { { MEASURE_RECORD, .type = PERF_RECORD_SAMPLE, .offset = 8,
				    .size = 8 },
				  .low = TARGET_BASE(0),
				  .high = TARGET_BASE(0) };
	const char *faults = "open e0 type=PERF_TYPE_SOFTWARE "
			     "config=PERF_COUNT_SW_PAGE_FAULTS\na0: hit fault count=3\nread e0\n";

	(void)state;
	assert_int_equal(plainest(faults, "0", count), FORM_DIRECT);
	assert_int_equal(plainest(faults, "20", count), FORM_CHILD);
	assert_int_equal(plainest("open e0 type=PERF_TYPE_SOFTWARE "
				  "config=PERF_COUNT_SW_CONTEXT_SWITCHES\na0: hit nop\nread e0\n",
				  "0", count),
			 FORM_CHILD);
	assert_int_equal(plainest("open e0 type=uprobe sample_period=1 "
				  "sample_type=PERF_SAMPLE_IP\nmmap e0\na0: hit push\n",
				  "1", ip),
			 FORM_DIRECT_MAPPED);
	assert_int_equal(plainest("a0: fork a1\nopen e0 type=uprobe\na1: read e0\n", "0", count),
			 FORM_ACTORS);
	assert_int_equal(
		plainest("open e0 type=uprobe\nrace\na0: hit push\nreset e0\nend\nread e0\n", "0",
			 count),
		FORM_ACTORS);
}

static void hostile_text_stays_text(void **state)
{
	static const char hostile[] = "*/ oops(); /* \"\\ ?\?/\n#error \x1b\xff%s%n ?\?/";
	struct violation violation = { RULE_CONSOLE, .promise = hostile };
	char *text;

	(void)state;
	parse("open e0 type=kprobe name=\"*/ \\\" ?\?/ \\\\\" by_address\n"
	      "open e1 type=PERF_TYPE_TRACEPOINT name=\"1*/:\\\"/*\"\n"
	      "open e2 type=pmu name=\"*/ //? x\"\n"
	      "set_filter e0 filter=\"\\\"); oops(\\\"\"\n"
	      "define p0 kprobe name=\"*/\" fetch=\"%s \\\\\"\n"
	      "a0: comm name=\"\\\\\"\n");
	memcpy(violation.check, hostile, sizeof(hostile));
	memcpy(violation.expected, hostile, sizeof(hostile));
	memcpy(violation.seen, hostile, sizeof(hostile));
	text = repro_text(
		&(struct repro_case){ &program, &violation, hostile, hostile, NULL, hostile });
	for (const char *at = text; *at; at++)
		assert_true(*at == '\n' || *at == '\t' || (*at >= ' ' && *at <= '~'));
	enqueue(text);
	enqueue(repro_text(&(struct repro_case){ &program, &violation, hostile, hostile, NULL,
						 hostile, FORM_DIRECT_MAPPED }));
	violation.claim.seen.kind = MEASURE_SYMBOL;
	memset(violation.claim.seen.symbol, '"', sizeof(violation.claim.seen.symbol));
	enqueue(text_for(violation, hostile));
	assert_queue_compiles();
}

static void endings_follow_the_reply(void **state)
{
	const struct {
		struct wire_reply head;
		struct wire_result results[5];
	} reply = { .results = { { sizeof(struct wire_result), STEP_DONE, 8 },
				 { sizeof(struct wire_result), STEP_DONE, -22 },
				 { sizeof(struct wire_result), STEP_SKIPPED },
				 { sizeof(struct wire_result), STEP_KILLED, 11 },
				 { 0 } } };
	AUTO_FREE char *whole = endings_text(&reply, sizeof(reply));
	AUTO_FREE char *cut = endings_text(&reply, sizeof(reply.head) + sizeof(*reply.results) + 3);
	enum ending endings[MAX_STEPS];

	(void)state;
	assert_string_equal(whole, "ok failed skipped killed");
	assert_string_equal(cut, "ok");
	endings_parse(whole, endings);
	assert_int_equal(endings[3], ENDING_KILLED);
	assert_int_equal(endings[4], ENDING_UNKNOWN);
}

static void rates_belong_to_one_text(void **state)
{
	const struct repro_rates saved = { { { 0, 10, 0 }, 10 }, { { 2, 7, 1 }, 10 } };
	const char *folder = scratch_folder();
	AUTO_FREE char *path = xasprintf("%s/repro.json", folder);
	static const char newer[] = "{\"version\": 2}";
	AUTO_FREE char *kept = NULL;
	struct repro_rates loaded;

	(void)state;
	assert_false(repro_rates_load(folder, "one", &loaded));
	assert_int_equal(repro_rates_save(folder, "one", &saved), 0);
	assert_false(repro_rates_load(folder, "another", &loaded));
	assert_true(repro_rates_load(folder, "one", &loaded));
	assert_memory_equal(&loaded, &saved, sizeof(saved));

	assert_int_equal(file_write(path, newer, strlen(newer)), 0);
	assert_int_not_equal(repro_rates_save(folder, "one", &saved), 0);
	assert_int_equal(file_read(path, 100, &kept, NULL), 0);
	assert_string_equal(kept, newer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_operation_compiles_alone),
		cmocka_unit_test(each_measure_compiles),
		cmocka_unit_test(the_size_of_each_sample_part_compiles),
		cmocka_unit_test(every_attr_field_is_set),
		cmocka_unit_test(generated_programs_compile),
		cmocka_unit_test(a_simple_case_has_only_what_it_uses),
		cmocka_unit_test(a_plain_case_is_calls_in_main),
		cmocka_unit_test(a_form_is_refused_where_its_claim_need_not_hold),
		cmocka_unit_test(hostile_text_stays_text),
		cmocka_unit_test(endings_follow_the_reply),
		cmocka_unit_test(rates_belong_to_one_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
