#include "fuzz/campaign/display.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/base/log.h"

#define LISTED_FINDINGS 15
#define LISTED_STARTS 5

#define BOLD "1"
#define RED "1;31"
#define YELLOW "33"

bool is_terminal(FILE *out)
{
	return isatty(fileno(out)) && strcmp(getenv("TERM") ?: "", "dumb");
}

static void print_label(FILE *out, const char *style, const char *label)
{
	if (is_terminal(out) && !*(getenv("NO_COLOR") ?: ""))
		fprintf(out, "\033[%sm%-10s\033[0m", style, label);
	else
		fprintf(out, "%-10s", label);
}

#define print_row(out, label, ...) (print_label(out, BOLD, label), print_safely(out, __VA_ARGS__))

char *duration_text(double seconds)
{
	unsigned long whole = MIN(MAX(seconds, 0), 1e12);

	if (whole < 60)
		return xasprintf("%lus", whole);
	if (whole < 3600)
		return xasprintf("%lum%02lus", whole / 60, whole % 60);
	if (whole < 86400)
		return xasprintf("%luh%02lum", whole / 3600, whole / 60 % 60);
	return xasprintf("%lud%02luh", whole / 86400, whole / 3600 % 24);
}

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

/* Rounds down, so that 100% means all. */
static unsigned int percent(uint64_t part, uint64_t whole)
{
	return ratio(100.0 * part, whole);
}

char *date_text(time_t time)
{
	char text[64] = "an impossible time";
	struct tm parts;

	if (localtime_r(&time, &parts))
		strftime(text, sizeof(text), "%F %T %Z", &parts);
	return xstrdup(text);
}

char *start_progress_text(const struct start *start)
{
	AUTO_FREE char *took = duration_text(start->seconds);
	AUTO_FREE char *limit = duration_text(start->planned_seconds);
	AUTO_FREE char *time = NULL;

	if (start->planned_seconds)
		time = xasprintf("%s of %s (%.0f%%)", took, limit,
				 floor(100 * MIN(start->seconds / start->planned_seconds, 1)));
	if (!start->planned_runs)
		return xasprintf("%s, %" PRIu64 " programs", time ?: took, start->runs);
	return xasprintf("%s, %" PRIu64 " of %" PRIu64 " programs (%u%%)", time ?: took,
			 start->runs, start->planned_runs,
			 percent(start->runs, start->planned_runs));
}

char *start_state_text(const struct start *start)
{
	bool running = start->state == START_RUNNING;
	AUTO_FREE char *date = date_text(running ? start->began : start->ended);

	return xasprintf("%s%s%s %s %s%s%s", start_state_names[start->state],
			 *start->host ? " on " : "", start->host, running ? "since" : "at", date,
			 *start->reason ? ": " : "", start->reason);
}

static void print_start(FILE *out, const char *label, const struct start *start)
{
	AUTO_FREE char *state = start_state_text(start);
	AUTO_FREE char *progress = start_progress_text(start);

	print_label(out, start->state == START_DIED ? RED : BOLD, label);
	print_safely(out, "%s\n", state);
	print_row(out, "", "%s\n", progress);
	if (start->deaths)
		print_row(out, "", "the last of %" PRIu64 " worker death%s: %s\n", start->deaths,
			  start->deaths == 1 ? "" : "s", start->last_death);
}

static void print_state(FILE *out, const struct summary *summary, bool details)
{
	const struct counts *counts = &summary->counts;
	const struct start *current = summary->current;

	if (current)
		print_start(out, "State", current);
	if (current && details && current->state == START_DIED)
		print_safely(out, "%s", current->last_words);
	if (summary->inexact) {
		print_label(out, YELLOW, "Inexact");
		print_safely(out, "runs may not repeat: %s\n", summary->inexact);
	}
	if (counts->deaths || counts->harness_faults)
		print_row(out, "Faults",
			  "worker deaths: %" PRIu64 "; harness faults (QEMU died): %" PRIu64 "\n",
			  counts->deaths, counts->harness_faults);
}

static void print_other_starts(FILE *out, const struct summary *summary)
{
	size_t listed = 0;

	for (size_t i = summary->start_count; i-- && listed < LISTED_STARTS;) {
		if (&summary->starts[i] != summary->current)
			print_start(out, listed++ ? "" : "Starts", &summary->starts[i]);
	}
}

void print_finding(FILE *out, const struct finding *finding)
{
	if (finding->fixed)
		print_label(out, BOLD, "  fixed");
	else
		print_label(out, finding->known ? YELLOW : RED,
			    finding->known ? "  known" : "  new");
	print_safely(out, "%s\n", finding->title);
}

static void print_totals(FILE *out, const struct summary *summary)
{
	const struct counts *counts = &summary->counts;
	AUTO_FREE char *time = duration_text(summary->seconds);
	AUTO_FREE char *quiet = duration_text(summary->seconds - counts->last_edge);

	if (summary->running)
		print_row(out, "Time", "%s; %zu worker%s running, at %.0f programs/s\n", time,
			  summary->running, summary->running == 1 ? "" : "s", summary->speed);
	else
		print_row(out, "Time", "%s; not running\n", time);
	print_row(out, "Speed", "%.0f programs/s, %.0f calls/s and %.0f opens/s on average\n",
		  ratio(counts->runs, summary->seconds),
		  ratio(counts->tally.syscalls, summary->seconds),
		  ratio(counts->tally.opens_succeeded, summary->seconds));
	if (summary->edges)
		print_row(out, "Coverage", "%zu edges; the last new one %s ago\n", summary->edges,
			  quiet);
	else
		print_row(out, "Coverage", "no edges\n");
	print_row(out, "Corpus", "%zu inputs", summary->corpus);
	if (summary->unrun_inputs)
		fprintf(out, "; %zu have not run on this kernel", summary->unrun_inputs);
	fputc('\n', out);
}

static void print_shares(FILE *out, const struct counts *counts)
{
	const struct tally *tally = &counts->tally;
	uint64_t samples = tally->samples_tight + tally->samples_loose;
	uint64_t reads = tally->reads_tight + tally->reads_loose;

	print_row(out, "Programs", "%" PRIu64 "; %u%% with records, %u%% with probes\n",
		  counts->runs, percent(tally->with_records, counts->runs),
		  percent(tally->with_probes, counts->runs));
	print_row(out, "Opens", "%" PRIu64 "; %u%% succeed\n", tally->opens,
		  percent(tally->opens_succeeded, tally->opens));
	print_row(out, "Tight", "%u%% of %" PRIu64 " samples, %u%% of %" PRIu64 " reads\n",
		  percent(tally->samples_tight, samples), samples,
		  percent(tally->reads_tight, reads), reads);
}

static void print_rules(FILE *out, const struct tally *tally)
{
	const char *label = "Rules";

	for (int rule = 0; rule < NR_RULES; rule++) {
		uint64_t checks = tally->tight[rule] + tally->loose[rule];

		if (checks)
			print_row(out, label, "%-12s%3u%% exact or tight, of %" PRIu64 "\n",
				  rule_names[rule], percent(tally->tight[rule], checks), checks);
		else
			print_row(out, label, "%-12s%s\n", rule_names[rule],
				  tally->judged[rule] ? "not measured by the release that ran it" :
							"not exercised");
		label = "";
	}
}

static void print_workers(FILE *out, const struct summary *summary)
{
	const char *label = "Workers";

	for (size_t i = 0; i < summary->worker_count; i++) {
		const struct worker_stats *stats = &summary->workers[i];

		if (!stats->running)
			continue;
		print_row(out, label,
			  "%s: %s, %.0f/s, %" PRIu64 " inputs saved, %" PRIu64 " imported, %" PRIu64
			  " deaths%s\n",
			  stats->name, stats->engine, stats->speed, stats->counts.saved,
			  stats->counts.imported, stats->counts.deaths,
			  stats->minimizing ? "; minimizing" : "");
		label = "";
	}
}

static void print_findings(FILE *out, const struct summary *summary)
{
	const struct finding_list *findings = &summary->findings;

	print_row(out, "Findings", "%zu new, %zu known", summary->new_findings,
		  summary->known_findings);
	if (summary->fixed_findings)
		fprintf(out, ", %zu fixed", summary->fixed_findings);
	if (findings->damaged)
		fprintf(out, ", %zu damaged", findings->damaged);
	if (summary->unchecked_findings)
		fprintf(out, "; %zu not rechecked on this kernel", summary->unchecked_findings);
	if (summary->counts.first_finding_runs)
		fprintf(out, "; the first new one after %.1f s and %" PRIu64 " runs",
			summary->counts.first_finding, summary->counts.first_finding_runs);
	fputc('\n', out);
	for (size_t i = 0; i < MIN(findings->count, LISTED_FINDINGS); i++)
		print_finding(out, findings->items[i]);
	if (findings->count > LISTED_FINDINGS)
		print_row(out, "", "and %zu more\n", findings->count - LISTED_FINDINGS);
	for (size_t i = 0; i < findings->damaged; i++) {
		print_label(out, RED, "  damaged");
		print_safely(out, "%s\n", findings->damages[i].cause);
	}
}

void print_summary(FILE *out, const struct campaign *campaign, const struct summary *summary,
		   bool details)
{
	AUTO_FREE char *report = campaign_path(campaign, "report/index.html");

	print_row(out, "Campaign", "%s, on Linux %s\n", campaign->path, campaign->release);
	print_state(out, summary, details);
	print_totals(out, summary);
	print_shares(out, &summary->counts);
	if (details) {
		print_rules(out, &summary->counts.tally);
		print_workers(out, summary);
		print_other_starts(out, summary);
	}
	print_findings(out, summary);
	if (file_exists(report))
		print_row(out, "Report", "%s\n", report);
	if (summary->findings.count)
		print_safely(out, "\nNext: perfidy triage %s\n", campaign->path);
}
