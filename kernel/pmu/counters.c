#include "counters.h"

#define COUNTER_MAX ((1ULL << PMU_WIDTH) - 1)
#define GENERAL_BITS ((1ULL << PMU_GENERAL) - 1)
#define COUNTER_BITS (GENERAL_BITS | ((1ULL << PMU_FIXED) - 1) << 32)
#define STATUS_OVF_BUFFER (1ULL << 62)
#define STATUS_INDICATORS (1ULL << 55 | 0x3fULL << 58)
#define RDPMC_FIXED (1U << 30)

/* Trap-like PEBS with all registers, in format 3, and IA32_A_PMCx. */
#define CAPABILITIES (1 << 6 | 1 << 7 | 3 << 8 | 1 << 13)
#define MISC_ENABLE (1 /* fast strings */ | 1 << 7 /* a PMU */ | 1 << 11 /* no BTS */)

enum {
	EVTSEL_USR = 1 << 16,
	EVTSEL_OS = 1 << 17,
	EVTSEL_EDGE = 1 << 18,
	EVTSEL_INT = 1 << 20,
	EVTSEL_EN = 1 << 22,
	EVTSEL_INV = 1 << 23,
};

enum {
	FIXED_OS = 1,
	FIXED_USR = 2,
	FIXED_PMI = 8,
};

PMU_MODEL_INLINE uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

PMU_MODEL_INLINE uint64_t global_bit(int counter)
{
	return 1ULL << (counter < PMU_GENERAL ? counter : 32 + counter - PMU_GENERAL);
}

/* Each instruction takes two core cycles, and retires in the first. No other event occurs. */
static noinstr unsigned int general_rate(uint64_t evtsel)
{
	unsigned int event = evtsel & 0xffff, cmask = evtsel >> 24 & 0xff;
	unsigned int second = event == 0x3c, first = second || event == 0xc0 || event == 0x1c0;

	if (cmask) {
		first = (first >= cmask) != !!(evtsel & EVTSEL_INV);
		second = (second >= cmask) != !!(evtsel & EVTSEL_INV);
	}
	return evtsel & EVTSEL_EDGE ? first != second : first + second;
}

/* The fixed counters have instructions, core cycles and the TSC's cycles. */
static noinstr void configure(struct pmu_state *pmu)
{
	pmu->running = 0;
	for (int i = 0; i < PMU_COUNTERS; i++) {
		struct pmu_counter *counter = &pmu->counters[i];
		unsigned int rate = 0, os = 0, usr = 0;

		if (i >= PMU_GENERAL) {
			unsigned int ctrl = pmu->fixed_ctrl >> 4 * (i - PMU_GENERAL);

			rate = i == PMU_GENERAL + 1 ? 2 : 1;
			os = ctrl & FIXED_OS;
			usr = ctrl & FIXED_USR;
			counter->interrupts = ctrl & FIXED_PMI;
		} else if (pmu->evtsel[i] & EVTSEL_EN) {
			rate = general_rate(pmu->evtsel[i]);
			os = pmu->evtsel[i] & EVTSEL_OS;
			usr = pmu->evtsel[i] & EVTSEL_USR;
			counter->interrupts = pmu->evtsel[i] & EVTSEL_INT;
			counter->is_pebs = pmu->pebs_enable >> i & 1;
		}
		rate = pmu->global_ctrl & global_bit(i) ? rate : 0;
		counter->rate[false] = os ? rate : 0;
		counter->rate[true] = usr ? rate : 0;
		pmu->running |= (rate && (os || usr)) << i;
	}
}

noinstr uint64_t pmu_read_msr(const struct pmu_state *pmu, unsigned int msr)
{
	if (msr - PMU_PMC0 < PMU_GENERAL)
		return pmu->counters[msr - PMU_PMC0].value;
	if (msr - PMU_A_PMC0 < PMU_GENERAL)
		return pmu->counters[msr - PMU_A_PMC0].value;
	if (msr - PMU_FIXED_CTR0 < PMU_FIXED)
		return pmu->counters[PMU_GENERAL + msr - PMU_FIXED_CTR0].value;
	if (msr - PMU_PERFEVTSEL0 < PMU_GENERAL)
		return pmu->evtsel[msr - PMU_PERFEVTSEL0];
	switch (msr) {
	case PMU_MISC_ENABLE:
		return MISC_ENABLE;
	case PMU_PERF_CAPABILITIES:
		return CAPABILITIES;
	case PMU_FIXED_CTR_CTRL:
		return pmu->fixed_ctrl;
	case PMU_GLOBAL_STATUS:
		return pmu->global_status;
	case PMU_GLOBAL_CTRL:
		return pmu->global_ctrl;
	case PMU_PEBS_ENABLE:
		return pmu->pebs_enable;
	case PMU_DS_AREA:
		return pmu->ds_area;
	default:
		return 0;
	}
}

static noinstr bool write_counter(struct pmu_counter *counter, uint64_t value)
{
	if (value > COUNTER_MAX)
		return false;
	counter->value = value;
	counter->held = 0;
	return true;
}

static noinstr bool write_control(struct pmu_state *pmu, uint64_t *control, uint64_t value,
				  uint64_t defined_bits)
{
	if (value & ~defined_bits)
		return false;
	*control = value;
	configure(pmu);
	return true;
}

noinstr bool pmu_write_msr(struct pmu_state *pmu, unsigned int msr, uint64_t value)
{
	if (msr - PMU_PMC0 < PMU_GENERAL)
		return write_counter(&pmu->counters[msr - PMU_PMC0], (int32_t)value & COUNTER_MAX);
	if (msr - PMU_A_PMC0 < PMU_GENERAL)
		return write_counter(&pmu->counters[msr - PMU_A_PMC0], value);
	if (msr - PMU_FIXED_CTR0 < PMU_FIXED)
		return write_counter(&pmu->counters[PMU_GENERAL + msr - PMU_FIXED_CTR0], value);
	if (msr - PMU_PERFEVTSEL0 < PMU_GENERAL)
		return write_control(pmu, &pmu->evtsel[msr - PMU_PERFEVTSEL0], value, 0xffffffff);
	switch (msr) {
	case PMU_FIXED_CTR_CTRL:
		return write_control(pmu, &pmu->fixed_ctrl, value, (1 << 4 * PMU_FIXED) - 1);
	case PMU_GLOBAL_CTRL:
		return write_control(pmu, &pmu->global_ctrl, value, COUNTER_BITS);
	case PMU_PEBS_ENABLE: /* the upper half enables load latency */
		return write_control(pmu, &pmu->pebs_enable, value,
				     GENERAL_BITS | GENERAL_BITS << 32);
	case PMU_GLOBAL_STATUS_RESET:
		if (value & ~(COUNTER_BITS | STATUS_INDICATORS))
			return false;
		pmu->global_status &= ~value;
		return true;
	case PMU_DS_AREA:
		pmu->ds_area = value;
		return true;
	default:
		return msr == PMU_MISC_ENABLE;
	}
}

noinstr bool pmu_read_pmc(const struct pmu_state *pmu, unsigned int index, uint64_t *value)
{
	if (index - RDPMC_FIXED < PMU_FIXED)
		index += PMU_GENERAL - RDPMC_FIXED;
	else if (index >= PMU_GENERAL)
		return false;
	*value = pmu->counters[index].value;
	return true;
}

/* The number of the instruction, from now, with which it overflows. */
PMU_MODEL_INLINE uint64_t until_overflow(const struct pmu_counter *counter, bool in_user)
{
	return (COUNTER_MAX - counter->value) / counter->rate[in_user] + 1;
}

/* Interrupts that are raised before the first has arrived merge with it. */
static noinstr void raise_pmi(struct pmu_state *pmu, uint64_t in)
{
	uint64_t at = pmu->retired + in + pmu->skid;

	pmu->pmi_at = pmu->pmi_is_pending ? least(pmu->pmi_at, at) : at;
	pmu->pmi_is_pending = true;
}

#define for_each_running(i, pmu, in_user)                                     \
	for (unsigned int left_ = (pmu)->running, i; /* NOLINT */             \
	     left_ && ((i) = __builtin_ctz(left_), true); left_ &= left_ - 1) \
		if ((pmu)->counters[i].rate[in_user])

noinstr void pmu_retire(struct pmu_state *pmu, uint64_t instructions, bool in_user)
{
	for_each_running(i, pmu, in_user) {
		struct pmu_counter *counter = &pmu->counters[i];
		uint64_t value = counter->value + instructions * counter->rate[in_user];

		if (value > COUNTER_MAX && counter->is_pebs) {
			counter->held += value - COUNTER_MAX;
			value = COUNTER_MAX;
		} else if (value > COUNTER_MAX) {
			pmu->global_status |= global_bit(i);
			if (counter->interrupts)
				raise_pmi(pmu, until_overflow(counter, in_user));
		}
		counter->value = value & COUNTER_MAX;
	}
	pmu->retired += instructions;
}

PMU_MODEL_INLINE uint64_t until(const struct pmu_state *pmu, uint64_t retired)
{
	return retired - least(retired, pmu->retired);
}

noinstr uint64_t pmu_until_pmi(const struct pmu_state *pmu, bool in_user)
{
	uint64_t left = pmu->pmi_is_pending ? until(pmu, pmu->pmi_at) : PMU_NEVER;

	for_each_running(i, pmu, in_user) {
		const struct pmu_counter *counter = &pmu->counters[i];

		if (counter->interrupts && !counter->is_pebs)
			left = least(left, until_overflow(counter, in_user) + pmu->skid);
	}
	return left;
}

noinstr uint64_t pmu_until_eventing(const struct pmu_state *pmu, bool in_user)
{
	uint64_t left = PMU_NEVER;

	for_each_running(i, pmu, in_user) {
		const struct pmu_counter *counter = &pmu->counters[i];
		uint64_t due = until_overflow(counter, in_user),
			 free = until(pmu, counter->shadow_end);

		if (counter->is_pebs)
			left = least(left, (due > free ? due : free) - 1);
	}
	return left;
}

/* What came after the overflow counts towards the next one, but never causes it. */
static noinstr void reload(struct pmu_counter *counter, uint64_t reset)
{
	counter->value = least((reset & COUNTER_MAX) + counter->held - 1, COUNTER_MAX);
	counter->held = 0;
}

noinstr void pmu_assist(struct pmu_state *pmu, struct pmu_pebs_record *record, bool in_user)
{
	struct pmu_debug_store *ds = (struct pmu_debug_store *)pmu->ds_area;
	bool has_room = ds && ds->index + sizeof(*record) <= ds->absolute_maximum;

	record->applicable_counters = 0;
	for_each_running(i, pmu, in_user) {
		struct pmu_counter *counter = &pmu->counters[i];

		if (!counter->is_pebs || !counter->held || until(pmu, counter->shadow_end))
			continue;
		record->applicable_counters |= global_bit(i);
		counter->shadow_end = pmu->retired + PMU_PEBS_SHADOW;
		reload(counter, has_room ? ds->counter_reset[i] : 0);
		if (counter->interrupts)
			raise_pmi(pmu, 0);
	}
	/* An assist clears the overflow that caused it. With a full buffer there is none. */
	if (!has_room)
		pmu->global_status |= record->applicable_counters;
	if (!has_room || !record->applicable_counters)
		return;
	pmu->global_status &= ~record->applicable_counters;
	*(struct pmu_pebs_record *)ds->index = *record;
	ds->index += sizeof(*record);
	if (ds->index >= ds->interrupt_threshold) {
		pmu->global_status |= STATUS_OVF_BUFFER;
		raise_pmi(pmu, 0);
	}
}
