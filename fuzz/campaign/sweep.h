/* Removes what killed processes and departed machines left in a campaign folder. */
#ifndef PERFIDY_CAMPAIGN_SWEEP_H
#define PERFIDY_CAMPAIGN_SWEEP_H

#include "fuzz/campaign/campaign.h"

/* Only age tells a dead draft from one that another machine is writing. */
#define STALE_DRAFT_SECONDS 3600
#define STALE_SCRATCH_SECONDS (7 * 86400)

void campaign_sweep(const struct campaign *campaign);

#endif
