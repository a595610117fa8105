/* The generator and mutator, for a kernel that has everything and for one that has little. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/generator/bounds.h"
#include "fuzz/generator/generator.h"
#include "fuzz/generator/guesses.h"
#include "harness/base/log.h"
#include "harness/program/encode.h"
#include "harness/program/insns.h"
#include "harness/program/state.h"
#include "harness/program/target.h"
#include "tests/support/cli.h"

static const char rich_facts[] =
	"operations 1000\nrelease 7.3.0\nfeature perf\nfeature optprobe\nfeature bpf\n"
	"feature sleepable\nsession_kfuncs 1 2\noverlay 0 1 2\nprobe attr_flags 0xffffffffff\n"
	"insn 1 1 1 do_fault\ninsn 2 2 1 do_fault\ninsn 3 3 1 do_fault\ninsn 4 4 1 do_fault\n"
	"insn 5 5 1 do_fault\ninsn 6 6 0 do_fault\ninsn 7 7 0 do_fault\n"
	"feature sample_data\nfeature cgroup\nfeature namespaces\nfeature seccomp\n"
	"feature fail_nth\nfeature smp\nfeature hotplug\n"
	"pmu 4 cpu\npmu 5 breakpoint\npmu 8 kprobe\npmu 9 uprobe\npmu 10 msr\n"
	"tracepoint 20 syscalls:sys_enter_getpriority __syscall_nr:n which:n who:n\n"
	"tracepoint 21 syscalls:sys_exit_getppid __syscall_nr:n ret:n\n"
	"tracepoint 22 task:task_rename pid:n oldcomm:s newcomm:s\n";
static const char rich_symbols[] = "ffffffff81000000 T _stext\n"
				   "ffffffff81000100 T __x64_sys_getppid\n"
				   "ffffffff81000200 T __x64_sys_getpriority\n"
				   "ffffffff81000300 T kprobe_ftrace_handler\n"
				   "ffffffff81000400 t bpf_uprobe_multi_link_release\n"
				   "ffffffff81000500 t bpf_kprobe_multi_link_release\n"
				   "ffffffff81000580 t bpf_perf_link_release\n"
				   "ffffffff81000590 t fentry_dispatcher\n"
				   "ffffffff810005a0 t eprobe_register\n"
				   "ffffffff810005b0 T __ia32_compat_sys_execve\n"
				   "ffffffff81000600 T _etext\n";

static struct facts *rich, *poor;
static struct program program, other;

static struct generator *open_generator(const struct facts *facts, const char *focus)
{
	struct generator *generator;

	assert_int_equal(generator_open(facts, focus, &generator), 0);
	return generator;
}

/* The next program of a campaign with a corpus of one. */
static void evolve(const struct generator *generator, struct rng *rng, struct program *evolving)
{
	static struct program donor;

	if (rng_percent(rng, 15)) {
		generate_program(generator, rng, &donor);
		cross_programs(generator, rng, evolving, &donor);
	} else if (rng_percent(rng, 15)) {
		vary_program(generator, rng, evolving);
	} else if (rng_percent(rng, 15)) {
		vary_event(generator, rng, evolving, rng_below(rng, 2));
	} else if (rng_percent(rng, 25)) {
		grow_program(generator, rng, evolving);
	} else {
		mutate_program(generator, rng, evolving);
	}
}

static void equal_seeds_give_equal_programs(void **state)
{
	struct generator *generator = open_generator(rich, NULL);
	struct rng first = { 7 }, second = { 7 }, third = { 8 };

	(void)state;
	program.count = other.count = 0;
	for (int i = 0; i < 500; i++) {
		evolve(generator, &first, &program);
		evolve(generator, &second, &other);
		assert_true(program_equal(&program, &other));
	}
	generate_program(generator, &first, &program);
	generate_program(generator, &third, &other);
	assert_false(program_equal(&program, &other));
	generator_close(generator);
}

static void check_text_form(void)
{
	AUTO_FREE char *text = program_text(&program);
	struct parse_error error;

	assert_true(strlen(text) < GENERATED_TEXT_LIMIT);
	if (!program_parse(text, strlen(text), &other, &error))
		fail_msg("%u:%u: %s\n%s", error.line, error.column, error.message, text);
	if (!program_equal(&program, &other))
		fail_msg("this text does not give the same program:\n%s", text);
}

/* This shows that nothing is lost. release_test holds the bytes themselves to a stored guest's. */
static void check_wire_form(const struct facts *facts)
{
	size_t size;
	AUTO_FREE struct wire_request *request = program_encode(&program, facts, &size);
	const char *next = (const char *)(request + 1);

	for (other.count = 0; other.count < request->step_count; other.count++) {
		const struct wire_step *wire = (const void *)next;
		const struct step placed = step_placed(&program.steps[other.count], facts);
		struct step *step = &other.steps[other.count];

		assert_false(wire->unsupported);
		wire_unpack(step, wire);
		if (ops[step->op].has_attr)
			memcpy((char *)&step->attr + WIRE_ATTR_SIZE, wire + 1, wire->payload_size);
		step->expect = EXPECT_NOTHING; /* the guest has no use for it */
		assert_memory_equal(step, &placed, sizeof(placed));
		next += sizeof(*wire) + wire->payload_size;
	}
	assert_ptr_equal(next, (const char *)request + size);
	assert_int_equal(other.count, program.count);
}

static void check_outputs(const struct facts *facts, int count)
{
	struct generator *generator = open_generator(facts, NULL);
	struct rng rng = { 1 };

	program.count = 0;
	while (count--) {
		evolve(generator, &rng, &program);
		assert_in_range(program.count, 1, STEP_LIMIT);
		check_text_form();
		check_wire_form(facts);
		program_copy(&other, &program);
		program_tidy(&other);
		assert_true(program_equal(&program, &other));
	}
	generator_close(generator);
}

static void outputs_are_tidy_and_round_trip(void **state)
{
	(void)state;
	check_outputs(rich, 5000);
}

static void what_a_kernel_lacks_is_left_out(void **state)
{
	(void)state;
	check_outputs(poor, 2000);
}

/* One thing that some step must show: a row that is set, or one of the row's names. */
struct goal {
	const struct field *field;
	const struct name *name;
};

struct goals {
	struct goal *list;
	size_t count;
};

static bool meets(const struct goal *goal, const struct step *step)
{
	const struct field *field = goal->field;

	if (!field)
		return true;
	if (!goal->name)
		return field_is_set(field, step);
	if (!field_applies(field, step))
		return false;
	if (field->kind == FIELD_FLAGS)
		return field_get(field, step) & goal->name->value;
	return field_get(field, step) == goal->name->value;
}

/* modify_attributes shares the attr's rows with open, and "fail" and "at" are on every step. */
static void list_goals(enum op op, struct goals *goals)
{
	const struct field *field;

	*ARRAY_APPEND(goals->list, goals->count) = (struct goal){ 0 };
	for (unsigned int i = 0; (field = op_field(op, i)); i++) {
		if (op != OP_OPEN && (i >= MAX_OP_FIELDS || field != ops[op].fields[i]))
			break;
		if (op != OP_OPEN && field->names == event_names)
			continue; /* e0 to e7 are alike */
		if (starts_with(field->name, "expect") || !strcmp(field->name, "beyond"))
			continue; /* these are for people to write */
		if (starts_with(field->name, "switch"))
			continue; /* a campaign's race search sets these */
		if (!field->names)
			*ARRAY_APPEND(goals->list, goals->count) = (struct goal){ field };
		for (const struct name *name = field->names; name && name->name; name++)
			*ARRAY_APPEND(goals->list, goals->count) = (struct goal){ field, name };
	}
}

static void strike_off(struct goals *goals, const struct step *step)
{
	for (size_t i = goals->count; i--;) {
		if (meets(&goals->list[i], step))
			goals->list[i] = goals->list[--goals->count];
	}
}

static void every_row_and_name_is_produced(void **state)
{
	static const struct name bit_63 = { "bit 63", INT64_MIN };
	const struct step open = step_new(OP_OPEN, EXECUTOR);
	struct generator *generator = open_generator(rich, NULL);
	struct goals goals[OP_COUNT] = { 0 };
	struct rng rng = { 2 };
	size_t left = 1;

	(void)state;
	for (int op = 0; op < OP_COUNT; op++)
		list_goals(op, &goals[op]);
	*ARRAY_APPEND(goals[OP_OPEN].list, goals[OP_OPEN].count) =
		(struct goal){ step_field(&open, "sample_type"), &bit_63 };
	program.count = 0;
	for (int i = 0; i < 1000000 && left; i++) {
		evolve(generator, &rng, &program);
		for_each_step(step, &program)
			strike_off(&goals[step->op], step);
		left = 0;
		for (int op = 0; op < OP_COUNT; op++)
			left += goals[op].count;
	}
	for (int op = 0; op < OP_COUNT; op++) {
		for (struct goal *goal = goals[op].list; goals[op].count--; goal++)
			print_error("never produced: %s %s %s\n", ops[op].name,
				    goal->field ? goal->field->name : "",
				    goal->name ? goal->name->name : "");
		free(goals[op].list);
	}
	generator_close(generator);
	assert_int_equal(left, 0);
}

static int percent_with(const char *focus, const char *words)
{
	struct generator *generator = open_generator(rich, focus);
	struct rng rng = { 3 };
	int found = 0;

	for (int i = 0; i < 1000; i++) {
		AUTO_FREE char *text = NULL;

		generate_outline(generator, &rng, &program);
		text = program_text(&program);
		found += strstr(text, words) != NULL;
	}
	generator_close(generator);
	return found / 10;
}

static void focus_makes_its_area_common(void **state)
{
	static const char *const signs[][2] = {
		{ "uprobe", "uprobe" },
		{ "kprobe", "kprobe" },
		{ "tracepoint", "PERF_TYPE_TRACEPOINT" },
		{ "breakpoint", "PERF_TYPE_BREAKPOINT" },
		{ "software", "PERF_TYPE_SOFTWARE" },
		{ "timer", "_CLOCK" },
		{ "pmu", "PERF_TYPE_HARDWARE" },
		{ "bpf", "\nbpf " },
		{ "inherit", " inherit" },
		{ "group", " group=" },
		{ "ring", "PERF_SAMPLE_STACK_USER" },
		{ "notify", "fasync" },
		{ "sideband", " task" },
		{ "callchain", "PERF_SAMPLE_CALLCHAIN" },
		{ "cgroup", "pid=cgroup" },
		{ "race", "\nrace\n" },
		{ "fault", " fail=" },
		{ "filter", "set_filter" },
		{ "tracefs", "\ndefine " },
		{ "exec", ": exec" },
		{ "scope", "pid=a1" },
		{ "privilege", "setuid" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		int usual = percent_with(NULL, signs[i][1]);
		int focused = percent_with(signs[i][0], signs[i][1]);

		if (focused < 40 || focused < usual + 25)
			fail_msg("--focus %s: %d%% of programs, against %d%%", signs[i][0], focused,
				 usual);
	}
}

/* How each source looks in a program's text. This owes nothing to the generator's own view. */
static const char *const source_signs[][2] = {
	{ "uprobe", "^(a.: )?open .*type=uprobe|^define p. uprobe|"
		    "^command uprobe_events|UPROBE_(MULTI|SESSION)" },
	{ "kprobe", "^(a.: )?open .*type=kprobe|^define p. [kf]probe|^command kprobe_events|"
		    "KPROBE_(MULTI|SESSION)|^link_multi .*name=\"[^/]" },
	{ "tracepoint", "^(a.: )?open (?!.* probe=).*type=PERF_TYPE_TRACEPOINT|^link_raw" },
	{ "breakpoint", "^(a.: )?open .*type=PERF_TYPE_BREAKPOINT|^debugreg" },
	{ "software", "^(a.: )?open .*config=PERF_COUNT_SW_(?!DUMMY|BPF_OUTPUT|.*_CLOCK)" },
	{ "timer", "^(a.: )?open .*config=PERF_COUNT_SW_[A-Z]*_CLOCK" },
	{ "pmu", "^(a.: )?open .*(type=PERF_TYPE_(HARDWARE|HW_CACHE|RAW)|name=.(cpu|msr). )" },
};

static pcre2_code *source_patterns[ARRAY_SIZE(source_signs)];

static bool shows_source(const char *text, size_t source)
{
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	int found = pcre2_match(source_patterns[source], (PCRE2_SPTR)text, strlen(text), 0, 0,
				match, NULL);

	pcre2_match_data_free(match);
	return found >= 0;
}

static void check_sources(const char *focus)
{
	AUTO_FREE char *text = program_text(&program);

	for (size_t i = 0; i < ARRAY_SIZE(source_signs); i++) {
		if (!strstr(focus, source_signs[i][0]) && shows_source(text, i))
			fail_msg("--focus %s gave a %s:\n%s", focus, source_signs[i][0], text);
	}
	assert_true(focus_admits(focus, &program));
}

/* Some parents and donors come from outside the focus, as seeds and an older corpus do. */
static void check_focus(const char *focus, struct rng *rng)
{
	struct generator *focused = open_generator(rich, focus),
			 *unfocused = open_generator(rich, NULL);

	program.count = 0;
	for (int i = 0; i < 60; i++) {
		if (rng_percent(rng, 15))
			generate_program(unfocused, rng, &program);
		if (rng_percent(rng, 20)) {
			generate_program(unfocused, rng, &other);
			cross_programs(focused, rng, &program, &other);
		} else {
			evolve(focused, rng, &program);
		}
		check_sources(focus);
	}
	generator_close(focused);
	generator_close(unfocused);
}

static void every_focus_keeps_to_its_sources(void **state)
{
	static const char *const areas[] = {
		"",	  "uprobe",    "kprobe", "tracepoint", "breakpoint", "software",
		"timer",  "pmu",       "bpf",	 "inherit",    "group",	     "ring",
		"notify", "sideband",  "cgroup", "race",       "callchain",  "fault",
		"sample", "control",   "filter", "scope",      "tracefs",    "task",
		"exec",	  "privilege", "cpu",	 "invalid",
	};
	struct rng rng = { 5 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(source_signs); i++) {
		size_t offset;
		int error;

		source_patterns[i] =
			pcre2_compile((PCRE2_SPTR)source_signs[i][1], PCRE2_ZERO_TERMINATED,
				      PCRE2_MULTILINE, &error, &offset, NULL);
		assert_non_null(source_patterns[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(source_signs); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(areas); j++) {
			AUTO_FREE char *focus = xasprintf("%s,%s", source_signs[i][0], areas[j]);

			check_focus(focus, &rng);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(source_signs); i++)
		pcre2_code_free(source_patterns[i]);
}

static void a_focus_admits_programs_by_their_sources(void **state)
{
	static const struct {
		const char *focus, *steps;
		bool admitted;
	} cases[] = {
		{ "Uprobe, BPF", "open e0 type=uprobe", true },
		{ "uprobe", "open e0 type=uprobe\nopen e1 type=kprobe name=do_exit", false },
		{ "uprobe", "define p0 uprobe\nopen e0 type=PERF_TYPE_TRACEPOINT probe=p0", true },
		{ "tracepoint", "define p0 uprobe\nopen e0 type=PERF_TYPE_TRACEPOINT probe=p0",
		  false },
		{ "uprobe", "open e0 type=uprobe\nlink_raw b0 sys_enter", false },
		{ "uprobe", "open e0 type=uprobe\ndebugreg a0", false },
		{ "uprobe", "command dynamic_events lines=\"p:a do_exit\"", false },
		{ "uprobe", "open e0 type=uprobe\nopen e1 type=1 config=PERF_COUNT_SW_DUMMY",
		  true },
		{ "uprobe", "open e0 type=1 config=PERF_COUNT_SW_DUMMY", false },
		{ "pmu", "open e0 type=pmu name=tracepoint config=20", false },
		{ "ring", "open e0 type=kprobe name=do_exit", true },
		{ NULL, "sleep", true },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *text = xasprintf("perfidy 1\n%s", cases[i].steps);
		struct parse_error error;

		assert_true(program_parse(text, strlen(text), &program, &error));
		if (focus_admits(cases[i].focus, &program) != cases[i].admitted)
			fail_msg("--focus %s misjudges:\n%s", cases[i].focus, text);
	}
}

static void bad_focus_is_refused(void **state)
{
	struct generator *generator;

	(void)state;
	assert_int_equal(focus_check(NULL), 0);
	assert_int_equal(focus_check("uprobe,bpf"), 0);
	assert_int_equal(focus_check("uprobe,nonsense"), -EINVAL);
	assert_int_equal(focus_check(""), -EINVAL);
	assert_int_equal(generator_open(poor, "uprobe", &generator), -EINVAL);
}

/* Filling only adds, and no new event watches a task or CPU that the outline's events do not. */
static void listeners_join_an_outline(void **state)
{
	struct generator *generator = open_generator(rich, NULL);
	struct rng rng = { 6 };
	unsigned int filled = 0;

	(void)state;
	for (int i = 0; i < 1000; i++) {
		unsigned int own_events = 0, kept = 0;

		generate_outline(generator, &rng, &other);
		program_copy(&program, &other);
		fill_outline(generator, &rng, &program);
		for_each_step(step, &other)
			set_put(&own_events, step->op == OP_OPEN ? step->event : NONE, true);
		for_each_step(step, &program) {
			bool has_host = false;

			if (kept < other.count && step->op == other.steps[kept].op &&
			    step->event == other.steps[kept].event) {
				kept++;
				continue;
			}
			assert_false(set_has(own_events, step->event));
			for_each_step(host, &other)
				has_host |= host->op == OP_OPEN && host->cpu == step->cpu &&
					    (host->task == step->task || host->task == PID_SELF);
			assert_true(step->op != OP_OPEN || has_host);
		}
		assert_int_equal(kept, other.count);
		filled += program.count > other.count;
	}
	assert_in_range(filled, 250, 750);
	generator_close(generator);
}

static void changes_dwell_on_the_event_that_is_named(void **state)
{
	static const char text[] =
		"perfidy 1\nopen e0 pid=a0 type=uprobe\nopen e1 pid=a0 type=uprobe\n"
		"a0: hit push\nread e0\nread e1\n";
	struct generator *generator = open_generator(rich, NULL);
	unsigned int intact[2] = { 0 };
	struct parse_error error;
	struct rng rng = { 6 };

	(void)state;
	assert_true(program_parse(text, strlen(text), &other, &error));
	for (int i = 0; i < 1000; i++) {
		program_copy(&program, &other);
		vary_event(generator, &rng, &program, 1);
		for_each_step(step, &program) {
			for (int event = 0; event < 2; event++)
				intact[event] +=
					step->op == OP_OPEN && step->event == event &&
					!memcmp(&step->attr, &other.steps[event].attr, /* NOLINT */
						sizeof(step->attr));
		}
	}
	assert_true(intact[0] > intact[1] + 150);
	generator_close(generator);
}

static void growth_keeps_each_step_and_brings_rare_operations(void **state)
{
	struct generator *generator = open_generator(rich, NULL);
	unsigned int fresh_ops[OP_COUNT] = { 0 }, grown_ops[OP_COUNT] = { 0 };
	struct rng rng = { 9 };

	(void)state;
	for (int i = 0; i < 500; i++) {
		unsigned int kept = 0;

		generate_outline(generator, &rng, &other);
		program_copy(&program, &other);
		for (int round = 0; round < 12; round++)
			grow_program(generator, &rng, &program);
		for_each_step(step, &other)
			fresh_ops[step->op]++;
		for_each_step(step, &program) {
			grown_ops[step->op]++;
			kept += kept < other.count && step->op == other.steps[kept].op &&
				step->event == other.steps[kept].event;
		}
		assert_int_equal(kept, other.count);
	}
	assert_true(grown_ops[OP_UNSHARE] > 4 * fresh_ops[OP_UNSHARE]);
	assert_true(grown_ops[OP_DUP] > 4 * fresh_ops[OP_DUP]);
	generator_close(generator);
}

static void a_long_program_is_cut_down(void **state)
{
	struct generator *generator = open_generator(rich, NULL);
	struct step open = step_new(OP_OPEN, EXECUTOR);
	struct rng rng = { 4 };

	(void)state;
	open.event = 0;
	open.attr.sample_type = open.attr.branch_sample_type = open.attr.sample_regs_user = ~0ULL;
	for (int i = 0; i < 50; i++) {
		for (program.count = 0; program_insert(&program, 0, &open);)
			;
		evolve(generator, &rng, &program);
		assert_in_range(program.count, 1, STEP_LIMIT);
		check_text_form();
	}
	generator_close(generator);
}

static bool is_counted(const struct program_state *now, const struct guesses *guesses,
		       const struct step *hit, int event)
{
	return set_has(hittable_events(now), event) &&
	       set_has(guess_scope(now, guesses, event), hit->actor) &&
	       !set_has(guesses->disabled, event);
}

static void a_racing_hit_is_in_the_scope_of_its_rivals_event(void **state)
{
	struct generator *generator = open_generator(rich, "race");
	struct rng rng = { 1 };
	unsigned int pairs = 0, counted = 0;

	(void)state;
	for (int i = 0; i < 3000; i++) {
		struct guesses guesses = { 0 };
		struct program_state now;
		const struct step *first = program.steps, *hit, *rival;

		generate_program(generator, &rng, &program);
		if (!program_has_race(&program))
			continue;
		for (state_init(&now); !first->race; first++)
			guess_apply(&now, &guesses, first);
		hit = first->op == OP_HIT ? first : first + 1;
		rival = first->op == OP_HIT ? first + 1 : first;
		if (hit->op != OP_HIT || !set_has(now.open, rival->event) ||
		    rival->op == OP_ENABLE || rival->op == OP_REFRESH)
			continue;
		pairs++;
		counted += is_counted(&now, &guesses, hit, rival->event);
	}
	assert_in_range(pairs, 300, 3000);
	assert_in_range(100 * counted / pairs, 85, 99);
	generator_close(generator);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_seeds_give_equal_programs),
		cmocka_unit_test(outputs_are_tidy_and_round_trip),
		cmocka_unit_test(what_a_kernel_lacks_is_left_out),
		cmocka_unit_test(every_row_and_name_is_produced),
		cmocka_unit_test(focus_makes_its_area_common),
		cmocka_unit_test(every_focus_keeps_to_its_sources),
		cmocka_unit_test(a_focus_admits_programs_by_their_sources),
		cmocka_unit_test(bad_focus_is_refused),
		cmocka_unit_test(listeners_join_an_outline),
		cmocka_unit_test(changes_dwell_on_the_event_that_is_named),
		cmocka_unit_test(growth_keeps_each_step_and_brings_rare_operations),
		cmocka_unit_test(a_long_program_is_cut_down),
		cmocka_unit_test(a_racing_hit_is_in_the_scope_of_its_rivals_event),
	};
	int failed;

	rich = facts_parse(rich_facts, rich_symbols);
	poor = facts_parse("operations 1000\nrelease 5.15.0\nfeature perf\n", "");
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	facts_free(rich);
	facts_free(poor);
	return failed;
}
