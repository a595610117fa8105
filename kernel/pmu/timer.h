/*
 * The local APIC's timer, shared between the kernel's clock events and the model. It is the one
 * source of an NMI that QEMU delivers at a chosen instruction. Interrupts must be off.
 */
#ifndef PERFIDY_PMU_TIMER_H
#define PERFIDY_PMU_TIMER_H

#include <linux/types.h>

struct shared_timer {
	u32 lvtt, tdcr; /* as the kernel wrote them */
	u64 tick_at, tick_period; /* of the kernel's; each may be 0 */
	bool is_taken; /* it raises an NMI, and the kernel's ticks are sent on by IPI */
	u64 armed_at, count;
};

/* Nanoseconds by the TSC. In exact mode they are instructions. */
u64 pmu_timer_now(void);
void pmu_timer_calibrate(void);

/* In place of the kernel's access to APIC_LVTT, APIC_TDCR or APIC_TMICT. */
u32 pmu_timer_read(const struct shared_timer *timer, u32 reg);
void pmu_timer_write(struct shared_timer *timer, u32 reg, u32 value);

/*
 * Asks for an NMI in @delay nanoseconds, or at the kernel's tick if that comes first. With
 * PMU_NEVER it gives the timer back. The same instructions always follow the start of the timer.
 */
void pmu_timer_arm(struct shared_timer *timer, u64 delay);

static __always_inline u64 pmu_timer_deadline(const struct shared_timer *timer)
{
	return timer->armed_at + timer->count;
}

#endif
