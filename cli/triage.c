#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "fuzz/campaign/campaign.h"
#include "harness/base/file.h"
#include "harness/base/json.h"
#include "triage/finding.h"
#include "triage/gaps.h"
#include "triage/junit.h"
#include "triage/listing.h"

struct request {
	bool json, full;
	const char *junit, *vmlinux;
	struct operands inputs;
};

/* An empty list of findings is a pass only if programs have run, on the kernel that it names. */
static int check_tested(const char *path, bool has_findings)
{
	struct campaign *campaign = NULL;
	struct summary summary;
	const struct start *last;
	int error;

	if (!is_campaign(path))
		return has_findings ?
			       0 :
			       log_error(ENODATA, "%s: holds no campaign and no finding", path);
	error = campaign_open(path, &campaign) ?: campaign_summary(campaign, &summary);
	campaign_close(campaign);
	if (error)
		return error;
	last = summary.current;
	if (last && last->state == START_DIED)
		log_note("%s: the campaign died: %s", path, last->reason);
	if ((!summary.counts.runs && !has_findings) ||
	    (last && !last->runs && summary.unrun_inputs == summary.corpus))
		error = log_error(ENODATA, "%s: the campaign has run no program on its kernel",
				  path);
	summary_free(&summary);
	return error;
}

static int add_campaign(struct listing *listing, const char *path)
{
	size_t before = json_array_size(listing->rows);

	return listing_add_campaign(listing, path) ?:
		       check_tested(path, json_array_size(listing->rows) > before);
}

static int add_input(struct listing *listing, struct log_findings *logs, const char *path)
{
	AUTO_FREE char *store = xasprintf("%s/findings", path);

	if (strcmp(path, "-") && is_finding(path) && strcmp(basename(path), FINDING_CONSOLE))
		return listing_add_finding(listing, path);
	if (!is_folder(path))
		return log_findings_read(logs, path);
	if (is_campaign(path) || is_folder(store))
		return add_campaign(listing, path);
	return log_error(
		EINVAL, "%s: neither a campaign nor a finding; to read logs, name the files", path);
}

/* For JUnit, where it is an error. */
static json_t *unread_row(const char *path, bool untested)
{
	return json_pack("{ss ss so si sb sb}", "title",
			 untested ? "untested input" : "unread input", "rule", "damaged", "path",
			 json_from_text(path), "count", 1, "damaged", true, "untested", untested);
}

/* An input that cannot be read does not hide the findings of the others. */
static int gather(const struct request *request, struct listing *listing, json_t *unread)
{
	struct log_findings logs = { 0 };
	int error = request->vmlinux ? symbolizer_open(request->vmlinux, &listing->symbolizer) : 0;

	for (size_t i = 0; !error && i < request->inputs.count; i++) {
		const char *path = request->inputs.list[i];
		int failure = add_input(listing, &logs, path);

		if (failure)
			json_array_append_new(unread, unread_row(path, failure == -ENODATA));
	}
	error = error ?: listing_add_logs(listing, &logs);
	log_findings_free(&logs);
	symbolizer_close(listing->symbolizer);
	return error;
}

static const char *text_of(const json_t *row, const char *key)
{
	return json_string_value(json_object_get(row, key));
}

static bool is_set(const json_t *row, const char *key)
{
	return json_is_true(json_object_get(row, key));
}

static void print_row(const json_t *row, bool full)
{
	const json_t *line = json_object_get(row, "line");

	print_safely(stdout, "%6" JSON_INTEGER_FORMAT "  %s\n        %s",
		     json_integer_value(json_object_get(row, "count")), text_of(row, "title"),
		     text_of(row, "path"));
	if (line)
		printf(":%" JSON_INTEGER_FORMAT, json_integer_value(line));
	printf("%s%s%s%s\n", is_set(row, "known") ? " (known)" : "",
	       is_set(row, "fixed") ? " (gone on the latest kernel)" : "",
	       is_set(row, "truncated") ? " (truncated)" : "",
	       is_set(row, "memory_safety") ? " (memory safety)" : "");
	if (is_set(row, "pmu_model"))
		puts("        on " PMU_MODEL_WORDS);
	if (text_of(row, "inexact"))
		print_safely(stdout, "        not exact: %s\n", text_of(row, "inexact"));
	if (full && text_of(row, "report"))
		print_safely(stdout, "\n%s\n", text_of(row, "report"));
}

static size_t count_set(const json_t *rows, const char *key)
{
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(rows); i++)
		count += is_set(json_array_get(rows, i), key);
	return count;
}

static void print_rows(const struct request *request, const json_t *rows)
{
	size_t count = json_array_size(rows), known = count_set(rows, "known");

	if (!count) {
		puts(is_folder(request->inputs.list[0]) ? "No findings." :
							  "No kernel report found.");
		return;
	}
	puts(" COUNT  TITLE");
	for (size_t i = 0; i < count; i++)
		print_row(json_array_get(rows, i), request->full || request->vmlinux);
	printf("\n%zu distinct finding%s", count, count == 1 ? "" : "s");
	if (known)
		printf(", %zu known", known);
	puts(".");
	if (count_set(rows, "memory_safety"))
		puts("A memory-safety finding may be a security bug. Before you post it, read the\n"
		     "kernel's Documentation/process/security-bugs.rst.");
}

static int show(const struct request *request, json_t *rows, json_t *unread)
{
	int error = json_array_size(unread) > count_set(unread, "untested") ? -EINVAL : 0;

	/* An empty list would say that there is nothing to find. */
	if (!json_array_size(unread) || json_array_size(rows) || (request->json && !error)) {
		if (request->json)
			output_json(json_incref(rows));
		else
			print_rows(request, rows);
	}
	if (request->junit) {
		json_t *cases = json_copy(rows);

		json_array_extend(cases, unread);
		error = junit_write(request->junit, cases) ?: error;
		json_decref(cases);
	}
	return error;
}

static int triage(const struct request *request)
{
	json_t *rows = json_array(), *unread = json_array();
	struct listing listing = { .rows = rows };
	int result = gather(request, &listing, unread);

	result = result ?: show(request, rows, unread);
	if (!result && listing.damaged)
		result =
			log_error(EINVAL, "%zu of the findings could not be read", listing.damaged);
	if (!result)
		result = exit_status_for(count_set(rows, "known") < json_array_size(rows),
					 !json_array_size(unread));
	json_decref(unread);
	json_decref(rows);
	return result;
}

static int triage_main(int argc, char **argv)
{
	struct request request = { 0 };
	const struct flag flags[] = {
		{ "full", .help = "show each finding's whole report", .boolean = &request.full },
		{ "vmlinux", 0, "FILE", "add files, lines and inlined callers; implies --full",
		  .string = &request.vmlinux },
		{ "json", .help = "print one JSON document", .boolean = &request.json },
		{ "junit", 0, "FILE", "also write the findings as JUnit XML",
		  .string = &request.junit },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "[FLAG...] [DIR|FINDING|LOG]...",
		.about =
			"List the distinct findings of a campaign, or of any kernel log: a serial\n"
			"capture, dmesg, /dev/kmsg, a system log or a mail. With \"-\" or no "
			"argument,\n"
			"read standard input. Exit with 1 if a finding is not a known defect.\n",
		.examples = "perfidy triage campaign\n"
			    "perfidy triage campaign --junit findings.xml\n"
			    "dmesg | perfidy triage\n"
			    "perfidy triage --vmlinux vmlinux serial.log\n",
		.flags = flags,
		.max_operands = ANY_NUMBER,
	};
	char *standard_input = "-";
	int error = options_parse(&usage, argc, argv, &request.inputs);

	error = error ?: output_check(&junit_output, request.junit);
	if (error)
		return error;
	if (!request.inputs.count) {
		request.inputs = (struct operands){ &standard_input, 1 };
		if (isatty(STDIN_FILENO))
			log_note("reading a log from the terminal; end it with Ctrl-D");
	}
	return triage(&request);
}

const struct command triage_command = {
	.name = "triage",
	.summary = "list the distinct findings of a campaign or of any kernel log",
	.main = triage_main,
};
