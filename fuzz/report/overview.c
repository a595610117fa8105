/* The campaign's totals: headline figures, what the rules judged, and who did the work. */
#include <stdlib.h>
#include <time.h>

#include "fuzz/campaign/display.h"
#include "fuzz/report/sections.h"
#include "triage/document.h"

static double per_second(uint64_t count, const struct summary *summary)
{
	return summary->seconds > 0 ? count / summary->seconds : 0;
}

static void print_card(FILE *out, const char *style, const char *label, uint64_t figure)
{
	html(out, "<div class=\"%s\">%s<b>%'" PRIu64 "</b>", style, label, figure);
}

static void print_cards(FILE *out, const struct summary *summary)
{
	const struct counts *counts = &summary->counts;
	AUTO_FREE char *quiet = duration_text(summary->seconds - counts->last_edge);

	html(out, "<section class=cards>\n");
	print_card(out, summary->new_findings ? "new" : "", "New findings", summary->new_findings);
	html(out, "%'zu known, %'zu fixed</div>\n", summary->known_findings,
	     summary->fixed_findings);
	print_card(out, "", "Edges", summary->edges);
	if (summary->edges)
		html(out, "last new one %s ago", quiet);
	html(out, "</div>\n");
	print_card(out, "", "Programs", counts->runs);
	html(out, "%.0f a second</div>\n", per_second(counts->runs, summary));
	print_card(out, "", "System calls", counts->tally.syscalls);
	html(out, "%.0f a second</div>\n", per_second(counts->tally.syscalls, summary));
	print_card(out, "", "Corpus", summary->corpus);
	html(out, "saved inputs</div>\n</section>\n");
}

void print_headline(FILE *out, const struct campaign *campaign, const struct summary *summary)
{
	AUTO_FREE char *age = duration_text(summary->seconds);
	time_t now = time(NULL);
	char date[64];

	strftime(date, sizeof(date), "%F %R %Z", localtime(&now));
	html(out, "<h1>perfidy on Linux %s</h1>\n<p class=dim>%s of fuzzing as of %s. ",
	     campaign->release, age, date);
	if (summary->running)
		html(out, "%zu worker%s running, at %.0f programs a second.\n", summary->running,
		     summary->running == 1 ? " was" : "s were", summary->speed);
	else
		html(out, "No worker was running.\n");
	print_cards(out, summary);
}

static void print_share(FILE *out, const char *label, uint64_t part, uint64_t whole)
{
	html(out, "<tr><td>%s", label);
	html_share(out, part, whole);
	html(out, "\n");
}

void print_rules(FILE *out, const struct counts *counts)
{
	const struct tally *tally = &counts->tally;

	html(out, "<h2 id=rules>Rules</h2>\n<p class=dim>Where the model cannot know the right "
		  "answer, a check is not judged, and a wrong answer would pass.\n"
		  "<div class=pair><div class=scroll><table>\n"
		  "<tr><th>Rule<th colspan=3>Checks that were judged\n");
	for (int rule = 0; rule < NR_RULES; rule++)
		print_share(out, rule_names[rule], tally->judged[rule],
			    tally->judged[rule] + tally->not_judged[rule]);
	html(out, "</table></div><div class=scroll><table>\n<tr><th>Depth<th colspan=3>Share\n");
	print_share(out, "Samples judged", tally->samples_judged, tally->samples);
	print_share(out, "Counter reads judged", tally->reads_judged, tally->reads);
	print_share(out, "Opens that succeed", tally->opens_succeeded, tally->opens);
	print_share(out, "Programs with records", tally->with_records, counts->runs);
	print_share(out, "\u2026 with judged samples", tally->with_judged_samples, counts->runs);
	print_share(out, "\u2026 with probes", tally->with_probes, counts->runs);
	html(out, "</table></div></div>\n");
}

static void print_fact(FILE *out, const char *label, const char *value)
{
	if (value)
		html(out, "<tr><th>%s<td>%s\n", label, value);
}

static void print_workers(FILE *out, const struct summary *summary)
{
	html(out, "<h3>Workers</h3>\n<div class=scroll><table>\n<tr><th>Name<th>Engine<th>State"
		  "<th class=n>Programs<th class=n>Inputs saved<th class=n>Imported"
		  "<th class=n>Deaths\n");
	for (size_t i = 0; i < summary->worker_count; i++) {
		const struct worker_stats *stats = &summary->workers[i];
		const struct counts *counts = &stats->counts;
		const char *work = stats->minimizing ? "minimizing" : "fuzzing";

		html(out,
		     "<tr><td>%s<td>%s<td>%s<td class=n>%'" PRIu64 "<td class=n>%'" PRIu64
		     "<td class=n>%'" PRIu64 "<td class=n>%'" PRIu64 "\n",
		     stats->name, stats->engine, stats->running ? work : "stopped", counts->runs,
		     counts->saved, counts->imported, counts->deaths);
	}
	html(out, "</table></div>\n");
}

void print_setup(FILE *out, const struct campaign *campaign, const struct summary *summary)
{
	const struct vm_options *guest = &campaign->guest;
	AUTO_FREE char *folder = realpath(campaign->path, NULL);

	html(out, "<h2 id=setup>Setup</h2>\n<table class=facts>\n");
	print_fact(out, "Folder", folder);
	print_fact(out, "Kernel", guest->kernel ?: "Debian's, from \"perfidy fetch\"");
	print_fact(out, "Image hash", campaign->kernel_hash);
	print_fact(out, "Arguments", guest->append);
	print_fact(out, "QEMU", guest->qemu);
	html(out, "<tr><th>Guest<td>--cpus %u --accel %s\n", guest->cpus ?: 1,
	     accel_words[guest->accel]);
	print_fact(out, "Written by", "perfidy " PERFIDY_VERSION);
	html(out, "</table>\n");
	print_workers(out, summary);
}
