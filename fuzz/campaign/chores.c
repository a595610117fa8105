#include "fuzz/campaign/chores.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz/campaign/history.h"
#include "fuzz/campaign/job.h"
#include "fuzz/campaign/sweep.h"
#include "fuzz/report/report.h"
#include "harness/base/log.h"

#define REPORT_SECONDS 60
#define CHORE_SHARE 0.02 /* of a core, at most, for each chore on a large or slow folder */

void chores_start(struct chores *chores, const struct campaign *campaign)
{
	*chores = (struct chores){ campaign, .next_report = clock_seconds() + REPORT_SECONDS };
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

/* In a child, as reading a vmlinux takes time and memory. A failure costs only the page. */
static void start_report(struct chores *chores)
{
	pid_t child = fork_bound();

	if (!child)
		_exit(!!report_write(chores->campaign->path));
	chores->reporter = MAX(child, 0);
	chores->report_began = clock_seconds();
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
	if (!error && !chores->reporter && now >= chores->next_report)
		start_report(chores);
	return error;
}

void chores_child_ended(struct chores *chores, pid_t pid)
{
	double took = clock_seconds() - chores->report_began;

	if (pid != chores->reporter)
		return;
	chores->reporter = 0;
	chores->next_report = chores->report_began + MAX(REPORT_SECONDS, took / CHORE_SHARE);
}

int chores_finish(struct chores *chores)
{
	int error = look(chores, true);

	progress_end(&chores->progress);
	if (chores->reporter)
		waitpid(chores->reporter, NULL, 0);
	if (!error)
		report_write(chores->campaign->path);
	return error;
}
