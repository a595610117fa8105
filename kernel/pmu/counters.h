/*
 * The registers of an Intel PMU, and what retired instructions do to them. It follows the chapter
 * "Performance Monitoring" of Intel's Software Developer's Manual, volume 3B, for version 4 with
 * PEBS format 3. It calls nothing, so the same code runs in the kernel and in a unit test.
 */
#ifndef PERFIDY_PMU_COUNTERS_H
#define PERFIDY_PMU_COUNTERS_H

#ifdef __KERNEL__
#include <linux/compiler.h>
#include <linux/types.h>

#include <asm/pmu_model.h>
#else
#include <stdbool.h>
#include <stdint.h>

#include "pmu_model.h"

#define noinstr
#endif

#define PMU_COUNTERS (PMU_GENERAL + PMU_FIXED)
#define PMU_NEVER (~0ULL)

/* A counter's PEBS records are at least this many instructions apart. */
#define PMU_PEBS_SHADOW 1000

struct pmu_counter {
	uint64_t value;
	/* A PEBS counter waits at its last value until its record is written. These came since. */
	uint64_t held;
	uint64_t shadow_end; /* by the PMU's count of retired instructions */
	uint8_t rate[2]; /* what an instruction adds in the kernel and in user mode; 0 while off */
	bool interrupts, is_pebs;
};

struct pmu_state {
	uint64_t evtsel[PMU_GENERAL];
	uint64_t fixed_ctrl, global_ctrl, global_status, pebs_enable, ds_area;
	struct pmu_counter counters[PMU_COUNTERS]; /* the general ones first */
	unsigned int running; /* as bits: the counters that have a rate */
	uint64_t retired;
	unsigned int skid; /* instructions from an overflow, or a record, to its interrupt */
	bool pmi_is_pending;
	uint64_t pmi_at;
};

/* The buffer management area that IA32_DS_AREA points to. */
struct pmu_debug_store {
	uint64_t bts[4];
	uint64_t base, index, absolute_maximum, interrupt_threshold;
	uint64_t counter_reset[PMU_GENERAL];
};

struct pmu_pebs_record {
	uint64_t flags, ip, ax, bx, cx, dx, si, di, bp, sp, r8, r9, r10, r11, r12, r13, r14, r15;
	uint64_t applicable_counters, data_address, data_source, latency;
	uint64_t eventing_ip, tx_abort, tsc;
};

/* For an MSR that pmu_model_has_msr() names. False stands for #GP. */
uint64_t pmu_read_msr(const struct pmu_state *pmu, unsigned int msr);
bool pmu_write_msr(struct pmu_state *pmu, unsigned int msr, uint64_t value);
bool pmu_read_pmc(const struct pmu_state *pmu, unsigned int index, uint64_t *value);

void pmu_retire(struct pmu_state *pmu, uint64_t instructions, bool in_user);

/* How many more instructions retire before the PMI, or PMU_NEVER. */
uint64_t pmu_until_pmi(const struct pmu_state *pmu, bool in_user);

/* How many retire before the one that causes a PEBS record, or PMU_NEVER. */
uint64_t pmu_until_eventing(const struct pmu_state *pmu, bool in_user);

/*
 * The PEBS assist, for each counter that waits for one in this mode. @record has the registers
 * after the instruction at its eventing_ip.
 */
void pmu_assist(struct pmu_state *pmu, struct pmu_pebs_record *record, bool in_user);

#endif
