/* Which groups of events get the modelled PMU's counters, when there may be too few. */
#ifndef PERFIDY_MODEL_COMPETITION_H
#define PERFIDY_MODEL_COMPETITION_H

#include "harness/oracle/model/model.h"

/* What some groups ask of the PMU. */
struct demand {
	unsigned int events[NR_CONSTRAINTS];
	unsigned int groups;
	bool has_exclusive;
	bool is_unknown; /* one has an event that the model cannot follow */
};

/* Follows x86_schedule_events() and group_can_go_on(). False if that is unknown. */
bool demand_fits(const struct demand *demand);

/* Of @leader's members in @ctx that are enabled: surely for YES, and possibly for MAYBE. */
void demand_add_group(struct demand *demand, const struct model *model, const struct event *leader,
		      int ctx, enum maybe enabled);

/* A group that has ever had a hardware event stays in that PMU's context, as do its orphans. */
bool event_competes(const struct model *model, const struct event *event);

/* Whether @leader's group gets counters each time that @ctx is scheduled. NO only if it is pinned.
 */
enum maybe group_gets_counters(const struct model *model, const struct event *leader, int ctx);

/* Follows perf_rotate_context(): the least that the group runs in @time, if nothing changes. */
uint64_t group_least_turns(const struct model *model, const struct event *leader, int ctx,
			   uint64_t time);

#endif
