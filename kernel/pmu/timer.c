#include "timer.h"

#include <linux/math64.h>

#include <asm/apic.h>
#include <asm/tsc.h>

#include "counters.h"

#define SCALE_SHIFT 20

static u32 scale;

noinstr u64 pmu_timer_now(void)
{
	return mul_u64_u32_shr(rdtsc(), scale, SCALE_SHIFT);
}

void __init pmu_timer_calibrate(void)
{
	scale = div_u64((u64)USEC_PER_SEC << SCALE_SHIFT, tsc_khz);
}

/* QEMU's timer counts nanoseconds, divided by 2 to this power. */
static __always_inline unsigned int divider_shift(u32 tdcr)
{
	return (((tdcr & 3) | (tdcr >> 1 & 4)) + 1) & 7;
}

noinstr u32 pmu_timer_read(const struct shared_timer *timer, u32 reg)
{
	if (!timer->is_taken || reg == APIC_TMICT)
		return native_apic_mem_read(reg);
	return reg == APIC_LVTT ? timer->lvtt : timer->tdcr;
}

noinstr void pmu_timer_write(struct shared_timer *timer, u32 reg, u32 value)
{
	if (!timer->is_taken)
		native_apic_mem_write(reg, value);
	if (reg == APIC_LVTT) {
		timer->lvtt = value;
	} else if (reg == APIC_TDCR) {
		timer->tdcr = value;
	} else {
		u64 delay = (u64)value << divider_shift(timer->tdcr);

		timer->tick_at = delay ? pmu_timer_now() + delay : 0;
		timer->tick_period = timer->lvtt & APIC_LVT_TIMER_PERIODIC ? delay : 0;
	}
}

/* The timer may have sent this tick just before it was taken. One too many does no harm. */
static noinstr void send_tick(struct shared_timer *timer, u64 now)
{
	timer->tick_at = timer->tick_period ? now + timer->tick_period : 0;
	if (!(timer->lvtt & APIC_LVT_MASKED))
		native_apic_mem_write(APIC_ICR, APIC_DEST_SELF | (timer->lvtt & APIC_VECTOR_MASK));
}

noinstr void pmu_timer_arm(struct shared_timer *timer, u64 delay)
{
	u64 now = pmu_timer_now(), count;
	bool take = delay != PMU_NEVER;

	if (timer->tick_at && timer->tick_at <= now)
		send_tick(timer, now);
	count = timer->tick_at ? timer->tick_at - now : 0;
	if (take != timer->is_taken) {
		/* Were it to expire between the next two writes, it would raise the wrong thing. */
		native_apic_mem_write(APIC_TMICT, 0);
		native_apic_mem_write(APIC_LVTT, take ? APIC_DM_NMI : timer->lvtt);
		native_apic_mem_write(APIC_TDCR, take ? APIC_TDR_DIV_1 : timer->tdcr);
		timer->is_taken = take;
	}
	if (take)
		count = clamp_t(u64, count && count < delay ? count : delay, 1, U32_MAX);
	else if (count)
		count = (((timer->tick_period ?: count) - 1) >> divider_shift(timer->tdcr)) + 1;
	timer->count = count;
	native_apic_mem_write(APIC_TMICT, count);
	timer->armed_at = pmu_timer_now();
}
