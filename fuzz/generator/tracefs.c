#include "fuzz/generator/tracefs.h"

#include "fuzz/generator/expressions.h"
#include "fuzz/generator/hits.h"
#include "fuzz/generator/sites.h"
#include "fuzz/generator/steps.h"
#include "harness/program/target.h"

static bool draw_definition(struct builder *builder, struct step *step)
{
	step->probe = builder_new_name(builder, OBJECT_PROBE);
	if (step->probe_type == TYPE_UPROBE) {
		draw_uprobe_site(builder, step);
	} else if (step->probe_type == TYPE_FPROBE) {
		draw_kprobe_site(builder, step);
		step->retprobe = chance(builder, 45);
	} else if (step->probe_type != TYPE_KPROBE) {
		draw_event_site(builder, step);
	} else if (chance(builder, 85) || !draw_insn_site(builder, step)) {
		draw_kprobe_site(builder, step);
		step->offset = draw_kprobe_offset(builder, step);
		step->maxactive = step->retprobe ? PICK(builder, 0, 0, 0, 1, 2, 4096, 4097) : 0;
	}
	draw_fetch(builder, step);
	step->decoy =
		step->probe_type < TYPE_PMU && !target_is_i386(step->target) && chance(builder, 20);
	return step->probe != NONE;
}

static bool tune_define(struct builder *builder, struct step *step)
{
	if (!draw_definition(builder, step))
		return false;
	spoil_fetch(builder, step->fetch);
	return true;
}

int define_probe(struct builder *builder, uint32_t type)
{
	struct step step = step_new(OP_DEFINE, EXECUTOR);
	int old = builder_member(builder, builder->state.defined);

	if (old != NONE && site_type(builder->state.probes[old]) == type && chance(builder, 50))
		return old;
	step.probe_type = type;
	if (type == TYPE_KPROBE && builder->facts->has[FEATURE_FPROBE] && chance(builder, 25))
		step.probe_type = PICK(builder, TYPE_FPROBE, TYPE_FPROBE, TYPE_TPROBE);
	return draw_definition(builder, &step) && add_step(builder, &step) ? step.probe : NONE;
}

static bool tune_defined(struct builder *builder, struct step *step)
{
	step->probe = builder_member(builder, builder->state.defined);
	return step->probe != NONE;
}

static void add_show(struct builder *builder, const char *file)
{
	struct step show = step_new(OP_SHOW, EXECUTOR);

	show.shown_file = name_find(shown_files, file)->value;
	builder_add(builder, &show);
}

static bool tune_trace(struct builder *builder, struct step *step)
{
	step->off = chance(builder, 15);
	return tune_defined(builder, step) &&
	       site_type(builder->state.probes[step->probe]) != TYPE_UPROBE;
}

static void follow_trace(struct builder *builder, const struct step *step)
{
	struct step traced = step_new(OP_TRACED, EXECUTOR);

	if (chance(builder, 25))
		add_op(builder, OP_TRACE_FILTER, NONE);
	add_hit_at(builder, builder->state.probes[step->probe], builder->state.ready);
	traced.probe = step->probe;
	if (chance(builder, 80))
		builder_add(builder, &traced);
	if (chance(builder, 30))
		add_show(builder, "kernel/tracing/trace");
}

static bool tune_trace_filter(struct builder *builder, struct step *step)
{
	if (!tune_defined(builder, step))
		return false;
	step->subsystem = chance(builder, 40);
	draw_filter(builder, builder->state.probes[step->probe], step->text);
	if (chance(builder, 30))
		spoil_filter(builder, step->text);
	return true;
}

/* Unlike an event's filter, this one can be replaced, and cleared with "0". */
static void follow_trace_filter(struct builder *builder, const struct step *step)
{
	struct step next = *step;

	if (chance(builder, 35))
		add_show(builder, step->subsystem ? "kernel/tracing/events/perfidy/filter" :
						    "kernel/tracing/events/perfidy/p0/filter");
	if (chance(builder, 60) || !tune_trace_filter(builder, &next))
		return;
	if (chance(builder, 50))
		text_set(next.text, "0");
	builder_add(builder, &next);
}

/* A command's probe is never armed, so any instruction will do; the kernel must decode it. */
static void append_kernel_site(struct builder *builder, char *site)
{
	const struct symbols *symbols = &builder->facts->symbols;
	const struct symbol *symbol;

	if (!symbols->count || chance(builder, 30)) {
		text_append(site, "__x64_sys_getppid%s",
			    PICK_TEXT(builder, "", "", "", "%return", "%return", "+1%return",
				      "%entry", "+x", "-4", "+0x100000000", "_not"));
		return;
	}
	symbol = &symbols->list[rng_below(builder->rng, symbols->count)];
	if (chance(builder, 20))
		text_append(site, "%#lx", symbol->address);
	else
		text_append(site, "%.40s+%ld", symbol->name, builder_scale(builder, 0, 120));
}

static void append_user_site(struct builder *builder, char *site)
{
	text_append(site, "%s",
		    chance(builder, 85) ? TARGET_PATH :
					  PICK_TEXT(builder, "/missing", "/proc", "x"));
	text_append(site, "%s",
		    chance(builder, 60) ?
			    PICK_TEXT(builder, ":0x180", ":0x180(0x1000)", ":0x200") :
			    PICK_TEXT(builder, ":0x180%return", ":0x180%entry", ":0x180(",
				      ":0x180(1)x", ":0x180(x)", ":1x", ":x", ""));
}

static void append_head(struct builder *builder, char *lines)
{
	text_append(lines, "%s",
		    chance(builder, 80) ?
			    PICK_TEXT(builder, "p", "p", "r") :
			    PICK_TEXT(builder, "r4", "r0", "r99999", "r1x", "p4", "x"));
	text_append(lines, "%s ",
		    chance(builder, 85) ? PICK_TEXT(builder, ":a", ":a", ":a", ":b", "") :
					  PICK_TEXT(builder, ":1", ":a/b", ":a-b"));
}

/* A definition, and perhaps one that clashes with it, adds a site to it, or removes it. */
static bool tune_command(struct builder *builder, struct step *step)
{
	bool in_kernel = chance(builder, 55);
	void (*append_site)(struct builder *, char *) =
		in_kernel ? append_kernel_site : append_user_site;
	const char *arguments = PICK_TEXT(builder, "", "", " x=%di", " x=%di y=%si:u8", " x=$arg1");
	char site[MAX_TEXT] = "";

	if (chance(builder, 75))
		step->command_file =
			name_find(command_files, in_kernel ? "kprobe_events" : "uprobe_events")
				->value;
	append_head(builder, step->text);
	append_site(builder, site);
	text_append(step->text, "%s%s", site, arguments);
	if (chance(builder, 30))
		return true;
	text_append(step->text, "; ");
	if (chance(builder, 35))
		text_append(step->text, "-:a ");
	else
		append_head(builder, step->text);
	if (chance(builder, 60))
		text_append(step->text, "%s", site);
	else
		append_site(builder, step->text);
	text_append(step->text, "%s",
		    chance(builder, 60) ? arguments :
					  PICK_TEXT(builder, "", " x=%si", " z=%di:s8"));
	return true;
}

const struct plan tracefs_plans[OP_COUNT] = {
	[OP_DEFINE] = { .tune = tune_define },
	[OP_TRACE] = { .tune = tune_trace, .follow = follow_trace },
	[OP_TRACED] = { .tune = tune_defined },
	[OP_TRACE_FILTER] = { .tune = tune_trace_filter, .follow = follow_trace_filter },
	[OP_COMMAND] = { .tune = tune_command },
	[OP_UNDEFINE] = { .tune = tune_defined },
};
