/* Reproducers at work in the real guest. None is ever run on this machine. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/program/bpf.h"
#include "harness/program/target.h"
#include "harness/vm/standalone.h"
#include "tests/support/cli.h"
#include "triage/repro/verify.h"
#include "triage/save.h"

static struct vm_options stock = { .kernel = "6.12" };
static struct program program;
static struct standalone_result result;
static bool is_plain, was_plain; /* the form that is asked for, and the one that was run */

static void parse(const char *steps)
{
	AUTO_FREE char *text = xasprintf("perfidy 1\n%s", steps);
	struct parse_error error;

	if (!program_parse(text, strlen(text), &program, &error))
		fail_msg("%u:%u: %s", error.line, error.column, error.message);
}

/* The runs share one guest. Every step of the program is expected to succeed. */
static const struct standalone_run *run_case(struct repro_case failure, unsigned int runs)
{
	const struct standalone_job job = { scratch_path("repro"), .runs = runs, .seconds = 60,
					    .same_guest = true };
	char endings[3 * MAX_STEPS + 1] = "";
	AUTO_FREE char *text = NULL;

	for (size_t i = 0; i < program.count; i++)
		memcpy(endings + 3 * i, "ok ", 4);
	failure.program = &program;
	failure.title = "a title";
	failure.endings = endings;
	if (is_plain)
		failure.form = repro_plainest_form(&failure);
	was_plain = failure.form != FORM_ACTORS;
	text = repro_text(&failure);
	assert_int_equal(repro_compile(scratch_file("repro.c", text), job.executable), 0);
	standalone_result_free(&result);
	assert_int_equal(standalone_run(&stock, &job, &result), 0);
	assert_int_equal(result.runs[runs - 1].end, VM_DONE);
	return result.runs;
}

static const struct standalone_run *run_claim(struct claim claim, unsigned int runs)
{
	const struct violation violation = { .event = NONE, .claim = claim };

	return run_case((struct repro_case){ .violation = &violation }, runs);
}

static void assert_ends(const struct standalone_run *run, int status, const char *words)
{
	assert_contains(run->output, words);
	assert_int_equal(run->status, status);
}

#define LAST ((int)program.count - 1)

static void assert_measures(struct measure seen, struct measure base, int64_t value)
{
	const struct claim claim = { seen, base, value, value };

	is_plain = true;
	assert_ends(run_claim(claim, 1), REPRO_PASSES, "PASS: ");
	is_plain = false;
	if (was_plain)
		assert_ends(run_claim(claim, 1), REPRO_PASSES, "PASS: ");
}

#define assert_last(value, kind, ...) \
	assert_measures((struct measure){ kind, LAST, __VA_ARGS__ }, (struct measure){ 0 }, value)

#define STORE "type=PERF_TYPE_BREAKPOINT bp_type=HW_BREAKPOINT_W bp_addr=var0 bp_len=8 "

static void every_kind_of_task_performs_its_steps(void **state)
{
	(void)state;
	parse("open e0 " STORE "inherit\nopen e1 type=PERF_TYPE_SOFTWARE\ndup e0\nclose e0\n"
	      "a0: fork a1 as=thread\na1: hit store0 count=1\na1: exit\n"
	      "a0: fork a2 as=vfork\na2: hit store0 count=2\na2: exec\na2: hit store0 count=4\n"
	      "a0: fork a3 as=newpid\na3: map copy=1\na3: hit store0 count=8 copy=1\n"
	      "a3: unmap\na3: unshare CLONE_NEWUTS\na3: exit\n"
	      "a0: seccomp\na0: setuid\na0: hit store0 count=16 in_handler\n"
	      "disable e0\na0: hit store0 count=32\nread e0\n");
	assert_last(31, MEASURE_DATA, .size = 8);
}

static void plain_tasks_take_turns(void **state)
{
	(void)state;
	parse("open e0 " STORE "inherit\nopen e1 type=uprobe target=inc inherit\nopen e2 "
	      "type=PERF_TYPE_SOFTWARE\na0: fork a1\n"
	      "a1: fork a2\na1: fork a3 as=thread\na3: hit store0 count=1\na3: exit\na2: hit "
	      "store0 count=2\nclose e2\na2: exit\n"
	      "disable e0\na1: hit store0 count=4\nenable e0\na1: hit store0 count=8\na1: "
	      "exec\na1: hit inc count=5\na1: exit\nread e0\n");
	is_plain = true;
	assert_ends(
		run_claim(
			(struct claim){ { MEASURE_DATA, LAST, .size = 8 }, .low = 11, .high = 11 },
			1),
		REPRO_PASSES, "PASS: ");
	assert_true(was_plain);

	parse("a0: cgroup cgroup2\nsysctl kernel.perf_event_max_stack value=5\nopen e0 pid=cgroup1 "
	      "cpu=0 " STORE "\na0: hit store0 count=3\nread e0\n");
	assert_ends(
		run_claim((struct claim){ { MEASURE_DATA, LAST, .size = 8 }, .low = 4, .high = 4 },
			  2) +
			1,
		REPRO_SHOWS, "FAIL: the event's count: expected 4, seen 3\n");
	assert_true(was_plain);
	is_plain = false;
}

static void a_file_of_the_users_is_verified_as_it_is(void **state)
{
	const char *shows = scratch_file("shows.c", "int main(void) { int unused; return 1; }\n");
	struct cli_result broken =
		PERFIDY("repro", scratch_file("broken.c", "int main(\n"), "--verify");

	(void)state;
	assert_status(PERFIDY("repro", shows, "--runs", "1"), 1);
	assert_status(PERFIDY("repro", scratch_file("passes.c", "int main(void) { return 0; }\n"),
			      "--runs", "1"),
		      0);
	assert_status(
		PERFIDY("repro",
			scratch_file(
				"skips.c",
				"#include <stdio.h>\nint main(void) { puts(\"ok 1 # SKIP\"); }\n"),
			"--runs", "1"),
		125);
	assert_status(broken, 2);
	assert_contains(broken.err, "broken.c does not build");
	assert_status(PERFIDY("repro", shows), 2);
}

static void a_wrong_value_shows(void **state)
{
	(void)state;
	parse("open e0 type=uprobe target=nop\na0: hit nop count=3\nread e0\n");
	assert_ends(
		run_claim((struct claim){ { MEASURE_DATA, 2, .size = 8 }, .low = 4, .high = 5 }, 1),
		REPRO_SHOWS, "a title\nFAIL: the event's count: expected 4 to 5, seen 3\n");
}

static void records_are_those_of_the_step(void **state)
{
	(void)state;
	parse("open e0 " STORE "sample_period=1 sample_type=PERF_SAMPLE_TID write_backward\n"
	      "mmap e0 pages=1 overwrite\na0: hit store0 count=254\nmremap e0\n"
	      "a0: hit store0 count=5\n");
	assert_last(5, MEASURE_RECORDS, .type = PERF_RECORD_SAMPLE);
	assert_measures((struct measure){ MEASURE_RECORD, LAST, 0, PERF_RECORD_SAMPLE, 4, 12, 4 },
			(struct measure){ MEASURE_TID }, 0);

	parse("open e0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY mmap\nmmap e0\n"
	      "a0: map copy=1\n");
	assert_last(*(const int64_t *)TARGET_PATH, MEASURE_RECORD, 0, PERF_RECORD_MMAP, 0, 40, 8);
}

/* The stored bounds here are ones that this kernel, which is right, does not keep to. */
static void bounds_are_those_of_the_run(void **state)
{
	struct violation size = { RULE_RECORD, .claim = { .low = 8, .high = 8 } };

	(void)state;
	parse("open e0 pid=all cpu=0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY\n"
	      "sleep us=50000\nopen e1 pid=all cpu=0 group=e0 type=PERF_TYPE_SOFTWARE "
	      "read_format=PERF_FORMAT_GROUP|PERF_FORMAT_TOTAL_TIME_ENABLED\nread e1\n");
	assert_ends(run_claim((struct claim){ { MEASURE_DATA, LAST, .offset = 8, .size = 8 },
					      .high = 30000 },
			      1),
		    REPRO_PASSES, "what the event's age allows");

	parse("open e0 type=uprobe target=nop sample_period=1 sample_stack_user=24 "
	      "read_format=PERF_FORMAT_GROUP|PERF_FORMAT_ID|PERF_FORMAT_TOTAL_TIME_RUNNING "
	      "sample_regs_user=PERF_REG_X86_AX|PERF_REG_X86_IP sample_regs_intr=PERF_REG_X86_AX "
	      "sample_type=PERF_SAMPLE_IP|PERF_SAMPLE_READ|PERF_SAMPLE_CALLCHAIN|PERF_SAMPLE_RAW|"
	      "PERF_SAMPLE_REGS_USER|PERF_SAMPLE_STACK_USER|PERF_SAMPLE_WEIGHT|"
	      "PERF_SAMPLE_REGS_INTR|PERF_SAMPLE_CODE_PAGE_SIZE\nmmap e0\na0: hit nop count=2\n");
	size.claim.seen = (struct measure){ MEASURE_RECORD, LAST, 0, PERF_RECORD_SAMPLE, 1, 6, 2 };
	assert_ends(run_case((struct repro_case){ .violation = &size }, 1), REPRO_PASSES,
		    "the size of its contents");
}

static void signals_are_counted(void **state)
{
	(void)state;
	parse("open e0 " STORE "sample_period=2 sigtrap remove_on_exec sig_data=77\nmmap e0\n"
	      "fasync e0\na0: hit store0 count=2\na0: hit store0 count=6\n");
	assert_last(3, MEASURE_TRAP);
	assert_last(3, MEASURE_SIGIO, .size = 4);
}

static void bpf_reads_the_running_kernels_btf(void **state)
{
	(void)state;
	parse("open e0 " STORE "sample_period=1\n"
	      "bpf b0 type=BPF_PROG_TYPE_PERF_EVENT does=sample_data\nlink e0 b0\na0: hit "
	      "store0\n");
	assert_last(WATCHED_BASE, MEASURE_STATE, .offset = offsetof(struct bpf_state, data_addr));
	parse("bpf b1 attach=BPF_TRACE_UPROBE_MULTI\nlink_multi b1 target=inc pid=a0\n"
	      "a0: hit inc\na0: hit nest count=4\n");
	assert_last(4, MEASURE_RUNS, .object = 1);
}

static void debuggers_and_tracefs_leave_counts_alone(void **state)
{
	(void)state;
	parse("define p0 uprobe target=illegal\ntrace_filter p0 filter=\"common_pid == 0\"\n"
	      "open e0 type=PERF_TYPE_TRACEPOINT probe=p0\ndebugreg a0 slot=2 len=8\n"
	      "command uprobe_events lines=\"p:a /target:0x180\"\n"
	      "command uprobe_events lines=\"r:a /target:0x180\"\nmux_interval ms=2\n"
	      "a0: trap\na0: hit illegal count=3\nread e0\n");
	assert_last(3, MEASURE_DATA, .size = 8);
	parse("bpf b0 type=BPF_PROG_TYPE_RAW_TRACEPOINT does=context|mistakes\n"
	      "link_raw b0 task_rename\na0: comm name=x\n");
	assert_last(1, MEASURE_RUNS);
}

static void address_spaces_change_as_in_the_guest(void **state)
{
	(void)state;
	parse("open e0 type=uprobe target=push\nopen e1 type=uprobe target=i386_call retprobe\n"
	      "mmap e0\nfork_ring e0 dofork\nmunmap e0 over=memory\n"
	      "a0: mprotect writable\na0: madvise MADV_COLD\na0: remap\na0: hit push copy=1\n"
	      "a0: exec via=i386_call count=3\nioctl e1 0x2401\na0: exec via=i386_call\nread e1\n");
	assert_last(3, MEASURE_DATA, .size = 8);
}

static void epoll_and_a_signals_owner_are_spelled(void **state)
{
	(void)state;
	parse("a0: fork a1 as=thread\nopen e0 " STORE "sample_period=1 wakeup_events=1\nmmap e0\n"
	      "fasync e0\nsetown e0 a1\nepoll e0 events=EPOLLRDNORM\na0: hit store0 count=2\n"
	      "epoll_wait e0\nepoll e0 off\na1: sigwait\n");
	assert_measures((struct measure){ MEASURE_RESULT, 7 }, (struct measure){ 0 }, POLLRDNORM);
	assert_last(2, MEASURE_DATA, .size = 8);
}

static void kprobes_find_their_instructions_and_blocked_tasks(void **state)
{
	(void)state;
	parse("define p0 kprobe name=__x64_sys_ppoll retprobe maxactive=3\n"
	      "open e0 pid=all cpu=0 type=PERF_TYPE_TRACEPOINT probe=p0\n"
	      "a0: block\ncrowd tasks=4\ncrowd\na0: wake\nread e0\n");
	assert_last(3, MEASURE_DATA, .size = 8);
	parse("open e0 type=kprobe insn=push\ndefine p0 kprobe insn=call fetch=\"seven=\\\\7\"\n"
	      "trace p0\na0: hit getppid count=2\ntraced p0\nread e0\n");
	assert_last(2, MEASURE_DATA, .size = 8);
	assert_measures((struct measure){ MEASURE_DATA, 4, .offset = 8, .size = 8 },
			(struct measure){ 0 }, 7);
}

static void the_interface_of_7_3_is_spelled(void **state)
{
	(void)state;
	stock.kernel = "7.3";
	parse("bpf b0 attach=BPF_TRACE_UPROBE_SESSION verdict=0 does=session\n"
	      "link_multi b0 target=nop10 also=inc by_fd\na0: hit inc\n"
	      "open e0 type=uprobe target=nop10 size=PERF_ATTR_SIZE_VER10 sample_period=1 "
	      "sample_type=PERF_SAMPLE_CALLCHAIN defer_callchain defer_output\nmmap e0\na0: hit "
	      "nop10 count=3\n");
	assert_last(SESSION_COOKIE(0, 7), MEASURE_STATE,
		    .offset = offsetof(struct bpf_state, session));
	assert_last(3, MEASURE_RECORDS, .type = PERF_RECORD_CALLCHAIN_DEFERRED);
	parse("open e0 type=uprobe target=nop10\na0: hit nop10 count=3\n");
	assert_last(0, MEASURE_DATA, .offset = offsetof(struct wire_damage, red_zone), .size = 8);
	/* This target writes one word there itself. */
	parse("a0: hit push\n");
	assert_last(1, MEASURE_DATA, .offset = offsetof(struct wire_damage, red_zone), .size = 8);
	stock.kernel = "6.12";
}

/* The second run would fail at a cgroup, the probe or the stack limit that the first had left. */
static void the_system_is_put_back(void **state)
{
	const struct standalone_run *runs;

	(void)state;
	parse("open e1 type=PERF_TYPE_SOFTWARE sample_type=PERF_SAMPLE_CALLCHAIN "
	      "sample_max_stack=100\nclose e1\nsysctl kernel.perf_event_max_stack value=5\n"
	      "define p0 uprobe target=push semaphore=sem1\n"
	      "open e0 pid=cgroup1 cpu=0 type=PERF_TYPE_TRACEPOINT probe=p0\n"
	      "a0: hit push\na0: cgroup cgroup2\na0: hit push count=2\nmkcgroup\nread e0\n");
	runs = run_claim((struct claim){ { MEASURE_DATA, LAST, .size = 8 }, .low = 2, .high = 2 },
			 2);
	for (int i = 0; i < 2; i++) {
		assert_string_equal(
			runs[i].output,
			"a title\nPASS: the tracepoint event's count: expected 2, seen 2\n");
	}
}

/* The second run would find the first one's mount points in the folder that it starts in. */
static void a_changed_root_leaves_nothing_behind(void **state)
{
	(void)state;
	parse("open e0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY mmap\nread e0\n");
	assert_ends(run_claim((struct claim){ { MEASURE_DATA, LAST, .size = 8 } }, 2) + 1,
		    REPRO_PASSES, "PASS: ");
}

static void what_is_missing_is_no_defect(void **state)
{
	const struct claim claim = { { MEASURE_DATA, 1, .size = 8 }, .low = 1, .high = 1 };

	(void)state;
	parse("open e0 type=PERF_TYPE_TRACEPOINT name=\"no:such\"\nread e0\n");
	assert_ends(run_claim(claim, 1), REPRO_UNTESTED, "events/no/such/id: No such file");
	parse("a0: open e0 type=PERF_TYPE_HARDWARE\nread e0\n");
	assert_ends(run_claim(claim, 1), REPRO_UNTESTED, "cannot test: open_e0(): No such file");
}

/* At the offsets given, the event is enabled too late to count. */
static void a_race_is_tried_at_other_offsets(void **state)
{
	const struct standalone_run *run;

	(void)state;
	parse("open e0 pid=all cpu=0 " STORE "disabled\na0: fork a1\n"
	      "race\na0: hit store0\na1: enable e0 at=100000\nend\nread e0\n");
	run = run_claim((struct claim){ { MEASURE_DATA, LAST, .size = 8 } }, 1);
	assert_ends(run, REPRO_SHOWS, "expected 0, seen 1");
	assert_lacks(run->output, "attempts: 1\n");
}

static void a_hang_is_timed_out(void **state)
{
	const struct repro_case hang = { .violation = &(struct violation){ RULE_HANG } };

	(void)state;
	parse("a0: fork a1 as=vfork\na0: hit nop\n");
	assert_ends(run_case(hang, 1), REPRO_SHOWS, "seen a hang");
	parse("a0: fork a1\na0: hit nop\n");
	assert_ends(run_case(hang, 1), REPRO_PASSES, "seen them end");
}

static void the_kernel_log_is_searched(void **state)
{
	const struct violation violation = { RULE_CONSOLE, "interrupt throttling disabled in NUM" };
	const struct repro_case report = { .violation = &violation,
					   .console =
						   "perf: Dynamic interrupt throttling disabled" };

	(void)state;
	parse("sysctl kernel.perf_cpu_time_max_percent value=100\n");
	assert_ends(run_case(report, 1), REPRO_SHOWS, "seen the report");
	parse("sysctl kernel.perf_cpu_time_max_percent value=50\n");
	assert_ends(run_case(report, 1), REPRO_PASSES, "seen no such report");
}

/* A finding's folder for a defect that @kernel is known to have. */
static const char *known_finding(const char *name, const char *kernel)
{
	AUTO_FREE char *path = xasprintf("corpus/known/%s.prog", name);
	struct finding *finding = NULL;
	struct harness *harness;
	struct outcome outcome;
	static char folder[4096];

	assert_int_equal(program_load(path, &program), 0);
	assert_int_equal(harness_open(&(struct vm_options){ .kernel = kernel }, &harness), 0);
	assert_int_equal(harness_run(harness, &program, NULL, &outcome), 0);
	if (outcome.verdict.count)
		finding = finding_new(harness, &outcome, outcome.verdict.violations);
	harness_close(harness);
	if (!finding) {
		fail_msg("%s does not show the defect %s", kernel, name);
		return NULL;
	}
	assert_int_equal(finding_create(finding, scratch_folder(), "test"), 0);
	snprintf(folder, sizeof(folder), "%s", finding->path);
	finding_free(finding);
	return folder;
}

static void assert_tells_kernels_apart(const char *name, const char *faulty, const char *fixed)
{
	const char *folder = known_finding(name, faulty);
	struct cli_result own = PERFIDY("repro", folder, "--verify", "--runs", "2");
	struct cli_result other =
		PERFIDY("repro", folder, "--verify", "--runs", "1", "--json", "--kernel", fixed);
	json_t *json = cli_json(other);
	struct repro_rates rates;

	assert_status(own, 1);
	assert_status(other, 0);
	assert_string_equal(json_string_value(json_object_get(json, "source")), own.out);
	assert_string_equal(json_string_value(json_object_get(json, "form")), "direct");
	assert_int_equal(
		json_integer_value(json_object_get(json_object_get(json, "exact"), "passed")), 1);
	assert_contains(other.err, "free-running: shows in 0 of 1 runs\n  1 passed");
	json_decref(json);

	/* The fixed kernel's figures did not replace these. */
	assert_true(repro_rates_load(folder, own.out, &rates));
	assert_int_equal(rates.exact.counts[REPRO_SHOWS], 2);
	assert_int_equal(rates.free_running.counts[REPRO_SHOWS], 2);
}

static void a_defect_of_6_1_passes_on_6_12(void **state)
{
	(void)state;
	assert_tells_kernels_apart("dropped-sample-notifies", "6.1", "6.12");
}

static void a_defect_of_6_12_passes_on_6_1(void **state)
{
	(void)state;
	assert_tells_kernels_apart("shared-sample-data", "6.12.122", "6.1");
}

static void the_command_guards_its_input(void **state)
{
	const char *sound = scratch_file("sound.prog", "perfidy 1\na0: hit nop\n");
	struct cli_result nothing = PERFIDY("repro", sound);

	(void)state;
	assert_status(nothing, 2);
	assert_contains(nothing.err, "nothing to reproduce");
	assert_string_equal(nothing.out, "");
	assert_contains(PERFIDY("repro", sound, "-o", sound).err, "would overwrite the original");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_task_performs_its_steps),
		cmocka_unit_test(plain_tasks_take_turns),
		cmocka_unit_test(a_file_of_the_users_is_verified_as_it_is),
		cmocka_unit_test(a_wrong_value_shows),
		cmocka_unit_test(records_are_those_of_the_step),
		cmocka_unit_test(bounds_are_those_of_the_run),
		cmocka_unit_test(signals_are_counted),
		cmocka_unit_test(bpf_reads_the_running_kernels_btf),
		cmocka_unit_test(debuggers_and_tracefs_leave_counts_alone),
		cmocka_unit_test(address_spaces_change_as_in_the_guest),
		cmocka_unit_test(epoll_and_a_signals_owner_are_spelled),
		cmocka_unit_test(kprobes_find_their_instructions_and_blocked_tasks),
		cmocka_unit_test(the_interface_of_7_3_is_spelled),
		cmocka_unit_test(the_system_is_put_back),
		cmocka_unit_test(a_changed_root_leaves_nothing_behind),
		cmocka_unit_test(what_is_missing_is_no_defect),
		cmocka_unit_test(a_race_is_tried_at_other_offsets),
		cmocka_unit_test(a_hang_is_timed_out),
		cmocka_unit_test(the_kernel_log_is_searched),
		cmocka_unit_test(a_defect_of_6_1_passes_on_6_12),
		cmocka_unit_test(a_defect_of_6_12_passes_on_6_1),
		cmocka_unit_test(the_command_guards_its_input),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	standalone_result_free(&result);
	return failures;
}
