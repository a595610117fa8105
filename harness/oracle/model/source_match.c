/* Whether a hit is one that a source counts. */
#include "harness/oracle/model/source.h"

#define STRAIGHT_OFFSET 9 /* up to here, a system call's function has no branch */

static bool breakpoint_matches(const struct source *source, const struct hit *hit)
{
	int access = hit->moment == AT_STORE ? HW_BREAKPOINT_W : HW_BREAKPOINT_R;

	if (source->bp_type == HW_BREAKPOINT_X)
		return hit->moment == AT_EXECUTE && hit->addr == source->address;
	return (hit->moment == AT_LOAD || hit->moment == AT_STORE) && source->bp_type & access &&
	       hit->addr < source->address + source->length &&
	       source->address < hit->addr + hit->length;
}

enum maybe source_matches(const struct source *source, const struct hit *hit)
{
	bool same_target = source->target == hit->target;

	switch (source->kind) {
	case SOURCE_UPROBE:
		return same_target && hit->moment == (source->on_return ? AT_RETURN : AT_ENTRY) ?
			       hit->happens :
			       NO;
	case SOURCE_KPROBE:
		if (!same_target ||
		    hit->moment != (source->on_return ? AT_KERNEL_RETURN : AT_KERNEL_ENTRY))
			return NO;
		return source->offset <= STRAIGHT_OFFSET ? YES : MAYBE;
	case SOURCE_SYSCALL:
		return surely(same_target && hit->moment == (source->on_return ? AT_SYSCALL_EXIT :
										 AT_SYSCALL_ENTER));
	case SOURCE_BREAKPOINT:
		return surely(breakpoint_matches(source, hit));
	case SOURCE_FAULT:
		return surely(hit->moment == AT_FAULT);
	default:
		return NO;
	}
}
