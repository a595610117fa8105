/* restore: what uprobes do to the text and semaphores of a process. */
#include "harness/oracle/model/uprobes.h"
#include "harness/oracle/rules/rules.h"

static const struct promise TEXT = {
	.rule = RULE_RESTORE,
	.text = "Once the last uprobe on an instruction is gone, every process has the "
		"original instruction again (kernel/events/uprobes.c, uprobe_unregister)."
};
static const struct promise SEMAPHORE = {
	.rule = RULE_RESTORE,
	.text = "A ref_ctr_offset counter is raised by one for each probed instruction that "
		"names it, and lowered again with it (Documentation/trace/uprobetracer.rst)."
};

/* The bit of the slot that has @source in an inspection. The 32-bit program is gone by then. */
static uint32_t slot_of(const struct source *source)
{
	return target_is_i386(source->target) ? 0 :
						BIT(target_offset(source->target) / TARGET_SLOT);
}

/* Slots, as bits. */
struct probed {
	uint32_t anywhere;
	uint32_t surely[MAX_SEMAPHORES], possibly[MAX_SEMAPHORES]; /* raising each semaphore */
};

static void add_probe(struct probed *probed, const struct source *source, enum maybe covers)
{
	int semaphore = source->semaphore - SEMAPHORE_0;

	probed->anywhere |= slot_of(source);
	if (semaphore < 0 || semaphore >= MAX_SEMAPHORES)
		return;
	probed->possibly[semaphore] |= slot_of(source);
	if (covers == YES && source->target != TARGET_PORT)
		probed->surely[semaphore] |= slot_of(source);
}

/* False if there is a uprobe that the model cannot place. */
static bool find_probes(const struct model *model, int actor, struct probed *probed)
{
	for_each_event(event, model) {
		if (event->alive && event->source.kind == SOURCE_UPROBE)
			add_probe(probed, &event->source,
				  MIN(uprobe_covers(model, event, actor),
				      event->past.had_children ? MAYBE : YES));
		else if (event->alive && source_is_uprobe(&event->source))
			return false;
	}
	for_each_prog(prog, model) {
		for_each_site(site, &prog->link) {
			if (prog->link.attached && site->source.kind == SOURCE_UPROBE)
				add_probe(probed, &site->source, link_covers(model, prog, actor));
		}
	}
	return true;
}

#define LONG_NOPS (BIT(TARGET_NOP5) | BIT(target_offset(TARGET_NOP10) / TARGET_SLOT))
#define AT(copy, member)                                      \
	(offsetof(struct wire_inspection, copies[0].member) + \
	 (copy) * sizeof(((struct wire_inspection *)0)->copies[0]))

/* As bits: the slots at which any probe of the program has named @semaphore. */
static uint32_t ever_raising(const struct model *model, int semaphore)
{
	uint32_t raising = 0;

	for_each_event(event, model) {
		if (source_is_uprobe(&event->source) && event->source.semaphore == semaphore)
			raising |= slot_of(&event->source);
	}
	for_each_linked_site(site, model) {
		if (source_is_uprobe(&site->source) && site->source.semaphore == semaphore)
			raising |= slot_of(&site->source);
	}
	for (const struct source *probe = model->probes; probe < model->probes + MAX_PROBES;
	     probe++) {
		if (source_is_uprobe(probe) && probe->semaphore == semaphore)
			raising |= slot_of(probe);
	}
	return raising;
}

/*
 * By a known defect, find_ref_ctr_vma() takes the first mapping of the counter for every mapping
 * of the text. Each mapping may then raise it once more, and a removal that finds 0 gives up. By
 * another, a breakpoint that MADV_DONTNEED has discarded never lowers it.
 */
static uint32_t unbalanced_by(struct judge *judge, int semaphore)
{
	const struct model *model = judge->model;
	uint32_t raising = ever_raising(model, semaphore);
	bool by_mapping =
		raising && model->remappings && judge_imitates(judge, REMAP_UNBALANCES_SEMAPHORE);
	bool by_advice =
		raising && model->text_drops && judge_imitates(judge, DONTNEED_DROPS_UPROBE);

	return by_mapping || by_advice ? raising : 0;
}

static void check_copy(struct judge *judge, int nth, const struct probed *probed, int copy)
{
	const struct wire_inspection *seen = (const void *)judge->model->block.seen[nth].data;
	uint32_t changed = seen->copies[copy].changed, may_change = probed->anywhere;

	for (int i = 0; i < MAX_SEMAPHORES; i++)
		may_change |= unbalanced_by(judge, SEMAPHORE_0 + i);
	/* By a known defect, the kernel no longer knows the call of an optimized uprobe for its
	 * own. */
	if (changed & ~may_change & LONG_NOPS && judge->model->text_was_moved &&
	    judge_imitates(judge, MOVED_CALL_MISSES_TRAMPOLINE))
		may_change |= LONG_NOPS;
	expect_value(judge,
		     check_of(&TEXT, "probed text is not restored", NULL,
			      data_measure(judge, nth, AT(copy, changed), 4)),
		     changed, changed & may_change);
	for (int i = 0; i < MAX_SEMAPHORES; i++) {
		uint64_t unbalanced = __builtin_popcount(unbalanced_by(judge, SEMAPHORE_0 + i));
		struct range expected = between(__builtin_popcount(probed->surely[i]),
						__builtin_popcount(probed->possibly[i]));
		const char *what =
			expected.high ? "wrong semaphore value" : "semaphore is not restored";

		if (unbalanced)
			expected = between(0, unbalanced * (judge->model->remappings + 1 +
							    judge->model->text_drops));
		expect_range(
			judge,
			check_of(&SEMAPHORE, what, NULL,
				 data_measure(judge, nth, AT(copy, semaphores) + 2 * (size_t)i, 2)),
			seen->copies[copy].semaphores[i], expected);
	}
}

static void check_inspection(struct judge *judge, int nth)
{
	const struct model *model = judge->model;
	int actor = model->block.steps[nth].actor;
	struct probed probed = { 0 };

	if (skipped(judge, RULE_RESTORE, cause_if(model->injected, CAUSE_INJECTED_FAILURE)) ||
	    skipped(judge, RULE_RESTORE, cause_if(model->block.changes, CAUSE_RACE)) ||
	    skipped(judge, RULE_RESTORE,
		    cause_if(!find_probes(model, actor, &probed), CAUSE_UNMODELLED_SOURCE)))
		return;
	for (int copy = 0; copy < MAX_COPIES; copy++) {
		if (model->state.actors[actor].copies & BIT(copy))
			check_copy(judge, nth, &probed, copy);
	}
}

void check_restore(struct judge *judge)
{
	const struct block *block = &judge->model->block;

	for (int i = 0; i < block->count; i++) {
		if (block->steps[i].op == OP_INSPECT &&
		    block->seen[i].data_size == sizeof(struct wire_inspection))
			check_inspection(judge, i);
	}
}
