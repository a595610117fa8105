#include "fuzz/report/report.h"

#include "fuzz/report/sections.h"
#include "harness/base/log.h"

static void print_menu(FILE *out)
{
	html(out, "<nav><a href=#findings>Findings</a><a href=#progress>Progress</a>"
		  "<a href=#coverage>Coverage</a><a href=#rules>Rules</a>"
		  "<a href=#features>Features</a><a href=#setup>Setup</a></nav>\n");
}

/* The index comes last, so that it never links to a page that is not there yet. */
static int write_pages(struct site *site, const struct campaign *campaign,
		       const struct summary *summary, const struct reach *reach)
{
	AUTO_FREE char *title =
		xasprintf("%zu new on Linux %s", summary->new_findings, campaign->release);
	struct page page;
	int error;

	error = write_finding_pages(site, &summary->findings) ?: write_coverage_pages(site, reach);
	if (error)
		return error;
	page_begin(&page, title);
	print_headline(page.out, campaign, summary);
	print_menu(page.out);
	print_findings(page.out, summary);
	error = print_progress(page.out, campaign);
	print_coverage(page.out, reach);
	print_rules(page.out, &summary->counts);
	error = error ?: print_features(page.out, campaign);
	print_setup(page.out, campaign, summary);
	if (error) {
		page_discard(&page);
		return error;
	}
	return page_save(&page, site, INDEX_PAGE);
}

int report_write_with(const struct campaign *campaign, const char *vmlinux)
{
	struct summary summary = { 0 };
	struct site site = { 0 };
	struct reach reach;
	int error = reach_load(&reach, campaign);

	if (!error && vmlinux)
		error = reach_add_lines(&reach, campaign, vmlinux);
	else if (!error && campaign->guest.vmlinux)
		reach.unfit_vmlinux = reach_add_lines(&reach, campaign, campaign->guest.vmlinux);
	error = error ?: campaign_summary(campaign, &summary);
	error = error ?: site_open(&site, campaign);
	error = error ?: write_pages(&site, campaign, &summary, &reach);
	error = error ?: site_prune(&site);
	site_close(&site);
	summary_free(&summary);
	reach_free(&reach);
	return error;
}

int report_write(const char *folder)
{
	struct campaign *campaign = NULL;
	int error = campaign_open(folder, &campaign);

	error = error ?: report_write_with(campaign, NULL);
	campaign_close(campaign);
	return error;
}
