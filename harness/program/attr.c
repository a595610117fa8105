#include "harness/program/attr.h"

#include <string.h>

#include "harness/program/target.h"

/* clang-format off */
#define NAME(name, value) { #name, name },
#define NAME_BIT(name, value) { #name, 1ULL << (name) },
const struct name type_names[] = {
	PERF_TYPES(NAME) { "uprobe", TYPE_UPROBE }, { "kprobe", TYPE_KPROBE }, { "pmu", TYPE_PMU }, {}
};
const struct name software_names[] = { PERF_SOFTWARE_EVENTS(NAME) {} };
const struct name sample_names[] = { PERF_SAMPLE_BITS(NAME) {} };
const struct name format_names[] = { PERF_FORMAT_BITS(NAME) {} };
const struct name record_names[] = { PERF_RECORDS(NAME) {} };
const struct name register_names[] = { PERF_REGISTERS(NAME_BIT) {} };
static const struct name hardware_names[] = { PERF_HARDWARE_EVENTS(NAME) {} };
static const struct name size_names[] = { PERF_ATTR_SIZES(NAME) {} };
static const struct name branch_names[] = { PERF_BRANCH_BITS(NAME) {} };
static const struct name breakpoint_names[] = { BREAKPOINT_TYPES(NAME) {} };
static const struct name clock_names[] = {
	{ "CLOCK_REALTIME", 0 }, { "CLOCK_MONOTONIC", 1 }, { "CLOCK_MONOTONIC_RAW", 4 },
	{ "CLOCK_BOOTTIME", 7 }, { "CLOCK_TAI", 11 }, {}
};
static const struct name address_names[] = {
	{ "var0", WATCHED_VAR(0) }, { "var1", WATCHED_VAR(1) },
	{ "watched", TARGET_BASE(0) + TARGET_WATCHED * TARGET_SLOT }, {}
};

#define FLAG_POSITION(name, width) FIRST_##name, LAST_##name = FIRST_##name + (width) - 1,
enum { ATTR_FLAGS(FLAG_POSITION) };
enum { AUX_ACTIONS(FLAG_POSITION) };
/* clang-format on */

#define PREDICATE(name, condition)                           \
	static bool name(const struct step *step)            \
	{                                                    \
		const struct event_attr *attr = &step->attr; \
		return condition;                            \
	}

PREDICATE(is_software, attr->type == PERF_TYPE_SOFTWARE)
PREDICATE(is_hardware, attr->type == PERF_TYPE_HARDWARE)
PREDICATE(has_plain_config, attr->type > PERF_TYPE_SOFTWARE)
PREDICATE(is_breakpoint, attr->type == PERF_TYPE_BREAKPOINT)
PREDICATE(is_not_breakpoint, attr->type != PERF_TYPE_BREAKPOINT)
PREDICATE(is_probe, attr->type == TYPE_UPROBE || attr->type == TYPE_KPROBE)
PREDICATE(has_plain_config2, attr->type != PERF_TYPE_BREAKPOINT && !is_probe(step))
PREDICATE(has_freq, attr->freq)
PREDICATE(has_period, !attr->freq)
PREDICATE(has_watermark, attr->watermark)
PREDICATE(has_no_watermark, !attr->watermark)

/* For a name that is read, and written as that of the row above it. */
static bool is_alias(const struct step *step)
{
	(void)step;
	return false;
}

#define NUMBER(member, ...) { #member, FIELD_NUMBER, STORED_IN(attr.member), __VA_ARGS__ },
#define FLAGS(member, table) { #member, FIELD_FLAGS, STORED_IN(attr.member), .names = (table) },
#define FLAGS_BIT (8 * (offsetof(struct step, attr.read_format) + 8))
#define BITS_FROM(first, member, bits)                                                         \
	{ #member, (bits) == 1 ? FIELD_SWITCH : FIELD_NUMBER, .bit = (first) + FIRST_##member, \
	  .width = (bits) },
#define FLAG(member, bits) BITS_FROM(FLAGS_BIT, member, bits)
#define AUX_ACTION(member, bits) BITS_FROM(8 * offsetof(struct step, attr.aux_action), member, bits)

/* clang-format off */
const struct field attr_fields[] = {
	NUMBER(type, .names = type_names)
	NUMBER(size, .names = size_names, .fallback = PERF_ATTR_SIZE_VER7)
	NUMBER(config, .names = software_names, .applies = is_software)
	NUMBER(config, .names = hardware_names, .applies = is_hardware)
	NUMBER(config, .applies = has_plain_config)
	NUMBER(bp_type, .names = breakpoint_names)
	NUMBER(bp_addr, .names = address_names, .applies = is_breakpoint)
	NUMBER(config1, .applies = is_not_breakpoint)
	NUMBER(bp_len, .applies = is_breakpoint)
	NUMBER(probe_offset, .applies = is_probe)
	NUMBER(config2, .applies = has_plain_config2)
	NUMBER(config3)
	NUMBER(config4)
	{ "beyond", FIELD_NUMBER, STORED_IN(attr.config4), .applies = is_alias },
	NUMBER(sample_period, .applies = has_period)
	NUMBER(sample_freq, .applies = has_freq)
	FLAGS(sample_type, sample_names)
	FLAGS(read_format, format_names)
	ATTR_FLAGS(FLAG)
	{ "__reserved_1", FIELD_NUMBER, .bit = FLAGS_BIT + FIRST_RESERVED_FLAG,
	  .width = 64 - FIRST_RESERVED_FLAG, .named_bits = LAST_defer_output + 1 - FIRST_RESERVED_FLAG },
	NUMBER(wakeup_events, .applies = has_no_watermark)
	NUMBER(wakeup_watermark, .applies = has_watermark)
	FLAGS(branch_sample_type, branch_names)
	FLAGS(sample_regs_user, register_names)
	NUMBER(sample_stack_user)
	NUMBER(clockid, .names = clock_names, .min = INT32_MIN, .max = INT32_MAX)
	FLAGS(sample_regs_intr, register_names)
	NUMBER(aux_watermark)
	NUMBER(sample_max_stack)
	NUMBER(__reserved_2)
	NUMBER(aux_sample_size)
	AUX_ACTIONS(AUX_ACTION)
	NUMBER(aux_action, .named_bits = LAST_aux_resume + 1)
	NUMBER(sig_data)
	NUMBER(sample_simd_regs_enabled)
	NUMBER(sample_simd_pred_reg_qwords)
	NUMBER(sample_simd_vec_reg_qwords)
	NUMBER(__reserved_4)
	NUMBER(sample_simd_pred_reg_intr)
	NUMBER(sample_simd_pred_reg_user)
	NUMBER(sample_simd_vec_reg_intr)
	NUMBER(sample_simd_vec_reg_user)
	NUMBER(word176) NUMBER(word184) NUMBER(word192) NUMBER(word200)
	{}
};
/* clang-format on */

struct event_attr attr_as_copied(const struct event_attr *attr)
{
	struct event_attr copy = { 0 };

	memcpy(&copy, attr, MIN(MAX(attr->size, PERF_ATTR_SIZE_VER0), sizeof(copy)));
	return copy;
}

uint32_t attr_least_size(const struct event_attr *attr)
{
	uint32_t size = sizeof(*attr);

	while (size > PERF_ATTR_SIZE_VER7 && !((const char *)attr)[size - 1])
		size--;
	return size > PERF_ATTR_SIZE_VER9 ? MAX(roundup(size, 8), PERF_ATTR_SIZE_VER10) :
					    roundup(size, 8);
}

uint64_t attr_flag_bits(const struct event_attr *attr)
{
	uint64_t flags;

	memcpy(&flags, (const char *)attr + offsetof(struct event_attr, read_format) + 8,
	       sizeof(flags));
	return flags;
}
