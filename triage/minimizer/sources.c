/*
 * Puts the plainest source of hits that still fails in place of each event's own. Most bugs do not
 * care where a hit comes from, and this keeps the source out of their titles.
 */
#include <string.h>

#include "harness/program/features.h"
#include "harness/program/target.h"
#include "triage/minimizer/search.h"

#define PROBED_CALL "__x64_sys_getpriority"
#define ALL_EVENTS UINT32_MAX

struct source {
	uint32_t type;
	enum target cause;
	enum prog_type prog;
	uint32_t bp_type;
	uint64_t bp_addr;
	uint64_t config;
	const char *name;
	const char *filter; /* one that the cause's hits do not pass */
	bool retprobe;
};

/* The plainest first. features.c has no word for the first two. */
static const struct source sources[] = {
	{ PERF_TYPE_SOFTWARE, TARGET_PUSH, PROG_PERF_EVENT, .config = PERF_COUNT_SW_DUMMY },
	{ PERF_TYPE_BREAKPOINT, TARGET_WATCHED, PROG_PERF_EVENT, .bp_type = HW_BREAKPOINT_X,
	  .bp_addr = TARGET_BASE(0) + TARGET_WATCHED * TARGET_SLOT },
	{ PERF_TYPE_SOFTWARE, TARGET_FAULT, PROG_PERF_EVENT, .config = PERF_COUNT_SW_PAGE_FAULTS },
	{ PERF_TYPE_BREAKPOINT, TARGET_STORE0, PROG_PERF_EVENT, .bp_type = HW_BREAKPOINT_W,
	  .bp_addr = WATCHED_VAR(0) },
	/* The same watchpoint, hit from the kernel. */
	{ PERF_TYPE_BREAKPOINT, TARGET_KSTORE0, PROG_PERF_EVENT, .bp_type = HW_BREAKPOINT_W,
	  .bp_addr = WATCHED_VAR(0) },
	{ TYPE_UPROBE, TARGET_PUSH, PROG_KPROBE },
	{ TYPE_UPROBE, TARGET_PUSH, PROG_KPROBE, .retprobe = true },
	{ PERF_TYPE_TRACEPOINT, TARGET_GETPRIORITY, PROG_TRACEPOINT,
	  .name = "syscalls:sys_enter_getpriority", .filter = "which == 0" },
	{ TYPE_KPROBE, TARGET_GETPRIORITY, PROG_KPROBE, .name = PROBED_CALL },
	{ TYPE_KPROBE, TARGET_GETPRIORITY, PROG_KPROBE, .name = PROBED_CALL, .retprobe = true },
};

/* What happens to the program's hits when a source changes. */
enum hits {
	HITS_MOVE, /* they all become hits of the new source */
	HITS_STAY, /* the event may be a bystander */
	HITS_ADDED, /* each task causes one after each step: the old source needed no "hit" */
	HITS_COUNT
};

static void set_source(struct step *step, const struct source *source)
{
	struct event_attr *attr = &step->attr;

	if (step_is_clock(step) && attr->sample_period) {
		attr->freq = 0;
		attr->sample_period = 1;
	}
	attr->type = source->type;
	attr->config = source->config;
	attr->bp_type = source->bp_type;
	attr->bp_addr = source->bp_addr;
	attr->bp_len = source->bp_type ? sizeof(uint64_t) : 0;
	step->target = TARGET_PUSH;
	step->retprobe = source->retprobe;
	step->probe = NONE;
	step->insn = 0;
	strncpy(step->text, source->name ?: "", sizeof(step->text) - 1);
}

/* The place of the event's source in the table, or the end for any other. */
static size_t rank_of(const struct step *step)
{
	size_t rank;

	for (rank = 0; rank < ARRAY_SIZE(sources); rank++) {
		struct step changed = *step;

		set_source(&changed, &sources[rank]);
		if (!memcmp((void *)&changed, (const void *)step, sizeof(changed)))
			break;
	}
	return rank;
}

bool is_source_field(const struct field *field, const struct step *step)
{
	static const char *const names[] = { "type",   "config", "bp_type",  "bp_addr",
					     "bp_len", "name",	 "retprobe", "target" };

	/* Any other source may lose its fields one by one, like the rest of the attr. */
	if (step->op != OP_OPEN || (rank_of(step) == ARRAY_SIZE(sources) &&
				    strcmp(field->name, "type") && strcmp(field->name, "config")))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(field->name, names[i]))
			return true;
	}
	return false;
}

/* BPF programs and filters must suit the source of their event. */
static void adapt_users(struct program *program, int event, const struct source *source)
{
	for_each_step(user, program) {
		if (user->event != event)
			continue;
		if (user->op == OP_SET_FILTER && source->filter)
			strncpy(user->text, source->filter, sizeof(user->text) - 1);
		for_each_step(step, program) {
			if (step->op == OP_BPF && step->prog == user->prog)
				step->prog_type = source->prog;
		}
	}
}

static void add_hits(struct program *program, enum target cause)
{
	unsigned int alive = BIT(0);

	for (unsigned int i = 0; i < program->count;) {
		for (unsigned int end = program_block_end(program, i); i < end; i++) {
			if (program->steps[i].op == OP_FORK)
				alive |= BIT(program->steps[i].task);
		}
		for (int actor = 0; actor < MAX_ACTORS; actor++) {
			struct step hit = step_new(OP_HIT, actor);

			hit.target = cause;
			if (alive & BIT(actor))
				i += program_insert(program, i, &hit);
		}
	}
}

static bool try_source(struct search *search, unsigned int index, size_t rank, enum hits hits)
{
	const struct source *source = &sources[rank];
	struct program *trial = search_edit(search);
	bool changed = false;

	for_each_step(step, trial) {
		if (step->op == OP_HIT && hits != HITS_STAY) {
			step->target = source->cause;
			step->copy *= source->type == TYPE_UPROBE;
		}
		if (step->op != OP_OPEN || rank_of(step) <= rank ||
		    (index != ALL_EVENTS && step != &trial->steps[index]))
			continue;
		set_source(step, source);
		adapt_users(trial, step->event, source);
		changed = true;
	}
	if (hits == HITS_ADDED)
		add_hits(trial, source->cause);
	return changed && search_try(search);
}

static bool swap_source(struct search *search, unsigned int index, size_t rank)
{
	/* The dummy event has no hits. */
	if (!rank)
		return try_source(search, index, rank, HITS_STAY);
	for (enum hits hits = 0; hits < HITS_COUNT; hits++) {
		if (try_source(search, index, rank, hits))
			return true;
	}
	return false;
}

void swap_sources(struct search *search)
{
	for (size_t rank = 0; rank < ARRAY_SIZE(sources); rank++) {
		if (swap_source(search, ALL_EVENTS, rank))
			return;
		for_each_index(i, search)
		{
			if (search->best->steps[i].op == OP_OPEN && swap_source(search, i, rank))
				return;
		}
	}
	for_each_index(i, search)
	{
		const struct step *step = &search->best->steps[i];

		if (step_is_clock(step))
			try_value(search, i, step_field(step, "config"), PERF_COUNT_SW_CPU_CLOCK);
	}
}
