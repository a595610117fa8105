#include "harness/vm/machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/program/link.h"

/* Without ARAT the kernel distrusts the APIC timer, and clock events fire only on ticks. */
#define EMULATED_CPU "qemu64,+arat"

/*
 * A migratable CPU loses the PEBS and LBR formats of IA32_PERF_CAPABILITIES. The other kind gains
 * an invariant TSC, with which QEMU refuses to save a snapshot.
 */
#define KVM_CPU "host,pmu=on,migratable=off,invtsc=off"

static const char common_boot_arguments[] =
	/* The host reads the serial port. init raises the log level once the boot is over. */
	"console=ttyS0 earlyprintk=serial loglevel=4 printk.time=1 printk.devkmsg=on "
	/* An oops ends the guest at once, by a triple fault. */
	"oops=panic panic=-1 reboot=t "
	/* Addresses are the same in every boot. */
	"nokaslr norandmaps "
	/* Closing a probe waits for several grace periods. */
	"rcupdate.rcu_expedited=1 "
	/* SRCU should sleep while it waits for readers: idle time is free, and spinning is slow. */
	"srcutree.srcu_retry_check_delay=0 srcutree.srcu_max_nodelay=1 "
	"srcutree.srcu_max_nodelay_phase=1 "
	/* Time that would go to nothing under test. */
	"mitigations=off tsc=reliable no_timer_check cryptomgr.notests "
	"cgroup_disable=memory init_on_alloc=0";

void arguments_add(struct arguments *arguments, const char *option, const char *format, ...)
{
	char value[2 * PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(value, sizeof(value), format, args);
	va_end(args);
	arguments->list = xreallocarray(arguments->list, arguments->count + 3, sizeof(char *));
	if (option)
		arguments->list[arguments->count++] = xstrdup(option);
	arguments->list[arguments->count++] = xstrdup(value);
	arguments->list[arguments->count] = NULL;
}

void arguments_free(struct arguments *arguments)
{
	for (size_t i = 0; i < arguments->count; i++)
		free(arguments->list[i]);
	free(arguments->list);
}

void machine_describe(const struct vm_options *options, struct arguments *arguments)
{
	const char *cpu = options->accel == ACCEL_KVM ? KVM_CPU : EMULATED_CPU;

	arguments_add(arguments, "-nodefaults", "-no-user-config");
	arguments_add(arguments, "-display", "none");
	/* Debian's cloud kernels find their second CPU only through ACPI. */
	arguments_add(arguments, "-machine", "microvm,acpi=on,memory-backend=ram");
	arguments_add(arguments, "-m", "%luM", MACHINE_RAM >> 20);
	arguments_add(arguments, "-smp", "%u", options->cpus);
	arguments_add(arguments, "-cpu", "%s,model-id=" LINK_CPU_BRAND, cpu);
	arguments_add(arguments, "-device", "pvpanic");
	arguments_add(arguments, "-serial", "chardev:console");
	arguments_add(arguments, "-rtc", "base=2024-01-01,clock=vm");
	switch (options->accel) {
	case ACCEL_EXACT:
		arguments_add(arguments, "-accel", "tcg,thread=single,tb-size=256");
		arguments_add(arguments, "-icount", "shift=0,sleep=off,align=off");
		arguments_add(arguments, "-seed", "1");
		break;
	case ACCEL_TCG:
		arguments_add(arguments, "-accel", "tcg,tb-size=256");
		break;
	case ACCEL_KVM:
		arguments_add(arguments, "-accel", "kvm");
		break;
	}
}

#define SETTING_PREFIX "perfidy_write="

static const char *find_setting(const struct vm_options *options)
{
	const char *append = options->append ?: "";

	return strstr(append, SETTING_PREFIX) ?: strchr(append, '\0');
}

char *machine_setting(const struct vm_options *options)
{
	const char *word = find_setting(options);

	word += *word ? strlen(SETTING_PREFIX) : 0;
	return xmemdup(word, strcspn(word, " "));
}

char *machine_boot_arguments(const struct vm_options *options)
{
	bool exact = options->accel == ACCEL_EXACT;
	const char *role = options->standalone ? "standalone" : exact ? "conductor" : "kcov";
	const char *append = options->append ?: "", *setting = find_setting(options);

	return xasprintf("%s memmap=%luM$%luM perfidy_role=%s %.*s%s", common_boot_arguments,
			 LINK_SIZE >> 20, LINK_ADDRESS >> 20, role,
			 (int)(strlen(append) - strlen(setting)), append, strchrnul(setting, ' '));
}

unsigned long machine_tsc_khz(enum vm_accel accel)
{
#ifdef __x86_64__
	if (accel != ACCEL_EXACT) {
		double start = clock_seconds();
		uint64_t cycles = __builtin_ia32_rdtsc();

		usleep(200000);
		cycles = __builtin_ia32_rdtsc() - cycles;
		return (double)cycles / (clock_seconds() - start) / 1000;
	}
#endif
	(void)accel;
	return 1000000; /* QEMU counts nanoseconds */
}
