/* Each rule against recorded observations: as recorded they pass, and each kind of damage fails. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/rng.h"
#include "tests/support/cli.h"
#include "tests/support/damage.h"

/* clang-format off */
static const struct damage damages[] = {
	{ "samples", 4, DROP, 0, 2, 0, 0, "count: wrong number of samples" },
	{ "reads", 7, DATA, 0, 0, 24, 1, "count: wrong counter value" },
	{ "reads", 7, DATA, 0, 0, 40, -1, "count: wrong counter value" },
	{ "reads", 10, DATA, 0, 0, 24, 1, "count: wrong counter value" },
	{ "sites", 8, DATA, 0, 0, 8, -100, "count: wrong counter value" },
	{ "sites", 8, DATA, 0, 0, 8, 1 << 20, "count: wrong counter value" },
	{ "sites", 8, DATA, 0, 0, 16, 1, "count: wrong counter value" },
	{ "sites", 8, DATA, 0, 0, 16, -1, "count: wrong counter value" },
	{ "sites", 8, DATA, 0, 0, 24, -1, "count: wrong counter value" },
	{ "sites", 8, DATA, 0, 0, 32, 1, "count: wrong counter value" },
	{ "losses", 6, RECORD, 0, 0, 16, 1, "count: wrong number of lost records" },
	{ "losses", 6, DROP, 0, 0, 0, 0, "count: no LOST record after a loss" },

	{ "samples", 4, RECORD, 0, 0, 28, 1, "scope: sample from outside the event's scope" },
	{ "samples", 4, RECORD, 0, 0, 28, -1, "scope: sample from outside the event's scope" },
	{ "samples", 4, RECORD, 0, 0, 48, 1, "scope: sample from another CPU" },

	{ "samples", 4, RECORD, 0, 2, 6, 8, "record: records do not add up to data_head" },
	{ "gap", 4, RECORD, 0, 12, 8, -0x603, "record: wrong ip" }, /* that of the hit that was lost */
	{ "samples", 4, RECORD, 0, 0, 72, 1, "record: header.size does not match the contents" },
	{ "samples", 4, RECORD, 0, 0, 0, 60, "record: record of an unknown type" },
	{ "samples", 4, RECORD, 0, 0, 4, -1, "record: wrong CPU mode" },
	{ "samples", 4, RECORD, 0, 1, 8, 1, "record: wrong id" },
	{ "samples", 4, RECORD, 0, 1, 16, 1, "record: wrong ip" },
	{ "samples", 4, RECORD, 0, 1, 24, 1, "record: wrong pid" },
	{ "samples", 6, RECORD, 0, 0, 32, -1000000000, "record: time runs backwards" },
	{ "samples", 4, RECORD, 0, 1, 40, 8, "record: wrong addr" },
	{ "samples", 4, RECORD, 0, 1, 56, 1, "record: wrong period" },
	{ "samples", 4, RECORD, 0, 1, 120, 1, "record: wrong raw data" },
	{ "samples", 4, RECORD, 0, 1, 124, 1, "record: wrong raw data" },
	{ "samples", 4, RECORD, 0, 1, 144, 1, "record: wrong user register" },
	{ "samples", 4, RECORD, 0, 1, 152, 8, "record: wrong user register" },
	{ "samples", 4, RECORD, 0, 1, 216, 1, "record: wrong user stack" },
	{ "samples", 4, RECORD, 0, 1, 240, 1, "record: wrong cgroup" },
	{ "filter", 9, RECORD, 1, 1, 20, 1, "record: wrong BPF output" },

	{ "reads", 7, DATA, 0, 0, 0, 1, "read: wrong number of group members" },
	{ "reads", 7, DATA, 0, 0, 16, 1000, "read: time_running exceeds time_enabled" },
	{ "reads", 11, DATA, 0, 0, 8, 1, "read: wrong time_enabled" },
	{ "reads", 7, DATA, 0, 0, 48, 1, "read: wrong id" },
	{ "losses", 4, DATA, 0, 0, 8, -1, "read: wrong number of lost records" },
	{ "samples", 4, RECORD, 0, 1, 64, 1, "read: wrong counter value in a sample" },

	{ "signals", 6, RESULT, 0, 0, 0, POLLIN, "notify: wrong poll result" },
	{ "signals", 8, RESULT, 0, 0, 0, -POLLIN, "notify: wrong poll result" },
	{ "signals", 5, SIGNALS, 0, 0, 0, -1, "notify: wrong number of SIGIOs" },
	{ "signals", 5, SIGNALS, 0, 0, 0, 1, "notify: wrong number of SIGIOs" },
	{ "signals", 7, SIGNALS, 0, 0, 4, -1, "notify: wrong number of SIGIOs with POLL_HUP" },
	{ "setsig", 4, SIGNAL_NUMBERS, 0, 0, 0, -1, "notify: wrong signal" },
	{ "setsig", 6, SIGNAL_NUMBERS, 0, 0, 0, -10, "notify: wrong signal" },
	{ "setsig", 8, SIGNAL_NUMBERS, 0, 0, 4, 1, "notify: wrong signal" },
	{ "setsig", 5, RESULT, 0, 0, 0, -EINVAL, "contract: valid setsig fails" },
	{ "setsig", 7, RESULT, 0, 0, 0, EINVAL, "contract: setsig accepts a bad signal" },
	{ "signals", 7, TRAP, 0, 0, 0, 1, "notify: wrong number of SIGTRAPs" },
	{ "signals", 7, TRAP, 0, 0, 8, 1, "notify: wrong siginfo in a SIGTRAP" },
	{ "signals", 7, TRAP, 0, 0, 24, 1, "notify: wrong siginfo in a SIGTRAP" },

	{ "samples", 4, RECORD, 0, 0, 96, 1, "callchain: wrong user frame" },
	{ "samples", 4, RECORD, 0, 0, 80, 384, "callchain: wrong number of user frames" },
	{ "kernel-chain", 3, RECORD, 0, 0, 24, 4096, "callchain: wrong kernel frame" },
	{ "kernel-chain", 3, RECORD, 0, 0, 32, 1 << 20, "callchain: wrong kernel frame" },
	{ "kernel-chain", 3, RECORD, 0, 0, 16, -384, "callchain: frames that were excluded" },

	{ "sideband", 3, DROP, 0, 0, 0, 0, "sideband: no FORK record" },
	{ "sideband", 6, DROP, 0, 0, 0, 0, "sideband: no EXIT record" },
	{ "sideband", 3, RECORD, 0, 0, 12, 1, "sideband: wrong task in a FORK record" },
	{ "sideband", 3, RECORD, 0, 0, 0, -3, "sideband: EXIT record without a cause" },
	{ "sideband", 4, RECORD, 0, 0, 0, 16, "sideband: CGROUP record that was not asked for" },
	{ "sideband", 4, RECORD, 0, 0, 16, 1, "sideband: wrong name in a COMM record" },
	{ "sideband", 4, RECORD, 0, 0, 5, 0x20, "sideband: wrong misc bits in a COMM record" },
	{ "sideband", 5, RECORD, 0, 0, 32, 4096, "sideband: wrong range in a MMAP record" },

	{ "pokes", 3, DROP, 0, 0, 0, 0, "textpoke: arming a kprobe is not recorded" },
	{ "pokes", 3, DROP, 0, 1, 0, 0, "textpoke: arming a kprobe is not recorded" },
	{ "pokes", 4, RECORD, 0, 0, 20, 1, "textpoke: old bytes are not what was there" },
	{ "pokes", 4, DROP, 0, 0, 0, 0, "textpoke: removing a kprobe is not recorded" },
	{ "pokes", 4, DROP, 0, 1, 0, 0, "textpoke: removing a kprobe is not recorded" },

	{ "filter", 9, BPF, 0, 0, STATE(runs), 1, "bpf: program ran a wrong number of times" },
	{ "filter", 9, DROP, 0, 0, 0, 0, "bpf: samples do not follow the verdict" },
	{ "filter", 9, BPF, 0, 0, STATE(ip), 1, "bpf: program sees a wrong ip" },
	{ "filter", 9, BPF, 0, 0, STATE(addr), 1, "bpf: program sees a wrong addr" },
	{ "filter", 9, BPF, 0, 0, STATE(period), 1, "bpf: program sees a wrong period" },
	{ "filter", 9, BPF, 0, 0, STATE(cookie), 1, "bpf: program sees a wrong cookie" },
	{ "filter", 9, BPF, 0, 0, STATE(output_result), -ENOSPC,
	  "bpf: wrong result of bpf_perf_event_output" },
	{ "filter", 9, BPF, 0, 0, STATE(plain_counter), -2,
	  "bpf: program reads a wrong counter value" },
	/* One run more than the known defect explains. */
	{ "leak", 6, BPF, 0, 0, STATE(runs), 1, "bpf: program ran a wrong number of times" },

	{ "samples", 10, DATA, 0, 0, 4, 64, "restore: probed text is not restored" },
	{ "samples", 10, DATA, 0, 0, 8, 1, "restore: semaphore is not restored" },
	{ "samples", 7, DATA, 0, 0, 8, 1, "restore: wrong semaphore value" },

	{ "reads", 8, RESULT, 0, 0, 0, -EINVAL, "contract: valid disable fails" },
	{ "reads", 2, RESULT, 0, 0, 0, -EINVAL, "contract: valid open fails" },
	{ "reads", 12, RESULT, 0, 0, 0, ENOSPC, "contract: read accepts a short buffer" },
	{ "reads", 12, RESULT, 0, 0, 0, 1, "contract: read gives a wrong error for a short buffer" },
	{ "reads", 13, DATA, 0, 0, 0, 1, "contract: wrong id" },

	{ "samples", 4, RESULT, 0, 0, 0, 1, "transparent: a target returns a wrong result" },
	{ "samples", 4, KILL, 0, 0, 0, SIGILL, "transparent: an actor is killed by a signal" },
	{ "reads", 4, RESULT, 0, 0, 0, -EFAULT, "transparent: fork fails" },
	{ "epoll", 7, DATA, 0, 0, 0, 1 << 10, "transparent: a register is changed" },
	{ "epoll", 7, DATA, 0, 0, 4, 1, "transparent: the vector state is changed" },
	{ "epoll", 7, DATA, 0, 0, 8, 0x400, "transparent: the flags are changed" },
	{ "epoll", 7, DATA, 0, 0, 18, 1, "transparent: the red zone is overwritten" },

	{ "epoll", 8, RESULT, 0, 0, 0, -1, "notify: wrong epoll result" },
	{ "epoll", 9, RESULT, 0, 0, 0, 1, "notify: wrong epoll result" },
	{ "epoll", 10, DATA, 0, 0, 0, 1, "notify: the owner gets a wrong number of signals" },
	{ "epoll", 11, DATA, 0, 0, 0, -1, "notify: the owner gets a wrong number of signals" },
	{ "epoll", 12, DATA, 0, 0, 0, 256, "contract: a child gets its parent's ring, or dies of it" },
	{ "epoll", 15, DATA, 0, 0, 0, 1, "contract: read does not give what is expected" },
	{ "epoll", 17, RESULT, 0, 0, 0, 1, "contract: wrong FD_CLOEXEC" },
	{ "ftrace", 6, DATA, 0, 0, 0, 1, "count: wrong number of lines in the trace" },
	{ "ftrace", 6, DATA, 0, 0, 8, 1, "count: wrong value in the trace" },
	{ "ftrace", 9, DATA, 0, 0, 0, 1, "count: wrong counter value" },
	{ "session", 3, BPF, 0, 0, STATE(runs), -1, "bpf: session ran a wrong number of times" },
	{ "session", 3, BPF, 0, 0, STATE(cookie), -1, "bpf: program sees a wrong cookie" },
	{ "session", 3, BPF, 0, 0, STATE(session), 1, "bpf: program sees a wrong session cookie" },
};
/* clang-format on */

static void recordings_pass_and_damage_fails(void **state)
{
	(void)state;
	assert_int_equal(damages_missed(damages, ARRAY_SIZE(damages)), 0);
}

static void a_violation_says_where_and_what(void **state)
{
	struct recording *recording = recording_load("reads");
	const struct violation *violation;

	(void)state;
	add_at(recording_note(recording, 7, NOTE_DATA, 0), 40, 1);
	violation = verdict_first_new(recording_judge(recording, NULL));
	assert_int_equal(violation->step, 6);
	assert_int_equal(violation->event, 1);
	assert_string_equal(violation->expected, "3");
	assert_string_equal(violation->seen, "4");
	assert_contains(violation->promise, "the number of hits in its scope");
	assert_int_equal(violation->claim.seen.kind, MEASURE_DATA);
	assert_int_equal(violation->claim.seen.offset, 40);
}

static void console_reports_fail_and_notices_pass(void **state)
{
	struct recording *recording = recording_load("reads");

	(void)state;
	recording->console = "[    1.5] hrtimer: interrupt took 5000 ns\n";
	assert_int_equal(recording_judge(recording, NULL)->count, 0);
	recording->console =
		"[    1.5] ref_ctr going negative. vaddr: 0x1000, curr val: 0, delta: -1\n";
	assert_true(
		has_new_title(recording_judge(recording, NULL), "uprobe: ref_ctr going negative"));
	recording->console = "";
	recording->end = RUN_PANICKED;
	assert_true(
		has_new_title(recording_judge(recording, NULL), "kernel reset without a report"));
}

static void a_hang_names_its_step(void **state)
{
	struct recording *recording = recording_load("reads");

	(void)state;
	recording->end = RUN_HUNG;
	assert_true(has_new_title(recording_judge(recording, NULL),
				  "hang: closing what is left does not end"));
	recording->size = (char *)recording_result(recording, 8) - recording->reply;
	assert_true(has_new_title(recording_judge(recording, NULL), "hang: disable does not end"));
	assert_int_equal(recording->verdict.violations[0].step, 7);
}

static void a_defect_is_known_only_where_its_file_says(void **state)
{
	static const char program[] =
		"PERFIDY 1\r\n# Known : bpf: program ran for a process outside "
		"its scope (%s)\r\n#kernels: %s\r\n";
	static const struct {
		const char *features, *kernels;
		bool known;
	} cases[] = {
		{ "uretprobe", "6.1-", true },
		{ "uretprobe", "6.12", true },
		{ "uretprobe", "-6.11", false },
		{ "uretprobe, inherit", "6.1-", false },
	};
	struct recording *recording = recording_load("leak");

	(void)state;
	assert_true(recording_judge(recording, NULL)->violations[0].known->disputed);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *text = xasprintf(program, cases[i].features, cases[i].kernels);
		struct known_list known = { 0 };

		assert_int_equal(known_load(&known, scratch_file("own.prog", text)), 0);
		assert_int_equal(recording_judge(recording, &known)->count, 1);
		assert_int_equal(!!recording->verdict.violations[0].known, cases[i].known);
		known_free(&known);
	}
}

static void bad_known_files_are_refused(void **state)
{
	static const char *const texts[] = {
		"perfidy 1\n",
		"perfidy 1\n# known: a\n# kernels: six\n",
		"perfidy 1\n# known: a\n# variant: none-such\n",
		"perfidy 1\n# known: a\nopen\n",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct known_list known = { 0 };

		assert_int_equal(known_load(&known, scratch_file("bad.prog", texts[i])), -EINVAL);
		known_free(&known);
	}
}

/* The sanitizers are the main check here: a corrupted kernel writes anything. */
static void garbage_is_survived_and_often_noticed(void **state)
{
	struct rng rng = { 1 };
	unsigned int noticed = 0, tries = 2000;

	(void)state;
	for (unsigned int i = 0; i < tries; i++) {
		struct recording *recording = recording_load(RNG_PICK(&rng, damages).recording);

		for (int n = rng_between(&rng, 1, 12); n; n--)
			recording->reply[rng_below(&rng, recording->size)] = rng_next(&rng);
		noticed += !!verdict_first_new(recording_judge(recording, NULL));
	}
	assert_in_range(noticed, tries / 2, tries);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recordings_pass_and_damage_fails),
		cmocka_unit_test(a_violation_says_where_and_what),
		cmocka_unit_test(console_reports_fail_and_notices_pass),
		cmocka_unit_test(a_hang_names_its_step),
		cmocka_unit_test(a_defect_is_known_only_where_its_file_says),
		cmocka_unit_test(bad_known_files_are_refused),
		cmocka_unit_test(garbage_is_survived_and_often_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
