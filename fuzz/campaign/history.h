/* The totals of a campaign over time: history.json. See also campaign_history(). */
#ifndef PERFIDY_CAMPAIGN_HISTORY_H
#define PERFIDY_CAMPAIGN_HISTORY_H

#include "fuzz/campaign/campaign.h"

#define HISTORY_LIMIT 1000

/*
 * Adds a point, unless the last one is recent for a campaign of this age and this is not the
 * @last. Two supervisors may overwrite each other's newest point, which only thins the history.
 */
int history_add(const struct campaign *campaign, const struct summary *summary, bool last);

#endif
