#include "triage/repro/plain_calls.h"

#include "harness/program/target.h"
#include "triage/repro/bounds.h"
#include "triage/repro/names.h"
#include "triage/repro/targets.h"
#include "triage/repro/values.h"

#define SPIN_MICROSECONDS 50 /* of one call of the "spin" target in an exact guest */

/* A stretch of time that the test is about must stand out from a slow machine's calls. */
#define CLEAR_MICROSECONDS 200000

static long long_enough(struct writer *writer, const struct step *step, long microseconds)
{
	bool waits_for_samples = claim_of(writer)->seen.kind == MEASURE_RECORD &&
				 step == step_of(writer, &claim_of(writer)->seen) &&
				 step->op == OP_SLEEP;

	if (microseconds < 1000 || (own_bound_of(writer) != BOUND_AGE && !waits_for_samples))
		return microseconds;
	return MAX(microseconds, CLEAR_MICROSECONDS);
}

static const char *one_hit(struct writer *writer, const struct step *step, const char *arg)
{
	switch (step->target) {
	case TARGET_STORE0:
	case TARGET_STORE1:
		return writer_format(writer, "var%d = 1", step->target - TARGET_STORE0);
	case TARGET_LOAD0:
		return "(void)var0";
	case TARGET_KSTORE0:
		return "syscall(SYS_getcpu, &var0, NULL, NULL)";
	case TARGET_GETPPID:
		return "getppid()";
	case TARGET_GETPRIORITY:
		return writer_format(writer, "getpriority(7, %s)", arg);
	case TARGET_FAULT:
		return "cause_page_fault()";
	case TARGET_RECURSE:
		return writer_format(writer, "%s(%s, 0, 0, %d)", c_own_target(writer, step->target),
				     arg, step->depth);
	default:
		return writer_format(writer, "%s(%s)", c_own_target(writer, step->target), arg);
	}
}

static struct call hit_call(struct writer *writer, const struct step *step)
{
	const char *first = c_number(writer, step->arg);

	/* After an exec, a position-independent executable has these elsewhere. */
	writer->is_unfit |= step->copy || (writer->has_executed && step->target >= TARGET_WATCHED &&
					   step->target <= TARGET_KSTORE0);
	if (step->target == TARGET_SPIN)
		return CALL(YIELDS_NOTHING, "spin(%ld)",
			    long_enough(writer, step, (long)step->calls * SPIN_MICROSECONDS));
	if (step->calls == 1)
		return CALL(YIELDS_NOTHING, "%s", one_hit(writer, step, first));
	return CALL(YIELDS_NOTHING, "for (int i = %s; i < %d; i++)\n\t%s", first,
		    (int)step->arg + step->calls, one_hit(writer, step, "i"));
}

static struct call mmap_call(struct writer *writer, const struct step *step)
{
	bool is_second = set_has(writer->state.mapped, step->event);

	writer->is_unfit |= is_second && ending_of(writer, step) != ENDING_FAILED;
	if (!is_second)
		writer->ring_pages[step->event] = step->pages;
	return (struct call){
		writer_format(writer, "mmap(NULL, (1 + %d) * 4096, %s, %s, %s, 0)", step->pages,
			      step->overwrite ? "PROT_READ" : "PROT_READ | PROT_WRITE",
			      step->map_private ? "MAP_PRIVATE" : "MAP_SHARED",
			      c_event(writer, step->event)),
		YIELDS_MAPPING,
		is_second ? declare(writer, "void *", "again", "") : c_ring(writer, step->event)
	};
}

static struct call poll_call(struct writer *writer, const struct step *step)
{
	const char *watch = declare(writer, "struct pollfd", "watch", "");

	write_statement(writer, "%s = (struct pollfd){ .fd = %s, .events = %s }", watch,
			c_event(writer, step->event), c_named_field(writer, step, "events"));
	return STATUS("(poll(&%s, 1, 0) < 0 ? -1 : %s.revents)", watch, watch);
}

static struct call cgroup_call(struct writer *writer, const struct step *step)
{
	writer->is_unfit |= set_has(writer->state.unprivileged, step->actor);
	return STATUS("write_file(%s, \"0\")", c_cgroup(writer, step->cgroup, "/tasks"));
}

struct call plain_call_of(struct writer *writer, const struct step *step)
{
	switch (step->op) {
	case OP_HIT:
		return writer->is_native ? hit_call(writer, step) : (struct call){ 0 };
	case OP_MMAP:
		return mmap_call(writer, step);
	case OP_MUNMAP:
		writer->is_unfit |= step->over || step->split;
		return STATUS("munmap(%s, (1 + %d) * 4096)", c_ring(writer, step->event),
			      writer->ring_pages[step->event]);
	case OP_DRAIN:
		return CALL(YIELDS_NOTHING, "%s->data_tail = %s", c_ring(writer, step->event),
			    c_head(writer, step->event));
	case OP_RDPMC:
		return STATUS("read_by_rdpmc(%s, %d * PAGE, %s)", c_event(writer, step->event),
			      writer->ring_pages[step->event], c_buffer(writer, step->actor));
	case OP_POLL:
		return poll_call(writer, step);
	case OP_CGROUP:
		return cgroup_call(writer, step);
	case OP_MKCGROUP:
		template_use(writer->file, "mount_cgroups");
		return STATUS("(mkdir(CGROUPS \"/new\", 0755) ?: rmdir(CGROUPS \"/new\"))");
	case OP_SYSCTL:
		/* Under a limit on its CPU time, the kernel lowers the rate by itself. */
		writer->sysctls |= BIT(step->sysctl) |
				   (step->sysctl == SYSCTL_CPU_TIME ? BIT(SYSCTL_RATE) : 0);
		return STATUS("write_number(%s, %d)", c_sysctl_path(writer, step->sysctl),
			      step->sysctl_value);
	case OP_MIGRATE:
		return STATUS("run_on_cpu(%d)", step->cpu);
	case OP_SLEEP:
		return CALL(YIELDS_VALUE, "usleep(%ld)", long_enough(writer, step, step->sleep_us));
	case OP_MMAP_AUX:
	case OP_MREMAP:
	case OP_FORK_RING:
	case OP_CONTROL:
	case OP_HOTPLUG:
		writer->is_unfit = true;
		return (struct call){ 0 };
	default:
		return (struct call){ 0 };
	}
}
