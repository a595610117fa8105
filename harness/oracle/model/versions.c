#include "harness/oracle/model/versions.h"

#include <string.h>

#include "harness/program/attr.h"

/* What the guests that have no probes were made for. */
#define FIRST_ABI_VERSION KERNEL_VERSION(6, 12)

#define WORD_OF(member) (offsetof(struct event_attr, member) / sizeof(uint64_t))

/* The places of the later flags in their word. */
#define FLAG_BUILD_ID BIT(34)
#define FLAG_INHERIT_THREAD BIT(35)
#define FLAG_REMOVE_ON_EXEC BIT(36)
#define FLAG_SIGTRAP BIT(37)
#define FLAGS_DEFERRED (BIT(38) | BIT(39))

/* aux_start_paused, aux_pause and aux_resume */
#define AUX_ACTION_ALL 7

/* clang-format off */
static const struct {
	unsigned int since;
	unsigned int backported_to; /* the oldest version that may have it, where no probe tells */
	enum probe probe;
	const char *symbol; /* of a function that came with it, which may have been inlined */
} changes[] = {
	[COUNTS_CGROUP_SWITCHES] = { .since = KERNEL_VERSION(5, 13), .probe = PROBE_CGROUP_SWITCHES },
	[MODIFIES_CHILDREN] = { .since = KERNEL_VERSION(5, 13) },
	[FINDS_CALLER_AT_ENTRY] = { .since = KERNEL_VERSION(6, 12) },
	[ALLOWS_INHERITED_SAMPLE_READ] = { .since = KERNEL_VERSION(6, 12), .probe = PROBE_INHERITED_READ },
	[THROTTLES_WHOLE_GROUPS] = { .since = KERNEL_VERSION(6, 16), .backported_to = KERNEL_VERSION(6, 16),
				     .symbol = "perf_event_unthrottle_group" },
	[REFUSES_MMAP_OF_OUTPUT] = { .since = KERNEL_VERSION(6, 19), .backported_to = KERNEL_VERSION(6, 18),
				     .probe = PROBE_OUTPUT_IS_BUSY },
	[GUARDS_KERNEL_ADDRESSES] = { .since = KERNEL_VERSION(7, 3) },
	[PROBES_NOP10] = { .since = KERNEL_VERSION(7, 3) },
	[LINKS_BY_PATH_FD] = { .since = KERNEL_VERSION(7, 3), .backported_to = KERNEL_VERSION(7, 1) },
	/* Debian's 6.12.123 has this, and its 7.3.8 does not. Early candidates of 7.4 may lack it. */
	[GUARDS_FILTERS] = { .since = KERNEL_VERSION(7, 5), .backported_to = KERNEL_VERSION(6, 1) },
};

/* Each mask as it is in every kernel that runs at all, and what was added to it later. */
static const struct {
	enum probe probe;
	unsigned int since;
	uint64_t bits;
} meanings[] = {
	{ .probe = PROBE_OPEN_FLAGS, .bits = PERF_FLAG_ALL },
	{ .probe = PROBE_ATTR_WORDS, .bits = BIT(WORD_OF(sig_data)) - 1 },
	{ .probe = PROBE_ATTR_WORDS, .since = KERNEL_VERSION(5, 13), .bits = BIT(WORD_OF(sig_data)) },
	{ .probe = PROBE_ATTR_WORDS, .since = KERNEL_VERSION(6, 3), .bits = BIT(WORD_OF(config3)) },
	{ .probe = PROBE_ATTR_WORDS, .since = KERNEL_VERSION(6, 19), .bits = BIT(WORD_OF(config4)) },
	/* Debian's 7.3.8 has these, and its 7.3.4 does not. */
	{ .probe = PROBE_ATTR_WORDS, .since = KERNEL_VERSION(7, 4),
	  .bits = BIT(WORD_OF(word176)) - BIT(WORD_OF(sample_simd_regs_enabled)) },
	{ .probe = PROBE_ATTR_GAPS, .since = KERNEL_VERSION(6, 13), .bits = AUX_ACTION_ALL },
	{ .probe = PROBE_ATTR_FLAGS, .since = KERNEL_VERSION(6, 19), .bits = FLAGS_DEFERRED },
	{ .probe = PROBE_ATTR_FLAGS, .bits = FLAG_BUILD_ID - 1 },
	{ .probe = PROBE_ATTR_FLAGS, .since = KERNEL_VERSION(5, 12), .bits = FLAG_BUILD_ID },
	{ .probe = PROBE_ATTR_FLAGS, .since = KERNEL_VERSION(5, 13),
	  .bits = FLAG_INHERIT_THREAD | FLAG_REMOVE_ON_EXEC | FLAG_SIGTRAP },
	{ .probe = PROBE_SAMPLE_TYPE, .bits = PERF_SAMPLE_DATA_PAGE_SIZE - 1 },
	{ .probe = PROBE_SAMPLE_TYPE, .since = KERNEL_VERSION(5, 11),
	  .bits = PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE },
	{ .probe = PROBE_SAMPLE_TYPE, .since = KERNEL_VERSION(5, 12), .bits = PERF_SAMPLE_WEIGHT_STRUCT },
	{ .probe = PROBE_READ_FORMAT, .bits = PERF_FORMAT_LOST - 1 },
	{ .probe = PROBE_READ_FORMAT, .since = KERNEL_VERSION(6, 0), .bits = PERF_FORMAT_LOST },
};
/* clang-format on */

enum maybe kernel_has(const struct facts *facts, enum change change)
{
	const struct probe_answer *answer = &facts->answers[changes[change].probe];

	if (facts->version >= changes[change].since ||
	    (changes[change].symbol && symbols_address(&facts->symbols, changes[change].symbol)))
		return YES;
	if (answer->given)
		return surely(answer->value);
	return facts->version >= changes[change].backported_to ? MAYBE : NO;
}

static uint64_t bits_of_version(enum probe probe, unsigned int version)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		if (meanings[i].probe == probe && meanings[i].since <= version)
			bits |= meanings[i].bits;
	}
	return bits;
}

enum maybe kernel_knows(const struct facts *facts, enum probe probe, uint64_t bits)
{
	const struct probe_answer *answer = &facts->answers[probe];
	uint64_t later = bits & ~bits_of_version(probe, facts->version);

	if (!later)
		return YES;
	/* Bits are handed out from the bottom, so a kernel that takes the top one checks none. */
	if (later & BIT(63) || answer->value & BIT(63))
		return NO;
	if (answer->given)
		return surely(!(later & ~answer->value));
	/* A guest that a finding has kept may be older than the probes. */
	return facts->version <= FIRST_ABI_VERSION &&
			       later & ~bits_of_version(probe, FIRST_ABI_VERSION) ?
		       NO :
		       MAYBE;
}

static uint64_t word_at(const struct event_attr *attr, size_t index)
{
	uint64_t word;

	memcpy(&word, (const char *)attr + index * sizeof(word), sizeof(word));
	return word;
}

uint64_t attr_gap_bits(const struct event_attr *attr)
{
	return attr->aux_action | (attr->__reserved_2 ? GAP_RESERVED_2 : 0) |
	       (attr->__reserved_4 ? GAP_RESERVED_4 : 0);
}

uint64_t attr_word_bits(const struct event_attr *attr)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < sizeof(*attr) / sizeof(uint64_t); i++)
		bits |= word_at(attr, i) ? BIT(i) : 0;
	return bits;
}

/* The bits of a mask that the step uses. */
static uint64_t bits_used(const struct step *step, enum probe probe)
{
	const struct event_attr attr = attr_as_copied(&step->attr);

	switch (probe) {
	case PROBE_OPEN_FLAGS:
		return step->op == OP_OPEN ? step->open_flags : 0;
	case PROBE_ATTR_WORDS:
		return attr_word_bits(&attr);
	case PROBE_ATTR_FLAGS:
		return attr_flag_bits(&attr);
	case PROBE_SAMPLE_TYPE:
		return attr.sample_type;
	case PROBE_READ_FORMAT:
		return attr.read_format;
	default:
		return attr_gap_bits(&attr);
	}
}

bool kernel_predates(const struct facts *facts, const struct step *step)
{
	const struct event_attr *attr = &step->attr;

	for (enum probe probe = PROBE_OPEN_FLAGS; probe <= PROBE_ATTR_GAPS; probe++) {
		if (kernel_knows(facts, probe,
				 bits_used(step, probe) &
					 bits_of_version(probe, NEWEST_VERSION_READ)) != YES)
			return true;
	}
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CGROUP_SWITCHES &&
	    kernel_has(facts, COUNTS_CGROUP_SWITCHES) != YES)
		return true;
	return attr->inherit && attr->sample_type & PERF_SAMPLE_READ &&
	       attr->sample_type & PERF_SAMPLE_TID &&
	       kernel_has(facts, ALLOWS_INHERITED_SAMPLE_READ) != YES;
}

bool abi_predates(const struct step *step)
{
	const struct event_attr attr = attr_as_copied(&step->attr);

	for (enum probe probe = PROBE_OPEN_FLAGS; probe <= PROBE_ATTR_GAPS; probe++) {
		if (bits_used(step, probe) & ~bits_of_version(probe, NEWEST_VERSION_READ))
			return true;
	}
	return attr.type == PERF_TYPE_SOFTWARE && attr.config >= PERF_COUNT_SW_MAX;
}

bool kernel_is_newer(const struct facts *facts)
{
	for (enum probe probe = PROBE_OPEN_FLAGS; probe <= PROBE_SOFTWARE; probe++) {
		if (facts->answers[probe].value & ~bits_of_version(probe, NEWEST_VERSION_READ))
			return true;
	}
	return facts->version > NEWEST_VERSION_READ;
}
