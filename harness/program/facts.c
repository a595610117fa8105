#include "harness/program/facts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/program/attr.h"
#include "harness/program/insn_kinds.h"
#include "harness/program/wire.h"

#define USUAL_NAP_NS 4000
#define UNMEASURED_SLOWDOWN 16
#define MOST_SLOWDOWN 64

const struct feature_info features[FEATURE_COUNT] = {
	[FEATURE_PERF] = { "perf", "perf events", "CONFIG_PERF_EVENTS" },
	[FEATURE_BREAKPOINT] = { "breakpoint", "breakpoints", "CONFIG_HAVE_HW_BREAKPOINT" },
	[FEATURE_TRACEPOINT] = { "tracepoint", "tracepoints", "CONFIG_EVENT_TRACING" },
	[FEATURE_SYSCALLS] = { "syscalls", "syscall tracepoints", "CONFIG_FTRACE_SYSCALLS" },
	[FEATURE_UPROBE] = { "uprobe", "uprobes", "CONFIG_UPROBE_EVENTS" },
	[FEATURE_KPROBE] = { "kprobe", "kprobes", "CONFIG_KPROBE_EVENTS" },
	[FEATURE_OPTPROBE] = { "optprobe", "optimized kprobes", "CONFIG_OPTPROBES" },
	[FEATURE_BPF] = { "bpf", "BPF tracing programs", "CONFIG_BPF_SYSCALL, CONFIG_BPF_EVENTS" },
	[FEATURE_SLEEPABLE] = { "sleepable", "sleepable uprobe programs", "Linux 6.0 or later" },
	[FEATURE_UPROBE_MULTI] = { "uprobe_multi", "multi-uprobe links", "Linux 6.6 or later" },
	[FEATURE_KPROBE_MULTI] = { "kprobe_multi", "multi-kprobe links", "CONFIG_FPROBE" },
	[FEATURE_SAMPLE_DATA] = { "sample_data", "BPF reads of perf_sample_data",
				  "Linux 6.2 or later with CONFIG_DEBUG_INFO_BTF" },
	[FEATURE_CGROUP] = { "cgroup", "cgroup events", "CONFIG_CGROUP_PERF" },
	[FEATURE_NAMESPACES] = { "namespaces", "namespaces", "CONFIG_UTS_NS, CONFIG_PID_NS" },
	[FEATURE_SECCOMP] = { "seccomp", "seccomp filters", "CONFIG_SECCOMP_FILTER" },
	[FEATURE_FAIL_NTH] = { "fail_nth", "allocation failures",
			       "CONFIG_FAILSLAB, CONFIG_FAULT_INJECTION_DEBUG_FS" },
	[FEATURE_SMP] = { "smp", "a second CPU", "--cpus 2" },
	[FEATURE_HOTPLUG] = { "hotplug", "CPU hotplug", "--cpus 2 and CONFIG_HOTPLUG_CPU" },
	[FEATURE_HARDWARE] = { "hardware", "a hardware PMU",
			       "a kernel of the pmu flavour, or --accel kvm on a host that has "
			       "one" },
	[FEATURE_PERF_LINK] = { .name = "perf_link",
				.description = "BPF links to events, with cookies",
				.remedy = "Linux 5.15 or later" },
	[FEATURE_DEFERRED] = { "deferred", "deferred callchains", "Linux 6.19 or later" },
	[FEATURE_OPTIMIZED_UPROBE] = { "uprobe_opt", "optimized uprobes", "Linux 6.18 or later" },
	[FEATURE_KPROBE_SESSION] = { "ksession", "kprobe sessions",
				     "Linux 6.10 or later with CONFIG_FPROBE" },
	[FEATURE_UPROBE_SESSION] = { "usession", "uprobe sessions", "Linux 6.13 or later" },
	[FEATURE_SESSION_KFUNCS] = { "session_data", "the cookies of sessions",
				     "Linux 6.10 or later with CONFIG_DEBUG_INFO_BTF" },
	[FEATURE_FPROBE] = { "fprobe", "fprobes and tracepoint probes", "CONFIG_FPROBE_EVENTS" },
	[FEATURE_EPROBE] = { "eprobe", "event probes",
			     "Linux 5.15 or later, CONFIG_EPROBE_EVENTS" },
	[FEATURE_I386] = { "i386", "32-bit processes", "CONFIG_IA32_EMULATION" },
	[FEATURE_OVERLAY] = { "overlay", "overlayfs", "CONFIG_OVERLAY_FS, built in" },
};

static const char *const probe_names[PROBE_COUNT] = {
	[PROBE_OPEN_FLAGS] = "open_flags",
	[PROBE_ATTR_WORDS] = "attr_words",
	[PROBE_ATTR_FLAGS] = "attr_flags",
	[PROBE_SAMPLE_TYPE] = "sample_type",
	[PROBE_READ_FORMAT] = "read_format",
	[PROBE_ATTR_GAPS] = "attr_gaps",
	[PROBE_SOFTWARE] = "software",
	[PROBE_CGROUP_SWITCHES] = "cgroup_switches",
	[PROBE_INHERITED_READ] = "inherited_read",
	[PROBE_OUTPUT_IS_BUSY] = "output_is_busy",
};

static int compare_sources(const void *a, const void *b)
{
	return strcmp(((const struct named_source *)a)->name,
		      ((const struct named_source *)b)->name);
}

const struct named_source *source_find(const struct source_list *list, const char *name)
{
	const struct named_source key = { name };

	if (!list->count)
		return NULL;
	return bsearch(&key, list->items, list->count, sizeof(key), compare_sources);
}

const struct named_source *source_with_id(const struct source_list *list, uint64_t id)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i].id == id)
			return &list->items[i];
	}
	return NULL;
}

const struct named_source *tracepoint_called(const struct facts *facts, const char *event)
{
	for (size_t i = 0; i < facts->tracepoints.count; i++) {
		const char *colon = strchr(facts->tracepoints.items[i].name, ':');

		if (colon && !strcmp(colon + 1, event))
			return &facts->tracepoints.items[i];
	}
	return NULL;
}

bool tracepoint_has_id(const struct facts *facts, const char *tracepoint, uint64_t id)
{
	const struct named_source *found = source_find(&facts->tracepoints, tracepoint);

	return found && found->id == id;
}

/* "ID NAME FIELD..." */
static void add_source(struct source_list *list, char *rest)
{
	uint32_t id = strtoul(strsep(&rest, " "), NULL, 10);
	const char *name = strsep(&rest, " ");

	if (name && strlen(name) < MAX_TEXT)
		*ARRAY_APPEND(list->items, list->count) =
			(struct named_source){ name, id, rest ?: "" };
}

/* "NAME VALUE" */
static void add_answer(struct facts *facts, char *rest)
{
	const char *name = strsep(&rest, " ");

	for (int i = PROBE_NONE + 1; i < PROBE_COUNT && rest; i++) {
		if (!strcmp(name, probe_names[i]))
			facts->answers[i] =
				(struct probe_answer){ .given = true,
						       .value = strtoull(rest, NULL, 0) };
	}
}

unsigned int release_version(const char *release)
{
	char *rest;
	unsigned int major = strtoul(release, &rest, 10) % 1000;

	return KERNEL_VERSION(major, *rest == '.' ? strtoul(rest + 1, NULL, 10) % 1000 : 0);
}

static char *take_numbers(char *text, uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		numbers[i] = strtoull(text, &text, 10);
	return text;
}

/* "KIND OFFSET IS_STRAIGHT FUNCTION" */
static void add_insn(struct facts *facts, char *rest)
{
	uint64_t numbers[3];

	rest = take_numbers(rest, numbers, ARRAY_SIZE(numbers));
	*ARRAY_APPEND(facts->insns, facts->insn_count) =
		(struct insn_site){ .function = rest + strspn(rest, " "),
				    .kind = numbers[0] % INSN_KIND_COUNT,
				    .offset = numbers[1] % GUEST_PAGE,
				    .is_straight = numbers[2] };
}

static void parse_line(struct facts *facts, const char *key, char *rest)
{
	if (!strcmp(key, "release")) {
		snprintf(facts->release, sizeof(facts->release), "%s", rest);
		facts->version = release_version(rest);
	} else if (!strcmp(key, "operations")) {
		facts->op_count = (int)MIN(strtoul(rest, NULL, 10), OP_COUNT);
	} else if (!strcmp(key, "feature")) {
		for (int i = 0; i < FEATURE_COUNT; i++)
			facts->has[i] |= !strcmp(rest, features[i].name);
	} else if (!strcmp(key, "probe")) {
		add_answer(facts, rest);
	} else if (!strcmp(key, "cgroups")) {
		take_numbers(rest, facts->cgroup_ids, MAX_CGROUPS);
	} else if (!strcmp(key, "nap")) {
		facts->nap_ns = MIN(strtoull(rest, NULL, 10), UINT32_MAX);
	} else if (!strcmp(key, "tick")) {
		facts->tick_ns = MIN(strtoull(rest, NULL, 10), UINT32_MAX);
	} else if (!strcmp(key, "skid")) {
		facts->pmu_skid = MIN(strtoul(rest, NULL, 10), UINT16_MAX);
	} else if (!strcmp(key, "bpf_insns")) {
		facts->bpf_insns = MIN(strtoul(rest, NULL, 10), UINT16_MAX);
	} else if (!strcmp(key, "target")) {
		take_numbers(rest, facts->target_inode, ARRAY_SIZE(facts->target_inode));
	} else if (!strcmp(key, "overlay")) {
		take_numbers(rest, facts->overlay_inode, ARRAY_SIZE(facts->overlay_inode));
	} else if (!strcmp(key, "session_kfuncs")) {
		facts->is_return_kfunc = strtoul(rest, &rest, 10);
		facts->cookie_kfunc = strtoul(rest, &rest, 10);
	} else if (!strcmp(key, "insn")) {
		add_insn(facts, rest);
	} else if (!strcmp(key, "namespaces")) {
		for (int i = 0; i < NR_NAMESPACES; i++)
			rest = take_numbers(rest, facts->namespaces[i], 2);
	} else if (!strcmp(key, "build_id")) {
		take_numbers(rest, facts->build_id, BUILD_ID_WORDS);
	} else if (!strcmp(key, "btf")) {
		facts->cast_kfunc = strtoul(rest, &rest, 10);
		facts->data_ip_offset = strtoul(rest, &rest, 10);
		facts->data_addr_offset = strtoul(rest, &rest, 10);
	} else if (!strcmp(key, "pmu")) {
		add_source(&facts->pmus, rest);
	} else if (!strcmp(key, "tracepoint")) {
		add_source(&facts->tracepoints, rest);
	} else if (!strcmp(key, "layout")) {
		add_source(&facts->layouts, rest);
	}
}

static void sort_sources(struct source_list *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_sources);
}

static bool has_function(const struct facts *facts, const char *name)
{
	return symbols_address(&facts->symbols, name);
}

/* These need a late guest too. */
static void find_late_features(struct facts *facts)
{
	const struct event_attr deferred = { .defer_callchain = 1 };
	bool *has = facts->has;

	has[FEATURE_DEFERRED] =
		facts->answers[PROBE_ATTR_FLAGS].value & attr_flag_bits(&deferred) &&
		has_function(facts, "unwind_deferred_request");
	has[FEATURE_OPTIMIZED_UPROBE] =
		has_function(facts, "__x64_sys_uprobe") && has[FEATURE_UPROBE];
	has[FEATURE_KPROBE_SESSION] =
		has[FEATURE_KPROBE_MULTI] && facts->version >= KERNEL_VERSION(6, 10);
	has[FEATURE_UPROBE_SESSION] =
		has[FEATURE_UPROBE_MULTI] && facts->version >= KERNEL_VERSION(6, 13);
	has[FEATURE_SESSION_KFUNCS] = facts->cookie_kfunc;
	has[FEATURE_FPROBE] = has_function(facts, "fentry_dispatcher");
	has[FEATURE_EPROBE] = has_function(facts, "eprobe_register");
	has[FEATURE_I386] = has_function(facts, "__ia32_compat_sys_execve");
	has[FEATURE_OVERLAY] = facts->overlay_inode[2];
}

struct facts *facts_parse(const char *text, const char *kallsyms)
{
	struct facts *facts = xzalloc(sizeof(*facts));
	char *lines = facts->storage = xstrdup(text);

	facts->op_count = WIRE_FIRST_OP_COUNT;
	for (char *line; (line = strsep(&lines, "\n"));) {
		const char *key = strsep(&line, " ");

		if (line)
			parse_line(facts, key, line);
	}
	sort_sources(&facts->pmus);
	sort_sources(&facts->tracepoints);
	symbols_parse(&facts->symbols, kallsyms);
	facts->cpus = facts->has[FEATURE_SMP] ? 2 : 1;
	facts->emulated = facts->is_exact = true;
	facts->accounts_irq_time = symbols_address(&facts->symbols, "irqtime_account_irq");
	facts->has_ftrace = symbols_address(&facts->symbols, "kprobe_ftrace_handler");
	facts->body_offset = (symbols_address(&facts->symbols, "ibt_save") ? ENDBR_SIZE : 0) +
			     (facts->has_ftrace ? CALL_SIZE : 0);
	facts->is_checked = symbols_address(&facts->symbols, "kasan_report") ||
			    symbols_address(&facts->symbols, "lock_acquire");
	facts->has[FEATURE_BREAKPOINT] = source_find(&facts->pmus, "breakpoint");
	facts->has[FEATURE_UPROBE] = source_find(&facts->pmus, "uprobe");
	facts->has[FEATURE_KPROBE] = source_find(&facts->pmus, "kprobe");
	facts->has[FEATURE_HARDWARE] =
		source_find(&facts->pmus, "cpu") || source_find(&facts->pmus, "cpu_core");
	facts->has_pmu_model = symbols_address(&facts->symbols, "pmu_model_nmi");
	facts->has[FEATURE_UPROBE_MULTI] =
		symbols_address(&facts->symbols, "bpf_uprobe_multi_link_release");
	facts->has[FEATURE_KPROBE_MULTI] =
		symbols_address(&facts->symbols, "bpf_kprobe_multi_link_release");
	facts->has[FEATURE_PERF_LINK] = symbols_address(&facts->symbols, "bpf_perf_link_release");
	facts->has[FEATURE_TRACEPOINT] = facts->tracepoints.count;
	facts->has[FEATURE_SYSCALLS] =
		source_find(&facts->tracepoints, "syscalls:sys_enter_getpriority");
	if (guest_is_late(facts))
		find_late_features(facts);
	return facts;
}

void facts_free(struct facts *facts)
{
	if (!facts)
		return;
	symbols_free(&facts->symbols);
	free(facts->pmus.items);
	free(facts->tracepoints.items);
	free(facts->layouts.items);
	free(facts->insns);
	free(facts->storage);
	free(facts);
}

/* Outside exact mode, and in an older guest, only the kind of kernel tells. */
unsigned int facts_slowdown(const struct facts *facts)
{
	if (!facts->nap_ns || !facts->is_exact)
		return facts->is_checked ? UNMEASURED_SLOWDOWN : 1;
	return MIN(MAX((facts->nap_ns + USUAL_NAP_NS / 2) / USUAL_NAP_NS, 1), MOST_SLOWDOWN);
}
