/* The campaign's totals: headline figures, what the rules judged, and who did the work. */
#include <stdlib.h>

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

static void print_edges_card(FILE *out, const struct summary *summary)
{
	AUTO_FREE char *last = duration_text(summary->counts.last_edge);

	print_card(out, "", "Edges", summary->edges);
	if (summary->edges)
		html(out, "the last at %s", last);
	html(out, "</div>\n");
}

void print_cards(FILE *out, const struct summary *summary)
{
	const struct counts *counts = &summary->counts;
	AUTO_FREE char *age = duration_text(summary->seconds);
	size_t damaged = summary->findings.damaged;

	html(out, "<section class=cards>\n");
	print_card(out, summary->new_findings || damaged ? "new" : "", "New findings",
		   summary->new_findings);
	if (damaged)
		html(out, "%'zu damaged, ", damaged);
	html(out, "%'zu known, %'zu fixed</div>\n", summary->known_findings,
	     summary->fixed_findings);
	html(out, "<div>Time fuzzed<b>%s</b>over all starts</div>\n", age);
	print_edges_card(out, summary);
	print_card(out, "", "Programs", counts->runs);
	html(out, "%.0f a second</div>\n", per_second(counts->runs, summary));
	print_card(out, "", "System calls", counts->tally.syscalls);
	html(out, "%.0f a second</div>\n", per_second(counts->tally.syscalls, summary));
	print_card(out, "", "Corpus", summary->corpus);
	if (summary->unrun_inputs)
		html(out, "%'zu have not run on this kernel", summary->unrun_inputs);
	else
		html(out, "saved inputs");
	html(out, "</div>\n</section>\n");
}

static void print_share(FILE *out, const char *label, uint64_t part, uint64_t whole)
{
	html(out, "<tr><td>%s", label);
	html_share(out, part, whole, "none yet");
	html(out, "\n");
}

void print_rules(FILE *out, const struct counts *counts)
{
	const struct tally *tally = &counts->tally;

	html(out, "<h2 id=rules>Rules</h2>\n<p class=dim>A check is tight if it allows one value, "
		  "or a range of at most a tenth. "
		  "In the others, a wrong answer could pass.\n"
		  "<div class=pair><table>\n"
		  "<tr><th>Rule<th>Checks that were exact or tight\n");
	for (int rule = 0; rule < NR_RULES; rule++)
		print_share(out, rule_names[rule], tally->tight[rule],
			    tally->tight[rule] + tally->loose[rule]);
	html(out, "</table><table>\n<tr><th>Depth<th>Share\n");
	print_share(out, "Samples of a known hit", tally->samples_tight,
		    tally->samples_tight + tally->samples_loose);
	print_share(out, "Counter reads, exact or tight", tally->reads_tight,
		    tally->reads_tight + tally->reads_loose);
	print_share(out, "Opens that succeed", tally->opens_succeeded, tally->opens);
	print_share(out, "Programs with records", tally->with_records, counts->runs);
	print_share(out, "\u2026 with probes", tally->with_probes, counts->runs);
	html(out, "</table></div>\n");
}

/* A narrow window shows each cell's label beside it, in place of the headings. */
static void print_count(FILE *out, const char *label, uint64_t count)
{
	html(out, "<td class=n data-label=\"%s\">%'" PRIu64, label, count);
}

static void print_workers(FILE *out, const struct summary *summary)
{
	html(out, "<h3>Workers</h3>\n<table class=stacked>\n<tr><th>Name<th>Engine<th>State"
		  "<th class=n>Programs<th class=n>Inputs saved<th class=n>Imported"
		  "<th class=n>Deaths<th class=n>Harness faults\n");
	for (size_t i = 0; i < summary->worker_count; i++) {
		const struct worker_stats *stats = &summary->workers[i];
		const char *work = stats->minimizing ? "minimizing" : "fuzzing";

		html(out, "<tr><td>%s<td>%s<td>%s", stats->name, stats->engine,
		     stats->running ? work : "not running");
		print_count(out, "Programs", stats->counts.runs);
		print_count(out, "Inputs saved", stats->counts.saved);
		print_count(out, "Imported", stats->counts.imported);
		print_count(out, "Deaths", stats->counts.deaths);
		print_count(out, "Harness faults", stats->counts.harness_faults);
		html(out, "\n");
	}
	html(out, "</table>\n");
}

void print_setup(FILE *out, const struct campaign *campaign, const struct summary *summary)
{
	const struct vm_options *guest = &campaign->guest;
	AUTO_FREE char *folder = realpath(campaign->path, NULL);

	html(out, "<h2 id=setup>Setup</h2>\n<table class=facts>\n");
	html_fact(out, "Folder", folder);
	html_fact(out, "Kernel", guest->kernel ?: "Debian's, from \"perfidy fetch\"");
	html_fact(out, "Image hash", campaign->kernel_hash);
	html_fact(out, "Arguments", guest->append);
	html_fact(out, "QEMU", guest->qemu);
	html(out, "<tr><th>Guest<td>--cpus %u --accel %s\n", guest->cpus ?: 1,
	     accel_words[guest->accel]);
	html_fact(out, "Written by", "perfidy " PERFIDY_VERSION);
	html(out, "</table>\n");
	print_workers(out, summary);
	print_other_starts(out, summary);
}
