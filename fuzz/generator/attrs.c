#include "fuzz/generator/attrs.h"

#include <string.h>
#include <time.h>

#include "fuzz/generator/novelties.h"
#include "fuzz/generator/values.h"
#include "harness/program/attr.h"
#include "harness/program/features.h"
#include "harness/program/target.h"

#define SIDEBAND(name)                      \
	{                                   \
		name, THEME_SIDEBAND, 25, 1 \
	}

/* The chances of the attr's switches, with and without a theme. The last row is for the rest. */
static const struct switch_odds {
	const char *name;
	unsigned int theme, with, without;
} switch_odds[] = {
	{ "disabled", THEME_CONTROL | THEME_GROUP, 35, 8 },
	{ "inherit", THEME_INHERIT, 80, 3 },
	{ "inherit_stat", THEME_INHERIT, 30, 1 },
	{ "inherit_thread", THEME_INHERIT, 15, 0 },
	{ "pinned", THEME_GROUP | THEME_CPU, 12, 3 },
	{ "exclusive", THEME_GROUP | THEME_CPU, 8, 2 },
	{ "exclude_user", THEME_PRIVILEGE, 15, 4 },
	{ "exclude_kernel", THEME_PRIVILEGE, 50, 10 },
	{ "freq", THEME_TIMER, 30, 4 },
	{ "enable_on_exec", THEME_EXEC, 35, 1 },
	{ "remove_on_exec", THEME_EXEC, 30, 1 },
	{ "watermark", THEME_NOTIFY, 35, 2 },
	{ "sigtrap", THEME_NOTIFY, 25, 1 },
	{ "sample_id_all", THEME_SIDEBAND | THEME_RING, 60, 20 },
	{ "exclude_callchain_kernel", THEME_CALLCHAIN, 20, 2 },
	{ "exclude_callchain_user", THEME_CALLCHAIN, 15, 2 },
	{ "defer_callchain", THEME_CALLCHAIN, 40, 1 },
	{ "defer_output", THEME_CALLCHAIN, 25, 1 },
	{ "use_clockid", THEME_SAMPLE, 25, 4 },
	{ "write_backward", THEME_RING, 25, 2 },
	{ "aux_output", THEME_PMU, 5, 0 },
	{ "aux_start_paused", THEME_PMU, 3, 0 },
	{ "aux_pause", THEME_PMU, 3, 0 },
	{ "aux_resume", THEME_PMU, 3, 0 },
	{ "context_switch", THEME_SIDEBAND, 15, 1 },
	{ "task", THEME_SIDEBAND, 35, 2 },
	{ "comm", THEME_SIDEBAND, 35, 2 },
	SIDEBAND("mmap"),
	SIDEBAND("mmap_data"),
	SIDEBAND("mmap2"),
	SIDEBAND("comm_exec"),
	SIDEBAND("namespaces"),
	SIDEBAND("ksymbol"),
	SIDEBAND("bpf_event"),
	SIDEBAND("cgroup"),
	SIDEBAND("text_poke"),
	SIDEBAND("build_id"),
	{ NULL, 0, 0, 2 },
};

static const struct switch_odds *odds_of(const struct field *field)
{
	static const struct switch_odds *by_bit[8 * sizeof(struct step)];
	const struct switch_odds *row = switch_odds;

	if (by_bit[field->bit])
		return by_bit[field->bit];
	while (row->name && strcmp(row->name, field->name))
		row++;
	return by_bit[field->bit] = row;
}

static void draw_switches(struct builder *builder, struct step *open)
{
	for (const struct field *field = attr_fields; field->name; field++) {
		const struct switch_odds *row;

		if (field->kind != FIELD_SWITCH)
			continue;
		row = odds_of(field);
		field_set(field, open, odds(builder, row->theme, row->with, row->without));
	}
}

uint64_t draw_period(struct builder *builder, const struct step *open)
{
	if (step_is_clock(open) || theme_of_source(open) == THEME_PMU) {
		uint64_t ns = builder_scale(builder, chance(builder, 15) ? 5000 : 40000, 500000);

		/* Keep the share of time that goes into samples about the same. */
		if (facts_slowdown(builder->facts) > 1 && chance(builder, 95))
			ns *= facts_slowdown(builder->facts);
		return open->attr.freq ? 1000000000 / MAX(ns, 10000) : ns;
	}
	if (open->attr.freq)
		return builder_scale(builder, 1, 100000);
	return chance(builder, 60) ? 1 : PICK(builder, 2, 2, 2, 3, 3, 4, 5, 7, 16);
}

static uint64_t draw_registers(struct builder *builder)
{
	return draw_flags(builder, register_names, PICK(builder, 10, 40, 100)) ?:
										 BIT(PERF_REG_X86_IP);
}

/* The smallest and largest sizes garble a ring on some kernels, so they are rare. */
static uint32_t draw_stack_size(struct builder *builder)
{
	if (chance(builder, 6))
		return PICK(builder, 0, 65528);
	return PICK(builder, 8, 8, 16, 56, 64, 64, 128, 256, 4096, 8192);
}

static void draw_sample_type(struct builder *builder, struct event_attr *attr)
{
	uint64_t type = draw_flags(builder, sample_names, builder->themes & THEME_SAMPLE ? 35 : 7);

	type |= chance(builder, 60) ? PERF_SAMPLE_TID : 0;
	type |= chance(builder, 40) ? PERF_SAMPLE_IP : 0;
	type |= chance(builder, 20) ? PERF_SAMPLE_TIME : 0;
	type |= odds(builder, THEME_BPF, 30, 10) ? PERF_SAMPLE_ADDR : 0;
	type |= odds(builder, THEME_TRACEPOINT | THEME_TRACEFS, 35, 5) ? PERF_SAMPLE_RAW : 0;
	type |= attr->type == PERF_TYPE_TRACEPOINT && odds(builder, THEME_TRACEFS, 70, 0) ?
			PERF_SAMPLE_RAW :
			0;
	type |= odds(builder, THEME_GROUP | THEME_INHERIT, 25, 0) ? PERF_SAMPLE_READ : 0;
	type |= odds(builder, THEME_CALLCHAIN, 85, 0) ? PERF_SAMPLE_CALLCHAIN : 0;
	type |= odds(builder, THEME_CGROUP, 40, 0) ? PERF_SAMPLE_CGROUP : 0;
	type |= odds(builder, THEME_RING, 60, 0) ? PERF_SAMPLE_STACK_USER : 0;
	type |= odds(builder, THEME_RING | THEME_GROUP, 75, 10) ? PERF_SAMPLE_IDENTIFIER : 0;
	if (attr->type == PERF_TYPE_BREAKPOINT && (int64_t)attr->bp_addr < 0 && chance(builder, 40))
		type |= PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE;
	attr->sample_type = type;
	if (type & PERF_SAMPLE_STACK_USER)
		attr->sample_stack_user = odds(builder, THEME_RING, 80, 10) ?
						  8 * rng_between(builder->rng, 60, 250) :
						  draw_stack_size(builder);
	if ((type & PERF_SAMPLE_CALLCHAIN) && chance(builder, 35))
		attr->sample_max_stack = PICK(builder, 1, 2, 3, 4, 5, 6, 8, 127);
}

/* Only a hardware PMU can sample these registers. The kernel checks the fields for every event. */
static void draw_simd_registers(struct builder *builder, struct event_attr *attr)
{
	bool for_user = chance(builder, 50);

	attr->sample_type |= for_user ? PERF_SAMPLE_REGS_USER : PERF_SAMPLE_REGS_INTR;
	attr->sample_simd_regs_enabled = PICK(builder, 1, 1, 1, 0, 2);
	attr->sample_simd_vec_reg_qwords = PICK(builder, 0, 2, 2, 4, 8, 3);
	attr->sample_simd_pred_reg_qwords = PICK(builder, 0, 0, 1, 2);
	*(for_user ? &attr->sample_simd_vec_reg_user : &attr->sample_simd_vec_reg_intr) =
		PICK(builder, 0, 1, 0xffff, 0xffff, UINT32_MAX);
	*(for_user ? &attr->sample_simd_pred_reg_user : &attr->sample_simd_pred_reg_intr) =
		PICK(builder, 0, 0, 1, 0xff);
}

static void draw_precision(struct builder *builder, struct step *open)
{
	struct event_attr *attr = &open->attr;

	if (odds(builder, THEME_PMU | THEME_CALLCHAIN, 25, 2))
		attr->precise_ip = rng_between(builder->rng, 1, 3);
	if (theme_of_source(open) != THEME_PMU)
		return;
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		attr->branch_sample_type =
			draw_flags(builder, step_field(open, "branch_sample_type")->names, 15);
	if (chance(builder, 10))
		draw_simd_registers(builder, attr);
	if (chance(builder, 5))
		attr->config4 = builder_scale(builder, 1, 255);
	if (chance(builder, 15))
		attr->aux_watermark = builder_scale(builder, 1, 16384);
	if ((attr->sample_type & PERF_SAMPLE_AUX) && chance(builder, 30))
		attr->aux_sample_size = builder_scale(builder, 8, 8192);
}

void draw_attr(struct builder *builder, struct step *open)
{
	struct event_attr *attr = &open->attr;

	draw_switches(builder, open);
	attr->read_format = draw_flags(builder, format_names, 30);
	attr->read_format |= odds(builder, THEME_GROUP, 50, 0) ? PERF_FORMAT_GROUP : 0;
	attr->read_format |= odds(builder, THEME_RING, 40, 0) ? PERF_FORMAT_LOST : 0;
	if (chance(builder, theme_of_source(open) == THEME_PMU ? 45 : 88))
		attr->sample_period = draw_period(builder, open);
	if (attr->sample_period || chance(builder, 40))
		draw_sample_type(builder, attr);
	draw_precision(builder, open);
	if (attr->watermark)
		attr->wakeup_watermark = chance(builder, 10) ? 0 : builder_scale(builder, 1, 500);
	else if (odds(builder, THEME_NOTIFY, 75, 8))
		attr->wakeup_events = PICK(builder, 1, 1, 1, 2, 2, 3, 5);
	if (attr->sigtrap)
		attr->sig_data = chance(builder, 80) ? rng_below(builder->rng, 1000) :
						       rng_next(builder->rng);
	if (attr->use_clockid)
		attr->clockid = draw_name(builder, step_field(open, "clockid")->names);
	if (attr->build_id && chance(builder, 70))
		attr->mmap = attr->mmap2 = 1;
	if (attr->defer_callchain && chance(builder, 70))
		attr->defer_output = 1;
	if (attr->enable_on_exec && chance(builder, 85))
		attr->disabled = 1;
	if (chance(builder, 8))
		attr->size = draw_name(builder, step_field(open, "size")->names);
	draw_declared(builder, open);
}

static void repair_samples(struct builder *builder, struct step *open)
{
	struct event_attr *attr = &open->attr;

	if (theme_of_source(open) != THEME_PMU ||
	    (builder->facts->has_pmu_model && chance(builder, 90)))
		attr->sample_type &= ~PERF_SAMPLE_BRANCH_STACK;
	if (!builder->facts->has[FEATURE_CGROUP])
		attr->sample_type &= ~PERF_SAMPLE_CGROUP;
	if ((attr->sample_type & PERF_SAMPLE_WEIGHT) &&
	    (attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT))
		attr->sample_type ^= PICK(builder, PERF_SAMPLE_WEIGHT, PERF_SAMPLE_WEIGHT_STRUCT);
	if ((attr->sample_type & PERF_SAMPLE_REGS_USER) && !attr->sample_regs_user)
		attr->sample_regs_user = draw_registers(builder);
	if ((attr->sample_type & PERF_SAMPLE_REGS_INTR) && !attr->sample_regs_intr)
		attr->sample_regs_intr = draw_registers(builder);
	if (attr->inherit && (attr->sample_type & PERF_SAMPLE_READ)) {
		if (builder->facts->version >= KERNEL_VERSION(6, 12))
			attr->sample_type |= PERF_SAMPLE_TID;
		else
			attr->sample_type &= ~PERF_SAMPLE_READ;
	}
}

/* A short attr.size is kept only if it cuts off no field that is set. */
static void repair_size(struct event_attr *attr)
{
	struct event_attr copied = attr_as_copied(attr);

	if (memcmp(&copied, attr, sizeof(copied))) /* NOLINT: it has no padding */
		attr->size = attr_least_size(attr);
}

void repair_attr(struct builder *builder, struct step *open)
{
	struct event_attr *attr = &open->attr;

	repair_samples(builder, open);
	attr->defer_callchain &= builder->facts->has[FEATURE_DEFERRED];
	attr->defer_output &= builder->facts->has[FEATURE_DEFERRED];
	if (builder->facts->has[FEATURE_HARDWARE] && theme_of_source(open) == THEME_PMU &&
	    !attr->sample_period)
		attr->precise_ip = 0;
	attr->inherit_thread &= attr->inherit;
	attr->sigtrap &= observed_actor(open) != NONE;
	attr->remove_on_exec |= attr->sigtrap;
	attr->enable_on_exec &= !attr->remove_on_exec;
	attr->freq &= attr->sample_freq && attr->sample_freq <= 100000;
	if (open->other != NONE && !(open->open_flags & PERF_FLAG_FD_NO_GROUP))
		attr->pinned = attr->exclusive = 0;
	/* Only software events may use a clock that cannot be read in an NMI. */
	if (attr->use_clockid && attr->type != PERF_TYPE_SOFTWARE &&
	    attr->clockid != CLOCK_MONOTONIC_RAW)
		attr->clockid = CLOCK_MONOTONIC;
	repair_size(attr);
}

static void spoil_source(struct builder *builder, struct step *open)
{
	struct event_attr *attr = &open->attr;

	if (attr->type == TYPE_UPROBE && chance(builder, 60)) {
		if (chance(builder, 30))
			open->target = TARGET_PORT;
		else if (chance(builder, 60))
			open->semaphore = draw_name(builder, step_field(open, "semaphore")->names);
		else
			attr->probe_offset = PICK(builder, TARGET_SIZE, TARGET_SIZE + 1, 1 << 30);
	} else if (attr->type == TYPE_UPROBE) {
		text_set(open->text, PICK_TEXT(builder, "/missing", "/proc", "/proc/version"));
	} else if (attr->type == TYPE_KPROBE) {
		text_set(open->text, PICK_TEXT(builder, "no_such_function", "do_int3", "jiffies",
					       "kprobe_int3_handler", "asm_exc_int3", "a:b"));
	} else if (attr->type != PERF_TYPE_BREAKPOINT) {
		attr->config = PICK(builder, PERF_COUNT_SW_MAX, 1 << 16, 1LL << 32, -1);
	} else if (chance(builder, 60)) {
		attr->bp_addr = PICK(builder, attr->bp_addr + 1, attr->bp_addr + 4, 0x7ffffffff000,
				     0xffffffff81000000, 0xfffffe0000001000, -8);
	} else {
		change_field(builder, open,
			     step_field(open, PICK_TEXT(builder, "bp_len", "bp_type")));
	}
}

static void spoil_combination(struct builder *builder, struct event_attr *attr)
{
	switch (rng_below(builder->rng, 12)) {
	case 0:
		attr->sample_type |= PICK(builder, BIT(63), BIT(63), PERF_SAMPLE_MAX);
		break;
	case 1:
		attr->sample_type |= PICK(builder, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT,
					  PERF_SAMPLE_REGS_USER, PERF_SAMPLE_REGS_INTR);
		break;
	case 2:
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = rng_below(builder->rng, 32);
		break;
	case 3:
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = PICK(builder, 4, 65535, 65536);
		break;
	case 4:
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->sample_max_stack = PICK(builder, 128, 65535);
		break;
	case 5:
		attr->sample_type = (attr->sample_type | PERF_SAMPLE_READ) & ~PERF_SAMPLE_TID;
		attr->inherit = 1;
		break;
	case 6:
		attr->size = PICK(builder, 0, 63, 68, PERF_ATTR_SIZE_VER9, PERF_ATTR_SIZE_VER10,
				  sizeof(*attr), 4096, 4097);
		attr->config4 = chance(builder, 40);
		attr->word176 = chance(builder, 30);
		break;
	case 7:
		attr->aux_action = PICK(builder, 0, 1, 2, 4, 6, 8);
		attr->aux_sample_size = attr->aux_action && chance(builder, 75) ? 0 : 64;
		break;
	case 8:
		attr->sample_type |= PICK(builder, PERF_SAMPLE_REGS_USER, PERF_SAMPLE_REGS_INTR);
		attr->sample_regs_user = attr->sample_regs_intr = BIT(32); /* XMM0 */
		break;
	case 9:
		attr->sigtrap = 1;
		attr->remove_on_exec = attr->enable_on_exec = chance(builder, 50);
		break;
	case 10:
		draw_simd_registers(builder, attr);
		attr->size = attr_least_size(attr);
		break;
	default:
		attr->use_clockid = 1;
		attr->clockid = rng_between(builder->rng, -1, 12);
	}
}

void spoil_open(struct builder *builder, struct step *open)
{
	switch (rng_below(builder->rng, 6)) {
	case 0:
		spoil_source(builder, open);
		break;
	case 1:
		spoil_combination(builder, &open->attr);
		break;
	case 2:
		change_field(builder, open,
			     step_field(open, PICK_TEXT(builder, "pid", "cpu", "group", "flags")));
		if (open->open_flags & PERF_FLAG_PID_CGROUP) /* or the pid is never looked at */
			open->cpu = 0;
		break;
	default:
		change_any_field(builder, open);
		if (attr_least_size(&open->attr) > PERF_ATTR_SIZE_VER7)
			open->attr.size = attr_least_size(&open->attr);
	}
}
