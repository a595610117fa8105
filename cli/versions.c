#include <stdlib.h>
#include <string.h>

#include "cli/archive.h"
#include "cli/command.h"
#include "cli/options.h"
#include "harness/base/json.h"
#include "triage/save.h"
#include "triage/sweep.h"

struct search {
	struct finding *finding;
	struct guest_flags guest;
	struct archive archive;
	struct flag_strings series;
	bool json;
};

static bool is_wanted(const struct search *search, const struct apt_package *package)
{
	for (size_t i = 0; i < search->series.count; i++) {
		if (archive_answers_to(&search->archive, package, search->series.list[i]))
			return true;
	}
	return !search->series.count && archive_release(package);
}

/* Debian 12 calls each 6.1.y "6.1.0-N", so only the package tells a finding's own version. */
static int list_versions(struct search *search, struct version **own)
{
	const struct apt *apt = &search->archive.apt;
	struct finding *finding = search->finding;
	const char *release = finding->guest.release;
	const struct apt_package *newest;
	int error = archive_open(&search->archive);

	for (size_t i = 0; !error && i < search->series.count; i++)
		error = archive_find_newest(&search->archive, search->series.list[i], &newest);
	if (error)
		return error;
	for (const struct apt_package *package = apt->packages;
	     package < apt->packages + apt->count; package++) {
		if (is_wanted(search, package) && !strstr(package->version, "~rc"))
			versions_add(&finding->versions, package->version);
		if (!strcmp(archive_release(package) ?: "", finding->guest.release))
			release = package->version;
	}
	*own = versions_add(&finding->versions, release);
	if (!*own)
		return log_error(EINVAL, "%s: its kernel, \"%s\", has no version", finding->path,
				 release);
	(*own)->result = VERSION_BAD;
	free(finding->own_version);
	finding->own_version = xstrdup((*own)->name);
	return 0;
}

static int replay_on(const struct search *search, const char *kernel, struct replay *replay)
{
	struct vm_options options = search->finding->guest.options;
	AUTO_FREE char *differs = NULL;
	struct harness *harness = NULL;
	int error;

	guest_flags_apply(&search->guest, &options);
	options.kernel = kernel;
	options.vmlinux = NULL;
	error = finding_open_guest(search->finding, &options, &harness, &differs) ?:
			example_check(finding_best(search->finding), harness, replay);
	harness_close(harness);
	return error;
}

/* A kernel that does not boot is passed over, but one that cannot be fetched ends the search. */
static int try_version(struct version *version, void *context)
{
	AUTO_FREE struct replay *replay = xzalloc(sizeof(*replay));
	struct search *search = context;
	AUTO_FREE char *kernel = archive_main_file(&search->archive, version->name);
	int error = archive_fetch(&search->archive, version->name);

	if (error)
		return error;
	if (replay_on(search, kernel, replay))
		replay->result = REPLAY_BLOCKED;
	version->result = replay->result == REPLAY_SHOWS ? VERSION_BAD :
			  replay->result == REPLAY_GONE	 ? VERSION_GOOD :
							   VERSION_UNTESTED;
	log_note("%s: %s%s%s", version->name, version_result_names[version->result],
		 *replay->obstacle ? ": " : "", replay->obstacle);
	return finding_save_versions(search->finding);
}

static json_t *edge_to_json(struct version_edge edge)
{
	return edge.good ? json_pack("{ss ss}", "good", edge.good->name, "bad", edge.bad->name) :
			   json_null();
}

static void print_result(const struct search *search, const struct version *own)
{
	const struct finding *finding = search->finding;
	const struct versions *versions = &finding->versions;
	struct version_edge start = versions_edge(versions, own, -1),
			    end = versions_edge(versions, own, 1);

	if (search->json) {
		output_json(json_pack("{so so so so}", "title", json_from_text(finding->title),
				      "versions", versions_to_json(versions), "appears",
				      edge_to_json(start), "goes", edge_to_json(end)));
		return;
	}
	print_safely(stdout, "%s\n", finding->title);
	for (const struct version *version = versions->list;
	     version < versions->list + versions->count; version++) {
		if (version->result)
			printf("  %-10s %s%s\n", version->name,
			       version_result_names[version->result],
			       version == own ? " (the finding's own kernel)" : "");
	}
	if (start.good)
		printf("It appears between %s and %s.\n", start.good->name, start.bad->name);
	else
		puts("No earlier kernel was found to be good.");
	if (end.good)
		printf("It goes between %s and %s.\n", end.bad->name, end.good->name);
	else
		puts("No later kernel was found to be good.");
}

static int run_search(struct search *search)
{
	struct versions *versions = &search->finding->versions;
	struct version *own;
	bool has_told = false;
	int error;

	if (finding_never_shows(search->finding))
		return log_error(ECANCELED, "%s: could not test: " NEVER_SHOWS,
				 search->finding->path);
	if (!search->finding->complete && !search->finding->known)
		log_note("it is not minimized, so old kernels may refuse steps that do not matter");
	for (size_t i = 0; i < versions->count; i++) {
		if (versions->list[i].result == VERSION_UNTESTED)
			versions->list[i].result = VERSION_UNTRIED;
	}
	error = list_versions(search, &own) ?: versions_search(versions, own, try_version, search);
	if (error)
		return error;
	print_result(search, own);
	for (const struct version *version = versions->list;
	     version < versions->list + versions->count; version++)
		has_told |= version != own &&
			    (version->result == VERSION_BAD || version->result == VERSION_GOOD);
	return has_told ? EXIT_CLEAN : log_error(ECANCELED, "could not test on any other kernel");
}

static int versions_main(int argc, char **argv)
{
	struct search search = { 0 };
	const struct flag flags[] = {
		{ "only", 0, "RELEASE", "try only this series or release; may be repeated",
		  .strings = &search.series },
		{ "json", .help = "print one JSON document", .boolean = &search.json },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "[FLAG...] FINDING",
		.about = "Replay a finding on Debian's released kernels, which it fetches, and "
			 "find the\n"
			 "neighbours between which it appears and goes. The finding's mail then "
			 "has them.\n"
			 "Exit with 0, or with 125 if no other kernel could test it.\n",
		.examples = "perfidy versions campaign/findings/count-1f0c52e7a9\n"
			    "perfidy versions FINDING --only 6.1 --only 6.12\n",
		.flags = flags,
		.guest = &search.guest,
		.operand = "FINDING",
		.min_operands = 1,
		.max_operands = 1,
	};
	struct operands operands;
	int result = options_parse(&usage, argc, argv, &operands);

	if (result)
		return result;
	if (search.guest.given.kernel || search.guest.given.vmlinux)
		return log_error(
			EINVAL,
			"the kernels are Debian's; \"perfidy replay --kernel\" tries another");
	if (!names_finding(operands.list[0]) && ends_with(operands.list[0], PROGRAM_SUFFIX))
		return log_error(
			EINVAL,
			"%s: not a finding; \"perfidy minimize --save\" makes one of a program",
			operands.list[0]);
	result = finding_load(operands.list[0], &search.finding);
	if (result)
		return result;
	archive_init(&search.archive, false);
	result = run_search(&search);
	archive_close(&search.archive);
	finding_free(search.finding);
	return result;
}

const struct command versions_command = { "versions",
					  "find the releases in which a finding appears and goes",
					  versions_main };
