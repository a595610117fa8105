#include "fuzz/campaign/chores.h"

#include <string.h>

#include "fuzz/campaign/history.h"
#include "fuzz/campaign/sweep.h"
#include "harness/base/log.h"

#define CHORE_SHARE 0.01 /* of a core, at most, for each chore on a large or slow folder */

void chores_start(struct chores *chores, const struct campaign *campaign)
{
	*chores = (struct chores){ campaign };
	progress_start(&chores->progress);
}

/* Workers on two kernels would distill away each other's inputs. The later start wins. */
static int check_kernel(const struct campaign *campaign)
{
	struct campaign *now;
	int error = campaign_open(campaign->path, &now);

	if (error)
		return error;
	if (strcmp(now->coverage_key, campaign->coverage_key))
		error = log_error(ESTALE,
				  "%s: another perfidy has resumed it on another kernel (%s), so "
				  "this one stops",
				  campaign->path, now->release);
	campaign_close(now);
	return error;
}

static int look(struct chores *chores, bool last)
{
	struct summary summary;
	int error = campaign_summary(chores->campaign, &summary);

	if (error)
		return error;
	if (!last)
		progress_show(&chores->progress, &summary);
	error = history_add(chores->campaign, &summary, last);
	summary_free(&summary);
	return error;
}

int chores_do(struct chores *chores)
{
	double now = clock_seconds();
	int error = check_kernel(chores->campaign);

	if (!error && now >= chores->next_look) {
		error = look(chores, false);
		chores->next_look = now + (clock_seconds() - now) / CHORE_SHARE;
	}
	if (!error && now >= chores->next_sweep) {
		campaign_sweep(chores->campaign);
		chores->next_sweep = now + STALE_DRAFT_SECONDS;
	}
	return error;
}

void chores_child_ended(struct chores *chores, pid_t pid)
{
	if (pid == chores->reporter)
		chores->reporter = 0;
}

int chores_finish(struct chores *chores)
{
	progress_end(&chores->progress);
	return look(chores, true);
}
