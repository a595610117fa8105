/* callchain: the kernel's part of it. */
#include <string.h>

#include "harness/oracle/model/garbling.h"
#include "harness/oracle/rules/chain.h"

static const struct promise FRAMES = {
	.rule = RULE_CALLCHAIN,
	.text = "A callchain lists each caller of the sampled code once, from the innermost to the "
		"kernel's entry code (arch/x86/events/core.c, perf_callchain_kernel)."
};

/* Functions that have one caller. A name that ends in "_" stands for all that start with it. */
static const struct {
	const char *callee, *callers[2];
} calls[] = {
	{ "do_syscall_64", { "entry_SYSCALL_64_after_hwframe" } },
	{ "x64_sys_call", { "do_syscall_64" } },
	{ "__x64_sys_", { "do_syscall_64", "x64_sys_call" } },
	{ "exc_page_fault", { "asm_exc_page_fault" } },
	{ "do_user_addr_fault", { "exc_page_fault" } },
	{ "sysvec_apic_timer_interrupt", { "asm_sysvec_apic_timer_interrupt" } },
};

/* Where a stack begins. */
static const char *const roots[] = { "entry_", "asm_", "ret_from_fork", "common_startup_64",
				     "secondary_startup_64" };

static bool expect_frames(const struct chain *chain, const char *what, struct range frames)
{
	return expect_range(chain->judge, at(chain, &FRAMES, what, -1), chain->length,
			    range_sum(frames, exactly(chain->length - chain->kernel_count)));
}

static bool expect_frame_in(const struct chain *chain, unsigned int index, const char *function)
{
	const struct symbols *symbols = &chain->judge->model->facts->symbols;
	uint64_t start = symbols_address(symbols, function);
	const struct symbol *next = symbols_at(symbols, start);

	if (!next)
		return true;
	return expect_offset(chain->judge, at(chain, &FRAMES, "wrong kernel frame", index),
			     entry(chain, index),
			     in_function(chain->judge, start, 0, next[1].address - start));
}

static bool frame_is_in(const struct chain *chain, unsigned int index, const char *function)
{
	const struct symbols *symbols = &chain->judge->model->facts->symbols;
	const struct symbol *symbol = symbols_at(symbols, entry(chain, index));

	return symbol && symbol->address == symbols_address(symbols, function);
}

/* By a known defect, the chain starts at the frame after that of the sample's ip. */
static bool lacks_first_frame(const struct chain *chain)
{
	return chain->event->source.is_fprobe &&
	       judge_imitates(chain->judge, FPROBE_CHAIN_LACKS_IP);
}

/*
 * The function, its dispatcher unless that made a tail call, do_syscall_64 and the entry code.
 * False if a known defect may have put anything there.
 */
static bool check_syscall_frames(const struct chain *chain, const struct hit *hit)
{
	const struct symbols *symbols = &chain->judge->model->facts->symbols;
	size_t first = hit->moment == AT_KERNEL_RETURN;
	unsigned int next = 1, limit = 1 + chain->event->attr.sample_max_stack;
	const char *path[] = { symbols_at(symbols, chain->event->source.address)->name,
			       "x64_sys_call", "do_syscall_64", "entry_SYSCALL_64_after_hwframe" };

	if (hit->moment == AT_KERNEL_ENTRY && limit > 2 && frame_is_in(chain, 1, path[0]) &&
	    !frame_is_in(chain, 2, path[1]) && !frame_is_in(chain, 2, path[2]) &&
	    !frame_is_in(chain, 2, path[3]) &&
	    !source_is_ftrace_site(&chain->event->source, chain->judge->model->facts) &&
	    judge_imitates(chain->judge, KPROBE_UNWINDS_FROM_NEXT)) {
		skipped(chain->judge, RULE_CALLCHAIN, CAUSE_KNOWN_DEFECT);
		return false;
	}
	if (lacks_first_frame(chain))
		first = !first ? 1 : frame_is_in(chain, 1, path[2]) ? 2 : 3;
	for (size_t i = first; i < ARRAY_SIZE(path) && next < limit; i++) {
		if (i == 1 && !frame_is_in(chain, next, path[i]))
			continue;
		if (!expect_frame_in(chain, next++, path[i]))
			return true;
	}
	expect_frames(chain, "wrong number of kernel frames", exactly(next - 1));
	return true;
}

/* A return address may lie just past a function that ends in a call. */
static const char *function_of(const struct chain *chain, unsigned int index)
{
	const struct symbol *symbol =
		symbols_at(&chain->judge->model->facts->symbols, entry(chain, index) - (index > 1));

	return symbol ? symbol->name : "";
}

static bool is_named(const char *function, const char *name)
{
	return name &&
	       (ends_with(name, "_") ? starts_with(function, name) : !strcmp(function, name));
}

static void check_callers(const struct chain *chain)
{
	for (unsigned int index = 1; index < chain->kernel_count; index++) {
		const char *function = function_of(chain, index),
			   *caller = function_of(chain, index + 1);

		for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
			if (is_named(function, calls[i].callee) && strcmp(function, caller) != 0)
				expect_frame_in(
					chain, index + 1,
					calls[i].callers[is_named(caller, calls[i].callers[1])]);
		}
	}
}

static void check_root(const struct chain *chain)
{
	const char *last = function_of(chain, chain->kernel_count);

	/* An earlier program's kprobe may not have gone yet, and its copied instruction has no
	 * tables. */
	if (skipped(chain->judge, RULE_CALLCHAIN,
		    cause_if(is_counter(chain->event) && chain->kernel_count && !*last,
			     CAUSE_LINGERING_PROBE)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		if (starts_with(last, roots[i])) {
			judged(chain->judge,
			       at(chain, &FRAMES, "wrong kernel frame", chain->kernel_count), true);
			return;
		}
	}
	expect_frames(chain, "wrong number of kernel frames", at_least(chain->kernel_count + 1));
}

/* The unwinder has no tables for a probe's own code, or for BPF's, and may meet it anywhere. */
static bool may_meet_generated_code(const struct chain *chain)
{
	const struct model *model = chain->judge->model;
	bool is_from_pmi = outputs_at_pebs_record(model, chain->event);

	/* A program that only PMIs run is never on the stack that they interrupt. */
	for_each_event(event, model) {
		if (event->source.is_kprobe)
			return true;
		is_from_pmi &= is_counter(event) || !event->past.progs;
	}
	for_each_prog(prog, model)
		is_from_pmi &= prog->load->prog_type == PROG_PERF_EVENT;
	return (model->state.ever_loaded && !is_from_pmi) || model->state.ever_defined;
}

/* Only an NMI lands where the stack is half built, half taken down, or not yet its task's. */
static bool starts_between_stacks(const struct chain *chain)
{
	const struct symbols *symbols = &chain->judge->model->facts->symbols;
	static const char *const in_a_switch[] = { "__switch_to", "save_fpregs_to_fpstate",
						   "native_load_" };
	uint64_t start = symbols_address(symbols, "__entry_text_start");

	if (!is_counter(chain->event) && !outputs_at_pebs_record(chain->judge->model, chain->event))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(in_a_switch); i++) {
		if (starts_with(function_of(chain, 1), in_a_switch[i]))
			return true;
	}
	return entry(chain, 1) - start < symbols_address(symbols, "__entry_text_end") - start;
}

/* By a known defect, the second frame is then whatever word lies beside the return address. */
static bool may_follow_push(const struct chain *chain)
{
	const struct model *model = chain->judge->model;

	for_each_event(event, model) {
		bool makes_sample =
			event == chain->event ||
			(chain->event->source.kind == SOURCE_OUTPUT && event->past.progs);

		if (makes_sample && event->source.is_kprobe &&
		    !source_is_ftrace_site(&event->source, model->facts))
			return judge_imitates(chain->judge, KPROBE_UNWINDS_FROM_NEXT);
	}
	return false;
}

/* No function here calls itself, so its first two frames differ. */
static bool check_start(const struct chain *chain)
{
	struct check check = at(chain, &FRAMES, "the first kernel frame comes twice", 2);

	if (chain->kernel_count < 2 ||
	    (entry(chain, 1) == entry(chain, 2) &&
	     (judge_imitates(chain->judge, FIRST_FRAME_TWICE) || may_follow_push(chain))))
		return true;
	return expect_offset(chain->judge, check, entry(chain, 2),
			     (struct offset_from){ .base = at(chain, &FRAMES, "", 1).measure,
						   .value = entry(chain, 1),
						   .outside = true,
						   .meaning = "the first frame" });
}

static void check_any_frames(const struct chain *chain)
{
	const struct record *sample = chain->sample;

	if (!check_start(chain))
		return;
	if (sample->parts[PART_IP] && chain->kernel_count && !lacks_first_frame(chain) &&
	    !is_from_later(chain))
		expect_offset(
			chain->judge, at(chain, &FRAMES, "wrong kernel frame", 1), entry(chain, 1),
			(struct offset_from){ .base = record_measure(chain->judge, sample,
								     sample->parts[PART_IP], 8),
					      .value = record_part(sample, PART_IP),
					      .meaning = "the sample's ip" });
	if (skipped(chain->judge, RULE_CALLCHAIN,
		    cause_if(may_meet_generated_code(chain) || !*function_of(chain, 1) ||
				     starts_between_stacks(chain),
			     CAUSE_UNMODELLED_SOURCE)))
		return;
	check_callers(chain);
	if (chain->kernel_count < chain->event->attr.sample_max_stack)
		check_root(chain);
}

void check_kernel_part(const struct chain *chain, const struct hit *hit)
{
	const struct source *source = &chain->event->source;

	if (skipped(chain->judge, RULE_CALLCHAIN, cause_if(source->is_hardware, CAUSE_HARDWARE)))
		return;
	if (is_from_later(chain)) {
		if (chain->kernel)
			check_any_frames(chain);
		return;
	}
	if (hit ? !hit->in_kernel : is_in_user_mode(chain->sample)) {
		expect_range(chain->judge,
			     at(chain, &FRAMES, "kernel frames for a hit in user mode", -1),
			     chain->length,
			     exactly(chain->length - chain->kernel - chain->kernel_count));
		return;
	}
	if (!expect_value(chain->judge, at(chain, &FRAMES, "no kernel frames", 0),
			  chain->length ? entry(chain, 0) : 0, PERF_CONTEXT_KERNEL))
		return;
	if (chain->kernel_count && frame_is_in(chain, 1, "return_to_handler") &&
	    judge_imitates(chain->judge, KRETPROBE_RETURNS_TO_FGRAPH))
		return;
	if (hit && source->kind == SOURCE_KPROBE && !check_syscall_frames(chain, hit))
		return;
	if (hit && source->kind != SOURCE_KPROBE && source->kind != SOURCE_OUTPUT &&
	    chain->kernel_count < chain->event->attr.sample_max_stack)
		expect_frame_in(chain, chain->kernel_count, "entry_SYSCALL_64_after_hwframe");
	check_any_frames(chain);
}
