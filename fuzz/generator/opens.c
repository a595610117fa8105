#include "fuzz/generator/opens.h"

#include "fuzz/generator/attrs.h"
#include "fuzz/generator/rings.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/sources.h"
#include "fuzz/generator/steps.h"
#include "harness/program/target.h"

static const struct step *any_open(struct builder *builder, unsigned int events)
{
	int event = builder_member(builder, events);

	return event == NONE ? NULL : builder->state.events[event];
}

static int draw_cpu(struct builder *builder, int actor)
{
	if (odds(builder, THEME_CPU, 50, 5))
		return rng_below(builder->rng, builder->facts->cpus);
	return actor == NONE ? 0 : builder->state.actors[actor].cpu;
}

/* These records come from what the executor or the kernel's workers do. */
static bool wants_whole_cpu(const struct event_attr *attr)
{
	return attr->text_poke || attr->ksymbol || attr->bpf_event || attr->cgroup;
}

/* With a @rival on the same source, another task is the likelier choice. */
static void draw_scope(struct builder *builder, struct step *open, const struct step *rival)
{
	const struct program_state *state = &builder->state;
	int actor = builder_member(builder, state->ready);

	if (rival && odds(builder, THEME_SCOPE, 90, 30))
		actor = other_actor(builder, observed_actor(rival));
	if (odds(builder, THEME_CGROUP, 65, 0))
		open->task = PID_CGROUP + (actor != NONE && chance(builder, 50) ?
						   state->actors[actor].cgroup :
						   PICK(builder, 0, 1, 1, 2, 3));
	else if (actor == NONE || odds(builder, THEME_CPU, 40, 5) ||
		 (wants_whole_cpu(&open->attr) && chance(builder, 45)))
		open->task = PID_ALL;
	else
		open->task = actor;
	if (open->task >= PID_ALL || chance(builder, open->attr.inherit ? 75 : 12))
		open->cpu = draw_cpu(builder, actor);
	if (actor != NONE && open->task == actor && !(state->detached & BIT(actor)) &&
	    odds(builder, THEME_PRIVILEGE, 70, 12)) {
		open->actor = actor;
		open->task = chance(builder, 70) ? PID_SELF : actor;
	}
}

void share_context(struct step *open, const struct step *model)
{
	open->task = model->task == PID_SELF ? model->actor : model->task;
	open->cpu = model->cpu;
	open->attr.inherit = model->attr.inherit;
}

/* A group, and a ring, hold events of one task or CPU and one clock. */
static void share_scope(struct step *open, const struct step *model)
{
	share_context(open, model);
	open->attr.use_clockid = model->attr.use_clockid;
	open->attr.clockid = model->attr.clockid;
	open->attr.write_backward = model->attr.write_backward;
	open->attr.sample_id_all = model->attr.sample_id_all;
	open->attr.sample_type |= model->attr.sample_type & PERF_SAMPLE_IDENTIFIER;
}

static void join_group(struct builder *builder, struct step *open, const struct step *member)
{
	share_scope(open, member);
	open->other = member->other >= 0 && !(member->open_flags & PERF_FLAG_FD_NO_GROUP) ?
			      member->other :
			      member->event;
	open->attr.disabled &= chance(builder, 40);
	if (chance(builder, 10) && (builder->state.mapped & BIT(open->other)))
		open->open_flags |=
			PERF_FLAG_FD_OUTPUT | (chance(builder, 50) ? PERF_FLAG_FD_NO_GROUP : 0);
}

/* Entry and return probes of one site, or of a caller and its callee, work on the same frames. */
static void vary_twin(struct builder *builder, struct step *open)
{
	if (open->attr.type == PERF_TYPE_BREAKPOINT && chance(builder, 50))
		draw_breakpoint(builder, &open->attr);
	if (open->insn || (open->attr.type != TYPE_UPROBE && open->attr.type != TYPE_KPROBE))
		return;
	if (!open->attr.probe_offset && chance(builder, 30))
		open->retprobe = !open->retprobe;
	if (open->attr.type == TYPE_KPROBE && chance(builder, 25))
		open->attr.probe_offset = draw_kprobe_offset(builder, open);
	if (open->attr.type != TYPE_UPROBE || chance(builder, 50))
		return;
	if (open->target == TARGET_NEST || open->target == TARGET_INC)
		open->target = PICK(builder, TARGET_NEST, TARGET_INC);
	if (open->target == TARGET_LONGJMP || open->target == TARGET_ESCAPE)
		open->target = PICK(builder, TARGET_LONGJMP, TARGET_ESCAPE);
}

bool tune_open(struct builder *builder, struct step *open)
{
	const struct step *rival = odds(builder, THEME_SCOPE, 90, 45) ?
					   any_open(builder, hittable_events(&builder->state)) :
					   NULL;
	const struct step *mate = any_open(builder, builder->state.open);

	/* On some kernels, two events that sample one software hit garble their rings. */
	if (rival && theme_of_source(rival) == THEME_SOFTWARE && chance(builder, 70))
		rival = NULL;

	*open = step_new(OP_OPEN, EXECUTOR);
	open->event = builder_new_name(builder, OBJECT_EVENT);
	if (open->event == NONE)
		return false;
	if (rival && chance(builder, 35)) {
		open->attr = rival->attr;
		copy_source(open, rival);
	} else if (rival) {
		copy_source(open, rival);
		vary_twin(builder, open);
		draw_attr(builder, open);
	} else {
		draw_source(builder, open, themes_pick_source(builder->themes, builder->rng));
		draw_attr(builder, open);
	}
	if (mate && odds(builder, THEME_GROUP, 85, 4))
		join_group(builder, open, mate);
	else if (mate && !(builder->themes & THEME_SCOPE) && odds(builder, THEME_RING, 60, 5))
		share_scope(open, mate);
	else
		draw_scope(builder, open, rival);
	open->open_flags |= chance(builder, 5) ? PERF_FLAG_FD_CLOEXEC : 0;
	repair_attr(builder, open);
	return true;
}

void add_anchor(struct builder *builder)
{
	const struct step *open = any_open(builder, builder->state.open);
	struct step anchor = step_new(OP_OPEN, EXECUTOR);

	if (!open || observed_actor(open) == NONE)
		return;
	anchor.event = builder_new_name(builder, OBJECT_EVENT);
	anchor.task = observed_actor(open);
	anchor.attr.type = PERF_TYPE_SOFTWARE;
	anchor.attr.config = PERF_COUNT_SW_DUMMY;
	if (anchor.event != NONE)
		builder_add(builder, &anchor);
}

static bool draw_software_event(struct builder *builder, uint64_t config, struct step *open)
{
	*open = step_new(OP_OPEN, EXECUTOR);
	open->event = builder_new_name(builder, OBJECT_EVENT);
	open->attr.type = PERF_TYPE_SOFTWARE;
	open->attr.config = config;
	draw_attr(builder, open);
	return open->event != NONE;
}

void add_watcher(struct builder *builder)
{
	struct step open, map = step_new(OP_MMAP, EXECUTOR);
	bool padded = chance(builder, 40);

	if (!draw_software_event(builder, PERF_COUNT_SW_DUMMY, &open))
		return;
	open.task = PID_ALL;
	open.cpu = 0;
	open.attr.disabled = open.attr.inherit = 0;
	open.attr.text_poke |= odds(builder, THEME_KPROBE, 90, 30);
	open.attr.bpf_event |= odds(builder, THEME_BPF, 80, 0);
	open.attr.ksymbol |= chance(builder, 50);
	open.attr.cgroup |= odds(builder, THEME_CGROUP, 50, 0);
	open.attr.sample_id_all |= padded;
	open.attr.sample_type |= padded ? PERF_SAMPLE_IDENTIFIER : 0;
	repair_attr(builder, &open);
	map.event = open.event;
	if (add_step(builder, &open) && builder_add(builder, &map) && padded)
		add_padding(builder, open.event);
}

int add_output_event(struct builder *builder)
{
	struct step step;

	if (!draw_software_event(builder, PERF_COUNT_SW_BPF_OUTPUT, &step))
		return NONE;
	step.attr.sample_type |= PERF_SAMPLE_RAW;
	step.attr.inherit &= chance(builder, 20);
	draw_scope(builder, &step, NULL);
	if (chance(builder, 60)) {
		step.task = PID_ALL;
		step.cpu = 0;
	}
	repair_attr(builder, &step);
	if (!add_step(builder, &step))
		return NONE;
	add_ring(builder, step.event);
	return step.event;
}
