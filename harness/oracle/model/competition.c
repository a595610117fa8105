#include "harness/oracle/model/competition.h"

#define GENERAL_COUNTERS 4

/* More than one rotation takes. */
#define ROTATION_NS 100000

static unsigned int beyond_first(unsigned int count)
{
	return count - !!count;
}

bool demand_fits(const struct demand *demand)
{
	const unsigned int *events = demand->events;

	return !demand->is_unknown && (!demand->has_exclusive || demand->groups == 1) &&
	       events[ON_FIXED2] <= 1 && events[ON_GENERAL1] <= 1 &&
	       events[ON_GENERAL] + events[ON_GENERAL1] +
			       beyond_first(events[ON_GENERAL_OR_FIXED0]) +
			       beyond_first(events[ON_GENERAL_OR_FIXED1]) <=
		       GENERAL_COUNTERS;
}

static enum maybe is_enabled(const struct event *event, int ctx)
{
	return child_is_enabled(event, &event->children[ctx]);
}

/* A race may have enabled it for a moment. */
static bool may_be_enabled(const struct model *model, const struct event *event, int ctx)
{
	return is_enabled(event, ctx) != NO ||
	       (in_race(model) && event->children[ctx].most != STATE_ABSENT);
}

void demand_add_group(struct demand *demand, const struct model *model, const struct event *leader,
		      int ctx, enum maybe enabled)
{
	demand->groups++;
	demand->has_exclusive |= leader->attr.exclusive;
	for_each_event(member, model) {
		if (member->children[ctx].group_leader != leader->index ||
		    (enabled == YES ? is_enabled(member, ctx) != YES :
				      !may_be_enabled(model, member, ctx)))
			continue;
		demand->events[member->source.constraint] += is_counter(member);
		demand->is_unknown |= member->source.is_hardware || member->unknown[EVENT_ATTR];
	}
}

bool event_competes(const struct model *model, const struct event *event)
{
	for_each_event(member, model) {
		if (member->past.first_leader == event->past.first_leader &&
		    (is_counter(member) || member->source.is_hardware))
			return true;
	}
	return false;
}

/* Who may hold counters beside one group, by their place in perf_event_sched_in(). */
struct rivals {
	struct demand all, pinned;
	struct demand ahead,
		surely_ahead; /* of a pinned group; of a flexible one in any rotation */
	unsigned int rotating; /* the flexible groups of its own context, enabled or not */
	bool order_is_unknown;
};

static bool comes_first(const struct event *rival, int its_ctx, const struct event *leader, int ctx)
{
	if (rival->attr.pinned != leader->attr.pinned)
		return rival->attr.pinned;
	if (its_ctx != ctx)
		return its_ctx >= MAX_ACTORS;
	return rival->attr.pinned && rival->past.opened_at < leader->past.opened_at;
}

static void add_rivals(struct rivals *rivals, const struct model *model, int its_ctx,
		       const struct event *leader, int ctx)
{
	for_each_event(rival, model) {
		const struct child *child = &rival->children[its_ctx];

		if ((child_exists(child) == NO && !in_race(model)) || child->most == STATE_ABSENT ||
		    child->group_leader != rival->index || !event_competes(model, rival))
			continue;
		rivals->rotating += its_ctx == ctx && !rival->attr.pinned;
		rivals->order_is_unknown |= rival->past.had_children || rival->cgroup != NONE ||
					    rival->unknown[EVENT_SCHEDULING] ||
					    (its_ctx == ctx && rival->cpu != leader->cpu);
		if ((rival == leader && its_ctx == ctx) || !may_be_enabled(model, rival, its_ctx))
			continue;
		demand_add_group(&rivals->all, model, rival, its_ctx, MAYBE);
		if (rival->attr.pinned)
			demand_add_group(&rivals->pinned, model, rival, its_ctx, MAYBE);
		if (!comes_first(rival, its_ctx, leader, ctx))
			continue;
		demand_add_group(&rivals->ahead, model, rival, its_ctx, MAYBE);
		if (is_enabled(rival, its_ctx) == YES && !child->unscheduled &&
		    (its_ctx == ctx || its_ctx >= MAX_ACTORS))
			demand_add_group(&rivals->surely_ahead, model, rival, its_ctx, YES);
	}
}

/* A task's rivals are its CPU's events. A CPU's are those of every task that may run. */
static struct rivals find_rivals(const struct model *model, const struct event *leader, int ctx)
{
	struct rivals rivals = { .order_is_unknown = model->facts->cpus > 1 || in_race(model) };

	for (int other = 0; other < NR_CONTEXTS; other++) {
		if (other == ctx || (other < MAX_ACTORS) != (ctx < MAX_ACTORS))
			add_rivals(&rivals, model, other, leader, ctx);
	}
	return rivals;
}

static bool fits_beside(struct demand demand, const struct model *model, const struct event *leader,
			int ctx)
{
	demand_add_group(&demand, model, leader, ctx, MAYBE);
	return demand_fits(&demand);
}

enum maybe group_gets_counters(const struct model *model, const struct event *leader, int ctx)
{
	struct rivals rivals;

	if (!knows_hardware(model->facts) || !event_competes(model, leader))
		return YES;
	rivals = find_rivals(model, leader, ctx);
	if (fits_beside(rivals.all, model, leader, ctx))
		return YES;
	if (rivals.all.has_exclusive || leader->attr.exclusive)
		return MAYBE;
	if (leader->attr.pinned && fits_beside(rivals.pinned, model, leader, ctx))
		return YES;
	if (!leader->attr.pinned || rivals.order_is_unknown || rivals.all.is_unknown)
		return MAYBE;
	if (fits_beside(rivals.ahead, model, leader, ctx))
		return YES;
	demand_add_group(&rivals.surely_ahead, model, leader, ctx, YES);
	return demand_fits(&rivals.ahead) && !rivals.surely_ahead.is_unknown &&
			       !demand_fits(&rivals.surely_ahead) &&
			       is_enabled(leader, ctx) == YES ?
		       NO :
		       MAYBE;
}

uint64_t group_least_turns(const struct model *model, const struct event *leader, int ctx,
			   uint64_t time)
{
	uint64_t interval = model->sysctl.mux_interval_ms ?
				    model->sysctl.mux_interval_ms * 1000000ULL :
				    model->facts->tick_ns;
	struct rivals rivals = find_rivals(model, leader, ctx);

	if (leader->attr.pinned || rivals.order_is_unknown || time < 2 * interval || !interval)
		return 0;
	if (!fits_beside(rivals.ahead, model, leader, ctx))
		return 0;
	return (time / interval - 1) / MAX(rivals.rotating, 1) * (interval - ROTATION_NS);
}
