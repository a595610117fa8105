/* A known race excuses only what it can cause. Recordings have one CPU, so this needs a guest. */
#include <stdlib.h>
#include <string.h>

#include "harness/harness.h"
#include "harness/oracle/model/variants.h"
#include "harness/oracle/pass.h"
#include "tests/support/cli.h"
#include "tests/support/damage.h"

#define LAST_HIT 8
#define READ 9

static const struct damage lost_sample = { .step = LAST_HIT,
					   .place = DROP,
					   .title = "count: wrong number of samples" };
/* Only the last of the two hits is sure to count, as the other races a copy's exit. */
static const struct damage lost_count = {
	.step = READ, .place = DATA, .change = -2, .title = "count: wrong counter value"
};

static struct harness *harness;

/* Whether @damage shows, though the model imitates the stall, after @rival has raced a hit. */
static bool shows_beside_stall(const char *flags, const char *rival, const struct damage *damage)
{
	AUTO_FREE char *text = xasprintf(
		"perfidy 1\n"
		"open e0 pid=a0 cpu=0 type=PERF_TYPE_BREAKPOINT bp_type=HW_BREAKPOINT_X "
		"bp_addr=watched bp_len=8 sample_period=1 inherit %s\n"
		"mmap e0\nopen e1 pid=a0 type=PERF_TYPE_SOFTWARE config=PERF_COUNT_SW_DUMMY\n"
		"a0: fork a1\na1: migrate cpu=1\nrace\na0: hit watched\na1: %s\nend\n"
		"a0: hit watched\nread e0\n",
		flags, rival);
	static struct observations observations;
	static struct recording run;
	static struct outcome outcome;
	struct parse_error error;
	AUTO_FREE char *reply = NULL;
	struct evidence evidence;

	assert_true(program_parse(text, strlen(text), &run.program, &error));
	assert_int_equal(harness_run(harness, &run.program, NULL, &outcome), 0);
	assert_int_equal(outcome.verdict.count, 0);

	run.size = outcome.reply_size;
	run.reply = reply = memcpy(xzalloc(run.size), outcome.reply, run.size);
	damage_inflict(&run, damage);
	evidence = outcome.evidence;
	evidence.reply = reply;
	evidence.reply_size = run.size;
	observations_parse(&observations, reply, run.size, run.program.count);
	pass_judge(&(struct pass){ .evidence = &evidence,
				   .observations = &observations,
				   .facts = harness_facts(harness) },
		   VARIANT(READ_RECORD_STALLS_RING), &run.verdict);
	return has_new_title(&run.verdict, damage->title);
}

static void a_stalled_ring_needs_a_read_record_and_spares_the_count(void **state)
{
	(void)state;
	assert_false(shows_beside_stall("inherit_stat", "exit", &lost_sample));
	assert_true(shows_beside_stall("inherit_stat", "exit", &lost_count));
	assert_true(shows_beside_stall("", "exit", &lost_sample));
	assert_true(shows_beside_stall("inherit_stat", "hit watched", &lost_sample));
}

static int open_guest(void **state)
{
	(void)state;
	return harness_open(&(struct vm_options){ .kernel = "7.3", .cpus = 2 }, &harness);
}

static int close_guest(void **state)
{
	(void)state;
	harness_close(harness);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stalled_ring_needs_a_read_record_and_spares_the_count),
	};

	return cmocka_run_group_tests(tests, open_guest, close_guest);
}
