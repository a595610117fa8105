/*
 * Variants of the model that imitate known kernel defects. A file in corpus/known/ names one. It
 * explains a violation only if the violation is gone once the model behaves as the defect does.
 */
#ifndef PERFIDY_MODEL_VARIANTS_H
#define PERFIDY_MODEL_VARIANTS_H

#include "harness/base/util.h"

/* clang-format off */
#define VARIANTS(X) \
	X(URETPROBE_RUNS_FOR_ALL, "uretprobe-runs-for-all") \
	X(NO_READ_AT_EXIT, "no-read-at-exit") \
	X(FORK_REREADS_STRING, "fork-rereads-string") \
	X(DROPPED_SAMPLE_NOTIFIES, "dropped-sample-notifies") \
	X(NO_SIGIO_AT_WATERMARK, "no-sigio-at-watermark") \
	X(SHARED_SAMPLE_DATA, "shared-sample-data") \
	X(EMPTY_STACK_DUMP_OVERRUNS, "empty-stack-dump-overruns") \
	X(UPROBE_WAITS_FOR_EXEC, "uprobe-waits-for-exec") \
	X(TWO_SAMPLES_AFTER_PERIOD, "two-samples-after-period") \
	X(KPROBE_UNWINDS_FROM_NEXT, "kprobe-unwinds-from-next") \
	X(SWAPPED_UPROBE_MISSES, "swapped-uprobe-misses") \
	X(FOREIGN_SIBLING_WAITS, "foreign-sibling-waits") \
	X(SIDEBAND_LIST_INCOMPLETE, "sideband-list-incomplete") \
	X(CGROUP_TIME_INCLUDES_GAP, "cgroup-time-includes-gap") \
	X(INHERIT_STAT_MIXES_EVENTS, "inherit-stat-mixes-events") \
	X(HUGE_STACK_DUMP_WRAPS, "huge-stack-dump-wraps") \
	X(CHILD_EXIT_DETACHES_PROG, "child-exit-detaches-prog") \
	X(FORK_NEEDS_PRIVILEGE, "fork-needs-privilege") \
	X(THROTTLED_TASK_CLOCK_GAINS, "throttled-task-clock-gains") \
	X(OUTPUT_REUSES_CALLCHAIN, "output-reuses-callchain") \
	X(REMAP_UNBALANCES_SEMAPHORE, "remap-unbalances-semaphore") \
	X(GROUP_READ_DROPS_LOST, "group-read-drops-lost") \
	X(WAKEUP_EVENTS_IS_SIGNED, "wakeup-events-is-signed") \
	X(WAKEUPS_IGNORE_STATE, "wakeups-ignore-state") \
	X(TASK_REWINDS_CGROUP_TIME, "task-rewinds-cgroup-time") \
	X(CGROUP_SWITCH_STALLS_PMU, "cgroup-switch-stalls-pmu") \
	X(EXITING_STACK_DUMP_OVERRUNS, "exiting-stack-dump-overruns") \
	X(SAMPLING_TAKES_THE_CPU, "sampling-takes-the-cpu") \
	X(OUTPUT_REUSES_HELPERS_CALLCHAIN, "output-reuses-helpers-callchain") \
	X(CGROUP_CLOCK_STAYS_OFF, "cgroup-clock-stays-off") \
	X(CPU_CONTEXT_STAYS_OFF, "cpu-context-stays-off") \
	X(KERNEL_BREAKPOINT_STOPS_FORK, "kernel-breakpoint-stops-fork") \
	X(MODIFY_STOPS_HALFWAY, "modify-stops-halfway") \
	X(ORPHAN_IGNORES_ENABLE, "orphan-ignores-enable") \
	X(BREAKPOINT_STAYS_STOPPED, "breakpoint-stays-stopped") \
	X(TRACEPOINT_STAYS_STOPPED, "tracepoint-stays-stopped") \
	X(SWAP_FREES_BREAKPOINT_SLOT, "swap-frees-breakpoint-slot") \
	X(CHILD_PROBE_IGNORES_PROG, "child-probe-ignores-prog") \
	X(CHILDREN_KEEP_PERIOD, "children-keep-period") \
	X(CHILD_LOSES_COOKIE, "child-loses-cookie") \
	X(URETPROBE_HIDES_CALLER, "uretprobe-hides-caller") \
	X(MULTI_UPROBE_NEEDS_LEADER, "multi-uprobe-needs-leader") \
	X(PREEMPTED_PROG_IS_SKIPPED, "preempted-prog-is-skipped") \
	X(SUFFIX_GLOB_FAILS, "suffix-glob-fails") \
	X(CPU_FILTER_LACKS_AND, "cpu-filter-lacks-and") \
	X(TIMER_KEEPS_LAST_PERIOD, "timer-keeps-last-period") \
	X(WAKEUP_IS_NOT_SAMPLED, "wakeup-is-not-sampled") \
	X(FIRST_FRAME_TWICE, "first-frame-twice") \
	X(THROTTLE_SPARES_FIRST, "throttle-spares-first") \
	X(KTHREAD_REGS_ARE_32_BIT, "kthread-regs-are-32-bit") \
	X(STACK_STARTS_WITH_MARKER, "stack-starts-with-marker") \
	X(STRAY_EXACT_IP, "stray-exact-ip") \
	X(LOST_RESETS_STREAM_ID, "lost-resets-stream-id") \
	X(CLOCK_CHANGES_TYPE, "clock-changes-type") \
	X(PROG_TAKES_CALLCHAIN, "prog-takes-callchain") \
	X(EXIT_LOSES_WAITING_TIME, "exit-loses-waiting-time") \
	X(SIBLING_STAYS_THROTTLED, "sibling-stays-throttled") \
	X(DEFERRED_CHAIN_IS_LATE, "deferred-chain-is-late") \
	X(DONTNEED_DROPS_UPROBE, "dontneed-drops-uprobe") \
	X(MOVED_CALL_MISSES_TRAMPOLINE, "moved-call-misses-trampoline") \
	X(STACK_DUMP_IS_UNALIGNED, "stack-dump-is-unaligned") \
	X(FPROBE_CHAIN_LACKS_IP, "fprobe-chain-lacks-ip") \
	X(FILE_OFFSET_COUNTS_TWICE, "file-offset-counts-twice") \
	X(ORPHAN_TIME_PREDATES_OPEN, "orphan-time-predates-open") \
	X(NMI_TEARS_TIMES, "nmi-tears-times") \
	X(PERIOD_INFLATES_BATCH, "period-inflates-batch") \
	X(MOVE_RESETS_STATE, "move-resets-state") \
	X(OUTPUT_UNWINDS_FROM_RECORD, "output-unwinds-from-record") \
	X(BATCH_SKIPS_OVERFLOW, "batch-skips-overflow") \
	X(PAGE_OFFSET_LACKS_SIGN, "page-offset-lacks-sign") \
	X(MMAP_TEARS_TIMES, "mmap-tears-times") \
	X(RESET_TEARS_PAGE, "reset-tears-page") \
	X(READ_TEARS_TIMES, "read-tears-times") \
	X(KRETPROBE_RETURNS_TO_FGRAPH, "kretprobe-returns-to-fgraph") \
	X(SIBLING_JOINS_DURING_SAMPLE, "sibling-joins-during-sample") \
	X(SWAP_LOSES_ENABLE_ON_EXEC, "swap-loses-enable-on-exec") \
	X(READ_RECORD_STALLS_RING, "read-record-stalls-ring")

#define VARIANT_CONSTANT(constant, name) constant,
enum variant { VARIANTS(VARIANT_CONSTANT) VARIANT_COUNT };
/* clang-format on */

typedef unsigned __int128 variant_set;
#define VARIANT(variant) ((variant_set)1 << (variant))
_Static_assert(VARIANT_COUNT <= 128, "too many variants");

/* The defects whose effect lasts until the next boot. */
#define LINGERING_VARIANTS VARIANT(CGROUP_SWITCH_STALLS_PMU)

#endif
