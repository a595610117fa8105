/* bpf: how often a program runs, what it sees, and what its helpers give. */
#include <errno.h>

#include "harness/oracle/model/prog.h"
#include "harness/oracle/rules/rules.h"
#include "harness/program/bpf.h"

static const struct promise RUNS = {
	.rule = RULE_BPF,
	.text = "A program runs once for each hit of its probe or tracepoint, or for each overflow "
		"of its event; a uprobe's only in the processes that it was set on "
		"(kernel/trace/bpf_trace.c, trace_call_bpf)."
};
static const struct promise VERDICT = {
	.rule = RULE_BPF,
	.text = "A sample is delivered if, and only if, the program returns non-zero "
		"(kernel/events/core.c, bpf_overflow_handler)."
};
static const struct promise CONTEXT = {
	.rule = RULE_BPF,
	.text = "A program sees the registers, address and period of the hit that it filters, and "
		"the cookie of its link (include/uapi/linux/bpf_perf_event.h)."
};
static const struct promise SESSIONS = {
	.rule = RULE_BPF,
	.text = "A session's program runs at each entry, and at that call's return if it gave 0, "
		"with the cookie that it left at the entry (kernel/trace/bpf_trace.c, "
		"bpf_session_cookie)."
};
static const struct promise HELPERS = {
	.rule = RULE_BPF,
	.text = "bpf_perf_event_output writes to an active bpf-output event, and "
		"bpf_perf_event_read gives the counter of a local one (bpf-helpers(7))."
};

static const struct promise STACKS = { .rule = RULE_BPF,
				       .text = "With BPF_F_USER_STACK, bpf_get_stack gives the "
					       "user's frames at the hit, innermost "
					       "first (bpf-helpers(7))." };

static const struct promise RESULTS = {
	.rule = RULE_BPF,
	.text = "A helper of tracing programs gives the documented result, and clears its buffer "
		"if it fails (bpf-helpers(7))."
};

#define STATE(member) offsetof(struct bpf_state, member)

struct prog_check {
	struct judge *judge;
	int index;
	const struct prog *prog;
	const struct event *event; /* or NULL */
	const struct bpf_state *state;
};

static struct check member(const struct prog_check *run, const struct promise *promise,
			   const char *what, size_t offset)
{
	return check_of(promise, what, run->event,
			note_measure(run->judge, MEASURE_STATE, run->index, offset, 8));
}

static uint64_t seen_at(const struct prog_check *run, size_t offset)
{
	return ((const uint64_t *)run->state)[offset / 8];
}

static void expect_seen(const struct prog_check *run, const char *what, size_t offset,
			uint64_t value)
{
	expect_value(run->judge, member(run, &CONTEXT, what, offset), seen_at(run, offset), value);
}

static void check_overflow_context(const struct prog_check *run, const struct hit *hit)
{
	const struct event *event = run->event;
	uint64_t does = run->prog->load->does, type = event->attr.sample_type;

	if (does & DOES_CONTEXT) {
		expect_seen(run, "program sees a wrong addr", STATE(addr), hit_address(event, hit));
		if (!event->attr.freq &&
		    !skipped(run->judge, RULE_BPF,
			     cause_if(event->past.period_changed, CAUSE_UNMODELLED_ARGUMENT)))
			expect_seen(run, "program sees a wrong period", STATE(period),
				    type & PERF_SAMPLE_PERIOD ? 1 : event->attr.sample_period);
	}
	if (does & DOES_SAMPLE_DATA && type & PERF_SAMPLE_IP && !hit->in_kernel)
		expect_seen(run, "program sees a wrong ip in the sample data", STATE(data_ip),
			    hit->user_ip);
	if (does & DOES_SAMPLE_DATA && type & PERF_SAMPLE_ADDR)
		expect_seen(run, "program sees a wrong addr in the sample data", STATE(data_addr),
			    hit_address(event, hit));
}

static void check_context(const struct prog_check *run, const struct hit *hit)
{
	const struct step *step = run->prog->load;
	const struct prog_runs *now = &run->prog->now;

	if (step->does & DOES_CONTEXT && step->prog_type != PROG_TRACEPOINT && !hit->in_kernel)
		expect_seen(run, "program sees a wrong ip", STATE(ip), hit->user_ip);
	if (step->does & DOES_CONTEXT && hit->moment == AT_ENTRY)
		expect_seen(run, "program sees a wrong argument", STATE(addr), hit->arg);
	if (step->does & DOES_CONTEXT && step->prog_type == PROG_TRACEPOINT)
		expect_seen(run, "program sees a wrong argument", STATE(addr),
			    syscall_number(hit->target));
	if (step->does & DOES_COOKIE)
		expect_seen(run, "program sees a wrong cookie", STATE(cookie),
			    now->cookie_may_be_lost && !run->state->cookie ? 0 : now->cookie);
	if (step->does & DOES_SESSION)
		expect_range(run->judge,
			     member(run, &SESSIONS, "program sees a wrong session cookie",
				    STATE(session)),
			     run->state->session, now->session);
	if (step->prog_type == PROG_PERF_EVENT && run->event)
		check_overflow_context(run, hit);
}

/* Why the result of a write to @output is unknown, if that is a bpf-output event. */
static enum cause output_unknown(const struct model *model, const struct event *output,
				 enum maybe is_active)
{
	if (output->unknown[EVENT_LIMIT] || model->events[output->group_leader].now.hangups.high)
		return CAUSE_REFRESH_COUNT;
	if (is_active == YES)
		return event_records_unseen(model, output);
	if (is_active == MAYBE)
		return output->unknown[EVENT_STATE]		 ?:
			       output->unknown[EVENT_SCHEDULING] ?:
								   CAUSE_LEADER_GONE;
	if (is_cpu_event(output) || model->facts->cpus > 1)
		return CAUSE_OTHER_CPU;
	return CAUSE_NONE;
}

static void check_output(const struct prog_check *run)
{
	const struct model *model = run->judge->model;
	struct check check = member(run, &HELPERS, "wrong result of bpf_perf_event_output",
				    STATE(output_result));
	const struct event *output = &model->events[MAX(model->array[SLOT_OUTPUT], 0)];
	enum maybe is_active = run->prog->now.output_is_active;
	int64_t seen = run->state->output_result;

	if (model->array[SLOT_OUTPUT] == NONE)
		expect_value(run->judge, check, seen, -ENOENT);
	else if (output->source.kind != SOURCE_OUTPUT)
		expect_value(run->judge, check, seen, -EINVAL);
	else if (!skipped(run->judge, RULE_BPF, output_unknown(model, output, is_active)))
		expect_value(run->judge, check, seen, is_active == YES ? 0 : -EOPNOTSUPP);
}

/* A pinned event must be running to be read. */
static enum cause counter_unknown(const struct event *counter)
{
	bool is_settled = is_counter(counter) && !counter->now.changed_by[EVENT_STATE] &&
			  (counter->in_error == YES || counter->now.running.low);

	if ((counter->attr.pinned && !is_settled) || counter->source.is_hardware)
		return CAUSE_HARDWARE;
	return counter->unknown[EVENT_ATTR];
}

static void check_times_read(const struct prog_check *run, const struct event *counter)
{
	static const char what[] = "program reads a wrong time";

	if (skipped(run->judge, RULE_BPF,
		    counter->unknown[EVENT_TIMES] ?: counter->unknown[EVENT_CLOCK]))
		return;
	expect_range(run->judge, timed(member(run, &HELPERS, what, STATE(enabled))),
		     run->state->enabled,
		     range_sum(counter->time_enabled, up_to(counter->now.enabled)));
	expect_range(run->judge, timed(member(run, &HELPERS, what, STATE(running))),
		     run->state->running,
		     range_sum(counter->time_running, up_to(counter->now.running)));
}

static void check_counter(const struct prog_check *run, const struct hit *hit, size_t result,
			  size_t value)
{
	const struct model *model = run->judge->model;
	const struct event *counter = &model->events[MAX(model->array[SLOT_COUNTER], 0)];
	struct check check = member(run, &HELPERS, "program reads a wrong counter value", result);
	struct range expected = run->prog->now.counter;

	if (model->array[SLOT_COUNTER] == NONE) {
		expect_value(run->judge, check, seen_at(run, result), -ENOENT);
		return;
	}
	if (skipped(run->judge, RULE_BPF, counter_unknown(counter)))
		return;
	if (is_cpu_event(counter) ? counter->cpu != model->state.actors[hit->actor].cpu :
				    counter->ctx != hit->actor) {
		expect_value(run->judge, check, seen_at(run, result), -EINVAL);
	} else if (counter->in_error == YES) {
		check.what = "program reads a pinned event that has no counter";
		expect_value(run->judge, check, seen_at(run, result), -EBUSY);
	} else if (result == value || expect_value(run->judge, check, seen_at(run, result), 0)) {
		check.measure.offset = value;
		if (source_is_async(&counter->source) || event_hits_unknown(counter))
			expected = event_count(counter);
		expect_range(run->judge, check, seen_at(run, value), expected);
		if (result != value)
			check_times_read(run, counter);
	}
}

/* Programs ask for one frame of the user's stack. */
static void check_stack(const struct prog_check *run, const struct hit *hit)
{
	static const char what[] = "wrong result of bpf_get_stack";
	const struct model *model = run->judge->model;
	const struct event_attr *attr = run->event ? &run->event->attr : NULL;
	uint64_t top = hit->user_ip;

	/* An overflow's program is given the sample's own chain, which may leave the user's part
	 * out. */
	if (attr && run->prog->load->prog_type == PROG_PERF_EVENT &&
	    attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		if (skipped(run->judge, RULE_BPF,
			    cause_if(attr->exclude_callchain_user ||
					     (hit->in_kernel && attr->sample_max_stack < 16),
				     CAUSE_UNMODELLED_ARGUMENT)))
			return;
		if (run->state->stack_top == (uint64_t)PERF_CONTEXT_USER &&
		    judge_imitates(run->judge, STACK_STARTS_WITH_MARKER))
			top = PERF_CONTEXT_USER;
	}
	if (!skipped(run->judge, RULE_BPF,
		     cause_if(model->sysctl.max_stack != 127, CAUSE_UNMODELLED_ARGUMENT)) &&
	    expect_value(run->judge, member(run, &STACKS, what, STATE(stack_size)),
			 run->state->stack_size, sizeof(uint64_t)))
		expect_value(run->judge, member(run, &STACKS, what, STATE(stack_top)),
			     run->state->stack_top, top);
}

static void check_helper_calls(const struct prog_check *run)
{
	static const char *const titles[NR_HELPER_CHECKS] = {
		"wrong result of a helper",
		[HELPER_READ_KERNEL] = "wrong result of bpf_probe_read_kernel",
		[HELPER_READ_KERNEL_STR] = "wrong result of bpf_probe_read_kernel_str",
		[HELPER_READ_USER] = "wrong result of a helper that reads user memory",
		[HELPER_READ_USER_STR] = "wrong result of bpf_probe_read_user_str",
		[HELPER_READ] = "wrong result of bpf_probe_read",
		[HELPER_READ_STR] = "wrong result of bpf_probe_read_str",
		[HELPER_SEND_SIGNAL] = "wrong result of bpf_send_signal",
		[HELPER_EVENT_READ] = "wrong error from bpf_perf_event_read",
		[HELPER_EVENT_OUTPUT] = "wrong error from bpf_perf_event_output",
		[HELPER_BRANCH_RECORDS] = "wrong result of bpf_read_branch_records",
	};
	uint64_t wrong = run->state->wrong_helper;
	struct check check = member(run, &RESULTS, titles[wrong < NR_HELPER_CHECKS ? wrong : 0],
				    STATE(wrong_helper));

	check.event = NULL;
	expect_value(run->judge, check, wrong, 0);
}

/* Follows perf_event_read_local(), and bpf_get_func_ip_kprobe() from 6.6 on. */
static void check_helper_result(const struct prog_check *run, const struct hit *hit)
{
	const struct source *source = run->prog->now.source;
	struct check check =
		member(run, &RESULTS, "wrong result of bpf_get_func_ip", STATE(helper_result));
	int64_t seen = run->state->helper_result;

	if (run->prog->load->prog_type == PROG_PERF_EVENT && run->event) {
		check.what = "wrong result of bpf_perf_prog_read_value";
		expect_value(run->judge, check, seen, run->event->attr.inherit ? -EOPNOTSUPP : 0);
	} else if (run->judge->model->facts->version < KERNEL_VERSION(6, 6)) {
		skipped(run->judge, RULE_BPF, CAUSE_KERNEL_VERSION);
	} else if (source->kind == SOURCE_UPROBE) {
		expect_value(run->judge, check, seen, target_address(hit->target, hit->copy));
	} else if (source->kind == SOURCE_KPROBE && !source->offset) {
		expect_offset(run->judge, check, seen,
			      in_function(run->judge, source->address, 0, 0));
	}
}

static void check_last_run(const struct prog_check *run)
{
	const struct hit *hit = &run->prog->now.hit;
	uint64_t does = run->prog->load->does;

	check_context(run, hit);
	if (does & DOES_HELPERS && bpf_checks_helpers(run->prog->load, run->judge->model->facts))
		check_helper_result(run, hit);
	if (does & DOES_STACK)
		check_stack(run, hit);
	if (does & DOES_OUTPUT)
		check_output(run);
	if (does & DOES_READ_VALUE)
		check_counter(run, hit, STATE(read_result), STATE(counter));
	if (does & DOES_READ)
		check_counter(run, hit, STATE(plain_counter), STATE(plain_counter));
}

/* The event whose overflows are the program's only runs, if there is one. */
static const struct event *sole_event(const struct model *model, int index)
{
	const struct event *sole = NULL;

	for_each_event(event, model) {
		if (!event_may_hold(event, index))
			continue;
		if (sole || event->unknown[EVENT_PROG] || event->past.had_children ||
		    is_cpu_event(event))
			return NULL;
		sole = event;
	}
	return sole && event_fully_seen(model, sole) ? sole : NULL;
}

static void expect_same_ip(const struct prog_check *run, size_t offset, const struct record *sample)
{
	expect_offset(run->judge, member(run, &CONTEXT, "program and sample differ in ip", offset),
		      seen_at(run, offset),
		      (struct offset_from){
			      .base = record_measure(run->judge, sample, sample->parts[PART_IP], 8),
			      .value = record_part(sample, PART_IP),
			      .meaning = "the sample's" });
}

/* Even where the number of overflows is unknown, runs and samples must agree. */
static void check_against_samples(const struct prog_check *run, uint64_t runs)
{
	const struct model *model = run->judge->model;
	const struct event *event = sole_event(model, run->index);
	const struct step *step = run->prog->load;
	struct check check =
		check_of(&VERDICT, "samples do not follow the verdict", event, NO_MEASURE);
	const struct record *last = NULL;
	uint64_t kept = step->verdict == VERDICT_ODD ? (runs + !(run->prog->runs % 2)) / 2 :
						       runs * step->verdict;

	/* bpf_perf_event_output() writes without an overflow, so no program is asked. */
	if (!event || event->source.kind == SOURCE_OUTPUT || model->block.changes ||
	    (model->facts->cpus > 1 && event->now.async) ||
	    (event_may_batch(event) && judge_imitates(run->judge, BATCH_SKIPS_OVERFLOW)) ||
	    !expect_records(run->judge, check, event->rb, PERF_RECORD_SAMPLE, exactly(kept)))
		return;
	for_each_sample(sample, model) {
		if (sample->event == event->index)
			last = sample;
	}
	if (!last || step->verdict != VERDICT_KEEP || !last->parts[PART_IP] || !run->state)
		return;
	if (step->does & DOES_CONTEXT)
		expect_same_ip(run, STATE(ip), last);
	if (step->does & DOES_SAMPLE_DATA)
		expect_same_ip(run, STATE(data_ip), last);
}

static const struct event *event_of(const struct model *model, int index)
{
	const struct prog *prog = &model->progs[index];

	if (prog->now.count.high && prog->now.hit.happens)
		return prog->now.event == NONE ? NULL : &model->events[prog->now.event];
	for_each_event(event, model) {
		if (event->bpf.prog == index)
			return event;
	}
	return NULL;
}

static void check_prog(struct judge *judge, int index)
{
	const struct model *model = judge->model;
	const struct prog *prog = &model->progs[index];
	struct prog_check run = { .judge = judge,
				  .index = index,
				  .prog = prog,
				  .event = event_of(model, index),
				  .state = model->block.last->bpf[index] };
	uint64_t runs = run.state ? run.state->runs - prog->runs : 0;
	struct check check = check_of(&RUNS, "program ran a wrong number of times", run.event,
				      note_measure(judge, MEASURE_RUNS, index, 0, 0));

	if (!runs && !prog->now.count.high && model->block.steps->op != OP_HIT)
		return;
	if (run.event && run.event->source.kind == SOURCE_UPROBE && !prog->now.count.high)
		check.what = "program ran for a process outside its scope";
	if (prog->link.attached && prog->link.is_session)
		check = check_of(&SESSIONS, "session ran a wrong number of times", NULL,
				 check.measure);
	if (!expect_range(judge, check, runs, prog->now.count))
		return;
	if (run.state && bpf_checks_helpers(prog->load, model->facts))
		check_helper_calls(&run);
	if (run.state && prog->now.last_is_known && range_is_exact(prog->now.count))
		check_last_run(&run);
	else if (runs && prog->load->does)
		skipped(judge, RULE_BPF, prog->now.count.cause ?: CAUSE_WHICH_HIT);
	if (prog->load->prog_type == PROG_PERF_EVENT)
		check_against_samples(&run, runs);
}

void check_bpf(struct judge *judge)
{
	for (int index = 0; index < MAX_PROGS; index++) {
		if (judge->model->progs[index].loaded)
			check_prog(judge, index);
	}
}
