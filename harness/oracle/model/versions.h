/*
 * What differs between kernels on purpose. A kernel is held to all that its version has. Beyond
 * that its own answers count, since distributions backport.
 */
#ifndef PERFIDY_MODEL_VERSIONS_H
#define PERFIDY_MODEL_VERSIONS_H

#include "harness/oracle/model/range.h"
#include "harness/program/facts.h"

/* The last version whose source was read for the model. */
#define NEWEST_VERSION_READ KERNEL_VERSION(7, 3)

enum change {
	COUNTS_CGROUP_SWITCHES,
	/* PERF_EVENT_IOC_MODIFY_ATTRIBUTES reaches the inherited copies. */
	MODIFIES_CHILDREN,
	/* A uprobe on "push %rbp" finds the caller on top of the stack. */
	FINDS_CALLER_AT_ENTRY,
	ALLOWS_INHERITED_SAMPLE_READ,
	/* One member's overflow stops its whole group, and the leader writes the record of it. */
	THROTTLES_WHOLE_GROUPS,
	/* An event that writes to another's ring cannot map it: EBUSY. */
	REFUSES_MMAP_OF_OUTPUT,
	/* text_poke and kernel callchains need the right to see the kernel. */
	GUARDS_KERNEL_ADDRESSES,
	/* BPF_F_UPROBE_MULTI_PATH_FD */
	LINKS_BY_PATH_FD,
	/* A uprobe may be on the ten-byte NOP of 64-bit code, in spite of its CS prefix. */
	PROBES_NOP10,
	/* A tracing filter needs the right to see the kernel, and on a kernel string, raw data. */
	GUARDS_FILTERS,
};

/* MAYBE if a backport is possible, and the guest has not said. */
enum maybe kernel_has(const struct facts *facts, enum change change);

/* Whether the kernel gives a meaning to all of @bits. @probe is one of the masks. */
enum maybe kernel_knows(const struct facts *facts, enum probe probe, uint64_t bits);

/* For PROBE_ATTR_GAPS and PROBE_ATTR_WORDS: the bits that @attr uses. */
uint64_t attr_gap_bits(const struct event_attr *attr);
uint64_t attr_word_bits(const struct event_attr *attr);

/* Whether a call with this attr and these flags uses something that abi.h has and
 * the kernel lacks. */
bool kernel_predates(const struct facts *facts, const struct step *step);

/* Whether it uses something that abi.h lacks. If the kernel takes it, the model cannot follow. */
bool abi_predates(const struct step *step);

/* Whether its version is later than the model's, or it takes bits that abi.h lacks. */
bool kernel_is_newer(const struct facts *facts);

#endif
