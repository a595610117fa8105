#include "fuzz/generator/bpf.h"

#include <string.h>

#include "fuzz/generator/hits.h"
#include "fuzz/generator/opens.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/steps.h"
#include "fuzz/generator/values.h"
#include "harness/program/target.h"

static enum prog_type type_for(const struct step *site)
{
	if (site_type(site) == TYPE_UPROBE || site_type(site) == TYPE_KPROBE ||
	    site->op == OP_DEFINE)
		return PROG_KPROBE;
	return site_type(site) == PERF_TYPE_TRACEPOINT ? PROG_TRACEPOINT : PROG_PERF_EVENT;
}

static bool draw_prog(struct builder *builder, struct step *step)
{
	step->prog = builder_new_name(builder, OBJECT_PROG);
	step->verdict = PICK(builder, VERDICT_KEEP, VERDICT_KEEP, VERDICT_DROP, VERDICT_ODD);
	step->does = draw_flags(builder, step_field(step, "does")->names, 18);
	step->does |= chance(builder, 50) ? DOES_CONTEXT : 0;
	step->does &= chance(builder, 75) ? ~DOES_MISTAKES : ~0; /* slow to load, and not judged */
	/* A sleepable program may not use the maps that these need. */
	if (step->sleepable && chance(builder, 90))
		step->does &= ~(DOES_STACK | DOES_OUTPUT | DOES_READ | DOES_READ_VALUE);
	if (step->prog_type == PROG_RAW_TRACEPOINT &&
	    builder->facts->version < KERNEL_VERSION(6, 10))
		step->does &= ~DOES_COOKIE;
	if (step->prog_type != PROG_PERF_EVENT || !builder->facts->has[FEATURE_SAMPLE_DATA])
		step->does &= ~DOES_SAMPLE_DATA;
	else if (chance(builder, 25))
		step->does |= DOES_SAMPLE_DATA;
	if (!multi_is_session(step->multi) || !builder->facts->has[FEATURE_SESSION_KFUNCS])
		step->does &= ~DOES_SESSION;
	else if (chance(builder, 70))
		step->does |= DOES_SESSION;
	if (multi_is_session(step->multi) && chance(builder, 50)) /* 0 asks for the return */
		step->verdict = VERDICT_DROP;
	if (step->multi && builder->facts->has[FEATURE_PERF_LINK] && chance(builder, 40))
		step->does |= DOES_COOKIE;
	return step->prog != NONE;
}

/* Some kernels refuse bpf_perf_event_read_value(). There, the older helper takes its place. */
static bool add_load(struct builder *builder, struct step *load)
{
	if (!draw_prog(builder, load))
		return false;
	if (load->does & DOES_READ_VALUE) {
		builder_add(builder, load);
		load->does = (load->does & ~DOES_READ_VALUE) | DOES_READ;
	}
	return add_step(builder, load);
}

static bool tune_load(struct builder *builder, struct step *step)
{
	step->prog_type = draw_name(builder, step_field(step, "type")->names);
	return draw_prog(builder, step);
}

static void put_in_array(struct builder *builder, int event, enum array_slot slot)
{
	struct step put = step_new(OP_ARRAY_PUT, EXECUTOR);

	put.event = event;
	put.array_slot = slot;
	if (event != NONE)
		add_step(builder, &put);
}

static void follow_load(struct builder *builder, const struct step *step)
{
	if ((step->does & DOES_OUTPUT) && chance(builder, 85))
		put_in_array(builder, add_output_event(builder), SLOT_OUTPUT);
	if ((step->does & (DOES_READ | DOES_READ_VALUE)) && chance(builder, 85))
		put_in_array(builder, builder_member(builder, builder->state.open), SLOT_COUNTER);
}

static unsigned int progs_for(const struct builder *builder, int event)
{
	const struct program_state *state = &builder->state;
	int type = type_for(site_of(builder, state->events[event]));
	unsigned int progs = 0;

	for_each_member(prog, state->loaded) {
		if (state->progs[prog]->prog_type == type && !state->progs[prog]->multi)
			progs |= BIT(prog);
	}
	return progs;
}

static uint64_t draw_cookie(struct builder *builder)
{
	return chance(builder, 70) ? rng_below(builder->rng, 1000) : rng_next(builder->rng);
}

static bool tune_attach(struct builder *builder, struct step *step)
{
	step->prog = builder_member(builder, chance(builder, 75) ? progs_for(builder, step->event) :
								   builder->state.loaded);
	if (step->op == OP_LINK)
		step->cookie = draw_cookie(builder);
	else if (chance(builder, 5))
		step->prog = WRONG_FD;
	return step->prog != NONE;
}

static bool tune_unload(struct builder *builder, struct step *step)
{
	step->prog = builder_member(builder, builder->state.loaded);
	return step->prog != NONE;
}

static bool tune_unlink(struct builder *builder, struct step *step)
{
	step->prog = builder_member(builder, builder->state.linked);
	return step->prog != NONE;
}

static bool tune_link_info(struct builder *builder, struct step *step)
{
	step->size = PICK(builder, 64, 64, 0, 1, 4);
	return tune_unlink(builder, step);
}

static bool tune_query(struct builder *builder, struct step *step)
{
	step->ids_len = PICK(builder, 8, 8, 8, 0, 1, 2, 65);
	return true;
}

static void draw_more_functions(struct builder *builder, struct step *step)
{
	struct step other = *step;

	draw_kprobe_site(builder, &other);
	if (strcmp(step->text, other.text) != 0 || chance(builder, 5))
		text_append(step->text, ",%s", other.text);
}

static void draw_more_targets(struct builder *builder, struct step *step)
{
	for (int left = PICK(builder, 1, 1, 2, 3); left; left--)
		step->also |= draw_name(builder, probed_target_bits);
	step->also &= ~BIT(step->target) & (chance(builder, 80) ? ~BIT(TARGET_PORT) : ~0ULL);
}

/* Loads its own program first. Half of the time the link shares its site with an event. */
static bool tune_link_multi(struct builder *builder, struct step *step)
{
	struct step load = step_new(OP_BPF, EXECUTOR);
	int event = builder_member(builder, builder->state.open);
	bool is_kprobe = odds(builder, THEME_KPROBE, 70, 0);

	if (!(builder->themes & PROBE_THEMES))
		return false;
	if (builder->facts->has[is_kprobe ? FEATURE_KPROBE_SESSION : FEATURE_UPROBE_SESSION] &&
	    chance(builder, 45))
		load.multi = is_kprobe ? SESSION_KPROBE : SESSION_UPROBE;
	else
		load.multi = is_kprobe ? MULTI_KPROBE : MULTI_UPROBE;
	load.sleepable = !is_kprobe && chance(builder, 25);
	if (!add_load(builder, &load))
		return false;
	step->prog = load.prog;
	step->cookie = draw_cookie(builder);
	if (is_kprobe) {
		draw_kprobe_site(builder, step);
		step->retprobe = chance(builder, multi_is_session(load.multi) ? 3 : 40);
		if (chance(builder, 50))
			draw_more_functions(builder, step);
		return true;
	}
	draw_uprobe_site(builder, step);
	if (event != NONE && chance(builder, 50)) {
		step->target = builder->state.events[event]->target;
		step->semaphore = builder->state.events[event]->semaphore;
	}
	step->retprobe &= !multi_is_session(load.multi) || chance(builder, 8);
	if (!target_is_i386(step->target) && chance(builder, 40))
		draw_more_targets(builder, step);
	step->by_fd = chance(builder, 6);
	if (odds(builder, THEME_INVALID, 15, 0))
		step->semaphore = SEMAPHORE_ODD;
	if (builder->state.alive && chance(builder, 60))
		step->task = builder_member(builder, builder->state.alive);
	return true;
}

static void follow_link_multi(struct builder *builder, const struct step *step)
{
	if (chance(builder, 15))
		add_op(builder, OP_LINK_INFO, NONE);
	if (chance(builder, 40))
		other_actor(builder, step->task < MAX_ACTORS ? step->task : NONE);
	for (int hits = PICK(builder, 1, 2) + !!step->also; hits; hits--)
		add_hit_at(builder, step, builder->state.ready);
	if (step->task < MAX_ACTORS && chance(builder, 30))
		add_handover(builder, step, step->task);
}

static bool tune_link_raw(struct builder *builder, struct step *step)
{
	struct step load = step_new(OP_BPF, EXECUTOR);

	load.prog_type = PROG_RAW_TRACEPOINT;
	if (!builder_allows(builder, step) || !add_load(builder, &load))
		return false;
	step->prog = load.prog;
	return true;
}

/* The other tracepoints fire in any step of an actor. */
static void follow_link_raw(struct builder *builder, const struct step *step)
{
	const char *name = name_of(raw_tracepoints, step->raw_tracepoint);

	if (!strcmp(name, "task_rename"))
		add_op(builder, OP_COMM, NONE);
	else if (!strcmp(name, "sched_process_exec"))
		add_op(builder, OP_EXEC, NONE);
	else if (strstr(name, "alloc"))
		add_op(builder, OP_REGION, NONE);
}

const struct plan bpf_plans[OP_COUNT] = {
	[OP_BPF] = { .tune = tune_load, .follow = follow_load },
	[OP_SET_BPF] = { .tune = tune_attach },
	[OP_LINK] = { .tune = tune_attach },
	[OP_QUERY_BPF] = { .tune = tune_query },
	[OP_UNLOAD] = { .tune = tune_unload },
	[OP_LINK_MULTI] = { .tune = tune_link_multi, .follow = follow_link_multi },
	[OP_LINK_RAW] = { .tune = tune_link_raw, .follow = follow_link_raw },
	[OP_UNLINK] = { .tune = tune_unlink },
	[OP_LINK_INFO] = { .tune = tune_link_info },
};

int load_bpf_for(struct builder *builder, int event)
{
	const struct step *site = site_of(builder, builder->state.events[event]);
	struct step load = step_new(OP_BPF, EXECUTOR);
	int old = builder_member(builder, progs_for(builder, event));

	if (old != NONE && chance(builder, 25))
		return old;
	load.prog_type = type_for(site);
	load.sleepable = site_type(site) == TYPE_UPROBE && builder->facts->has[FEATURE_SLEEPABLE] &&
			 chance(builder, 20);
	return add_load(builder, &load) ? load.prog : old;
}

void add_bpf(struct builder *builder, int event)
{
	struct step attach = step_new(chance(builder, 50) ? OP_LINK : OP_SET_BPF, EXECUTOR);

	if (event == NONE)
		event = builder_member(builder, builder->state.open & ~builder->guesses.with_prog);
	if (event == NONE)
		return;
	attach.event = event;
	attach.prog = load_bpf_for(builder, event);
	if (attach.op == OP_LINK)
		attach.cookie = draw_cookie(builder);
	if (attach.prog != NONE)
		add_step(builder, &attach);
}
