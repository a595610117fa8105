#include "fuzz/generator/probe_lives.h"

#include "fuzz/generator/attrs.h"
#include "fuzz/generator/events.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/rings.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/steps.h"
#include "fuzz/generator/tracefs.h"
#include "harness/program/target.h"

/* @open has its source. Gives the event's number, or NONE. */
static int add_consumer(struct builder *builder, struct step open, int all_percent)
{
	open.event = builder_new_name(builder, OBJECT_EVENT);
	open.task = builder_member(builder, builder->state.ready);
	if (open.event == NONE)
		return NONE;
	draw_attr(builder, &open);
	open.attr.disabled = open.attr.exclude_user = open.attr.exclude_kernel = 0;
	open.attr.inherit = chance(builder, 35);
	if (open.task == NONE || chance(builder, all_percent))
		open.task = PID_ALL;
	open.cpu = open.task == PID_ALL || open.attr.inherit ? 0 : -1;
	/* A probe from tracefs is slow to make, so nearly each one's records are looked at. */
	if (open.probe != NONE && chance(builder, 80)) {
		open.attr.freq = 0;
		open.attr.sample_period = 1;
		open.attr.sample_type |= PERF_SAMPLE_RAW;
	}
	repair_attr(builder, &open);
	if (!builder_add(builder, &open))
		return NONE;
	if (chance(builder, open.probe == NONE ? 60 : 95))
		add_ring(builder, open.event);
	return open.event;
}

static void add_uprobe_consumer(struct builder *builder, const struct step *site)
{
	struct step open = *site, link;

	open.retprobe = chance(builder, 35);
	if (chance(builder, 60) || !draw_step(builder, OP_LINK_MULTI, NONE, &link)) {
		add_consumer(builder, open, 25);
		return;
	}
	link.target = site->target;
	link.semaphore = site->semaphore;
	link.also &= ~BIT(site->target);
	text_set(link.text, site->text);
	builder_add(builder, &link);
}

static enum op draw_uprobe_change(struct builder *builder, bool is_about_memory)
{
	if (is_about_memory && chance(builder, 70))
		return PICK(builder, OP_MPROTECT, OP_MPROTECT, OP_MADVISE, OP_REMAP, OP_MAP,
			    OP_UNMAP, OP_FORK);
	return PICK(builder, OP_OPEN, OP_OPEN, OP_OPEN, OP_CLOSE, OP_CLOSE, OP_UNLINK, OP_UNLINK,
		    OP_FORK, OP_FORK, OP_EXEC, OP_SECCOMP, OP_DISABLE, OP_MAP);
}

static void add_uprobe_life(struct builder *builder)
{
	struct step site = step_new(OP_OPEN, EXECUTOR), change;
	bool is_about_memory = chance(builder, 30);

	site.attr.type = TYPE_UPROBE;
	builder->themes |= THEME_UPROBE | (is_about_memory ? THEME_MEMORY : 0);
	draw_uprobe_site(builder, &site);
	if (!target_is_i386(site.target) && chance(builder, 55))
		site.target = PICK(builder, TARGET_NOP5, TARGET_NOP10);
	add_uprobe_consumer(builder, &site);
	add_hit_at(builder, &site, builder->state.ready);
	for (int rounds = PICK(builder, 2, 3, 3, 4, 5); rounds; rounds--) {
		enum op op = draw_uprobe_change(builder, is_about_memory);

		if (op == OP_OPEN || !draw_step(builder, op, NONE, &change))
			add_uprobe_consumer(builder, &site);
		else if (op != OP_FORK || change.fork_kind != FORK_VFORK)
			(op == OP_UNMAP ? add_step : builder_add)(builder, &change);
		add_hit_at(builder, &site, builder->state.ready);
		if (chance(builder, 30))
			add_op(builder, OP_INSPECT, NONE);
	}
}

static struct step open_of_probe(int probe)
{
	struct step open = step_new(OP_OPEN, EXECUTOR);

	open.attr.type = PERF_TYPE_TRACEPOINT;
	open.probe = probe;
	return open;
}

static void add_blocking_change(struct builder *builder, int limit)
{
	struct step crowd = step_new(OP_CROWD, EXECUTOR), block;
	int sleeper = builder_member(builder, builder->state.blocked);

	if (chance(builder, 35)) {
		crowd.crowd =
			chance(builder, 25) ? 0 : rng_between(builder->rng, limit - 1, limit + 2);
		builder_add(builder, &crowd);
	} else if (sleeper != NONE && chance(builder, 55)) {
		add_own(builder, OP_WAKE, sleeper);
	} else {
		block = step_new(OP_BLOCK, other_actor(builder, 0));
		builder_add(builder, &block);
	}
}

static void add_blocking(struct builder *builder)
{
	struct step define = step_new(OP_DEFINE, EXECUTOR), open = open_of_probe(0),
		    release = step_new(OP_CROWD, EXECUTOR);
	bool is_fprobe = builder->facts->has[FEATURE_FPROBE] && chance(builder, 20);

	define.probe = 0;
	define.probe_type = is_fprobe ? TYPE_FPROBE : TYPE_KPROBE;
	define.retprobe = chance(builder, 90);
	define.maxactive = define.retprobe && !is_fprobe ? PICK(builder, 0, 1, 1, 2, 2, 3, 4) : 0;
	text_set(define.text, "__x64_sys_ppoll");
	if (!define.maxactive && !is_fprobe && chance(builder, 50)) {
		copy_source(&open, &define);
		open.probe = NONE;
		open.attr.type = TYPE_KPROBE;
	} else if (!builder_add(builder, &define)) {
		return;
	}
	add_consumer(builder, open, 75);
	for (int rounds = PICK(builder, 2, 3, 4, 6); rounds; rounds--) {
		add_blocking_change(builder, define.maxactive ?: 10);
		if (chance(builder, 20))
			add_op(builder, PICK(builder, OP_READ, OP_READ, OP_DISABLE, OP_ENABLE),
			       NONE);
	}
	while (builder->state.blocked && add_op(builder, OP_WAKE, NONE))
		;
	if (builder->state.crowd)
		builder_add(builder, &release);
}

static void add_traced_probe(struct builder *builder)
{
	int probe = define_probe(builder, PICK(builder, TYPE_FPROBE, TYPE_FPROBE, TYPE_TPROBE,
					       TYPE_EPROBE, TYPE_EPROBE, TYPE_EPROBE, TYPE_KPROBE));
	bool is_eprobe = probe != NONE && builder->state.probes[probe]->probe_type == TYPE_EPROBE;

	if (probe == NONE)
		return;
	builder->themes |= THEME_TRACEFS;
	/* Only ftrace records what an eprobe fetches. */
	if (chance(builder, is_eprobe ? 20 : 80))
		add_consumer(builder, open_of_probe(probe), 15);
	if (builder->state.open && chance(builder, 35))
		add_op(builder, OP_SET_FILTER, NONE);
	if (!builder->state.open || chance(builder, is_eprobe ? 90 : 40))
		add_op(builder, OP_TRACE, NONE);
	for (int rounds = PICK(builder, 1, 2); rounds; rounds--) {
		add_hit_at(builder, builder->state.probes[probe], builder->state.ready);
		add_op(builder,
		       PICK(builder, OP_TRACED, OP_TRACED, OP_TRACE, OP_CLOSE, OP_DISABLE,
			    OP_UNDEFINE),
		       NONE);
	}
}

/* Links on kernel functions come and go, and the hits go on. */
static void add_kprobe_links(struct builder *builder)
{
	struct step link;

	builder->themes |= THEME_KPROBE | THEME_BPF;
	if (!draw_step(builder, OP_LINK_MULTI, NONE, &link) || !add_step(builder, &link))
		return;
	for (int rounds = PICK(builder, 0, 0, 1, 2); rounds; rounds--) {
		add_op(builder, PICK(builder, OP_LINK_MULTI, OP_UNLINK, OP_FORK), NONE);
		add_hit_at(builder, &link, builder->state.ready);
	}
}

void add_probe_life(struct builder *builder)
{
	unsigned int kind = rng_below(builder->rng, 100);

	if (!(builder->sources & (kind < 56 ? THEME_UPROBE : THEME_KPROBE)))
		return;
	builder->themes &= THEME_SAMPLE | THEME_CALLCHAIN;
	if (kind < 56)
		add_uprobe_life(builder);
	else if (kind < 67)
		add_blocking(builder);
	else if (kind < 74)
		add_kprobe_links(builder);
	else
		add_traced_probe(builder);
	add_final_reads(builder);
}
