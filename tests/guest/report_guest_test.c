/* The report of one real campaign: while it runs, after it is killed, and after it finishes. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz/report/site.h"
#include "harness/base/log.h"
#include "tests/support/cli.h"

/* A known defect of the default kernel. */
#define SEED "corpus/known/swapped-uprobe-misses.prog"
#define TITLE "count: an inherited uprobe misses hits"

static const char *folder;
static char *page;

/* Sets @page, to "" if it is not there. */
static const char *load(const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/report/%s", folder, name);
	size_t size;

	free(page);
	return page = read_head(path, 1 << 24, &size) ?: xstrdup("");
}

static const char *report(void)
{
	assert_status(PERFIDY("report", folder), EXIT_CLEAN);
	return load(INDEX_PAGE);
}

/* The target of the link that holds or is followed by @text. The caller frees it. */
static char *link_at(const char *text)
{
	const char *at = strstr(page, text);

	assert_non_null(at);
	while (!starts_with(at, "href=\""))
		assert_true(--at > page);
	at += strlen("href=\"");
	return xmemdup(at, strcspn(at, "\""));
}

static void a_running_campaign_and_then_a_killed_one(void **state)
{
	struct cli_process process;
	bool seen;

	(void)state;
	folder = scratch_path("it's a campaign");
	process = cli_start((struct cli_streams){ 0 },
			    CLI_ARGS("fuzz", "-o", folder, "--time=10m", "--jobs=1", "--seed=1",
				     "--seeds", SEED, "--no-minimize"));
	for (double deadline = clock_seconds() + 180; clock_seconds() < deadline; usleep(200000)) {
		if (*load(INDEX_PAGE) && strstr(report(), TITLE))
			break;
	}
	seen = strstr(page, TITLE);
	kill(process.pid, SIGKILL);
	assert_status(cli_wait(process), 128 + SIGKILL);
	assert_true(seen);
	assert_contains(page, "<b class=state>running</b> as of ");
	assert_contains(page, "it has died");
	assert_contains(report(), "<b class=state>died</b> at ");
	assert_contains(page, "it was killed");
	assert_contains(page, " of 10m00s (");
	assert_lacks(page, "it has died");
}

static void a_finding_that_is_not_minimized_is_explained(void **state)
{
	AUTO_FREE char *name = link_at(TITLE), *source = NULL, *command = NULL;
	AUTO_FREE char *perfidy = runtime_path("perfidy");
	const char *replay;

	(void)state;
	assert_contains(load(name), "Not minimized");
	assert_contains(page, "<tr><th>Step 4<td><code>read e0</code>");
	assert_contains(page, "<tr><th>Check<td>count: ");
	assert_contains(page, "counter value, for event <code>e0</code>");
	assert_contains(page, "<tr><th>Expected<td>");
	assert_contains(page, "<tr><th>Seen<td>0\n");
	assert_contains(page, "<tr><th>Promise<td>");
	assert_contains(page, "<tr><th>Known defect<td>");
	assert_lacks(page, "None explains it");
	assert_contains(page, "swapped-uprobe-misses");

	replay = strstr(page, "perfidy replay ");
	assert_non_null(replay);
	command = xasprintf("sed 's/&#39;/'\\''/g; s|^perfidy|%s|' '%s' | (cd / && sh) 2>&1 | "
			    "grep -q uprobe",
			    perfidy, scratch_path("command"));
	assert_int_equal(file_write(scratch_path("command"), replay, strcspn(replay, "<")), 0);
	assert_int_equal(system(command), 0);

	source = link_at("download=\"repro.c\"");
	assert_contains(load(source), "#include <");
}

static void a_finished_campaign_keeps_the_start_that_died(void **state)
{
	(void)state;
	PERFIDY("fuzz", "-o", folder, "--jobs=1", "--runs=10", "--no-seeds", "--no-minimize");
	assert_contains(load(INDEX_PAGE), "<b class=state>finished</b> at ");
	assert_contains(page, "10 of 10 programs (100%)");
	assert_contains(strstr(page, "Other starts") ?: "", "<b class=state>died</b>");
	assert_contains(strstr(page, "<h3>In use") ?: "", "<li>inherit <");
	assert_contains(load(FUNCTIONS_PAGE), "<code>perf_read</code><td><span class=\"tag ran\">");
	free(page);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_running_campaign_and_then_a_killed_one),
		cmocka_unit_test(a_finding_that_is_not_minimized_is_explained),
		cmocka_unit_test(a_finished_campaign_keeps_the_start_that_died),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
