/* What one booted kernel is and can do, from the "KEY VALUE..." lines that its guest wrote. */
#ifndef PERFIDY_PROGRAM_FACTS_H
#define PERFIDY_PROGRAM_FACTS_H

#include "harness/program/step.h"
#include "harness/program/symbols.h"

enum feature {
	FEATURE_PERF,
	FEATURE_BREAKPOINT,
	FEATURE_TRACEPOINT,
	FEATURE_SYSCALLS,
	FEATURE_UPROBE,
	FEATURE_KPROBE,
	FEATURE_OPTPROBE,
	FEATURE_BPF,
	FEATURE_SLEEPABLE,
	FEATURE_UPROBE_MULTI,
	FEATURE_KPROBE_MULTI,
	FEATURE_SAMPLE_DATA,
	FEATURE_CGROUP,
	FEATURE_NAMESPACES,
	FEATURE_SECCOMP,
	FEATURE_FAIL_NTH,
	FEATURE_SMP,
	FEATURE_HOTPLUG,
	FEATURE_HARDWARE,
	FEATURE_PERF_LINK,
	FEATURE_DEFERRED,
	FEATURE_OPTIMIZED_UPROBE,
	FEATURE_KPROBE_SESSION,
	FEATURE_UPROBE_SESSION,
	FEATURE_SESSION_KFUNCS,
	FEATURE_FPROBE,
	FEATURE_EPROBE,
	FEATURE_I386,
	FEATURE_OVERLAY,
	FEATURE_COUNT
};

struct feature_info {
	const char *name; /* as the guest reports it */
	const char *description;
	const char *remedy;
};

extern const struct feature_info features[FEATURE_COUNT];

/* What the guest has asked the kernel. */
enum probe {
	PROBE_NONE,
	/* Masks: the bits that have a meaning. Bit N of the words stands for bytes 8N to 8N+7. */
	PROBE_OPEN_FLAGS,
	PROBE_ATTR_WORDS,
	PROBE_ATTR_FLAGS,
	PROBE_SAMPLE_TYPE,
	PROBE_READ_FORMAT,
	PROBE_ATTR_GAPS, /* aux_action, and above it the two below */
	PROBE_SOFTWARE, /* bit N: config N */
	/* 1 or 0. */
	PROBE_CGROUP_SWITCHES,
	PROBE_INHERITED_READ,
	PROBE_OUTPUT_IS_BUSY,
	PROBE_COUNT
};

#define GAP_RESERVED_2 BIT(32)
#define GAP_RESERVED_4 BIT(33)

struct probe_answer {
	bool given; /* silence is not "no": a finding keeps its guest, which may predate the probe
		     */
	uint64_t value;
};

/* A PMU or a tracepoint. */
struct named_source {
	const char *name;
	uint32_t id;
	const char *fields; /* of a tracepoint: "NAME:n" or "NAME:s" (a string), space-separated */
};

struct source_list {
	struct named_source *items; /* by name */
	size_t count;
};

/* The first instruction of one kind in a function. */
struct insn_site {
	const char *function;
	int kind; /* enum insn_kind */
	unsigned int offset;
	bool is_straight; /* every call of the function gets there */
};

#define KERNEL_VERSION(major, minor) ((major)*1000 + (minor))

/* The KERNEL_VERSION() of a "uname -r". */
unsigned int release_version(const char *release);

#define ENDBR_SIZE 4
#define CALL_SIZE 5

#define NR_NAMESPACES 7
#define BUILD_ID_WORDS 5

struct facts {
	char release[80];
	unsigned int version; /* KERNEL_VERSION() */
	unsigned int cpus;
	int op_count; /* the guest knows the operations below this */
	bool has[FEATURE_COUNT];
	struct probe_answer answers[PROBE_COUNT];
	bool emulated; /* set by the harness: QEMU, not a CPU, provides the debug registers */
	bool is_exact; /* set by the harness: time passes by instructions */
	bool has_ftrace; /* a kprobe at a function's entry is an ftrace site */
	unsigned int
		body_offset; /* of a function's first instruction after its ENDBR and ftrace call */
	bool accounts_irq_time; /* a task's run time leaves out the interrupts */
	bool has_pmu_model; /* it is of the "pmu" flavour */
	bool is_checked; /* by KASAN or lockdep, which makes it many times slower */
	uint64_t cgroup_ids[MAX_CGROUPS];
	/* Each of these is 0 if the guest is too old to say. */
	uint64_t tick_ns;
	uint64_t nap_ns; /* how much longer than asked a sleep takes */
	unsigned int pmu_skid; /* of the modelled PMU, in instructions */
	unsigned int bpf_insns; /* the most that it loads */
	uint64_t target_inode[3], overlay_inode[3]; /* major, minor and number */
	uint64_t namespaces[NR_NAMESPACES][2]; /* the first ones: device and inode */
	uint64_t build_id[BUILD_ID_WORDS]; /* of the guest's executable, 32 bits in each */
	uint32_t cast_kfunc, data_ip_offset, data_addr_offset; /* for FEATURE_SAMPLE_DATA */
	uint32_t is_return_kfunc, cookie_kfunc; /* for FEATURE_SESSION_KFUNCS */
	struct insn_site *insns;
	size_t insn_count;
	struct source_list pmus, tracepoints;
	/* The tracepoints again, with "OFFSET:SIZE:KIND:NAME" for fields; see fields.h. */
	struct source_list layouts;
	struct symbols symbols;
	char *storage;
};

/* Any text is safe: lines that make no sense are left out. */
struct facts *facts_parse(const char *text, const char *kallsyms);
/* How many times the instructions of a plain kernel this one takes for its work; at least 1. */
unsigned int facts_slowdown(const struct facts *facts);

void facts_free(struct facts *facts);

/* Whether the guest has the fields and targets that came with its operations from "ioctl" on. */
static inline bool guest_is_late(const struct facts *facts)
{
	return facts->op_count > OP_IOCTL;
}

#define PMU_MODEL_WORDS "a software model of an Intel Skylake PMU, with PEBS"

/* Whether what the hardware counts is known: its PMU is the model, on the instruction clock. */
static inline bool knows_hardware(const struct facts *facts)
{
	return facts->has_pmu_model && facts->is_exact;
}

/* NULL if there is none of that name. */
const struct named_source *source_find(const struct source_list *list, const char *name);
const struct named_source *source_with_id(const struct source_list *list, uint64_t id);
/* By the part of its name after the colon. */
const struct named_source *tracepoint_called(const struct facts *facts, const char *event);
bool tracepoint_has_id(const struct facts *facts, const char *tracepoint, uint64_t id);

#endif
