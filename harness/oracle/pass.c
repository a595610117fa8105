#include "harness/oracle/pass.h"

#include <string.h>

#include "harness/oracle/calls/follow.h"
#include "harness/oracle/feedback.h"
#include "harness/oracle/rules/rules.h"
#include "harness/oracle/trace.h"

static const struct promise SURVIVES = {
	.rule = RULE_CONSOLE,
	.text = "The machine outlives every program, and the executor's report is whole."
};

/* When one defect breaks several rules, the most specific one comes first and names it. */
static void (*const rules[])(struct judge *judge) = {
	check_contract,	      check_listings,	 check_transparent, check_record,
	check_record_times,   check_bpf,	 check_scope,	    check_count,
	check_sample_fields,  check_sample_laws, check_callchain,   check_read,
	check_ledgers,	      check_twins,	 check_throttling,  check_pages,
	check_sideband,	      check_textpoke,	 check_polls,	    check_notify,
	check_refresh_counts, check_restore,	 check_rdpmc,	    check_counter_samples,
};

struct progress {
	const struct pass *pass;
	struct judge judge;
	struct features_seen features;
	unsigned int followed; /* steps */
	struct model model;
};

static void judge_block(struct progress *progress, const struct block *block)
{
	struct model *model = &progress->model;
	struct judge *judge = &progress->judge;
	bool was_following = !model->stopped;

	model_follow(model, block);
	if (progress->pass->trace)
		trace_block(progress->pass->trace, model);
	check_statements(judge);
	if (model->stopped) {
		/* An actor's death needs no model. */
		if (was_following)
			check_transparent(judge);
		for (size_t i = 0; i < NR_RULES; i++)
			skipped(judge, i, i < RULE_CONSOLE ? model->stopped : CAUSE_NONE);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		rules[i](judge);
	model_commit(model);
	feedback_note_block(&progress->features, model);
	progress->followed = block->first + block->count;
}

static void judge_blocks(struct progress *progress)
{
	const struct program *program = progress->pass->evidence->program;
	const struct observations *seen = progress->pass->observations;
	struct block block = { .start_ns = seen->header.start_ns, .end_ns = seen->header.start_ns };

	for (unsigned int first = 0, end; first < program->count; first = end) {
		end = program_block_end(program, first);
		if (end > seen->count)
			break;
		block = (struct block){ .steps = &program->steps[first],
					.seen = &seen->steps[first],
					.last = &seen->steps[end - 1],
					.first = first,
					.count = end - first,
					.start_ns = block.end_ns,
					.end_ns = seen->steps[end - 1].end_ns,
					.look_ns = block.last && block.last->usage ?
							   block.last->usage->answered_ns :
							   block.start_ns };
		judge_block(progress, &block);
	}
}

static void check_ending(struct progress *progress)
{
	const struct evidence *evidence = progress->pass->evidence;
	const struct program *program = evidence->program;
	unsigned int ended = progress->pass->observations->count;
	struct judge *judge = &progress->judge;
	struct violation *violation;

	if (evidence->end == RUN_HUNG) {
		check_hang(judge,
			   &(struct hang){ .program = program,
					   .console = evidence->console,
					   .followed = progress->followed,
					   .ended = ended,
					   .started = ended < program->count ?
							      program_block_end(program, ended) :
							      ended });
		return;
	}
	violation =
		judged(judge,
		       check_of(&SURVIVES,
				evidence->end == RUN_PANICKED ? "kernel reset without a report" :
								"the executor died",
				NULL, NO_MEASURE),
		       false);
	violation->step = NONE;
}

/* A bad ending is judged last, with all that the model knows, but it is the first finding. */
static void judge_ending(struct progress *progress)
{
	struct judge *judge = &progress->judge;
	unsigned int others = MIN(judge->violation_count, MAX_VIOLATIONS - 1);
	struct violation ending;

	if (progress->pass->evidence->end == RUN_ENDED) {
		judge->tally->judged[RULE_HANG]++;
		return;
	}
	judge->violation_count = others;
	check_ending(progress);
	if (judge->violation_count == others)
		return;
	ending = judge->violations[others];
	memmove(judge->violations + 1, judge->violations, others * sizeof(ending));
	judge->violations[0] = ending;
}

static void count_loose(struct tally *tally)
{
	tally->tight[RULE_HANG] = tally->judged[RULE_HANG];
	for (int rule = 0; rule < NR_RULES; rule++)
		tally->loose[rule] =
			tally->judged[rule] + tally->not_judged[rule] - tally->tight[rule];
	tally->reads_loose = tally->reads - tally->reads_tight;
	tally->samples_loose = tally->samples - tally->samples_tight;
}

/* Sets *@order_count to the number of orders that the program's races have. */
static variant_set judge_order(const struct pass *pass, variant_set variants, unsigned int order,
			       unsigned int *order_count, struct verdict *verdict)
{
	AUTO_FREE struct progress *progress = xreallocarray(NULL, 1, sizeof(*progress));
	struct model *model = &progress->model;
	struct judge *judge = &progress->judge;
	bool has_complained;

	memset(progress, 0, offsetof(struct progress, model));
	progress->pass = pass;
	model_init(model, pass->facts, &pass->observations->header, variants);
	model->order = order;
	model->had_timer_storm = pass->evidence->had_timer_storm;
	verdict->tally = (struct tally){ 0 };
	verdict->skipped = (struct skipped_checks){ 0 };
	judge->model = model;
	judge->expectations = pass->expectations;
	judge->violations = verdict->violations;
	judge->tally = &verdict->tally;
	judge->skipped = &verdict->skipped;

	check_console(judge, pass->evidence->program, pass->evidence->console);
	has_complained = judge->violation_count;
	judge_blocks(progress);
	/* A report on the console says more than how the run then ended. */
	if (!has_complained)
		judge_ending(progress);
	verdict->count = judge->violation_count;
	count_loose(&verdict->tally);
	feedback_collect(&progress->features, judge, pass->evidence->program, pass->observations,
			 verdict);
	model_free(model);
	free_indirect(&judge->poked);
	*order_count = model->order_count;
	return model->variants_met | judge->variants_met;
}

variant_set pass_judge(const struct pass *pass, variant_set variants, struct verdict *verdict)
{
	unsigned int order_count;
	variant_set met = judge_order(pass, variants, 0, &order_count, verdict);
	struct pass quiet = *pass;

	quiet.trace = quiet.expectations = NULL;
	for (unsigned int order = 1; order < order_count && verdict->count; order++) {
		AUTO_FREE struct verdict *other = xmemdup(verdict, sizeof(*verdict));

		met |= judge_order(&quiet, variants, order, &order_count, other);
		if (other->count < verdict->count)
			*verdict = *other;
	}
	return met;
}
