#include "harness/oracle/model/twins.h"

#include "harness/oracle/model/trace_event.h"

/* Under emulation only one of two breakpoints may see an access, and two clocks start apart. */
bool have_one_source(const struct event *a, const struct event *b)
{
	if (a->attr.type != b->attr.type || !source_is_async(&a->source) || is_breakpoint(a) ||
	    is_paced(a) || a->source.is_hardware || a->source.on_return)
		return false;
	if (a->source.is_local)
		return a->source.site && a->source.site == b->source.site && !b->source.on_return &&
		       a->source.offset == b->source.offset;
	return a->attr.config == b->attr.config;
}

static bool have_one_scope(const struct event *a, const struct event *b)
{
	return a->ctx == b->ctx && a->cpu == b->cpu && a->cgroup == b->cgroup &&
	       a->attr.exclude_kernel == b->attr.exclude_kernel &&
	       a->attr.exclude_user == b->attr.exclude_user && a->attr.pinned == b->attr.pinned;
}

static bool is_plain(const struct model *model, const struct event *event)
{
	for (enum quantity quantity = 0; quantity < NR_QUANTITIES; quantity++) {
		if (event->unknown[quantity] && quantity != EVENT_ORIGINAL &&
		    quantity != EVENT_RING)
			return false;
	}
	return event_is_steady(model, event) && !event->now.changed_by[EVENT_FILTER] &&
	       !event->past.progs && !model->stalled_pmus && !group_may_be_throttled(model, event);
}

/* Starting a timer or a breakpoint, or any lock with lockdep, may be a hit between the two. */
static bool scheduling_may_hit(const struct model *model, const struct event *event)
{
	if (event->source.kind != SOURCE_OTHER || event->source.site)
		return false;
	for_each_event(other, model) {
		if (is_paced(other) || is_breakpoint(other) || other->source.is_hardware ||
		    other->cgroup != NONE || other->attr.pinned)
			return true;
	}
	return event->source.is_kprobe || model->facts->is_checked;
}

static enum maybe is_on(const struct model *model, const struct event *event, int ctx)
{
	const struct child *child = &event->children[ctx];
	const struct event *leader = &model->events[child->group_leader];

	if (child->unscheduled || child->stopped)
		return MAYBE;
	return child->most < STATE_OFF ? NO :
					 MIN(child_is_enabled(event, child),
					     child_is_enabled(leader, &leader->children[ctx]));
}

bool see_alike(const struct model *model, const struct event *a, const struct event *b)
{
	for (int ctx = 0; ctx < NR_CONTEXTS; ctx++) {
		if (is_on(model, a, ctx) == MAYBE || is_on(model, a, ctx) != is_on(model, b, ctx))
			return false;
	}
	return a->now.contexts == b->now.contexts && have_one_scope(a, b) && is_plain(model, a) &&
	       is_plain(model, b) && !scheduling_may_hit(model, a);
}

/* A tracepoint that is about another task counts some hits that it does not sample. */
bool shows_each_hit(const struct model *model, const struct event *event)
{
	return event->now.async && !event->now.disturbed && event_samples_every_hit(event) &&
	       !is_paced(event) && !event->source.is_hardware && !event->source.counts_time &&
	       !event->source.is_about_a_task && event_fully_seen(model, event) &&
	       model->facts->cpus == 1 && !event->past.progs && !event->unknown[EVENT_LIMIT] &&
	       !event->past.period_changed && !group_may_be_throttled(model, event);
}

static struct range hits_by(struct model *model, const struct event *event,
			    const struct event *witness)
{
	struct range hits = exactly(0);

	for_each_sample(sample, model) {
		struct filter_result result = { .passes = YES };

		if (sample->event != witness->index)
			continue;
		if (event->filter)
			result = sample_filter(model, event, sample);
		model->variants_met |= result.variants_met;
		range_add(&hits, times(1, result.passes));
	}
	return hits;
}

/* The samples of a CPU-wide event may be from before the step, and its read from among them. */
void count_by_witness(struct model *model, struct event *event)
{
	if (!event->now.async || is_cpu_event(event) ||
	    (shows_each_hit(model, event) && !event->filter))
		return;
	for_each_event(witness, model) {
		struct range hits;

		if (witness == event || witness->filter || !have_one_source(event, witness) ||
		    !shows_each_hit(model, witness) || !see_alike(model, event, witness))
			continue;
		hits = hits_by(model, event, witness);
		if (event_samples_every_hit(event))
			event->now.samples = hits;
		event->now.hits =
			model->block.steps->op == OP_READ || event->now.changed_by[EVENT_COUNT] ?
				up_to(hits) :
				hits;
		return;
	}
}
