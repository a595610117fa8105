/* callchain: the user's frames at a hit. */
#include "harness/oracle/model/uprobes.h"
#include "harness/oracle/model/versions.h"
#include "harness/oracle/rules/chain.h"
#include "harness/program/target.h"

static uint64_t user_entry(const struct chain *chain, unsigned int nth)
{
	return nth < chain->user_count ? entry(chain, chain->user + nth) : 0;
}

/* By known defects, the walk finds the page at which a hijacked return lands. */
static bool shows_trampoline(const struct chain *chain, const struct hit *hit, uint64_t frame,
			     bool is_late)
{
	return may_hook_return(chain->judge->model,
			       hit->target == TARGET_INC ? TARGET_NEST : TARGET_LONGJMP) &&
	       frame % GUEST_PAGE == 0 && frame > UINT32_MAX && (int64_t)frame > 0 &&
	       (is_late || judge_imitates(chain->judge, URETPROBE_HIDES_CALLER));
}

unsigned int user_frames(const struct chain *chain, const struct hit *hit, bool is_late,
			 uint64_t *frames)
{
	bool starts_with_push = hit->target == TARGET_PUSH || hit->target == TARGET_NEST ||
				hit->target == TARGET_LONGJMP || hit->target == TARGET_I386_PUSH;
	uint64_t in_lower = hit_return_address(hit, TARGET_LOWER);
	unsigned int count = 0;

	frames[count++] = is_late ? user_entry(chain, 0) : hit->user_ip;
	/* No target has a frame yet, or any more, so the walk misses its caller. */
	if (hit->moment == AT_ENTRY && starts_with_push && !is_late &&
	    (kernel_has(chain->judge->model->facts, FINDS_CALLER_AT_ENTRY) == YES ||
	     user_entry(chain, 1) == in_lower))
		frames[count++] = in_lower;
	if (hit->nested) {
		uint64_t seen = user_entry(chain, count);

		frames[count++] = shows_trampoline(chain, hit, seen, is_late) ? seen : in_lower;
	}
	frames[count++] = hit_return_address(hit, TARGET_MIDDLE);
	frames[count++] = hit_return_address(hit, TARGET_ENTER);
	return count;
}
