#include "cli/command.h"
#include "cli/options.h"
#include "fuzz/campaign/display.h"

static int show(const struct campaign *campaign, bool json)
{
	struct summary summary;
	int error = campaign_summary(campaign, &summary);

	if (error)
		return error;
	if (json)
		output_json(summary_json(campaign, &summary));
	else
		print_summary(stdout, campaign, &summary, true);
	summary_free(&summary);
	return EXIT_CLEAN;
}

static int status_main(int argc, char **argv)
{
	bool json = false;
	const struct flag flags[] = {
		{ "json", .help = "print one JSON document", .boolean = &json },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "[--json] DIR",
		.about =
			"Show a campaign's speed, coverage and findings, and how much of what its\n"
			"programs did could be judged. It may be running, on any machine.\n"
			"Findings do not change the exit status.\n",
		.examples = "perfidy status campaign\n"
			    "perfidy status --json campaign | jq .edges\n",
		.flags = flags,
		.operand = "DIR",
		.min_operands = 1,
		.max_operands = 1,
	};
	struct campaign *campaign = NULL;
	struct operands folder;
	int result = options_parse(&usage, argc, argv, &folder);

	result = result ?: campaign_open(folder.list[0], &campaign);
	result = result ?: show(campaign, json);
	campaign_close(campaign);
	return result;
}

const struct command status_command = { "status", "show a campaign's progress", status_main };
