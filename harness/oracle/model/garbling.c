#include "harness/oracle/model/garbling.h"

static bool samples_software_hits(const struct event *event)
{
	return (event->source.kind == SOURCE_FAULT || event->source.kind == SOURCE_SWITCH) &&
	       event->now.samples.high;
}

/* do_perf_sw_event() hands one perf_sample_data to every event on a hit. */
static bool shares_sample_data(struct model *model, const struct event *event)
{
	for_each_event(other, model) {
		if (other != event && samples_software_hits(event) &&
		    samples_software_hits(other) && other->attr.config == event->attr.config)
			return model_imitates(model, SHARED_SAMPLE_DATA);
	}
	return false;
}

static bool may_sample_exiting_task(const struct model *model, const struct event *event)
{
	return (model->state.started & ~model->state.alive || model->had_strangers) &&
	       is_cpu_event(event) && event->now.async;
}

/* A record that interrupts another is written before the end of that one. */
static bool records_may_nest(const struct model *model, const struct ring *ring)
{
	for_each_event(event, model) {
		if (ring->now.writers & BIT(event->index) && event->now.async)
			return true;
	}
	return false;
}

static bool is_precise_counter(const struct event *event)
{
	return is_counter(event) && event->attr.precise_ip;
}

/* Unless it samples them, a PEBS record gives its ip and mode to the registers of the PMI. */
static bool may_mix_registers(const struct model *model, const struct event *event)
{
	if (event->source.kind != SOURCE_OUTPUT)
		return is_precise_counter(event) &&
		       !(event->attr.sample_type & PERF_SAMPLE_REGS_INTR);
	for_each_event(other, model) {
		if (is_precise_counter(other) && other->past.progs)
			return true;
	}
	return false;
}

/*
 * perf_output_sample_ustack() writes one word too many for an empty dump. Going forward, the last
 * word falls on free space; going backward, on the header of the record before.
 */
static bool overruns_stack_dump(struct model *model, struct event *event, const struct ring *ring)
{
	bool hits_header = ring->backward || ring->overwrite;

	if (!(event->attr.sample_type & PERF_SAMPLE_STACK_USER) ||
	    !(hits_header || event->attr.sample_type & AFTER_STACK_DUMP))
		return false;
	/* A user's registers with the kernel's stack pointer give an empty dump too. */
	if (!event->attr.sample_stack_user || may_mix_registers(model, event))
		event->now.late_fields = model_imitates(model, EMPTY_STACK_DUMP_OVERRUNS);
	else if (may_sample_exiting_task(model, event))
		event->now.late_fields = model_imitates(model, EXITING_STACK_DUMP_OVERRUNS);
	return event->now.late_fields && (hits_header || records_may_nest(model, ring));
}

/* perf_prepare_sample() adds these two after it has trimmed the dump to 16 bits. */
static bool wraps_size(struct model *model, const struct event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_STACK_USER &&
	       event->attr.sample_type & (PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_AUX) &&
	       sample_size_limit(&event->attr, ANY_RAW_SIZE) > UINT16_MAX &&
	       model_imitates(model, HUGE_STACK_DUMP_WRAPS);
}

/* A 32-bit task's stack pointer may be four bytes off a word, and so may the size of its dump. */
static bool misaligns_records(struct model *model, const struct event *event)
{
	return model->ran_i386 && event->attr.sample_type & PERF_SAMPLE_STACK_USER &&
	       event->attr.sample_stack_user && model_imitates(model, STACK_DUMP_IS_UNALIGNED);
}

/* A program that the overflow runs takes the same per-CPU buffer for its output's callchain. */
static bool lends_callchain(struct model *model, const struct event *event)
{
	int output = model->array[SLOT_OUTPUT];
	bool lends = false;

	if (output == NONE || !model->events[output].now.samples.high ||
	    !(event->attr.sample_type & model->events[output].attr.sample_type &
	      PERF_SAMPLE_CALLCHAIN))
		return false;
	for_each_prog(prog, model) {
		if (!(event->now.progs & BIT(prog - model->progs)) ||
		    !(prog->load->does & DOES_OUTPUT))
			continue;
		lends |= model_imitates(model, OUTPUT_REUSES_CALLCHAIN);
		if (prog->load->does & DOES_STACK)
			lends |= model_imitates(model, OUTPUT_REUSES_HELPERS_CALLCHAIN);
	}
	return lends;
}

static bool is_in_output_path(const struct model *model, const struct source *source)
{
	const struct symbol *symbol = symbols_at(&model->facts->symbols, source->address);

	return symbol && starts_with(symbol->name, "perf_");
}

/* So does a program, or an event with a chain of its own, at a kernel site that lies between taking
 * a chain and writing it. */
static bool loses_callchain(struct model *model, const struct event *event)
{
	if (!(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return false;
	for_each_prog(prog, model) {
		if (prog->loaded && prog->load->prog_type == PROG_KPROBE &&
		    prog->load->does & (DOES_STACK | DOES_OUTPUT) &&
		    prog->now.count.high >= UNBOUNDED)
			return model_imitates(model, PROG_TAKES_CALLCHAIN);
	}
	for_each_event(probe, model) {
		if (is_counter(probe) && probe->now.async &&
		    probe->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
		    !probe->attr.exclude_kernel && samples_as_nmi(event))
			return model_imitates(model, PROG_TAKES_CALLCHAIN);
		if (probe != event && probe->source.is_kprobe && probe->now.async &&
		    probe->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
		    is_in_output_path(model, &probe->source))
			return model_imitates(model, PROG_TAKES_CALLCHAIN);
	}
	return false;
}

/* perf_install_in_context() lets a disabled sibling join while the group's CPU writes a sample. */
static bool grows_during_sample(struct model *model, const struct event *event)
{
	if (!in_race(model) || model->facts->cpus < 2 ||
	    !(event->attr.sample_type & PERF_SAMPLE_READ) ||
	    !(event->attr.read_format & PERF_FORMAT_GROUP))
		return false;
	for_each_event(sibling, model) {
		if (sibling != event && sibling->group_leader == event->group_leader &&
		    sibling->attr.disabled && sibling->past.opened_at >= model->block.first)
			return model_imitates(model, SIBLING_JOINS_DURING_SAMPLE);
	}
	return false;
}

/* sync_child_event() writes its record from whichever CPU the child exits on. */
bool ring_may_stall(struct model *model, const struct ring *ring)
{
	const struct block *block = &model->block;
	bool has_exit = false;

	for (int i = 0; i < block->count; i++)
		has_exit |= block->steps[i].op == OP_EXIT;
	if (!in_race(model) || model->facts->cpus < 2 || !has_exit)
		return false;
	for_each_event(event, model) {
		if (ring->now.writers & BIT(event->index) && event->attr.inherit_stat &&
		    event->past.had_children)
			return model_imitates(model, READ_RECORD_STALLS_RING);
	}
	return false;
}

bool outputs_at_pebs_record(const struct model *model, const struct event *output)
{
	return output->source.kind == SOURCE_OUTPUT &&
	       output->attr.sample_type & PERF_SAMPLE_CALLCHAIN && may_mix_registers(model, output);
}

void meet_warning_defects(struct model *model)
{
	for_each_event(event, model) {
		if (event->now.samples.high)
			misaligns_records(model, event);
		if (outputs_at_pebs_record(model, event))
			model_imitates(model, OUTPUT_UNWINDS_FROM_RECORD);
	}
}

bool ring_is_garbled(struct model *model, const struct ring *ring)
{
	for_each_event(event, model) {
		if (ring->now.writers & BIT(event->index) && event->now.samples.high &&
		    (shares_sample_data(model, event) || overruns_stack_dump(model, event, ring) ||
		     wraps_size(model, event) || lends_callchain(model, event) ||
		     loses_callchain(model, event) || grows_during_sample(model, event)))
			return true;
		if (event->rb == ring - model->rings && misaligns_records(model, event))
			return true;
	}
	return false;
}
