/*
 * Passes that put a plainer equivalent in place of a step or a value, so that one bug ends in one
 * program however it was found.
 */
#include <string.h>

#include "harness/program/wire.h"
#include "triage/minimizer/search.h"

/* Edits @program at @index, or gives false if it does not apply there. */
typedef bool step_swap(struct program *program, unsigned int index);

static void change_op(struct step *step, enum op op)
{
	struct step plain = step_new(op, step->actor);

	plain.event = step->event;
	plain.prog = step->prog;
	plain.race = step->race;
	plain.at = step->at;
	plain.spins = step->spins;
	memcpy(plain.switch_point, step->switch_point, sizeof(plain.switch_point));
	plain.switch_skip = step->switch_skip;
	*step = plain;
}

/* The last step before @index that opens the event of the step there, or NULL. */
static struct step *opener(struct program *program, unsigned int index)
{
	for (struct step *step = program->steps + index; step-- > program->steps;) {
		if (step->op == OP_OPEN && step->event == program->steps[index].event)
			return step;
	}
	return NULL;
}

static bool link_to_ioctl(struct program *program, unsigned int index)
{
	if (program->steps[index].op != OP_LINK)
		return false;
	change_op(&program->steps[index], OP_SET_BPF);
	return true;
}

static bool refresh_to_enable(struct program *program, unsigned int index)
{
	if (program->steps[index].op != OP_REFRESH)
		return false;
	change_op(&program->steps[index], OP_ENABLE);
	return true;
}

static bool prctl_to_ioctl(struct program *program, unsigned int index)
{
	struct step *step = &program->steps[index];

	if (step->op != OP_PRCTL)
		return false;
	step->event = 0;
	change_op(step,
		  ends_with(name_of(step_field(step, "option")->names, step->prctl), "ENABLE") ?
			  OP_ENABLE :
			  OP_DISABLE);
	return true;
}

static bool frequency_to_period(struct program *program, unsigned int index)
{
	struct step *step = &program->steps[index];

	if (step->op != OP_OPEN || !step->attr.freq)
		return false;
	step->attr.freq = 0;
	step->attr.sample_period = 1;
	return true;
}

static bool period_into_attr(struct program *program, unsigned int index)
{
	struct step *open = opener(program, index);

	if (program->steps[index].op != OP_PERIOD || !open)
		return false;
	open->attr.sample_period = program->steps[index].period;
	program_remove(program, index, 1);
	return true;
}

/* A disabled event's place in the program can be that of the step which enables it. */
static bool open_when_enabled(struct program *program, unsigned int index)
{
	struct step *open = opener(program, index);

	if (program->steps[index].op != OP_ENABLE || !open || !open->attr.disabled)
		return false;
	open->attr.disabled = 0;
	program->steps[index] = *open;
	program_remove(program, open - program->steps, 1);
	return true;
}

static bool output_flag_to_ioctl(struct program *program, unsigned int index)
{
	struct step *step = &program->steps[index], redirect = step_new(OP_SET_OUTPUT, EXECUTOR);

	if (step->op != OP_OPEN || !(step->open_flags & PERF_FLAG_FD_OUTPUT))
		return false;
	redirect.event = step->event;
	redirect.other = step->other;
	step->open_flags &= ~(PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP);
	step->other = NONE;
	return program_insert(program, index + 1, &redirect);
}

static bool cpu_wide_to_task(struct program *program, unsigned int index)
{
	if (program->steps[index].op != OP_OPEN || program->steps[index].task < PID_ALL)
		return false;
	/* All at once: the events of a group or a ring must agree. */
	for_each_step(step, program) {
		if (step->op == OP_OPEN && step->task >= PID_ALL) {
			step->task = 0;
			step->open_flags &= ~PERF_FLAG_PID_CGROUP;
		}
	}
	return true;
}

static bool join_hits(struct program *program, unsigned int index)
{
	struct step *step = &program->steps[index], *before = step - !!index;

	if (!index || step->op != OP_HIT || before->op != OP_HIT)
		return false;
	before->calls += step->calls;
	program_remove(program, index, 1);
	return field_accepts(step_field(before, "count"), before->calls);
}

/* PERF_SAMPLE_READ reads the counter and, like a second event, keeps contexts from swapping. */
static bool sampled_read_to_read(struct program *program, unsigned int index)
{
	struct step *step = &program->steps[index], read = step_new(OP_READ, EXECUTOR);
	struct step bystander = step_new(OP_OPEN, EXECUTOR);

	if (step->op != OP_OPEN || !(step->attr.sample_type & PERF_SAMPLE_READ))
		return false;
	step->attr.sample_type &= ~PERF_SAMPLE_READ;
	read.event = step->event;
	bystander.event = MAX_EVENTS - 1;
	bystander.attr.type = PERF_TYPE_SOFTWARE;
	bystander.attr.config = PERF_COUNT_SW_DUMMY;
	return program_insert(program, program->count, &read) &&
	       program_insert(program, 0, &bystander);
}

/* Large samples may be there only to fill a ring, as many small ones do in a small ring. */
static bool fill_with_small_samples(struct program *program, unsigned int index)
{
	struct event_attr *attr = &program->steps[index].attr;
	int ringful = GUEST_PAGE / (2 * sizeof(uint64_t)), hits = ringful + 1;

	if (program->steps[index].op != OP_OPEN || attr->sample_type <= PERF_SAMPLE_IP)
		return false;
	attr->sample_type = PERF_SAMPLE_IP;
	for_each_step(step, program) {
		if (step->op == OP_MMAP)
			step->pages = 1;
		/* What overwrites itself within one step cannot be judged. */
		if (step->op == OP_MMAP && step->overwrite)
			hits = ringful * 3 / 4;
		if (step->op == OP_HIT)
			step->calls = hits;
	}
	return true;
}

static step_swap *const step_swaps[] = {
	link_to_ioctl,	  refresh_to_enable,	prctl_to_ioctl,		 frequency_to_period,
	period_into_attr, open_when_enabled,	output_flag_to_ioctl,	 cpu_wide_to_task,
	join_hits,	  sampled_read_to_read, fill_with_small_samples,
};

void swap_steps(struct search *search)
{
	for (size_t n = 0; n < ARRAY_SIZE(step_swaps); n++) {
		for_each_index(i, search)
		{
			if (step_swaps[n](search_edit(search), i))
				search_try(search);
		}
	}
}

/* A name that comes earlier in its table counts as plainer. */
static void swap_choice(struct search *search, unsigned int index, const struct field *field)
{
	int64_t value = field_get(field, &search->best->steps[index]);

	for (const struct name *name = field->names; name->name && name->value != value; name++) {
		if (try_value(search, index, field, name->value))
			return;
	}
}

static void swap_bits(struct search *search, unsigned int index, const struct field *field)
{
	uint64_t value = field_get(field, &search->best->steps[index]);

	for (const struct name *set = field->names; set->name; set++) {
		for (const struct name *name = field->names; (value & set->value) && name < set;
		     name++) {
			if (!(value & name->value) &&
			    try_value(search, index, field, (value & ~set->value) | name->value))
				return;
		}
	}
}

void swap_values(struct search *search)
{
	for_each_index(i, search)
	{
		const struct step *step = &search->best->steps[i];
		const struct field *field;

		for (unsigned int n = 0; (field = op_field(step->op, n)); n++) {
			/* Groups and outputs are named by number, which renumber() settles. */
			if (field->positional || !field_is_set(field, step) ||
			    is_source_field(field, step) || field->fallback == NONE)
				continue;
			if (field->kind == FIELD_CHOICE)
				swap_choice(search, i, field);
			else if (field->kind == FIELD_FLAGS)
				swap_bits(search, i, field);
		}
	}
}
