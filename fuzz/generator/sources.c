#include "fuzz/generator/sources.h"

#include "fuzz/generator/sites.h"
#include "fuzz/generator/tracefs.h"
#include "fuzz/generator/values.h"
#include "harness/program/attr.h"

static void draw_probe(struct builder *builder, struct step *open, uint32_t type)
{
	int probe = odds(builder, THEME_TRACEFS, 80, 0) ? define_probe(builder, type) : NONE;

	if (probe != NONE) {
		open->attr.type = PERF_TYPE_TRACEPOINT;
		open->probe = probe;
		return;
	}
	open->attr.type = type;
	open->transient = odds(builder, THEME_INHERIT, 15, 3);
	if (type == TYPE_UPROBE) {
		draw_uprobe_site(builder, open);
		return;
	}
	if (chance(builder, 25) && draw_insn_site(builder, open))
		return;
	draw_kprobe_site(builder, open);
	open->attr.probe_offset = draw_kprobe_offset(builder, open);
	open->by_address = chance(builder, 20);
}

void draw_counter_event(struct builder *builder, struct event_attr *attr)
{
	attr->type = chance(builder, 75) ? PERF_TYPE_HARDWARE : PERF_TYPE_RAW;
	if (attr->type == PERF_TYPE_HARDWARE)
		attr->config = chance(builder, 8) ? PERF_COUNT_HW_REF_CPU_CYCLES :
						    PICK(builder, PERF_COUNT_HW_CPU_CYCLES,
							 PERF_COUNT_HW_INSTRUCTIONS);
	else /* Intel's cycles, instructions, those on one counter only, and cache references */
		attr->config = PICK(builder, 0x3c, 0xc0, 0x1c0, 0x1c0, 0x1c0, 0x4f2e);
}

static void draw_pmu(struct builder *builder, struct step *open)
{
	struct event_attr *attr = &open->attr;

	if (builder->facts->has[FEATURE_HARDWARE] && chance(builder, 80)) {
		draw_counter_event(builder, attr);
		return;
	}

	if (chance(builder, builder->facts->has[FEATURE_HARDWARE] ? 25 : 70) &&
	    builder->facts->pmus.count) {
		attr->type = TYPE_PMU;
		draw_listed_name(builder, open, &builder->facts->pmus);
		attr->config = builder_scale(builder, 0, 15);
		return;
	}
	attr->type = PICK(builder, PERF_TYPE_HARDWARE, PERF_TYPE_HARDWARE, PERF_TYPE_HARDWARE,
			  PERF_TYPE_HW_CACHE, PERF_TYPE_RAW);
	if (attr->type == PERF_TYPE_HARDWARE)
		attr->config = draw_name(builder, step_field(open, "config")->names);
	else if (attr->type == PERF_TYPE_HW_CACHE) /* a cache, an access and its result */
		attr->config = rng_next(builder->rng) & 0x010107;
	else /* cycles, instructions, branches, cache references and loads on most x86 CPUs */
		attr->config = PICK(builder, 0x3c, 0x76, 0xc0, 0xc4, 0x4f2e, 0x81d0);
}

void draw_source(struct builder *builder, struct step *open, enum theme source)
{
	switch (source) {
	case THEME_UPROBE:
	case THEME_KPROBE:
		draw_probe(builder, open, source == THEME_UPROBE ? TYPE_UPROBE : TYPE_KPROBE);
		break;
	case THEME_TRACEPOINT:
		draw_tracepoint(builder, open);
		break;
	case THEME_BREAKPOINT:
		draw_breakpoint(builder, &open->attr);
		break;
	case THEME_TIMER:
		open->attr.type = PERF_TYPE_SOFTWARE;
		open->attr.config =
			PICK(builder, PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK);
		break;
	case THEME_PMU:
		draw_pmu(builder, open);
		break;
	default:
		open->attr.type = PERF_TYPE_SOFTWARE;
		if (chance(builder, 35))
			open->attr.config = draw_name(builder, software_names);
		else
			open->attr.config =
				PICK(builder, PERF_COUNT_SW_PAGE_FAULTS,
				     PERF_COUNT_SW_PAGE_FAULTS_MIN, PERF_COUNT_SW_CONTEXT_SWITCHES);
	}
}
