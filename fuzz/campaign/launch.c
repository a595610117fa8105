#include "fuzz/campaign/launch.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz/campaign/name.h"
#include "fuzz/campaign/sweep.h"
#include "fuzz/campaign/worker.h"
#include "fuzz/generator/generator.h"
#include "harness/base/file.h"
#include "harness/base/log.h"

const char *const engine_names[ENGINE_COUNT] = {
	[ENGINE_LIBFUZZER] = "libfuzzer",
	[ENGINE_AFL] = "afl",
};

/* Nothing here is freed, as the process is about to be replaced. */
struct command_line {
	const char **words;
	size_t count;
};

#define ADD(line, ...) add_all(line, (const char *const[]){ __VA_ARGS__, NULL })

static void add_all(struct command_line *line, const char *const *words)
{
	while (*words)
		*ARRAY_APPEND(line->words, line->count) = *words++;
}

static void add_user_flags(struct command_line *line, const struct words *flags)
{
	for (size_t i = 0; i < flags->count; i++)
		ADD(line, flags->list[i]);
}

static int run(struct command_line *line, const char *remedy)
{
	*ARRAY_APPEND(line->words, line->count) = NULL;
	execvp(line->words[0], (char *const *)line->words);
	return log_error(ENOEXEC, "%s: %m; %s", line->words[0], remedy);
}

/* Both engines take 0 to mean "choose one". */
static unsigned int engine_seed(const struct slot *slot)
{
	return 1 + slot->seed % INT32_MAX;
}

static int launch_libfuzzer(const struct words *flags, const struct shared *shared,
			    unsigned int index)
{
	const struct slot *slot = &shared->slots[index];
	struct command_line line = { 0 };

	ADD(&line, runtime_path("perfidy-libfuzzer"), xasprintf("%u", index),
	    xasprintf("-seed=%u", engine_seed(slot)),
	    xasprintf("-max_len=%d", GENERATED_TEXT_LIMIT), "-len_control=0",
	    xasprintf("-artifact_prefix=%s/workers/%s/", shared->folder, slot->stats.name));
	/* A deeper chain would mutate programs whose coverage was hidden from it. */
	ADD(&line, "-mutate_depth=1");
	/* It searches its list of rare features for each feature of each run, so
	 * keep that short. */
	ADD(&line, "-entropic_feature_frequency_threshold=16");
	/* No clocks, so that a campaign repeats. */
	ADD(&line, "-reload=0", "-timeout=0", "-rss_limit_mb=0", "-report_slow_units=1000000",
	    "-purge_allocator_interval=-1", "-detect_leaks=0");
	/* A signal is a death for the supervisor to see, not a result of the input. */
	ADD(&line, "-handle_int=0", "-handle_term=0", "-handle_usr1=0", "-handle_usr2=0",
	    "-handle_segv=0", "-handle_bus=0", "-handle_abrt=0", "-handle_ill=0", "-handle_fpe=0",
	    "-handle_xfsz=0");
	add_user_flags(&line, flags);
	return run(&line, "build or install perfidy again");
}

static void set_afl_environment(void)
{
	static const char *const switches[] = {
		"AFL_CUSTOM_MUTATOR_ONLY",
		"AFL_DISABLE_TRIM",
		"AFL_FAST_CAL",
		"AFL_SKIP_BIN_CHECK",
		"AFL_NO_UI",
		"AFL_DEBUG_CHILD", /* or the proxy's errors would go to /dev/null */
		/* These spare the user sysctl changes and a free core. */
		"AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES",
		"AFL_SKIP_CPUFREQ",
		"AFL_NO_AFFINITY",
	};

	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		setenv(switches[i], "1", true);
	setenv("AFL_CUSTOM_MUTATOR_LIBRARY", runtime_path("perfidy-afl-mutator.so"), true);
	setenv("AFL_MAP_SIZE", xasprintf("%d", ENGINE_MAP_SIZE), true);
	/* It refuses to start under most values of these. */
	unsetenv("ASAN_OPTIONS");
	unsetenv("LSAN_OPTIONS");
	unsetenv("MSAN_OPTIONS");
}

static int launch_afl(const struct words *flags, const struct shared *shared, unsigned int index)
{
	const struct slot *slot = &shared->slots[index];
	const char *name = name_for_afl(slot->stats.name);
	const char *output = xasprintf("%s/%s", shared->folder, name);
	const char *start =
		xasprintf("%s/workers/%s/" AFL_START_FOLDER, shared->folder, slot->stats.name);
	struct command_line line = { 0 };
	int ends[2], error;

	if (file_exists(output) && !is_folder(start))
		return log_error(EEXIST, "%s: not made by perfidy, which needs that name; move it",
				 output);
	sweep_afl_folder(output);
	/* It needs one file to start from. The corpus reaches it through the mutator. */
	error = folder_make(start) ?: file_write(xasprintf("%s/empty", start), "\n", 1);
	if (error)
		return error;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ||
	    dup2(ends[0], AFL_MUTATOR_FD) < 0 || dup2(ends[1], AFL_PROXY_FD) < 0)
		return log_errno("a socket for AFL++");
	set_afl_environment();
	ADD(&line, "afl-fuzz", "-i", start, "-o", shared->folder, "-S", name, "-T", name);
	/* With a fixed seed it ignores run times, which say nothing of replayed coverage. */
	ADD(&line, "-s", xasprintf("%u", engine_seed(slot)));
	/* One of its runs may include minimizing a finding. The harness has its own limits. */
	ADD(&line, "-t", "86400000");
	add_user_flags(&line, flags);
	ADD(&line, "--", runtime_path("perfidy-afl"), xasprintf("%u", index));
	return run(&line, "install AFL++ (Debian: afl++), or use --engine libfuzzer");
}

int launch_engine(const struct fuzz_request *request, enum engine engine,
		  const struct shared *shared, unsigned int index)
{
	const struct words *flags = &request->engine_flags[engine];

	return engine == ENGINE_AFL ? launch_afl(flags, shared, index) :
				      launch_libfuzzer(flags, shared, index);
}
