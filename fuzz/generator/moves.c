#include "fuzz/generator/moves.h"

#include "fuzz/generator/bpf.h"
#include "fuzz/generator/equip.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/races.h"
#include "fuzz/generator/steps.h"

/* Mostly an operation whose side-band record @attr asks for; the others must leave none. */
static enum op draw_sideband_op(struct builder *builder, const struct event_attr *attr)
{
	bool maps = attr->mmap || attr->mmap2 || attr->mmap_data;
	const struct {
		enum op op;
		bool wanted;
		unsigned int weight;
	} causes[] = {
		{ OP_FORK, attr->task || attr->comm || attr->namespaces || maps, 4 },
		{ OP_EXIT, attr->task || attr->inherit_stat, 4 },
		{ OP_EXEC, attr->comm_exec || attr->build_id, 2 },
		{ OP_COMM, attr->comm, 5 },
		{ OP_REGION, maps, 6 },
		{ OP_MAP, maps, 2 },
		{ OP_UNSHARE, attr->namespaces, 3 },
		{ OP_MKCGROUP, attr->cgroup, 2 },
		{ OP_BPF, attr->bpf_event || attr->ksymbol, 2 },
		{ OP_UNLOAD, attr->bpf_event || attr->ksymbol, 3 },
		{ OP_SLEEP, attr->context_switch, 2 },
	};
	unsigned int total = 0;
	enum op choice = OP_COMM;

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		unsigned int weight = causes[i].weight * (causes[i].wanted ? 8 : 1);

		if (rng_below(builder->rng, total += weight) < weight)
			choice = causes[i].op;
	}
	return choice;
}

static void add_kprobe(struct builder *builder)
{
	unsigned int themes = builder->themes;

	builder->themes = (themes & ~SOURCE_THEMES) | THEME_KPROBE;
	add_event(builder);
	builder->themes = themes;
}

static void add_sideband_cause(struct builder *builder)
{
	int event = builder_member(builder, builder->state.open);
	const struct step *open;

	if (event == NONE)
		return;
	open = builder->state.events[event];
	if (open->attr.text_poke && open->task == PID_ALL && (builder->sources & THEME_KPROBE) &&
	    chance(builder, 50))
		add_kprobe(builder);
	else
		add_op(builder, draw_sideband_op(builder, &open->attr), event);
}

void add_any_move(struct builder *builder)
{
	unsigned int start = builder->cursor;

	for (int tries = 0; tries < 8 && builder->cursor == start; tries++) {
		enum op op = draw_op(builder);

		if (odds(builder, THEME_RACE, 50, 0))
			add_race(builder);
		else if (odds(builder, THEME_SIDEBAND, 45, 2))
			add_sideband_cause(builder);
		else if (op == OP_OPEN)
			add_event(builder);
		else if (op == OP_HIT)
			add_hit(builder, NONE);
		else if (op == OP_BPF)
			add_bpf(builder, NONE);
		else
			add_op(builder, op, NONE);
	}
}
