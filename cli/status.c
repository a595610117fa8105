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
	error = summary_check_damage(&summary);
	summary_free(&summary);
	return error;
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
		.about = "Show whether a campaign is running or how it ended, its speed, coverage\n"
			 "and findings, and how much of what its programs did was held to an exact "
			 "or tight value.\n"
			 "It may be running on any machine. The exit status is 2 if a finding is\n"
			 "damaged; sound ones do not change it.\n",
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
