/*
 * What the rest of the kernel sees of the modelled PMU; kernel/pmu/install puts in the calls. The
 * earliest boot code includes this, so it needs no other header.
 */
#if !defined(_ASM_X86_PMU_MODEL_H) && !defined(__ASSEMBLY__) && !defined(__ASSEMBLER__)
#define _ASM_X86_PMU_MODEL_H

#define PMU_MODEL_INLINE static inline __attribute__((__always_inline__, __unused__))

#define PMU_GENERAL 4
#define PMU_FIXED 3
#define PMU_WIDTH 48

/* Intel's names for them start with IA32_. */
enum {
	PMU_PMC0 = 0xc1,
	PMU_PERFEVTSEL0 = 0x186,
	PMU_MISC_ENABLE = 0x1a0,
	PMU_FIXED_CTR0 = 0x309,
	PMU_PERF_CAPABILITIES = 0x345,
	PMU_FIXED_CTR_CTRL = 0x38d,
	PMU_GLOBAL_STATUS = 0x38e,
	PMU_GLOBAL_CTRL = 0x38f,
	PMU_GLOBAL_STATUS_RESET = 0x390,
	PMU_PEBS_ENABLE = 0x3f1,
	PMU_A_PMC0 = 0x4c1,
	PMU_DS_AREA = 0x600,
};

PMU_MODEL_INLINE int pmu_model_has_msr(unsigned int msr)
{
	return msr - PMU_PMC0 < PMU_GENERAL || msr - PMU_A_PMC0 < PMU_GENERAL ||
	       msr - PMU_PERFEVTSEL0 < PMU_GENERAL || msr - PMU_FIXED_CTR0 < PMU_FIXED ||
	       (msr >= PMU_FIXED_CTR_CTRL && msr <= PMU_GLOBAL_STATUS_RESET) ||
	       msr == PMU_MISC_ENABLE || msr == PMU_PERF_CAPABILITIES || msr == PMU_PEBS_ENABLE ||
	       msr == PMU_DS_AREA;
}

/* Turns the emulator's answer to CPUID into that of a Skylake with this PMU. */
PMU_MODEL_INLINE void pmu_model_identify(unsigned int leaf, unsigned int *eax, unsigned int *ebx,
					 unsigned int *ecx, unsigned int *edx)
{
	const unsigned int dtes64 = 1U << 2, pdcm = 1U << 15, hypervisor = 1U << 31, ds = 1U << 21;
	const unsigned int x2apic = 1U << 21, tsc_deadline = 1U << 24;

	if (leaf == 0) {
		*eax = *eax < 0xa ? 0xa : *eax;
		*ebx = 0x756e6547; /* "Genu" */
		*edx = 0x49656e69; /* "ineI" */
		*ecx = 0x6c65746e; /* "ntel" */
	} else if (leaf == 1) {
		*eax = 0x506e3; /* family 6, model 94 */
		/* The model shares the APIC's counting timer, through its page of registers. */
		*ecx = (*ecx | dtes64 | pdcm | hypervisor) & ~(x2apic | tsc_deadline);
		*edx |= ds;
	} else if (leaf == 0xa) {
		*eax = 7 << 24 | PMU_WIDTH << 16 | PMU_GENERAL << 8 | 4;
		*ebx = 0x7c; /* of the seven architectural events, it lacks all but the first two */
		*ecx = 0;
		*edx = PMU_WIDTH << 5 | PMU_FIXED;
	}
}

PMU_MODEL_INLINE void pmu_model_cpuid(unsigned int *eax, unsigned int *ebx, unsigned int *ecx,
				      unsigned int *edx)
{
	unsigned int leaf = *eax;

	__asm__ volatile("cpuid" : "+a"(*eax), "=b"(*ebx), "+c"(*ecx), "=d"(*edx) : : "memory");
	pmu_model_identify(leaf, eax, ebx, ecx, edx);
}

/* Where a CPU would raise #GP, the safe form gives -EIO, and the others warn. */
unsigned long long pmu_model_rdmsr(unsigned int msr);
void pmu_model_wrmsr(unsigned int msr, unsigned long long value);
int pmu_model_wrmsr_safe(unsigned int msr, unsigned long long value);
unsigned long long pmu_model_rdpmc(unsigned int index);

enum pmu_model_mode {
	PMU_IN_KERNEL,
	PMU_IN_USER,
	PMU_HALTED
};

/* With interrupts off. */
void pmu_model_enter(enum pmu_model_mode mode);
void pmu_model_wake(void);

/* Each says whether the exception was the model's. For a PMI, it calls @deliver. */
struct pt_regs;
_Bool pmu_model_invalid_op(struct pt_regs *regs);
_Bool pmu_model_nmi(struct pt_regs *regs, void (*deliver)(struct pt_regs *regs));

#endif
