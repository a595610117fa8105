#include <inttypes.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options.h"
#include "fuzz/campaign/shared.h"
#include "fuzz/campaign/state.h"
#include "fuzz/check/tree.h"
#include "fuzz/check/verdict.h"
#include "triage/junit.h"
#include "triage/vmlinux.h"

#define DEFAULT_SECONDS 240

static const char *const flavors[] = { "fast", "debug", "pmu", NULL };
static const char *const accels[] = { "exact", NULL };

struct arguments {
	struct check_request given;
	struct guest_flags guest;
	const char *base, *base_vmlinux, *base_append, *junit;
	struct flag_strings seeds;
	uint64_t jobs;
	int flavor, accel;
	bool has_flavor, json;
};

static int parse_flags(struct arguments *args, int argc, char **argv)
{
	struct check_request *given = &args->given;
	struct guest_flags *guest = &args->guest;
	const struct flag flags[] = {
		{ "output", 'o', "DIR", "the check's folder: new, empty or to resume",
		  .string = &given->folder, .required = true },
		{ "base", 0, "OLD", "the kernel before the patch; with --tree, a git revision",
		  .string = &args->base },
		{ "kernel", 0, "NEW", "the kernel with it: bzImage, vmlinux or fetched release",
		  .string = &guest->options.kernel, .given = &guest->given.kernel },
		{ "tree", 0, "LINUX", "build both, from --base and from this working tree",
		  .string = &given->tree },
		{ "flavor", 0, "NAME", "of those builds: fast (the default), debug or pmu",
		  .choice = &args->flavor, .choices = flavors, .given = &args->has_flavor },
		{ "kconfig", 0, "FILE", "more options for those builds",
		  .string = &given->kconfig },
		{ "diff", 0, "FILE", "the patch, to aim at its lines; needs --vmlinux",
		  .string = &given->diff },
		{ "base-vmlinux", 0, "FILE", "OLD's debug information, for the removed lines",
		  .string = &args->base_vmlinux },
		{ "base-append", 0, "ARGS", "more arguments for OLD's command line",
		  .string = &args->base_append },
		{ "append", 0, "ARGS", "more arguments for NEW's command line",
		  .string = &guest->options.append, .given = &guest->given.append },
		{ "accept", 0, "FILE", "titles of intended changes (default: DIR/" ACCEPT_FILE ")",
		  .string = &given->accept },
		{ "time", 0, "TIME", "stop this long after the builds (default without --runs: 4m)",
		  .seconds = &given->seconds },
		{ "runs", 0, "N", "stop after this many programs", .number = &given->runs,
		  .min = 1 },
		{ "stop-on-finding", .help = "stop at the first regression or unaccepted change",
		  .boolean = &given->stop_on_finding },
		{ "jobs", 'j', "N", "programs to run at once (default: 1)", .number = &args->jobs,
		  .min = 1, .max = MAX_JOBS },
		{ "seed", 0, "N", "for all random choices (default: a random one)",
		  .number = &given->seed },
		{ "focus", 0, "A,B", "keep to these areas, such as uprobe,bpf",
		  .string = &given->focus },
		{ "seeds", 0, "DIR", "start from these programs, not the shipped ones; repeatable",
		  .strings = &args->seeds },
		{ "no-rules", .help = "only compare, so that every difference is a change",
		  .boolean = &given->no_rules },
		{ "json", .help = "print the verdict as JSON", .boolean = &args->json },
		{ "junit", 0, "FILE", "also write it as JUnit XML", .string = &args->junit },
		{ "accel", 0, "MODE", "only exact, as two free-running guests never agree",
		  .choice = &args->accel, .choices = accels },
		{ 0 },
	};
	const struct usage usage = {
		.synopsis = "-o DIR --base OLD --kernel NEW|--tree LINUX [FLAG...]",
		.about =
			"Give a verdict on a patch. Each program runs on both kernels, and what\n"
			"differs is listed as a regression, a change or a fix. DIR remembers the\n"
			"kernels' flags; --time and --runs count from each start. The exit status\n"
			"is 1 for a regression or an unaccepted change, and 125 if the check\n"
			"proved nothing, as when no changed line ran.\n",
		.examples = "perfidy check -o verdict --tree ~/linux --base HEAD~ --jobs 4\n"
			    "perfidy check -o verdict --base 6.12.43 --kernel 6.12.122 --time 10m\n"
			    "perfidy check -o verdict --base old/bzImage --kernel new/bzImage \\\n"
			    "  --diff my.patch --vmlinux new/vmlinux --junit verdict.xml\n",
		.flags = flags,
		.guest = guest,
	};

	return options_parse(&usage, argc, argv, NULL);
}

/* A kernel that is named anew takes nothing along that belonged to the remembered one. */
static void choose_kernels(const struct arguments *args, struct check_request *request)
{
	const struct check_request *given = &args->given;
	struct vm_options *old = &request->guests[SIDE_OLD], *new = &request->guests[SIDE_NEW];

	if (args->guest.given.kernel && request->tree)
		*old = (struct vm_options){ .append = old->append };
	if (args->guest.given.kernel)
		request->tree = request->revision = request->diff = NULL;
	request->tree = given->tree ?: request->tree;
	guest_flags_apply(&args->guest, new);
	if (args->base && request->tree) {
		request->revision = args->base;
	} else if (args->base) {
		old->kernel = args->base;
		old->vmlinux = NULL;
	}
	old->vmlinux = args->base_vmlinux ?: old->vmlinux;
	old->append = args->base_append ?: old->append;
	old->cpus = new->cpus;
	old->qemu = new->qemu;
	request->flavor = args->has_flavor ? flavors[args->flavor] : request->flavor;
	request->kconfig = given->kconfig ?: request->kconfig;
	request->diff = given->diff ?: request->diff;
	request->accept = given->accept ?: request->accept;
}

static int check_kernels(const struct arguments *args, const struct check_request *request)
{
	bool names_files = args->guest.given.kernel || args->guest.given.vmlinux ||
			   args->base_vmlinux || args->given.diff;
	struct vmlinux vmlinux;
	int error;

	if (request->tree && names_files)
		return log_error(EINVAL,
				 "--tree builds the kernels and takes the diff from git, so "
				 "it goes with no --kernel, --vmlinux or --diff");
	if (!request->tree && (args->has_flavor || args->given.kconfig))
		return log_error(EINVAL, "--flavor and --kconfig need --tree");
	if (!(request->tree ? request->revision : request->guests[SIDE_OLD].kernel))
		return log_error(EINVAL, "missing --base OLD; see \"perfidy help check\"");
	if (!request->tree && !request->guests[SIDE_NEW].kernel)
		return log_error(EINVAL, "missing --kernel NEW or --tree LINUX; see \"perfidy help "
					 "check\"");
	if (!args->base_vmlinux)
		return 0;
	error = vmlinux_open(&vmlinux, args->base_vmlinux);
	vmlinux_close(&vmlinux);
	return error;
}

/* A file that cannot be written does not cost the verdict, nor hide a finding. */
static int conclude(const struct arguments *args, const struct check_plan *plan,
		    const struct check_ending *ending)
{
	json_t *verdict = verdict_make(plan, ending);
	int status = (int)state_count(verdict, "status");
	int error =
		verdict_write_page(plan->request->folder, verdict, &plan->patch, &ending->totals);

	if (args->junit)
		error = verdict_write_junit(args->junit, verdict) ?: error;
	if (args->json)
		output_json(json_incref(verdict));
	else
		verdict_print(stdout, verdict, &plan->patch, &ending->totals);
	if (args->json && status == EXIT_UNTESTED)
		log_note("could not test: %s", state_string(verdict, "untested"));
	json_decref(verdict);
	return status == EXIT_FINDING ? status : error ?: status;
}

static int run(const struct arguments *args, struct check_record *record, struct check_plan *plan)
{
	const struct check_request *request = plan->request;
	double began = clock_seconds();
	struct check_ending ending;
	int result = plan_prepare(plan) ?: record_begin(record, plan);

	result = result ?: verdict_withdraw_page(request->folder);
	if (result)
		return result;
	print_safely(stderr, "%s %s against %s in %s: %u worker%s, --seed %" PRIu64 "%s%s\n",
		     record->before.counts.programs ? "Resuming the check of" : "Checking",
		     plan->kernels[SIDE_NEW].release, plan->kernels[SIDE_OLD].release,
		     request->folder, request->jobs, request->jobs == 1 ? "" : "s", request->seed,
		     plan->inexact ? "; inexact, so runs may not repeat: " : "",
		     plan->inexact ?: "");
	check_supervise(plan, record, began, &ending);
	result = conclude(args, plan, &ending);
	totals_free(&ending.totals);
	return result;
}

static int check(const struct arguments *args, struct check_record *record,
		 struct check_request *request)
{
	struct built_pair built = { 0 };
	struct check_plan plan;
	int result = plan_read(&plan, request);

	if (!result && record->earlier)
		result = verdict_withdraw_page(request->folder);
	if (!result && request->tree)
		result = tree_build(request, &built);
	result = result ?: run(args, record, &plan);
	plan_free(&plan);
	built_pair_free(&built);
	return result;
}

static int check_main(int argc, char **argv)
{
	struct arguments args = { .given.seed = arc4random(), .jobs = 1 };
	struct check_request request;
	struct check_record record;
	int result = parse_flags(&args, argc, argv);

	result = result ?: output_check(&junit_output, args.junit);
	result = result ?: output_check_folder(args.given.folder);
	if (result)
		return result;
	request = args.given;
	request.jobs = args.jobs;
	request.seeds = args.seeds.list;
	request.seed_count = args.seeds.count;
	request.seconds = request.seconds || request.runs ? request.seconds : DEFAULT_SECONDS;
	result = record_open(&record, &request);
	choose_kernels(&args, &request);
	result = result ?: check_kernels(&args, &request);
	result = result ?: check(&args, &record, &request);
	record_close(&record);
	return result;
}

const struct command check_command = { "check", "give a verdict on a patch", check_main };
