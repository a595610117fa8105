#include "harness/vm/coverage.h"

#include <fnmatch.h>
#include <string.h>

#include "harness/base/log.h"
#include "harness/base/rng.h"

/*
 * A stock kernel does not say which file a function came from. But one file's functions are
 * neighbours, so the names below mark the files, and short gaps between them are filled.
 */
#define LONGEST_GAP 24 /* functions */

/* Leading underscores do not count. */
/* clang-format off */
static const char *const watched_names[] = {
	/* kernel/events and its architecture half */
	"perf_*", "*sys_perf_event_open", "*swevent*", "*callchain*", "*hw_breakpoint*", "??code_dr7",
	"rb_free_aux", "x86_pmu_*", "intel_pmu_*",
	/* probes */
	"*uprobe*", "*uretprobe*", "*xol_*", "*kprobe*", "*kretprobe*", "*rethook_*", "*optprobe*",
	"synthesize_rel*", "*_optimized_instructions", "setup_detour_execution",
	"trace_probe_*", "traceprobe_*", "print_type_*",
	/* event filters */
	"regex_match_*", "filter_match_preds", "filter_parse_regex", "predicate_parse", "parse_pred",
	"*_event_filter", "ftrace_profile_*",
	/* BPF tracing */
	"trace_call_bpf", "bpf_*perf_event*", "bpf_probe_*", "bpf_get_attach_cookie*",
	"bpf_get_current_task*", "bpf_send_signal*", "bpf_trace_run*", "*_prog_is_valid_access",
	"bpf_get_stack*",
	/* unwinders */
	"unwind_*", "orc_find",
};

/* What is watched decides a run's digest, so these are left out for the guests of older findings. */
static const char *const late_names[] = {
	"*fprobe*", "*eprobe*", "fentry_*_func", "fexit_*_func", "int3_update*",
};

static const char *const unwatched_names[] = {
	"SC[TK]_*", "*_text_start", "*_text_end", "traceiter_*", "probestub_*", "bpf_lsm_*",
	"trace_event_*", "trace_raw_*", "bpf_trace_[!r]*",
	/* There is one of these for every tracepoint, all over the kernel. */
	"perf_trace_*",
};
/* clang-format on */

static bool matches(const char *name, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *pattern = patterns[i];

		/* A kernel has 100,000 names, and fnmatch() is slow. */
		if (!strchr("*?", *pattern) && *pattern != *name)
			continue;
		if (*pattern == '*' &&
		    !memmem(name, strlen(name), pattern + 1, strcspn(pattern + 1, "*?[")))
			continue;
		if (!fnmatch(pattern, name, 0))
			return true;
	}
	return false;
}

static bool is_watched(const char *name, bool is_late)
{
	name += strspn(name, "_");
	return (matches(name, watched_names, ARRAY_SIZE(watched_names)) ||
		(is_late && matches(name, late_names, ARRAY_SIZE(late_names)))) &&
	       !matches(name, unwatched_names, ARRAY_SIZE(unwatched_names));
}

/* @symbol must not be the final one. */
static bool has_mark(const struct plugin_shared *shared, const struct symbol *symbol)
{
	return marks_below(shared, symbol->address) < marks_below(shared, symbol[1].address);
}

/* Adds the functions from @first to @last, which must not be the final symbol. */
static bool add_range(struct plugin_shared *shared, const struct symbol *first,
		      const struct symbol *last)
{
	struct text_range *range = &shared->ranges[shared->range_count];
	uint32_t place = shared->range_count ? range[-1].place + range[-1].size : 0;
	uint64_t size = last[1].address - first->address;

	if (shared->range_count == RANGE_LIMIT || size >= NO_PLACE - 1 - place)
		return false;
	*range = (struct text_range){ first->address, size, place };
	shared->range_count++;
	for (const struct symbol *symbol = first; symbol <= last; symbol++) {
		uint32_t start = place + (symbol->address - first->address);

		shared->function_starts[start / 8] |= BIT(start % 8);
	}
	return true;
}

void coverage_choose(struct plugin_shared *shared, const struct symbols *symbols, bool is_late)
{
	/* Init code, which is gone by now, lies beyond this. */
	uint64_t end = symbols_address(symbols, "_etext") ?: UINT64_MAX;
	const struct symbol *first = NULL, *last = NULL;
	bool fits = true;

	for (size_t i = 0; i + 1 < symbols->count && symbols->list[i].address < end; i++) {
		const struct symbol *symbol = &symbols->list[i];

		if (!is_watched(symbol->name, is_late) && !has_mark(shared, symbol))
			continue;
		if (first && symbol - last > LONGEST_GAP) {
			fits &= add_range(shared, first, last);
			first = NULL;
		}
		first = first ?: symbol;
		last = symbol;
	}
	if (first)
		fits &= add_range(shared, first, last);
	if (!fits)
		log_note("this kernel has more perf and probe code than coverage can watch");
}

void coverage_choose_locks(struct plugin_shared *shared, const struct symbols *symbols)
{
	/* Which of these does the work depends on the kernel's lock debugging. */
	static const struct {
		const char *name;
		uint32_t place;
	} functions[] = {
		{ "_raw_spin_lock", PLACE_LOCK },
		{ "_raw_spin_lock_irq", PLACE_LOCK },
		{ "_raw_spin_lock_irqsave", PLACE_LOCK },
		{ "do_raw_spin_lock", PLACE_LOCK },
		{ "mutex_lock", PLACE_LOCK },
		{ "mutex_lock_interruptible", PLACE_LOCK },
		{ "mutex_lock_killable", PLACE_LOCK },
		{ "mutex_lock_nested", PLACE_LOCK },
		{ "_mutex_lock_killable", PLACE_LOCK },
		{ "mutex_lock_interruptible_nested", PLACE_LOCK },
		{ "__mutex_trylock_common", PLACE_LOCK },
		{ "down_write", PLACE_LOCK },
		{ "down_write_killable", PLACE_LOCK },
		{ "down_read", PLACE_SHARED_LOCK },
		{ "down_read_killable", PLACE_SHARED_LOCK },
		{ "mutex_trylock", PLACE_SHARED_LOCK },
		{ "_raw_spin_unlock", PLACE_UNLOCK },
		{ "_raw_spin_unlock_irq", PLACE_UNLOCK },
		{ "_raw_spin_unlock_irqrestore", PLACE_UNLOCK },
		{ "do_raw_spin_unlock", PLACE_UNLOCK },
		{ "mutex_unlock", PLACE_UNLOCK },
		{ "__mutex_unlock_slowpath", PLACE_UNLOCK },
		{ "up_write", PLACE_UNLOCK },
		{ "downgrade_write", PLACE_UNLOCK },
	};

	_Static_assert(ARRAY_SIZE(functions) <= LOCK_LIMIT, "too many lock functions");
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		shared->locks[i] = (struct text_range){ symbols_address(symbols, functions[i].name),
							symbols_size(symbols, functions[i].name),
							functions[i].place };
	shared->lock_count = ARRAY_SIZE(functions);
}

void coverage_choose_landmarks(struct plugin_shared *shared, const struct symbols *symbols)
{
	static const char *const names[NR_LANDMARKS] = {
		[LANDMARK_TIMER_INTERRUPT] = "hrtimer_interrupt",
		[LANDMARK_TIMER_PASS] = "__hrtimer_run_queues",
		[LANDMARK_IPI] = "__sysvec_call_function_single",
		[LANDMARK_INTERRUPT_EXIT] = "irq_exit_rcu",
	};

	for (size_t i = 0; i < NR_LANDMARKS; i++)
		shared->landmarks[i] = symbols_address(symbols, names[i]);
}

void coverage_add_sites(struct plugin_shared *shared, const struct link *link)
{
	const volatile struct link *untrusted = link;
	uint32_t count = untrusted->site_count;

	for (uint32_t i = 0; i < MIN(count, LINK_SITE_LIMIT); i++) {
		uint32_t place = place_of(shared, LINK_SITE_BASE + untrusted->sites[i].offset);

		if (place != NO_PLACE)
			count_edge(shared, place, (uint16_t)(untrusted->sites[i].count - 1) + 1);
	}
}

size_t coverage_take(struct plugin_shared *shared, uint32_t *edges, uint64_t *hash)
{
	size_t count = MIN(shared->edge_count, VM_EDGE_LIMIT);

	*hash = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t edge = shared->edges[i] % VM_EDGE_LIMIT;

		edges[i] = edge;
		*hash += rng_next(&(struct rng){ (uint64_t)edge << 32 | shared->hits[edge] });
		shared->hits[edge] = 0;
	}
	shared->edge_count = 0;
	return count;
}

uint64_t coverage_address(const struct plugin_shared *shared, uint32_t edge)
{
	for (uint32_t i = 0; i < shared->range_count; i++) {
		const struct text_range *range = &shared->ranges[i];

		if (edge - range->place < range->size)
			return range->start + (edge - range->place);
	}
	return 0;
}
