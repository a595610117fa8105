/*
 * The modelled PMU against Intel's Software Developer's Manual, volume 3B, "Performance
 * Monitoring". The numbers are the manual's, and not taken from the model's own headers.
 */
#include "tests/support/cli.h"

#include "harness/base/rng.h"
#include "kernel/pmu/counters.c" /* NOLINT: it is in no library, as it belongs to the kernel */

#define USER true
#define KERNEL false
#define TOP 0xffffffffffffULL

#define INSTRUCTIONS 0x4300c0 /* enabled, in both modes */
#define CYCLES 0x43003c
#define INTERRUPT 0x100000

static struct pmu_state pmu;
static struct pmu_debug_store store;
static uint64_t buffer[4 * 25];

static void set(unsigned int msr, uint64_t value)
{
	assert_true(pmu_model_has_msr(msr));
	assert_true(pmu_write_msr(&pmu, msr, value));
}

static uint64_t get(unsigned int msr)
{
	assert_true(pmu_model_has_msr(msr));
	return pmu_read_msr(&pmu, msr);
}

static int reset(void **state)
{
	(void)state;
	pmu = (struct pmu_state){ .skid = 5 };
	set(0x38f, 0x70000000f);
	return 0;
}

static void cpuid_describes_the_counters(void **state)
{
	unsigned int eax = 0, ebx = 0, ecx = 0, edx = 0;

	(void)state;
	pmu_model_identify(0xa, &eax, &ebx, &ecx, &edx);
	assert_int_equal(eax, 0x07300404);
	assert_int_equal(ebx & 3, 0); /* core cycles and instructions are available */
	assert_int_equal(edx, 0x603);
	pmu_model_identify(0, &eax, &ebx, &ecx, &edx);
	assert_memory_equal(((unsigned int[]){ ebx, edx, ecx }), "GenuineIntel", 12);
	assert_int_equal(get(0x345) >> 8 & 15, 3);
	assert_int_equal(get(0x1a0) >> 11 & 3, 1); /* BTS is unavailable, and PEBS is not */
}

static void a_counter_needs_both_enables_and_its_mode(void **state)
{
	(void)state;
	set(0x186, INSTRUCTIONS & ~0x400000);
	set(0x187, INSTRUCTIONS & ~0x20000);
	set(0x188, INSTRUCTIONS & ~0x10000);
	set(0x189, INSTRUCTIONS);
	set(0x38d, 0x321);
	pmu_retire(&pmu, 100, USER);
	pmu_retire(&pmu, 7, KERNEL);
	set(0x38f, 0x300000007);
	pmu_retire(&pmu, 1000, USER);
	assert_int_equal(get(0xc1), 0);
	assert_int_equal(get(0xc2), 1100);
	assert_int_equal(get(0xc3), 7);
	assert_int_equal(get(0xc4), 107);
	assert_int_equal(get(0x309), 7);
	assert_int_equal(get(0x30a), 2200);
	assert_int_equal(get(0x30b), 107);
}

/* With INV and a CMASK that no cycle reaches, an event counts every cycle, as "cycles:pp" needs. */
static void the_counter_mask_counts_cycles(void **state)
{
	static const struct {
		uint64_t evtsel, count;
	} rows[] = {
		{ CYCLES, 20 },
		{ INSTRUCTIONS | 0x10800000, 20 },
		{ INSTRUCTIONS | 0x01000000, 10 },
		{ INSTRUCTIONS | 0x02000000, 0 },
		{ INSTRUCTIONS | 0x00800000, 10 }, /* INV is ignored without a CMASK */
		{ CYCLES | 0x01040000, 0 }, /* no edge */
		{ 0x4300c4, 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		set(0xc1, 0);
		set(0x186, rows[i].evtsel);
		pmu_retire(&pmu, 10, USER);
		assert_int_equal(get(0xc1), rows[i].count);
	}
}

static void writes_extend_the_sign_or_are_refused(void **state)
{
	uint64_t value;

	(void)state;
	set(0xc1, 0x1234fffffff0);
	assert_int_equal(get(0x4c1), TOP - 15);
	set(0x4c2, 0x1234fffffff0);
	assert_true(pmu_read_pmc(&pmu, 1, &value));
	assert_int_equal(value, 0x1234fffffff0);
	set(0x30b, 9);
	assert_true(pmu_read_pmc(&pmu, 0x40000002, &value));
	assert_int_equal(value, 9);
	assert_false(pmu_read_pmc(&pmu, 4, &value));
	assert_false(pmu_read_pmc(&pmu, 0x40000003, &value));
	assert_false(pmu_write_msr(&pmu, 0x4c1, TOP + 1));
	assert_false(pmu_write_msr(&pmu, 0x186, 1ULL << 32));
	assert_false(pmu_write_msr(&pmu, 0x38d, 1 << 12));
	assert_false(pmu_write_msr(&pmu, 0x38f, 1 << 4));
	assert_false(pmu_write_msr(&pmu, 0x3f1, 1 << 4));
	assert_false(pmu_write_msr(&pmu, 0x38e, 0));
	assert_false(pmu_write_msr(&pmu, 0x345, 0));
}

static void an_overflow_sets_its_status_and_interrupts_if_asked(void **state)
{
	(void)state;
	set(0x186, INSTRUCTIONS);
	set(0x4c1, TOP - 9);
	set(0x38d, 0xb);
	set(0x309, TOP - 19);
	assert_int_equal(pmu_until_pmi(&pmu, USER), 20 + 5);
	pmu_retire(&pmu, 9, USER);
	assert_int_equal(get(0x38e), 0);
	pmu_retire(&pmu, 1, USER);
	assert_int_equal(get(0x38e), 1);
	assert_false(pmu.pmi_is_pending);
	pmu_retire(&pmu, 12, USER);
	assert_int_equal(get(0x38e), 0x100000001);
	assert_int_equal(get(0x309), 2);
	assert_int_equal(pmu_until_pmi(&pmu, KERNEL), 3);
	set(0x390, 1);
	assert_int_equal(get(0x38e), 0x100000000);
}

static void start_pebs(uint64_t period, unsigned int threshold)
{
	store = (struct pmu_debug_store){ .base = (uintptr_t)buffer,
					  .index = (uintptr_t)buffer,
					  .absolute_maximum = (uintptr_t)buffer + sizeof(buffer),
					  .interrupt_threshold =
						  (uintptr_t)buffer + 200UL * threshold,
					  .counter_reset = { [1] = TOP + 1 - period } };
	set(0x600, (uintptr_t)&store);
	set(0x187, INSTRUCTIONS & ~0x20000);
	set(0x4c2, TOP + 1 - period);
	set(0x3f1, 2);
}

static void run_to_record(uint64_t ip)
{
	pmu_retire(&pmu, pmu_until_eventing(&pmu, USER) + 1, USER);
	pmu_assist(&pmu, &(struct pmu_pebs_record){ .ip = ip + 2, .eventing_ip = ip, .tsc = 77 },
		   USER);
}

static void pebs_writes_records_and_reloads_until_the_threshold(void **state)
{
	(void)state;
	assert_int_equal(offsetof(struct pmu_debug_store, index), 0x28);
	assert_int_equal(offsetof(struct pmu_debug_store, counter_reset), 0x40);
	start_pebs(5000, 2);
	assert_int_equal(pmu_until_eventing(&pmu, KERNEL), PMU_NEVER);
	run_to_record(0x1000);
	assert_int_equal(pmu.retired, 5000);
	assert_int_equal(store.index - store.base, 200);
	assert_int_equal(buffer[0x08 / 8], 0x1002);
	assert_int_equal(buffer[0x90 / 8], 2);
	assert_int_equal(buffer[0xb0 / 8], 0x1000);
	assert_int_equal(buffer[0xc0 / 8], 77);
	assert_int_equal(get(0xc2), TOP + 1 - 5000);
	assert_int_equal(get(0x38e), 0);
	assert_int_equal(pmu_until_pmi(&pmu, USER), PMU_NEVER);
	run_to_record(0x2000);
	assert_int_equal(pmu.retired, 10000);
	assert_int_equal(get(0x38e), 1ULL << 62);
	assert_int_equal(pmu_until_pmi(&pmu, USER), 5);
}

static void pebs_stops_at_the_end_of_its_buffer(void **state)
{
	(void)state;
	start_pebs(5000, 100);
	for (int i = 0; i < 5; i++)
		run_to_record(i);
	assert_int_equal(store.index, store.absolute_maximum);
	assert_int_equal(get(0xc2), 0);
	assert_int_equal(get(0x38e), 2);
}

/* The kernel's part catches up at arbitrary moments. */
static void counts_do_not_depend_on_the_steps(void **state)
{
	struct rng rng = { 1 };

	(void)state;
	for (int round = 0; round < 200; round++) {
		uint64_t total = rng_between(&rng, 1, 3000);
		struct pmu_state whole;

		reset(NULL);
		set(0x186, (rng_below(&rng, 2) ? CYCLES : INSTRUCTIONS) | INTERRUPT);
		set(0x4c1, TOP - rng_below(&rng, 4000));
		whole = pmu;
		pmu_retire(&whole, total, USER);
		while (pmu.retired < total)
			pmu_retire(&pmu, rng_between(&rng, 1, total - pmu.retired), USER);
		assert_int_equal(get(0xc1), whole.counters[0].value);
		assert_int_equal(get(0x38e), whole.global_status);
		assert_int_equal(pmu_until_pmi(&pmu, USER), pmu_until_pmi(&whole, USER));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(cpuid_describes_the_counters, reset),
		cmocka_unit_test_setup(a_counter_needs_both_enables_and_its_mode, reset),
		cmocka_unit_test_setup(the_counter_mask_counts_cycles, reset),
		cmocka_unit_test_setup(writes_extend_the_sign_or_are_refused, reset),
		cmocka_unit_test_setup(an_overflow_sets_its_status_and_interrupts_if_asked, reset),
		cmocka_unit_test_setup(pebs_writes_records_and_reloads_until_the_threshold, reset),
		cmocka_unit_test_setup(pebs_stops_at_the_end_of_its_buffer, reset),
		cmocka_unit_test_setup(counts_do_not_depend_on_the_steps, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
