/* Makes a campaign folder, or readies an old one for another start. */
#ifndef PERFIDY_CAMPAIGN_SETUP_H
#define PERFIDY_CAMPAIGN_SETUP_H

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/request.h"

/*
 * Gives the campaign at @path, or NULL in @campaign if one may be made there. Any other folder
 * gives -EINVAL. It writes nothing.
 */
int campaign_find(const char *path, struct campaign **campaign);

/*
 * Checks the seeds, the guest and the focus, and only then writes to the folder. On another
 * kernel, the old coverage goes.
 */
int campaign_set_up(const struct fuzz_request *request, struct campaign **campaign);

#endif
