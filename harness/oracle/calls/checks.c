#include "harness/oracle/calls/checks.h"

#include "harness/oracle/model/trace_event.h"
#include "harness/program/attr.h"

#define TASK_SIZE_MAX 0x7ffffffff000
#define EXTENDED_REGS (~0ULL << 32)

/* Follows perf_reg_validate(). */
static void check_registers(struct call *call, bool wanted, uint64_t mask)
{
	fails_if(call, wanted && (!mask || mask & ~PERF_REGS_VALID & ~EXTENDED_REGS), EINVAL,
		 "a bad register mask");
	may_fail_if(call, mask & EXTENDED_REGS, EINVAL);
	may_fail_if(call, mask & EXTENDED_REGS, EOPNOTSUPP);
}

static void check_known_bits(const struct facts *facts, struct call *call,
			     const struct event_attr *attr)
{
	fails_unless(call, kernel_knows(facts, PROBE_ATTR_WORDS, attr_word_bits(attr)), E2BIG,
		     "an unknown field");
	fails_unless(call, kernel_knows(facts, PROBE_ATTR_FLAGS, attr_flag_bits(attr)), EINVAL,
		     "a reserved bit");
	fails_unless(call, kernel_knows(facts, PROBE_ATTR_GAPS, attr_gap_bits(attr)), EINVAL,
		     "a reserved bit");
	fails_if(call, attr->sample_type & BIT(63), EINVAL, "sample_type bit 63");
	fails_unless(call, kernel_knows(facts, PROBE_SAMPLE_TYPE, attr->sample_type), EINVAL,
		     "an unknown sample_type");
	fails_unless(call, kernel_knows(facts, PROBE_READ_FORMAT, attr->read_format), EINVAL,
		     "an unknown read_format");
}

bool asks_for_simd(const struct event_attr *attr)
{
	return attr->sample_simd_regs_enabled &&
	       attr->sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR);
}

void check_copy_attr(const struct model *model, struct call *call)
{
	const struct event_attr attr = attr_as_copied(&call->step->attr);
	uint32_t size = call->step->attr.size;
	uint64_t type = attr.sample_type;

	fails_if(call, size && (size < PERF_ATTR_SIZE_VER0 || size > GUEST_PAGE), E2BIG,
		 "a bad size");
	check_known_bits(model->facts, call, &attr);
	may_fail_if(call, type & PERF_SAMPLE_BRANCH_STACK || asks_for_simd(&attr), EINVAL);
	may_fail_if(call, type & PERF_SAMPLE_BRANCH_STACK && caller_is_unprivileged(model, call),
		    EACCES);
	check_registers(call, type & PERF_SAMPLE_REGS_USER, attr.sample_regs_user);
	fails_if(call,
		 type & PERF_SAMPLE_STACK_USER &&
			 (attr.sample_stack_user >= UINT16_MAX || attr.sample_stack_user % 8),
		 EINVAL, "a bad sample_stack_user");
	check_registers(call, type & PERF_SAMPLE_REGS_INTR, attr.sample_regs_intr);
	may_fail_if(call, type & PERF_SAMPLE_CGROUP && !model->facts->has[FEATURE_CGROUP], EINVAL);
	fails_if(call, type & PERF_SAMPLE_WEIGHT && type & PERF_SAMPLE_WEIGHT_STRUCT, EINVAL,
		 "both kinds of weight");
	fails_if(call, attr.inherit_thread && !attr.inherit, EINVAL,
		 "inherit_thread without inherit");
	fails_if(call, attr.remove_on_exec && attr.enable_on_exec, EINVAL,
		 "remove_on_exec with enable_on_exec");
	fails_if(call, attr.sigtrap && !attr.remove_on_exec, EINVAL,
		 "sigtrap without remove_on_exec");
}

void check_breakpoint(const struct model *model, struct call *call, const struct event_attr *attr)
{
	uint64_t length = attr->bp_len;
	bool on_data = attr->bp_type == HW_BREAKPOINT_W || attr->bp_type == HW_BREAKPOINT_RW;
	bool is_plain = length == 1 || length == 2 || length == 4 || length == 8;

	fails_if(call, !on_data && attr->bp_type != HW_BREAKPOINT_X, EINVAL, "a bad bp_type");
	fails_if(call, !on_data && length != sizeof(long), EINVAL, "a bad bp_len");
	/* Some CPUs take a range. */
	fails_if(call, on_data && __builtin_popcountll(length) != 1, EINVAL, "a bad bp_len");
	may_fail_if(call, on_data && !is_plain, EINVAL);
	may_fail_if(call, on_data && !is_plain, EOPNOTSUPP);
	fails_if(call, on_data && is_plain && attr->bp_addr % length, EINVAL,
		 "an unaligned bp_addr");
	if (attr->bp_addr < TASK_SIZE_MAX && attr->bp_addr + length <= TASK_SIZE_MAX)
		return;
	fails_if(call, attr->exclude_kernel, EINVAL, "a kernel address with exclude_kernel");
	fails_if(call, caller_is_unprivileged(model, call), EPERM,
		 "a kernel breakpoint without privilege");
	/* The entry code and its data are out of bounds. */
	may_fail_if(call, on_data || !site_of_function(model->facts, attr->bp_addr), EINVAL);
}

bool same_clock(const struct event *a, const struct event *b)
{
	return a->attr.use_clockid == b->attr.use_clockid &&
	       (!a->attr.use_clockid || a->attr.clockid == b->attr.clockid);
}

void check_set_output(struct call *call, const struct event *event, const struct event *output)
{
	static const char wrong_ring[] = "output to or from the wrong ring";

	depends_on(call, output, EVENT_RING);
	fails_if(call, event == output, EINVAL, wrong_ring);
	fails_if(call,
		 event->cpu != output->cpu || (output->cpu == -1 && event->ctx != output->ctx),
		 EINVAL, "output to another CPU or task");
	fails_if(call,
		 !same_clock(event, output) ||
			 event->attr.write_backward != output->attr.write_backward,
		 EINVAL, "output to a ring with another clock or direction");
	unspecified_if(call, event->source.is_hardware || output->source.is_hardware,
		       CAUSE_HARDWARE);
	fails_if(call, set_has(call->before->mapped, event->index) || output->rb == NONE, EINVAL,
		 wrong_ring);
}

struct filter_result check_filter(const struct model *model, struct call *call,
				  const struct source *source)
{
	struct filter_result result = source_filter(model, source, call->step->text,
						    (struct filter_subject){ .cpu = NONE });

	fails_if(call, result.fault, EINVAL, result.fault);
	fails_if(call, result.error, result.error, result.fault);
	unspecified_if(call, result.unsure, result.unsure);
	return result;
}
