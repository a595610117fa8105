/* callchain: the frames of a sample. */
#include "harness/oracle/model/garbling.h"
#include "harness/oracle/model/uprobes.h"
#include "harness/oracle/rules/chain.h"
#include "harness/oracle/rules/rules.h"

static const struct promise LIMITS = {
	.rule = RULE_CALLCHAIN,
	.text = "A callchain has a kernel part and a user part, unless they are excluded, and "
		"at most sample_max_stack frames (perf_event_open(2), sample_max_stack)."
};
static const struct promise FRAMES = {
	.rule = RULE_CALLCHAIN,
	.text = "A callchain lists each caller of the sampled code once, innermost first "
		"(arch/x86/events/core.c, perf_callchain_user)."
};

static bool expect_length(const struct chain *chain, const struct promise *promise,
			  const char *what, struct range length)
{
	return expect_range(chain->judge, at(chain, promise, what, -1), chain->length, length);
}

static void find_parts(struct chain *chain)
{
	unsigned int next = 0;

	chain->length = entry(chain, -1);
	if (chain->length && entry(chain, 0) == PERF_CONTEXT_KERNEL) {
		for (chain->kernel = next = 1; next < chain->length; next++) {
			if (entry(chain, next) == PERF_CONTEXT_USER ||
			    entry(chain, next) == PERF_CONTEXT_USER_DEFERRED)
				break;
			chain->kernel_count++;
		}
	}
	if (next + 1 < chain->length && entry(chain, next) == PERF_CONTEXT_USER_DEFERRED)
		chain->cookie = next + 1;
	if (next < chain->length && entry(chain, next) == PERF_CONTEXT_USER) {
		chain->user = next + 1;
		chain->user_count = chain->length - chain->user;
	}
}

static bool check_limits(const struct chain *chain)
{
	const struct event_attr *attr = &chain->event->attr;
	unsigned int markers = !!chain->kernel + !!chain->user + 2 * !!chain->cookie;
	unsigned int allowed = 0;

	if (chain->kernel && !attr->exclude_callchain_kernel)
		allowed += 1 + chain->kernel_count;
	if (chain->user && !attr->exclude_callchain_user)
		allowed += 1 + chain->user_count;
	if (chain->cookie && attr->defer_callchain && !attr->exclude_callchain_user)
		allowed += 2;
	return expect_length(chain, &LIMITS, "frames that were excluded", between(0, allowed)) &&
	       expect_length(chain, &LIMITS, "more frames than sample_max_stack",
			     between(0, attr->sample_max_stack + markers));
}

static void check_user_part(const struct chain *chain, const struct hit *hit)
{
	uint64_t frames[MAX_USER_FRAMES];
	unsigned int count = MIN(user_frames(chain, hit, false, frames),
				 chain->event->attr.sample_max_stack - chain->kernel_count);
	unsigned int before = chain->kernel + chain->kernel_count;

	/* The marker may be there even if no frame fits. */
	if (!expect_length(chain, &FRAMES, "wrong number of user frames",
			   between(before + count + !!count, before + count + 1)))
		return;
	for (unsigned int i = 0; i < count; i++)
		expect_value(chain->judge, at(chain, &FRAMES, "wrong user frame", before + 1 + i),
			     entry(chain, before + 1 + i), frames[i]);
}

/* A timer that interrupts the loop of "spin" finds a known stack too. */
static bool is_spinning(const struct chain *chain, struct hit *hit)
{
	const struct step *step = chain->judge->model->block.steps;

	*hit = (struct hit){ .moment = AT_EXECUTE,
			     .target = TARGET_SPIN,
			     .copy = step->copy,
			     .user_ip = entry(chain, chain->user) };
	/* An NMI in the entry code finds the user's registers of the last entry. */
	if (is_counter(chain->event) &&
	    (!is_in_user_mode(chain->sample) || chain->kernel ||
	     (is_from_later(chain) && chain->event->attr.exclude_callchain_kernel)))
		return false;
	return is_paced(chain->event) && step->op == OP_HIT && chain->user_count &&
	       hit->user_ip - target_address(TARGET_SPIN, step->copy) < TARGET_SLOT;
}

/* Whichever code was interrupted, its chain starts where the sample says that it was. */
static void check_first_user_frame(const struct chain *chain)
{
	const struct record *sample = chain->sample;
	bool in_user = is_in_user_mode(sample);
	size_t ip = record_register(sample, PART_REGS_USER, chain->event->attr.sample_regs_user,
				    PERF_REG_X86_IP);

	ip = in_user && sample->parts[PART_IP] ? sample->parts[PART_IP] : ip;
	if (in_user && chain->event->attr.sample_max_stack &&
	    !expect_length(chain, &FRAMES, "wrong number of user frames", at_least(2)))
		return;
	/* A return probe's trampoline is replaced by the return address, even as the first frame.
	 */
	if (ip && record_get(sample, ip, 8) > REGION_BASE &&
	    may_hook_returns(chain->judge->model) && record_get(sample, ip, 8) % GUEST_PAGE == 0 &&
	    entry(chain, chain->user) < REGION_BASE)
		return;
	if (!skipped(chain->judge, RULE_CALLCHAIN,
		     ip && chain->user_count ? CAUSE_NONE : why_no_hit(chain->event)))
		expect_offset(
			chain->judge, at(chain, &FRAMES, "wrong user frame", chain->user),
			entry(chain, chain->user),
			(struct offset_from){ .base = record_measure(chain->judge, sample, ip, 8),
					      .value = record_get(sample, ip, 8),
					      .meaning = "the user's ip" });
}

/* get_callchain_entry() refuses a PMI that interrupts the taking of a trap's chain. */
static bool may_be_refused(const struct chain *chain)
{
	for_each_event(event, chain->judge->model) {
		if (is_counter(chain->event) && samples_as_nmi(event) &&
		    (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN || event->past.progs))
			return true;
	}
	return false;
}

static void check_chain(struct chain *chain)
{
	const struct hit *hit = sample_hit(chain->judge->model, chain->sample);
	const struct event_attr *attr = &chain->event->attr;
	struct hit spinning;

	find_parts(chain);
	if (!check_limits(chain) || (!chain->length && may_be_refused(chain)))
		return;
	if (outputs_at_pebs_record(chain->judge->model, chain->event) &&
	    judge_imitates(chain->judge, OUTPUT_UNWINDS_FROM_RECORD))
		return;
	if (!attr->exclude_callchain_kernel)
		check_kernel_part(chain, hit);
	if (attr->exclude_callchain_user)
		return;
	if (attr->defer_callchain &&
	    (chain->cookie || chain->judge->model->facts->has[FEATURE_DEFERRED]))
		check_deferred_part(chain, hit);
	else if (hit || is_spinning(chain, &spinning))
		check_user_part(chain, hit ?: &spinning);
	else if (!chain->event->source.is_hardware && !is_from_later(chain))
		check_first_user_frame(chain);
}

void check_callchain(struct judge *judge)
{
	for_each_sample(sample, judge->model) {
		if (sample->parts[PART_CALLCHAIN])
			check_chain(&(struct chain){ .judge = judge,
						     .event = &judge->model->events[sample->event],
						     .sample = sample });
	}
}
