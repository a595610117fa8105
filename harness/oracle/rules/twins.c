/* count: two events that are alike count alike, even where their hits cannot be foreseen. */
#include <string.h>

#include "harness/oracle/model/twins.h"
#include "harness/oracle/rules/rules.h"

static const struct promise TWINS = { .rule = RULE_COUNT,
				      .text = "Two events with one source, scope and filter count "
					      "the same hits while both are enabled." };

static void learn_lead(struct event_memory *own, int other, int64_t lead)
{
	own->lead[other] = own->twins & BIT(other) ? MIN(own->lead[other], lead) : lead;
	own->twins |= BIT(other);
}

/* While they are twins, @a leads @b by a constant. Each read narrows what that can be. */
static void compare(struct judge *judge, const struct event *a, const struct event *b)
{
	struct event_memory *own = &judge->events[a->index], *other = &judge->events[b->index];
	uint64_t lead = own->count.value - other->last_count.value;
	struct offset_from from = { .base = other->last_count.measure,
				    .value = other->last_count.value,
				    .low = INT64_MIN,
				    .high = INT64_MAX,
				    .meaning = "by its twin" };
	struct check check = check_of(&TWINS, "two identical events differ", a, own->count.measure);

	if (!from.base.kind || from.base.step < own->alike_since[b->index])
		return;
	if (set_has(other->twins, a->index))
		from.low = -(uint64_t)other->lead[a->index];
	if (set_has(own->twins, b->index) && !other->has_moved)
		from.high = own->lead[b->index];
	check.is_timed = from.low || from.high;
	if (from.low != INT64_MIN || from.high != INT64_MAX)
		expect_offset(judge, check, own->count.value, from);
	learn_lead(own, b->index, lead);
	if (!other->has_moved)
		learn_lead(other, a->index, -lead);
}

static void follow_pair(struct judge *judge, const struct event *a, const struct event *b)
{
	const struct model *model = judge->model;
	struct event_memory *own = &judge->events[a->index];
	bool is_still = !a->now.hits.high && !b->now.hits.high;

	if (a->now.changed_by[EVENT_COUNT] || b->now.changed_by[EVENT_COUNT] ||
	    !(is_still || (see_alike(model, a, b) && !strcmp(a->filter ?: "", b->filter ?: "")))) {
		set_put(&own->twins, b->index, false);
		own->alike_since[b->index] = model->block.first + model->block.count;
	} else if (range_is_exact(a->count) && range_is_exact(b->count) &&
		   !set_has(own->twins, b->index)) {
		learn_lead(own, b->index, a->count.low - b->count.low);
	}
}

void check_twins(struct judge *judge)
{
	const struct model *model = judge->model;

	for_each_event(a, model) {
		judge->events[a->index].has_moved |= a->now.hits.high;
		/* A twin that is opened later must not be held to a read from before a reset. */
		if (a->now.changed_by[EVENT_COUNT])
			judge->events[a->index].last_count = (struct observation){ 0 };
		for_each_event(b, model) {
			if (a != b && have_one_source(a, b))
				follow_pair(judge, a, b);
		}
	}
	for_each_event(a, model) {
		struct event_memory *own = &judge->events[a->index];

		if (!own->count.measure.kind || in_race(model))
			continue;
		/* Nothing orders the members of one read while they count. */
		for_each_event(b, model) {
			if (a != b && have_one_source(a, b) &&
			    !(a->now.hits.high && judge->events[b->index].count.measure.kind))
				compare(judge, a, b);
		}
		own->last_count = own->count;
		own->has_moved = a->now.hits.high;
	}
}
