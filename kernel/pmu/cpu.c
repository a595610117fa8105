/*
 * Runs the modelled PMU beside each CPU. It catches up with the clock whenever the kernel touches
 * it or changes mode, and a timer NMI stops the CPU wherever something is due in between. The
 * counters stand still while this code runs, and in the PMI's handler. See docs/pmu.md.
 */
#include <linux/hardirq.h>
#include <linux/moduleparam.h>
#include <linux/percpu.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include <asm/apic.h>

#include "counters.h"
#include "timer.h"

/* More instructions than follow the start of the timer in any hook but the NMI's. */
#define HOOK_TAIL 40

/* A CPU that was stopped in the wrong place is stopped again after this many instructions. */
#define RETRY 32

/* The way into an NMI and out again is shorter than this, if an instruction is a nanosecond. */
#define LONGEST_NMI_PATH 1000
#define MEASURING_TRIES 4
#define INEXACT_WAY_OUT 20000

/* What is further off is looked at again at some tick. */
#define HORIZON NSEC_PER_SEC

static unsigned int skid = 37;
core_param(perfidy_skid, skid, uint, 0644);

/* The instructions between the interrupted code and the model, which differ for user mode. */
struct nmi_path {
	u64 way_in, way_out;
	unsigned int tries;
	bool is_measured;
};

struct pmu_cpu {
	struct pmu_state pmu;
	struct shared_timer timer;
	enum pmu_model_mode mode;
	u64 since; /* when the counters last went on */
	bool is_busy; /* in a hook, or in the PMI's handler */
	bool is_delivering;
	bool is_measuring; /* the next NMI will come before any instruction has run */
	bool is_stepping; /* the next NMI will come after the one at eventing_ip */
	u64 eventing_ip;
	struct nmi_path paths[2];
};

static DEFINE_PER_CPU(struct pmu_cpu, pmu_cpus);

static __always_inline bool is_idle(const struct pmu_cpu *cpu)
{
	return !cpu->pmu.running && !cpu->pmu.pmi_is_pending;
}

static noinstr void catch_up(struct pmu_cpu *cpu, u64 now)
{
	cpu->pmu.skid = skid;
	if (cpu->mode != PMU_HALTED && now > cpu->since)
		pmu_retire(&cpu->pmu, now - cpu->since, cpu->mode == PMU_IN_USER);
}

/* In instructions, or PMU_NEVER. */
static noinstr u64 next_stop(const struct pmu_cpu *cpu)
{
	bool in_user = cpu->mode == PMU_IN_USER;
	u64 left;

	if (cpu->mode == PMU_HALTED)
		return cpu->pmu.pmi_is_pending ? 0 : PMU_NEVER;
	left = min(pmu_until_pmi(&cpu->pmu, in_user), pmu_until_eventing(&cpu->pmu, in_user));
	return left < HORIZON ? left : PMU_NEVER;
}

struct hook {
	struct pmu_cpu *cpu;
	unsigned long flags;
	bool is_outermost;
};

static __always_inline struct hook begin_hook(void)
{
	struct hook hook = { .flags = arch_local_irq_save(), .cpu = raw_cpu_ptr(&pmu_cpus) };

	hook.is_outermost = !hook.cpu->is_busy;
	hook.cpu->is_busy = true;
	barrier();
	hook.cpu->is_stepping = false;
	if (hook.is_outermost && !is_idle(hook.cpu))
		catch_up(hook.cpu, pmu_timer_now());
	return hook;
}

/* A timer that will expire too soon is left alone, as it costs less to find nothing due. */
static noinstr void resume(struct pmu_cpu *cpu, bool tick_has_moved)
{
	struct shared_timer *timer = &cpu->timer;
	u64 left = is_idle(cpu) ? PMU_NEVER : next_stop(cpu);

	if (left == PMU_NEVER) {
		if (timer->is_taken && tick_has_moved)
			pmu_timer_arm(timer, PMU_NEVER);
	} else if (!timer->is_taken || tick_has_moved ||
		   pmu_timer_now() + left + HOOK_TAIL < pmu_timer_deadline(timer)) {
		pmu_timer_arm(timer, max_t(u64, left, HOOK_TAIL));
	}
	cpu->since = pmu_timer_now();
	barrier();
	cpu->is_busy = false;
}

static __always_inline void end_hook(struct hook hook, bool tick_has_moved)
{
	if (hook.is_outermost)
		resume(hook.cpu, tick_has_moved);
	arch_local_irq_restore(hook.flags);
}

noinstr unsigned long long pmu_model_rdmsr(unsigned int msr)
{
	struct hook hook = begin_hook();
	u64 value = pmu_read_msr(&hook.cpu->pmu, msr);

	end_hook(hook, false);
	return value;
}

noinstr int pmu_model_wrmsr_safe(unsigned int msr, unsigned long long value)
{
	struct hook hook = begin_hook();
	struct pmu_state *pmu = &hook.cpu->pmu;
	bool is_valid = pmu_write_msr(pmu, msr, value);
	/* A PMI that is on its way arrives just after the write that stops the counters. */
	bool waits =
		msr == PMU_GLOBAL_CTRL && pmu->pmi_is_pending && hook.is_outermost && !in_nmi();

	if (hook.is_outermost)
		resume(hook.cpu, false);
	while (waits && READ_ONCE(pmu->pmi_is_pending))
		;
	arch_local_irq_restore(hook.flags);
	return is_valid ? 0 : -EIO;
}

noinstr void pmu_model_wrmsr(unsigned int msr, unsigned long long value)
{
	int error = pmu_model_wrmsr_safe(msr, value);

	WARN_ONCE(error, "the PMU refuses the value %#llx for MSR %#x\n", value, msr);
}

static noinstr bool read_pmc(unsigned int index, u64 *value)
{
	struct hook hook = begin_hook();
	bool exists = pmu_read_pmc(&hook.cpu->pmu, index, value);

	end_hook(hook, false);
	return exists;
}

noinstr unsigned long long pmu_model_rdpmc(unsigned int index)
{
	u64 value = 0;
	bool exists = read_pmc(index, &value);

	WARN_ONCE(!exists, "the PMU has no counter %#x\n", index);
	return value;
}

/* QEMU raises #GP for an RDPMC that CR4.PCE forbids, as a CPU does, and #UD for any other. */
bool pmu_model_invalid_op(struct pt_regs *regs)
{
	const u16 rdpmc = 0x330f;
	u16 insn;
	u64 value;

	if (!user_mode(regs) ||
	    copy_from_user_nofault(&insn, (void __user *)regs->ip, sizeof(insn)) || insn != rdpmc)
		return false;
	if (!read_pmc(regs->cx, &value)) {
		force_sig(SIGSEGV);
		return true;
	}
	regs->ax = lower_32_bits(value);
	regs->dx = upper_32_bits(value);
	regs->ip += sizeof(insn);
	return true;
}

noinstr void pmu_model_enter(enum pmu_model_mode mode)
{
	struct pmu_cpu *cpu = raw_cpu_ptr(&pmu_cpus);
	struct hook hook;

	if (is_idle(cpu)) {
		cpu->mode = mode;
		return;
	}
	hook = begin_hook();
	cpu->mode = mode;
	end_hook(hook, false);
}

noinstr void pmu_model_wake(void)
{
	if (raw_cpu_read(pmu_cpus.mode) == PMU_HALTED)
		pmu_model_enter(PMU_IN_KERNEL);
}

static __always_inline bool is_timer_register(u32 reg)
{
	return reg == APIC_LVTT || reg == APIC_TDCR || reg == APIC_TMICT;
}

static noinstr u32 pmu_model_apic_read(u32 reg)
{
	return is_timer_register(reg) ? pmu_timer_read(&raw_cpu_ptr(&pmu_cpus)->timer, reg) :
					native_apic_mem_read(reg);
}

static noinstr void pmu_model_apic_write(u32 reg, u32 value)
{
	struct hook hook;

	if (!is_timer_register(reg)) {
		native_apic_mem_write(reg, value);
		return;
	}
	hook = begin_hook();
	pmu_timer_write(&hook.cpu->timer, reg, value);
	end_hook(hook, true);
}

/*
 * An NMI that is raised during another one is taken before any instruction has run, so the time
 * until then is the way out and in again.
 */
static noinstr void measure(struct pmu_cpu *cpu, struct nmi_path *path, u64 now)
{
	u64 late = now - pmu_timer_deadline(&cpu->timer), round_trip = now - cpu->timer.armed_at;

	if (cpu->is_measuring) {
		path->is_measured = round_trip < LONGEST_NMI_PATH;
		if (path->is_measured)
			path->way_out = round_trip - path->way_in;
		cpu->is_measuring = false;
		return;
	}
	if (late < LONGEST_NMI_PATH && (!path->way_in || late < path->way_in)) {
		path->way_out += path->is_measured ? path->way_in - late : 0;
		path->way_in = late;
	}
	if (!path->is_measured && path->tries < MEASURING_TRIES) {
		path->tries++;
		path->way_out = INEXACT_WAY_OUT;
		cpu->is_measuring = true;
	}
}

static noinstr void write_record(struct pmu_cpu *cpu, struct pt_regs *regs)
{
	struct pmu_pebs_record record = { regs->flags,
					  regs->ip,
					  regs->ax,
					  regs->bx,
					  regs->cx,
					  regs->dx,
					  regs->si,
					  regs->di,
					  regs->bp,
					  regs->sp,
					  regs->r8,
					  regs->r9,
					  regs->r10,
					  regs->r11,
					  regs->r12,
					  regs->r13,
					  regs->r14,
					  regs->r15,
					  .eventing_ip = cpu->eventing_ip,
					  .tsc = rdtsc() };

	pmu_assist(&cpu->pmu, &record, user_mode(regs));
}

/* The APIC masks its entry for the PMU as it delivers, and drops what comes while it is masked. */
static noinstr void send_pmi(struct pmu_cpu *cpu, struct pt_regs *regs,
			     void (*deliver)(struct pt_regs *regs))
{
	u32 lvtpc = native_apic_mem_read(APIC_LVTPC);

	cpu->pmu.pmi_is_pending = false;
	if (lvtpc & APIC_LVT_MASKED)
		return;
	native_apic_mem_write(APIC_LVTPC, lvtpc | APIC_LVT_MASKED);
	cpu->is_delivering = true;
	deliver(regs);
	cpu->is_delivering = false;
}

/*
 * Does what is due, and gives the instructions until the next stop. A record takes two stops: one
 * before its instruction, and one after it. The entry code counts as user mode, but has no record.
 */
static noinstr u64 stop(struct pmu_cpu *cpu, struct pt_regs *regs,
			void (*deliver)(struct pt_regs *regs))
{
	bool in_user = cpu->mode == PMU_IN_USER, is_in_mode = in_user == user_mode(regs);

	if (cpu->is_stepping && is_in_mode)
		write_record(cpu, regs);
	if (cpu->pmu.pmi_is_pending &&
	    (cpu->mode == PMU_HALTED || !pmu_until_pmi(&cpu->pmu, in_user)))
		send_pmi(cpu, regs, deliver);
	cpu->is_stepping = false;
	if (cpu->mode == PMU_HALTED || pmu_until_eventing(&cpu->pmu, in_user))
		return next_stop(cpu);
	cpu->is_stepping = is_in_mode;
	cpu->eventing_ip = regs->ip;
	return is_in_mode ? 1 : RETRY;
}

noinstr bool pmu_model_nmi(struct pt_regs *regs, void (*deliver)(struct pt_regs *regs))
{
	u64 now = pmu_timer_now(), left = 0;
	struct pmu_cpu *cpu = raw_cpu_ptr(&pmu_cpus);
	struct nmi_path *path = &cpu->paths[user_mode(regs)];
	bool has_run;

	if (cpu->is_delivering || !cpu->timer.is_taken)
		return false;
	if (cpu->is_busy) {
		native_apic_mem_write(APIC_TMICT, LONGEST_NMI_PATH / 2);
		return true;
	}
	if (now < pmu_timer_deadline(&cpu->timer) && native_apic_mem_read(APIC_TMCCT))
		return false;
	cpu->is_busy = true;
	has_run = !cpu->is_measuring;
	measure(cpu, path, now);
	if (has_run)
		catch_up(cpu, now - path->way_in);
	if (!cpu->is_measuring)
		left = stop(cpu, regs, deliver);
	pmu_timer_arm(&cpu->timer, cpu->is_measuring ? 1 :
				   left == PMU_NEVER ? left :
						       left + path->way_out);
	cpu->since = cpu->timer.armed_at + path->way_out;
	barrier();
	cpu->is_busy = false;
	return true;
}

/* Before the other CPUs start. The boot CPU's timer is already set up. */
static int __init pmu_model_init(void)
{
	struct shared_timer *timer = &raw_cpu_ptr(&pmu_cpus)->timer;
	unsigned long flags;

	pmu_timer_calibrate();
	apic_update_callback(read, pmu_model_apic_read);
	apic_update_callback(write, pmu_model_apic_write);
	local_irq_save(flags);
	timer->lvtt = native_apic_mem_read(APIC_LVTT);
	timer->tdcr = native_apic_mem_read(APIC_TDCR);
	if (timer->lvtt & APIC_LVT_TIMER_PERIODIC)
		pmu_timer_write(timer, APIC_TMICT, native_apic_mem_read(APIC_TMICT));
	local_irq_restore(flags);
	pr_info("perfidy: the PMU is a model in software\n");
	return 0;
}
early_initcall(pmu_model_init);
