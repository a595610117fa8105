#include "triage/repro/fit.h"

#include <stdlib.h>
#include <string.h>

#include "harness/program/target.h"
#include "triage/repro/bounds.h"
#include "triage/repro/meanings.h"

#define SAMPLES_OF_THE_CALLER                                                                      \
	(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_RAW | \
	 PERF_SAMPLE_STACK_USER)

#define SURE_STACK 256

static bool is_a_targets_call(const char *name)
{
	return ends_with(name, "_getppid") || ends_with(name, "_getpriority");
}

static enum noise noise_of_source(const struct writer *writer, const struct step *open)
{
	switch (open->attr.type) {
	case TYPE_UPROBE:
		return NOISE_NONE;
	case PERF_TYPE_BREAKPOINT:
		return (int64_t)open->attr.bp_addr < 0 ? NOISE_OF_SWITCHING : NOISE_NONE;
	case PERF_TYPE_SOFTWARE:
		if (open->attr.config == PERF_COUNT_SW_DUMMY ||
		    open->attr.config == PERF_COUNT_SW_BPF_OUTPUT)
			return NOISE_NONE;
		return open->attr.config <= PERF_COUNT_SW_PAGE_FAULTS ||
				       open->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ?
			       NOISE_OF_RUNNING :
			       NOISE_OF_SWITCHING;
	case PERF_TYPE_TRACEPOINT:
	case TYPE_KPROBE:
		for_each_effective_step(step, writer) {
			if (step->op == OP_DEFINE && step->probe == open->probe)
				return step->probe_type == TYPE_UPROBE ||
						       is_a_targets_call(step->text) ?
					       NOISE_NONE :
					       NOISE_OF_SWITCHING;
		}
		return is_a_targets_call(open->text) ? NOISE_NONE : NOISE_OF_SWITCHING;
	default:
		return NOISE_OF_SWITCHING;
	}
}

/* Only the failing event counts, unless its ring or a BPF program may take in others. */
enum noise noise_of(const struct writer *writer)
{
	int event = writer->failure->violation->event;
	enum noise noise = writer_has_op(writer, OP_LINK_RAW) ? NOISE_OF_SWITCHING : NOISE_NONE;
	bool is_alone = open_of(writer, event) && !writer_has_op(writer, OP_SET_OUTPUT) &&
			!writer_has_op(writer, OP_BPF);

	for_each_effective_step(step, writer) {
		if (step->op == OP_LINK_MULTI && *step->text && *step->text != '/' &&
		    !is_a_targets_call(step->text))
			return NOISE_OF_SWITCHING;
		if (step->op != OP_OPEN ||
		    (is_alone && step->event != event && step->other == NONE))
			continue;
		noise = MAX(noise, step->attr.context_switch ? NOISE_OF_SWITCHING :
							       noise_of_source(writer, step));
	}
	return noise;
}

int broken_side(const struct writer *writer)
{
	const struct claim *claim = claim_of(writer);
	const char *text = writer->failure->violation->seen;
	char *end;
	int64_t seen = strtoull(text, &end, 0);

	if (claim->outside)
		return 0;
	if (claim->low == INT64_MIN || claim->high == INT64_MAX)
		return claim->low == INT64_MIN ? 1 : -1;
	if (end == text || claim->base.kind != MEASURE_NONE)
		return 0;
	return (seen > claim->high) - (seen < claim->low);
}

bool is_about_an_amount(const struct writer *writer)
{
	const struct measure *seen = &claim_of(writer)->seen;
	const char *check = writer->failure->violation->check;

	if (seen->kind == MEASURE_DATA)
		return step_of(writer, seen)->op == OP_READ && !ends_with(check, " id") &&
		       !strstr(check, "number of members");
	return seen->kind == MEASURE_RECORDS || seen->kind == MEASURE_RUNS ||
	       (seen->kind == MEASURE_TRAP && !seen->offset) ||
	       (seen->kind == MEASURE_SIGIO && seen->offset < 8 && seen->size == 4);
}

/* Races, suspended tasks and a tracer need the executor's hold on each actor. */
static bool needs_actors(const struct step *step)
{
	if (step->op == OP_FORK && step->fork_kind != FORK_PROCESS &&
	    step->fork_kind != FORK_THREAD)
		return true;
	return step->race || step->in_handler || (step->op == OP_EXEC && step->target) ||
	       step->op == OP_BLOCK || step->op == OP_WAKE || step->op == OP_CROWD ||
	       step->op == OP_DEBUGREG;
}

static bool measures(const struct writer *writer, enum measure_kind kind)
{
	return claim_of(writer)->seen.kind == kind || claim_of(writer)->base.kind == kind;
}

/* In main(), a0 is running throughout, and owns every event. */
static bool a0_may_be_main(struct writer *writer)
{
	const struct claim *claim = claim_of(writer);
	bool has_own_bound = own_bound_of(writer) != BOUND_STORED;
	enum noise noise = noise_of(writer);

	for_each_step(step, writer->failure->program) {
		bool changes_a0 = step->op == OP_EXEC || step->op == OP_EXIT ||
				  step->op == OP_SETUID || step->op == OP_MIGRATE ||
				  step->op == OP_CGROUP;

		if ((changes_a0 && !step->actor) || step->op == OP_PRCTL ||
		    (step->op == OP_OPEN && step->task == PID_SELF && step->actor == EXECUTOR))
			return false;
	}
	if (measures(writer, MEASURE_PAGE) ||
	    (measures(writer, MEASURE_SIGNAL) && step_of(writer, &claim->seen)->actor <= 0) ||
	    ((claim->base.kind == MEASURE_PID || claim->base.kind == MEASURE_TID) &&
	     (claim->outside || claim->base.object == EXECUTOR)))
		return false;
	if (has_own_bound || claim->seen.kind == MEASURE_NONE)
		return true;
	if (noise == NOISE_OF_SWITCHING)
		return false;
	if (claim->is_timed || (noise && is_about_an_amount(writer)))
		return broken_side(writer) < 0;
	return true;
}

static bool is_guests_address(int64_t value)
{
	return value >= (int64_t)I386_BASE && value < (int64_t)REGION_BASE;
}

/* Whether the claim may hold an address of the guest's, or something of its frames. */
static bool depends_on_the_caller(struct writer *writer)
{
	const struct claim *claim = claim_of(writer);
	const struct measure *seen = &claim->seen;
	const struct event_attr attr = attr_of(writer, writer->failure->violation->event);

	if (seen->kind == MEASURE_RESULT || seen->kind == MEASURE_DATA)
		return step_of(writer, seen)->op == OP_HIT;
	if (own_bound_of(writer) != BOUND_STORED || is_about_an_amount(writer))
		return false;
	if (seen->kind == MEASURE_STATE)
		return seen->offset != offsetof(struct bpf_state, cookie) &&
		       seen->offset != offsetof(struct bpf_state, period) &&
		       (seen->offset < offsetof(struct bpf_state, output_result) ||
			seen->offset > offsetof(struct bpf_state, plain_counter));
	if (seen->kind != MEASURE_RECORD && seen->kind != MEASURE_TRAP)
		return false;
	if (is_guests_address(claim->low) || is_guests_address(claim->high) ||
	    (seen->kind == MEASURE_RECORD && seen->type != PERF_RECORD_SAMPLE && attr.mmap))
		return true;
	return attr.sample_type & SAMPLES_OF_THE_CALLER && writer_has_op(writer, OP_HIT) &&
	       (attr.sample_type & SAMPLES_OF_THE_CALLER) !=
		       (attr.sample_stack_user ? 0 : PERF_SAMPLE_STACK_USER);
}

static bool hits_may_be_native(struct writer *writer)
{
	bool has_filter = writer_has_op(writer, OP_SET_FILTER);

	for_each_step(step, writer->failure->program) {
		if ((step->op == OP_DEFINE && *step->fetch) ||
		    (step->op == OP_HIT && step->target == TARGET_FAULT && has_filter))
			return false;
		/* A dump ends with the address space, and main()'s stack may be that close to the
		 * end. */
		if (step->op == OP_OPEN && step->attr.sample_stack_user > SURE_STACK)
			return false;
		/* These count the instructions of the guest's own loop. */
		if (step->op == OP_OPEN &&
		    (step->attr.type == PERF_TYPE_HARDWARE || step->attr.type == PERF_TYPE_RAW ||
		     step->attr.type == PERF_TYPE_HW_CACHE || step->attr.type == TYPE_PMU))
			return false;
	}
	return !depends_on_the_caller(writer);
}

bool form_may_fit(struct writer *writer)
{
	for (unsigned int i = 0; i < writer->step_count; i++) {
		if (writer->endings[i] != ENDING_SKIPPED &&
		    needs_actors(&writer->failure->program->steps[i]))
			return false;
	}
	/* The plain ring helpers hand out a record as it lies, so it must not wrap. */
	if (measures(writer, MEASURE_POKE_BREAKS) ||
	    (measures(writer, MEASURE_RECORD) &&
	     (writer_has_op(writer, OP_DRAIN) || writer_has_op(writer, OP_EXEC))))
		return false;
	return (!writer->is_direct || a0_may_be_main(writer)) &&
	       (!writer->is_native || hits_may_be_native(writer));
}
