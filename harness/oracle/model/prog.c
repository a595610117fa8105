#include "harness/oracle/model/prog.h"

#include "harness/oracle/model/sched.h"

void event_output(struct event *event, const struct hit *hit, enum maybe chance)
{
	struct prediction *now = &event->now;

	if (chance == NO)
		return;
	range_add(&now->samples, times(1, chance));
	now->in_order &= chance == YES;
	if (now->listed < LISTED_SAMPLES)
		now->list[now->listed++] = *hit;
}

static unsigned int candidates(const struct event *event, int prog)
{
	if (event->unknown[EVENT_PROG])
		return event->past.progs;
	return prog == NONE ? 0 : BIT(prog);
}

unsigned int overflow_progs(const struct event *event, const struct child *child)
{
	return source_is_tracing(&event->source) ? 0 : candidates(event, child->prog);
}

unsigned int tracing_progs(const struct event *event)
{
	if (!event->alive || !source_is_tracing(&event->source))
		return 0;
	return candidates(event, event->bpf.prog);
}

bool event_may_hold(const struct event *event, int prog)
{
	unsigned int progs = tracing_progs(event);

	for_each_child(child, event)
		progs |= overflow_progs(event, child);
	return event->bpf.prog == prog || progs & BIT(prog);
}

struct range progs_on_tracepoint(const struct model *model, const struct event *event)
{
	struct range progs = exactly(0);

	for_each_event(sharer, model) {
		if (!sharer->alive || !sources_share_call(&sharer->source, &event->source))
			continue;
		if (sharer->unknown[EVENT_PROG])
			range_add(&progs, between(0, 1));
		else if (sharer->bpf.prog != NONE)
			range_add(&progs, times(1, maybe_not(sharer->bpf.detached)));
	}
	return progs;
}

static struct event *output_event(struct model *model, const struct prog *prog)
{
	int index = model->array[SLOT_OUTPUT];

	if (!(prog->load->does & DOES_OUTPUT) || index == NONE ||
	    model->events[index].source.kind != SOURCE_OUTPUT)
		return NULL;
	return &model->events[index];
}

void prog_may_run(struct model *model, struct prog *prog, struct range runs)
{
	struct event *output = output_event(model, prog);

	range_add(&prog->now.count, runs);
	if (output) {
		range_add(&output->now.samples, runs);
		output->now.in_order = false;
	}
}

void progs_may_run(struct model *model, unsigned int progs, enum cause cause)
{
	for_each_prog(prog, model) {
		if (progs & BIT(prog - model->progs))
			prog_may_run(model, prog, any_number(cause));
	}
}

static unsigned int attachments(const struct model *model, int index)
{
	unsigned int count = model->progs[index].link.attached;

	for_each_event(event, model)
		count += event->past.progs & BIT(index) && event_may_hold(event, index);
	return count;
}

/* Follows __bpf_perf_event_output(). */
static void write_output(struct model *model, struct prog *prog, enum maybe runs,
			 const struct hit *hit)
{
	struct event *output = output_event(model, prog);
	struct hit written = *hit;

	if (!output)
		return;
	prog->now.output_is_active = event_is_active(model, output, hit->actor);
	if (event_ctx_for(model, output, hit->actor) == NONE)
		return;
	written.run = prog->runs + prog->now.count.low;
	written.prog = prog - model->progs;
	written.counter = 0;
	/* A tracepoint's program may be given the kernel's registers, although the event has the
	 * user's. */
	written.regs_unknown = prog->load->prog_type == PROG_TRACEPOINT;
	/* The order of two programs on one hit is not promised. */
	output->now.in_order &= range_is_exact(prog->now.count) &&
				(!output->now.listed || output->now.list[0].prog == written.prog);
	event_output(output, &written,
		     MIN(runs, output->now.racing ? MAYBE : prog->now.output_is_active));
}

/* Follows perf_event_read_local(). A hit that moves the counter may do so before or after. */
static struct range read_local(const struct model *model, const struct hit *hit)
{
	const struct event *counter = &model->events[MAX(model->array[SLOT_COUNTER], 0)];
	struct range value;

	if (model->array[SLOT_COUNTER] == NONE)
		return exactly(0);
	value = range_sum(counter->count, counter->now.hits);
	if (event_matches(counter, hit) != NO) {
		value.low -= counter->now.hits.low && !source_is_tracing(&counter->source);
		value.high++;
	}
	return value;
}

enum maybe prog_run(struct model *model, struct run run)
{
	struct prog *prog = &model->progs[run.prog];
	struct prog_runs *now = &prog->now;

	if (run.runs == NO)
		return YES;
	range_add(&now->count, times(1, run.runs));
	now->last_is_known =
		!in_race(model) && range_is_exact(now->count) && attachments(model, run.prog) == 1;
	now->hit = *run.hit;
	now->event = run.event ? run.event->index : NONE;
	now->source = run.source;
	now->session = run.session;
	now->cookie = run.cookie;
	now->cookie_may_be_lost = run.cookie_may_be_lost;
	now->counter = read_local(model, run.hit);
	write_output(model, prog, run.runs, run.hit);

	if (prog->load->verdict != VERDICT_ODD)
		return surely(prog->load->verdict == VERDICT_KEEP);
	return now->last_is_known ? surely((prog->runs + now->count.low) % 2) : MAYBE;
}
