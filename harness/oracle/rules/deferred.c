/* callchain: the user's part, where it comes later in a record of its own. */
#include "harness/oracle/rules/chain.h"

#define DEFERRED PERF_RECORD_CALLCHAIN_DEFERRED

static const struct promise COOKIES = {
	.rule = RULE_CALLCHAIN,
	.text = "With defer_callchain, a sample ends in PERF_CONTEXT_USER_DEFERRED and a cookie, "
		"which is new for each entry to the kernel (include/uapi/linux/perf_event.h)."
};
static const struct promise RECORDS = {
	.rule = RULE_CALLCHAIN,
	.text = "Each event with defer_output that sees the task gets one CALLCHAIN_DEFERRED "
		"record for a cookie, with the user's frames at that sample "
		"(include/uapi/linux/perf_event.h)."
};

static void check_frames(const struct chain *chain, const struct hit *hit)
{
	const struct record *record = chain->sample;
	bool at_uprobe = hit->moment == AT_ENTRY || hit->moment == AT_RETURN;
	uint64_t frames[MAX_USER_FRAMES];
	unsigned int count = user_frames(
		chain, hit, at_uprobe && judge_imitates(chain->judge, DEFERRED_CHAIN_IS_LATE),
		frames);
	size_t tid = record->parts[PART_TID] + 4;

	expect_value(chain->judge,
		     check_of(&RECORDS, "wrong misc bits in a deferred chain", chain->event,
			      record_measure(chain->judge, record, 4, 2)),
		     record->misc, PERF_RECORD_MISC_USER);
	if (record->parts[PART_TID])
		expect_task(chain->judge,
			    check_of(&RECORDS, "wrong task in a deferred chain", chain->event,
				     record_measure(chain->judge, record, tid, 4)),
			    record_get(record, tid, 4), hit->actor, false);
	if (!expect_value(chain->judge, at(chain, &RECORDS, "wrong number of deferred frames", -1),
			  chain->length, count))
		return;
	for (unsigned int i = 0; i < count; i++)
		expect_value(chain->judge, at(chain, &RECORDS, "wrong deferred frame", i),
			     entry(chain, i), frames[i]);
}

/* Follows perf_unwind_deferred_callback(). */
static void check_output(struct judge *judge, const struct event *output, const struct hit *hit,
			 uint64_t cookie)
{
	const struct model *model = judge->model;
	int ctx = event_ctx_for(model, output, hit->actor);
	enum maybe is_due = ctx == NONE ? NO : child_is_enabled(output, &output->children[ctx]);
	unsigned int all = count_records(model, output->rb, output->index, DEFERRED), answers = 0;
	struct range expected =
		times(1, event_is_steady(model, output) && !output->unknown[EVENT_CGROUP] ? is_due :
											    MAYBE);

	for_each_record(record, model) {
		if (record->event != output->index || record->type != DEFERRED ||
		    !record->well_formed || record_get(record, DEFERRED_COOKIE, 8) != cookie)
			continue;
		answers++;
		check_frames(&(struct chain){ .judge = judge,
					      .event = output,
					      .sample = record,
					      .length = record_part(record, PART_CALLCHAIN),
					      .user_count = record_part(record, PART_CALLCHAIN) },
			     hit);
	}
	if (!event_fully_seen(model, output) || output->source.is_hardware)
		expected.low = 0;
	if (!skipped(judge, RULE_CALLCHAIN, model->rings[output->rb].now.undecodable))
		expect_records(judge,
			       check_of(&RECORDS, "wrong number of deferred chains for a cookie",
					output, NO_MEASURE),
			       output->rb, DEFERRED, range_sum(expected, exactly(all - answers)));
}

/* Each call of a target enters the kernel anew. */
static void check_cookie_is_new(const struct chain *chain, const struct hit *hit)
{
	const struct record *before = chain->sample - 1;
	const struct model *model = chain->judge->model;
	const struct hit *earlier;
	size_t offset;

	while (before >= model->records &&
	       (before->event != chain->event->index || before->type != PERF_RECORD_SAMPLE))
		before--;
	if (before < model->records || !before->well_formed || !chain->event->now.in_order ||
	    !(earlier = sample_hit(model, before)) || earlier->arg == hit->arg)
		return;
	offset = before->parts[PART_CALLCHAIN] +
		 8 * MIN(record_part(before, PART_CALLCHAIN), UINT16_MAX);
	expect_offset(chain->judge, at(chain, &COOKIES, "two hits have one cookie", chain->cookie),
		      entry(chain, chain->cookie),
		      (struct offset_from){ .base = record_measure(chain->judge, before, offset, 8),
					    .value = record_get(before, offset, 8),
					    .outside = true,
					    .meaning = "the sample's before it" });
}

/* A task that is exiting never returns to user mode, so its chain is taken at once. */
void check_deferred_part(const struct chain *chain, const struct hit *hit)
{
	unsigned int marker = chain->kernel + chain->kernel_count;

	if (skipped(chain->judge, RULE_CALLCHAIN,
		    hit || is_in_user_mode(chain->sample) ? CAUSE_NONE :
							    why_no_hit(chain->event)) ||
	    !expect_value(chain->judge,
			  at(chain, &COOKIES, "the user's chain is not deferred", marker),
			  chain->cookie ? entry(chain, marker) : 0, PERF_CONTEXT_USER_DEFERRED) ||
	    !hit)
		return;
	check_cookie_is_new(chain, hit);
	for_each_event(output, chain->judge->model) {
		if (output->alive && output->attr.defer_output && output->rb != NONE)
			check_output(chain->judge, output, hit, entry(chain, chain->cookie));
	}
}
