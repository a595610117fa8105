/* Behaviour that changed on purpose between kernels. */
#ifndef PERFIDY_MODEL_VERSIONS_H
#define PERFIDY_MODEL_VERSIONS_H

#include "harness/program/facts.h"

/* Each has the value of the first version that behaves so. */
enum change {
	HAS_FORMAT_LOST = KERNEL_VERSION(6, 0),
	HAS_CONFIG3 = KERNEL_VERSION(6, 3),
	/* User callchains show the real caller in place of the uretprobe trampoline. */
	UNWINDS_URETPROBES = KERNEL_VERSION(6, 11),
	/* A uprobe on "push %rbp" finds the caller on top of the stack. Stable kernels got it too.
	 */
	FINDS_CALLER_AT_ENTRY = KERNEL_VERSION(6, 12),
	ALLOWS_INHERITED_SAMPLE_READ = KERNEL_VERSION(6, 12),
	/* Reserved bits and sizes may have meanings that abi.h lacks. */
	OUTGROWS_OUR_ABI = KERNEL_VERSION(6, 13),
	THROTTLES_WHOLE_GROUPS = KERNEL_VERSION(6, 16),
};

static inline bool kernel_has(const struct facts *facts, enum change change)
{
	return facts->version >= change;
}

#endif
