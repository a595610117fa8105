#include "harness/oracle/feedback.h"

/* A combination is a trait and one of: another trait, a kind of source, or a rule. */
#define FIRST_SOURCE TRAIT_COUNT
#define FIRST_RULE (FIRST_SOURCE + 2 * SOURCE_KINDS)
#define PARTNERS (FIRST_RULE + NR_RULES)

_Static_assert(TRAIT_COUNT <= 64 && TRAIT_COUNT * PARTNERS <= COMBINATION_LIMIT, "too many traits");

/* Nearly every event has these, so they tell nothing apart. */
#define PLUMBING (BIT(OP_OPEN) | BIT(OP_MMAP) | BIT(OP_READ) | BIT(OP_ID) | BIT(OP_DUP))

static void add(struct verdict *verdict, uint8_t *present, int trait, int partner)
{
	unsigned int number = trait * PARTNERS + partner;

	if (!present[number] && verdict->combination_count < MAX_COMBINATIONS)
		verdict->combinations[verdict->combination_count++] = number;
	present[number] = 1;
}

/* An event that no hit reached was not really tested, whatever was done to it. */
static void add_event(struct verdict *verdict, uint8_t *present, const struct event *event)
{
	uint64_t traits = event->traits & ~PLUMBING;

	if (event->murky || !(event->judged_by & (BIT(RULE_COUNT) | BIT(RULE_SIDEBAND))) ||
	    !(event->has_counted || event->judged_by & BIT(RULE_RECORD) ||
	      traits & BIT(TRAIT_MISSED_HIT)))
		return;
	for (int trait = 0; trait < TRAIT_COUNT; trait++) {
		if (!(traits & BIT(trait)))
			continue;
		add(verdict, present, trait,
		    FIRST_SOURCE + 2 * event->source.kind + event->source.on_return);
		for (int rule = 0; rule < NR_RULES; rule++) {
			if (event->judged_by & BIT(rule))
				add(verdict, present, trait, FIRST_RULE + rule);
		}
		for (int other = 0; other < trait; other++) {
			if (traits & BIT(other))
				add(verdict, present, trait, other);
		}
	}
}

void feedback_collect(const struct model *model, const struct program *program,
		      const struct observations *seen, struct verdict *verdict)
{
	uint8_t present[TRAIT_COUNT * PARTNERS] = { 0 };
	struct tally *tally = &verdict->tally;

	tally->programs = 1;
	for (unsigned int i = 0; i < seen->count; i++) {
		enum op op = program->steps[i].op;

		if (seen->steps[i].status == STEP_SKIPPED)
			continue;
		tally->syscalls += !ops[op].no_syscall;
		tally->opens += op == OP_OPEN;
		tally->opens_succeeded += op == OP_OPEN && seen->steps[i].result >= 0;
	}
	for_each_event(event, model) {
		tally->with_probes |= event->source.prog_type == PROG_KPROBE;
		add_event(verdict, present, event);
	}
}
