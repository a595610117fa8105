#include "harness/oracle/model/source.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/oracle/model/hardware_source.h"
#include "harness/oracle/model/versions.h"
#include "harness/program/insns.h"

#define NEAR_OFFSET 12 /* past it, a system call's function may have ended */

#define LOCAL_KEY(event) (0x100000 + (event))

static const struct {
	int target, number;
	const char *function, *enter, *exit, *layout;
} syscalls[] = {
	{ .target = TARGET_GETPRIORITY,
	  .number = 140,
	  .function = "__x64_sys_getpriority",
	  .enter = "syscalls:sys_enter_getpriority",
	  .exit = "syscalls:sys_exit_getpriority",
	  .layout = " 8:4:i:__syscall_nr 16:8:u:which 24:8:u:who" },
	{ .target = TARGET_GETPPID,
	  .number = 110,
	  .function = "__x64_sys_getppid",
	  .enter = "syscalls:sys_enter_getppid",
	  .exit = "syscalls:sys_exit_getppid",
	  .layout = " 8:4:i:__syscall_nr" },
};

/* Those with __perf_task() in include/trace/events/sched.h. */
static const char *const about_a_task[] = {
	"sched:sched_waking",	    "sched:sched_wakeup",     "sched:sched_wakeup_new",
	"sched:sched_stat_wait",    "sched:sched_stat_sleep", "sched:sched_stat_iowait",
	"sched:sched_stat_blocked",
};

/* Those with __perf_count(). */
static const char *const counting_time[] = {
	"sched:sched_stat_runtime", "sched:sched_stat_wait",	"sched:sched_stat_sleep",
	"sched:sched_stat_iowait",  "sched:sched_stat_blocked",
};

int syscall_number(int target)
{
	return syscalls[target == TARGET_GETPPID].number;
}

static void lose_sight_of(struct source *source)
{
	source->kind = SOURCE_OTHER;
	source->site = NULL;
}

static struct source uprobe_source(const struct step *step, const struct facts *facts)
{
	const char *path = uprobe_path(step);
	bool on_target =
		is_guest_file(path) && target_is_i386(step->target) == !strcmp(path, I386_PATH);

	/* is_prefix_bad() refuses it once it is to be replaced, which may be long
	 * after the open. */
	if (step->target == TARGET_I386_NOP10 ||
	    (step->target == TARGET_NOP10 && kernel_has(facts, PROBES_NOP10) != YES))
		on_target = false;
	return (struct source){ .kind = on_target ? SOURCE_UPROBE : SOURCE_OTHER,
				.name = step->retprobe ? "uretprobe" : "uprobe",
				.target = step->target,
				.on_return = step->retprobe,
				.semaphore = step->semaphore,
				.prog_type = PROG_KPROBE };
}

enum fetch_btf btf_of_function(const struct facts *facts, const char *name)
{
	if (!symbols_address(&facts->symbols, "btf_find_func_proto"))
		return NO_BTF;
	if (name && !strcmp(name, "__x64_sys_getpriority"))
		return BTF_TAKES_REGS;
	return name && starts_with(name, "__x64_sys_getp") ? BTF_RETURNS_LONG : BTF_UNKNOWN;
}

static struct source kprobe_source(const struct step *step, const struct facts *facts,
				   uint64_t offset)
{
	struct source source = { .kind = SOURCE_OTHER,
				 .name = step->retprobe ? "kretprobe" : "kprobe",
				 .on_return = step->retprobe,
				 .offset = offset,
				 .address = symbols_address(&facts->symbols, step->text),
				 .prog_type = PROG_KPROBE,
				 .btf = btf_of_function(facts, step->text),
				 .is_kprobe = true };

	const struct insn_site *insn = insn_site_of(step, facts);

	for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++) {
		if (source.address && offset <= NEAR_OFFSET &&
		    source.address == symbols_address(&facts->symbols, syscalls[i].function)) {
			source.kind = SOURCE_KPROBE;
			source.target = syscalls[i].target;
		}
	}
	/* No function has branched by the end of its ftrace call. */
	if (source.kind == SOURCE_OTHER &&
	    (offset <= (facts->has_ftrace ? CALL_SIZE : 0) || (insn && insn->is_straight)))
		source.site = site_of_function(facts, source.address);
	return source;
}

/* No BPF program can be put on one. Fetching "$retval" makes it a return probe. */
static struct source fprobe_source(struct step step, const struct facts *facts)
{
	bool is_tprobe = step.probe_type == TYPE_TPROBE;
	const struct named_source *tracepoint =
		is_tprobe ? tracepoint_called(facts, step.text) : NULL;
	AUTO_FREE char *stub = xasprintf("__probestub_%s", step.text);
	struct source source;

	step.retprobe |= !is_tprobe && strstr(step.fetch, "$retval");
	if (is_tprobe)
		snprintf(step.text, sizeof(step.text), "%s", stub);
	source = kprobe_source(&step, facts, 0);
	source.name = is_tprobe ? "tracepoint probe" : step.retprobe ? "return fprobe" : "fprobe";
	source.site = tracepoint ? site_of_tracepoint(facts, tracepoint->id) : source.site;
	source.is_fprobe = true;
	source.prog_type = 0;
	return source;
}

static struct source probe_source(const struct step *step, const struct facts *facts)
{
	const struct step placed = step_placed(step, facts);

	switch (step->probe_type) {
	case TYPE_UPROBE:
		return uprobe_source(step, facts);
	case TYPE_KPROBE:
		return kprobe_source(&placed, facts, placed.offset);
	case TYPE_EPROBE: /* eprobe_register() takes perf's events, and does nothing for them */
		return (struct source){ .kind = SOURCE_SILENT,
					.name = "eprobe",
					.is_eprobe = true };
	default:
		return fprobe_source(*step, facts);
	}
}

struct source source_of_definition(const struct step *step, const struct facts *facts, uint32_t id)
{
	struct source source = probe_source(step, facts);

	/* With a symbol that it cannot find, the kernel waits for a module and arms nothing. */
	for (const char *at = step->fetch; (at = strchr(at, '@')); at++) {
		if (source.is_kprobe && !isdigit(at[1])) {
			lose_sight_of(&source);
			source.address *= !source.is_fprobe;
		}
		source.fetches_variable |=
			strtoull(at + 1, NULL, 0) / GUEST_PAGE == WATCHED_BASE / GUEST_PAGE;
	}
	source.key = id;
	source.has_fetch = *step->fetch && !source.is_eprobe;
	source.definition = step;
	return source;
}

/* An ENDBR may come before a function's entry. */
void source_fetch(const struct source *source, struct fetch *fetch)
{
	struct fetch_site site = { .btf = source->btf,
				   .in_kernel = source->is_kprobe,
				   .is_fprobe = source->is_fprobe,
				   .on_return = source->on_return,
				   .at_entry = surely(!source->offset) };

	if (source->offset <= ENDBR_SIZE && (source->offset || !source->address))
		site.at_entry = MAYBE;
	fetch_parse(fetch, source->definition->fetch, site);
}

unsigned int sources_of_multi_link(const struct step *step, const struct facts *facts,
				   enum prog_multi multi, struct source sources[MAX_LINK_SITES])
{
	AUTO_FREE char *names = xstrdup(step->text);
	struct step one = *step;
	int list[MAX_LINK_SITES];
	unsigned int count = 0;

	if (!multi_is_uprobe(multi)) {
		for (char *rest = names; rest && count < MAX_LINK_SITES;) {
			snprintf(one.text, sizeof(one.text), "%s", strsep(&rest, ","));
			sources[count++] = kprobe_source(&one, facts, 0);
		}
		return count;
	}
	for (unsigned int total = link_targets(step, list); count < total; count++) {
		one.target = list[count];
		one.semaphore = count ? SEMAPHORE_NONE : step->semaphore;
		sources[count] = uprobe_source(&one, facts);
	}
	return count;
}

static struct source tracepoint_source(uint64_t id, const struct facts *facts,
				       const struct source *probes)
{
	const struct named_source *layout = source_with_id(&facts->layouts, id);
	struct source source = { .kind = SOURCE_OTHER,
				 .name = "tracepoint",
				 .layout = layout ? layout->fields : NULL,
				 .prog_type = PROG_TRACEPOINT,
				 .key = id,
				 .site = site_of_tracepoint(facts, id) };

	for (size_t i = 0; i < ARRAY_SIZE(about_a_task); i++)
		source.is_about_a_task |= tracepoint_has_id(facts, about_a_task[i], id);
	for (size_t i = 0; i < ARRAY_SIZE(counting_time); i++)
		source.counts_time |= tracepoint_has_id(facts, counting_time[i], id);
	for (int i = 0; i < MAX_PROBES; i++) {
		if (probes[i].key && probes[i].key == id)
			return probes[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++) {
		bool exit = tracepoint_has_id(facts, syscalls[i].exit, id);

		if (exit || tracepoint_has_id(facts, syscalls[i].enter, id)) {
			source.kind = SOURCE_SYSCALL;
			source.target = syscalls[i].target;
			source.on_return = exit;
			source.layout =
				exit ? " 8:4:i:__syscall_nr 16:8:i:ret" : syscalls[i].layout;
		}
	}
	return source;
}

struct source source_under_eprobe(const struct step *step, const struct facts *facts)
{
	static const struct source no_probes[MAX_PROBES];
	AUTO_FREE char *name = xstrdup(step->text);
	const struct named_source *tracepoint;

	if (strpbrk(name, "./"))
		*strpbrk(name, "./") = ':';
	tracepoint = strchr(step->text, ':') ? NULL : source_find(&facts->tracepoints, name);
	return tracepoint ? tracepoint_source(tracepoint->id, facts, no_probes) :
			    (struct source){ .kind = SOURCE_OTHER };
}

static struct source software_source(uint64_t config)
{
	static const struct source sources[PERF_COUNT_SW_MAX + 1] = {
		[PERF_COUNT_SW_CPU_CLOCK] = { .kind = SOURCE_CLOCK, .name = "cpu-clock" },
		[PERF_COUNT_SW_TASK_CLOCK] = { .kind = SOURCE_CLOCK, .name = "task-clock" },
		[PERF_COUNT_SW_PAGE_FAULTS] = { .kind = SOURCE_FAULT, .name = "page-faults" },
		[PERF_COUNT_SW_PAGE_FAULTS_MIN] = { .kind = SOURCE_FAULT, .name = "minor-faults" },
		/* A fault that had to be retried counts as major. */
		[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = { .kind = SOURCE_SWITCH, .name = "major-faults" },
		[PERF_COUNT_SW_CONTEXT_SWITCHES] = { .kind = SOURCE_SWITCH,
						     .name = "context-switches" },
		[PERF_COUNT_SW_CPU_MIGRATIONS] = { .kind = SOURCE_SWITCH,
						   .name = "cpu-migrations" },
		[PERF_COUNT_SW_CGROUP_SWITCHES] = { .kind = SOURCE_SWITCH,
						    .name = "cgroup-switches" },
		[PERF_COUNT_SW_ALIGNMENT_FAULTS] = { .kind = SOURCE_SILENT,
						     .name = "alignment-faults" },
		[PERF_COUNT_SW_EMULATION_FAULTS] = { .kind = SOURCE_SILENT,
						     .name = "emulation-faults" },
		[PERF_COUNT_SW_DUMMY] = { .kind = SOURCE_SILENT, .name = "dummy" },
		[PERF_COUNT_SW_BPF_OUTPUT] = { .kind = SOURCE_OUTPUT, .name = "bpf-output" },
		[PERF_COUNT_SW_MAX] = { .kind = SOURCE_OTHER, .name = "software" },
	};
	struct source source = sources[MIN(config, PERF_COUNT_SW_MAX)];

	source.prog_type = PROG_PERF_EVENT;
	return source;
}

static struct source breakpoint_source(const struct event_attr *attr, const struct facts *facts)
{
	bool on_data = attr->bp_type != HW_BREAKPOINT_X &&
		       attr->bp_addr / GUEST_PAGE == WATCHED_BASE / GUEST_PAGE;
	bool on_code = attr->bp_type == HW_BREAKPOINT_X &&
		       attr->bp_addr == target_address(TARGET_WATCHED, 0);
	bool is_followed = (on_data || on_code) && attr->bp_len <= 8;

	return (struct source){ .kind = is_followed ? SOURCE_BREAKPOINT : SOURCE_OTHER,
				.name = "breakpoint",
				.address = attr->bp_addr,
				.length = attr->bp_len,
				.bp_type = attr->bp_type,
				.site = attr->bp_type == HW_BREAKPOINT_X ?
						site_of_function(facts, attr->bp_addr) :
						NULL,
				.prog_type = PROG_PERF_EVENT };
}

static struct source local_probe_source(const struct step *step, const struct event_attr *attr,
					const struct facts *facts)
{
	/* An attr of the first size ends before the offset. */
	bool is_cut = attr->probe_offset != step->attr.probe_offset ||
		      (attr->size < PERF_ATTR_SIZE_VER1 &&
		       (attr->type == TYPE_UPROBE || step->by_address || step->insn));
	const struct step placed = step_placed(step, facts);
	struct source source =
		attr->type == TYPE_UPROBE ?
			uprobe_source(step, facts) :
			kprobe_source(&placed, facts,
				      step->insn ? placed.attr.probe_offset : attr->probe_offset);

	if (is_cut || attr->config1 || (attr->type == TYPE_UPROBE && attr->probe_offset))
		lose_sight_of(&source);
	source.key = LOCAL_KEY(step->event);
	source.is_local = true;
	source.layout = ""; /* its fields are never defined */
	return source;
}

struct source source_of_event(const struct step *step, struct event_attr *attr,
			      const struct facts *facts, const struct source *probes)
{
	const struct named_source *named;

	if (attr->type == TYPE_PMU && (named = source_find(&facts->pmus, step->text)))
		attr->type = named->id;
	else if (attr->type == PERF_TYPE_TRACEPOINT && step->probe != NONE)
		attr->config = probes[step->probe].key;
	else if (attr->type == PERF_TYPE_TRACEPOINT &&
		 (named = source_find(&facts->tracepoints, step->text)))
		attr->config = named->id;

	switch (attr->type) {
	case PERF_TYPE_SOFTWARE:
		return software_source(attr->config);
	case PERF_TYPE_TRACEPOINT:
		return tracepoint_source(attr->config, facts, probes);
	case PERF_TYPE_BREAKPOINT:
		return breakpoint_source(attr, facts);
	case TYPE_UPROBE:
	case TYPE_KPROBE:
		return local_probe_source(step, attr, facts);
	default:
		return hardware_source(attr, facts);
	}
}
