#include "triage/repro/options.h"

#include <string.h>

#include "harness/program/target.h"

enum option {
	OPTION_PERF_EVENTS,
	OPTION_CGROUP_PERF,
	OPTION_FTRACE,
	OPTION_FTRACE_SYSCALLS,
	OPTION_KPROBES,
	OPTION_KPROBE_EVENTS,
	OPTION_UPROBE_EVENTS,
	OPTION_FUNCTION_TRACER,
	OPTION_FPROBE,
	OPTION_FPROBE_EVENTS,
	OPTION_BPF_SYSCALL,
	OPTION_BPF_EVENTS,
	OPTION_DEBUG_INFO_BTF,
	OPTION_IA32_EMULATION,
	OPTION_OVERLAY_FS,
	OPTION_SECCOMP_FILTER,
	OPTION_PID_NS,
	OPTION_SMP,
	OPTION_HOTPLUG_CPU,
	OPTION_FAILSLAB,
	OPTION_FAULT_INJECTION_DEBUG_FS,
	OPTION_KASAN,
	OPTION_UBSAN,
	OPTION_PROVE_LOCKING,
	OPTION_COUNT
};

#define NAME(option) [OPTION_##option] = "CONFIG_" #option "=y"
#define NEEDS(option) BIT(OPTION_##option)

static const char *const names[OPTION_COUNT] = {
	NAME(PERF_EVENTS),     NAME(CGROUP_PERF),     NAME(FTRACE),
	NAME(FTRACE_SYSCALLS), NAME(KPROBES),	      NAME(KPROBE_EVENTS),
	NAME(UPROBE_EVENTS),   NAME(FUNCTION_TRACER), NAME(FPROBE),
	NAME(FPROBE_EVENTS),   NAME(BPF_SYSCALL),     NAME(BPF_EVENTS),
	NAME(DEBUG_INFO_BTF),  NAME(IA32_EMULATION),  NAME(OVERLAY_FS),
	NAME(SECCOMP_FILTER),  NAME(PID_NS),	      NAME(SMP),
	NAME(HOTPLUG_CPU),     NAME(FAILSLAB),	      NAME(FAULT_INJECTION_DEBUG_FS),
	NAME(KASAN),	       NAME(UBSAN),	      NAME(PROVE_LOCKING),
};

static uint64_t needs_of_source(uint32_t type, const char *name)
{
	switch (type) {
	case TYPE_UPROBE:
		return NEEDS(FTRACE) | NEEDS(UPROBE_EVENTS);
	case TYPE_KPROBE:
		return NEEDS(FTRACE) | NEEDS(KPROBES) | NEEDS(KPROBE_EVENTS);
	case TYPE_FPROBE:
	case TYPE_TPROBE:
		return NEEDS(FTRACE) | NEEDS(FUNCTION_TRACER) | NEEDS(FPROBE) |
		       NEEDS(FPROBE_EVENTS);
	case TYPE_EPROBE:
	case PERF_TYPE_TRACEPOINT:
		return NEEDS(FTRACE) | (starts_with(name, "syscalls") ? NEEDS(FTRACE_SYSCALLS) : 0);
	default:
		return 0;
	}
}

static uint64_t needs_of_operation(const struct step *step)
{
	switch (step->op) {
	case OP_OPEN:
		return needs_of_source(step->attr.type, step->text) |
		       (step->task >= PID_CGROUP || step->attr.cgroup ? NEEDS(CGROUP_PERF) : 0) |
		       (step->cpu == 1 ? NEEDS(SMP) : 0);
	case OP_DEFINE:
		return needs_of_source(step->probe_type, step->text);
	case OP_BPF:
		return NEEDS(BPF_SYSCALL) | NEEDS(BPF_EVENTS) |
		       (multi_is_uprobe(step->multi) ? needs_of_source(TYPE_UPROBE, "") : 0) |
		       (multi_is_kprobe(step->multi) ? NEEDS(FUNCTION_TRACER) | NEEDS(FPROBE) : 0) |
		       (step->does & (DOES_SAMPLE_DATA | DOES_SESSION) ? NEEDS(DEBUG_INFO_BTF) : 0);
	case OP_CGROUP:
	case OP_MKCGROUP:
		return NEEDS(CGROUP_PERF);
	case OP_EXEC:
		return step->target ? NEEDS(IA32_EMULATION) : 0;
	case OP_FORK:
		return step->fork_kind == FORK_NEWPID ? NEEDS(PID_NS) : 0;
	case OP_SECCOMP:
		return NEEDS(SECCOMP_FILTER);
	case OP_MIGRATE:
		return step->cpu ? NEEDS(SMP) : 0;
	case OP_HOTPLUG:
		return NEEDS(SMP) | NEEDS(HOTPLUG_CPU);
	default:
		return 0;
	}
}

static uint64_t needs_of_report(const struct violation *violation)
{
	const char *title = violation->rule == RULE_CONSOLE ? violation->check : "";

	return (starts_with(title, "KASAN") ? NEEDS(KASAN) : 0) |
	       (starts_with(title, "UBSAN") ? NEEDS(UBSAN) : 0) |
	       (strstr(title, "deadlock") || strstr(title, "lock state") ||
				strstr(title, "RCU usage") ?
			NEEDS(PROVE_LOCKING) :
			0);
}

char *repro_kernel_options(const struct repro_case *failure, const char *separator)
{
	uint64_t needs = NEEDS(PERF_EVENTS) | needs_of_report(failure->violation);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for_each_step(step, failure->program) {
		needs |= needs_of_operation(step);
		if (step->fail)
			needs |= NEEDS(FAILSLAB) | NEEDS(FAULT_INJECTION_DEBUG_FS);
		if (step->overlay || !strcmp(step->text, OVERLAY_PATH))
			needs |= NEEDS(OVERLAY_FS);
	}
	for (int option = 0; option < OPTION_COUNT; option++) {
		if (needs & BIT(option))
			fprintf(out, "%s%s", option ? separator : "", names[option]);
	}
	fclose(out);
	return text;
}
