#include "harness/oracle/reply/record.h"

#include <string.h>

#define MAX_CALLCHAIN 127

static const uint64_t part_bits[PART_COUNT] = {
	[PART_IDENTIFIER] = PERF_SAMPLE_IDENTIFIER,
	[PART_IP] = PERF_SAMPLE_IP,
	[PART_TID] = PERF_SAMPLE_TID,
	[PART_TIME] = PERF_SAMPLE_TIME,
	[PART_ADDR] = PERF_SAMPLE_ADDR,
	[PART_ID] = PERF_SAMPLE_ID,
	[PART_STREAM_ID] = PERF_SAMPLE_STREAM_ID,
	[PART_CPU] = PERF_SAMPLE_CPU,
	[PART_PERIOD] = PERF_SAMPLE_PERIOD,
	[PART_READ] = PERF_SAMPLE_READ,
	[PART_CALLCHAIN] = PERF_SAMPLE_CALLCHAIN,
	[PART_RAW] = PERF_SAMPLE_RAW,
	[PART_BRANCH_STACK] = PERF_SAMPLE_BRANCH_STACK,
	[PART_REGS_USER] = PERF_SAMPLE_REGS_USER,
	[PART_STACK_USER] = PERF_SAMPLE_STACK_USER,
	[PART_WEIGHT] = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT,
	[PART_DATA_SRC] = PERF_SAMPLE_DATA_SRC,
	[PART_TRANSACTION] = PERF_SAMPLE_TRANSACTION,
	[PART_REGS_INTR] = PERF_SAMPLE_REGS_INTR,
	[PART_PHYS_ADDR] = PERF_SAMPLE_PHYS_ADDR,
	[PART_CGROUP] = PERF_SAMPLE_CGROUP,
	[PART_DATA_PAGE_SIZE] = PERF_SAMPLE_DATA_PAGE_SIZE,
	[PART_CODE_PAGE_SIZE] = PERF_SAMPLE_CODE_PAGE_SIZE,
	[PART_AUX] = PERF_SAMPLE_AUX,
};

uint64_t record_get(const struct record *record, size_t offset, size_t size)
{
	uint64_t value = 0;

	if (offset + size <= record->size)
		memcpy(&value, record->bytes + offset, size);
	return value;
}

struct read_layout read_layout(uint64_t format, unsigned int members, unsigned int member)
{
	bool group = format & PERF_FORMAT_GROUP;
	int each = 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST), next = 1;
	struct read_layout layout = { -1, -1, 0, -1, -1 };

	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		layout.enabled = next++;
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		layout.running = next++;
	layout.words = group ? next + each * (int)members : next + each - 1;
	if (group) {
		layout.value = next + each * member;
		next = layout.value + 1;
	}
	if (format & PERF_FORMAT_ID)
		layout.id = next++;
	if (format & PERF_FORMAT_LOST)
		layout.lost = next;
	return layout;
}

/* A length from the guest, cut down to one that is still too long for any record. */
static size_t length_at(const struct record *record, size_t offset, size_t size)
{
	return MIN(record_get(record, offset, size), 1U << 16);
}

static size_t read_size(const struct record *record, size_t at, const struct event_attr *attr)
{
	return 8 * (size_t)read_layout(attr->read_format, length_at(record, at, 8), 0).words;
}

/* SIMD registers follow the others: two pairs of a number and a size in words, and the words. */
static size_t registers_size(const struct record *record, size_t at, uint64_t mask)
{
	uint64_t abi = record_get(record, at, 8);
	size_t size = 8 + (abi ? 8 * __builtin_popcountll(mask) : 0), words = 4;

	if (!(abi & PERF_SAMPLE_REGS_ABI_SIMD))
		return size;
	for (size_t pair = at + size; pair < at + size + 32; pair += 16)
		words += length_at(record, pair, 8) * length_at(record, pair + 8, 8);
	return size + 8 * MIN(words, 1U << 16);
}

static size_t part_size(const struct record *record, size_t at, enum part part,
			const struct event_attr *attr)
{
	size_t count = length_at(record, at, 8);

	switch (part) {
	case PART_READ:
		return read_size(record, at, attr);
	case PART_CALLCHAIN:
		return 8 + 8 * count;
	case PART_RAW:
		return 4 + length_at(record, at, 4);
	case PART_BRANCH_STACK:
		return 8 +
		       (count && attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX ? 8 : 0) +
		       count * (attr->branch_sample_type & PERF_SAMPLE_BRANCH_COUNTERS ? 32 : 24);
	case PART_REGS_USER:
		return registers_size(record, at, attr->sample_regs_user);
	case PART_REGS_INTR:
		return registers_size(record, at, attr->sample_regs_intr);
	case PART_STACK_USER:
		return 8 + (count ? count + 8 : 0);
	case PART_AUX:
		return 8 + count;
	default:
		return 8;
	}
}

static size_t after_string(const struct record *record, size_t at)
{
	if (at >= record->size)
		return at + 8;
	return at + roundup(strnlen((const char *)record->bytes + at, record->size - at) + 1, 8);
}

/* Where the body of a record other than a sample ends. */
static size_t body_end(const struct record *record, const struct event_attr *attr)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
		return after_string(record, 40);
	case PERF_RECORD_MMAP2:
		return after_string(record, 72);
	case PERF_RECORD_COMM:
	case PERF_RECORD_CGROUP:
		return after_string(record, 16);
	case PERF_RECORD_KSYMBOL:
		return after_string(record, 24);
	case PERF_RECORD_READ:
		return 16 + read_size(record, 16, attr);
	case PERF_RECORD_NAMESPACES:
		return 24 + 16 * length_at(record, 16, 8);
	case PERF_RECORD_TEXT_POKE:
		return roundup(20 + length_at(record, 16, 2) + length_at(record, 18, 2), 8);
	case PERF_RECORD_CALLCHAIN_DEFERRED:
		return DEFERRED_CHAIN + 8 + 8 * length_at(record, DEFERRED_CHAIN, 8);
	case PERF_RECORD_SWITCH:
		return 8;
	case PERF_RECORD_LOST:
	case PERF_RECORD_BPF_EVENT:
		return 24;
	case PERF_RECORD_EXIT:
	case PERF_RECORD_FORK:
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
	case PERF_RECORD_AUX:
		return 32;
	default:
		return 16;
	}
}

static size_t place(struct record *record, size_t at, enum part part, const struct event_attr *attr)
{
	if (!(attr->sample_type & part_bits[part]))
		return at;
	record->parts[part] = MIN(at, UINT16_MAX);
	return at + part_size(record, at, part, attr);
}

void record_decode(struct record *record, const struct event_attr *attr)
{
	static const enum part trailer[] = { PART_TID,	     PART_TIME, PART_ID,
					     PART_STREAM_ID, PART_CPU,	PART_IDENTIFIER };
	size_t at = RECORD_HEADER_SIZE;

	memset(record->parts, 0, sizeof(record->parts));
	if (record->type == PERF_RECORD_SAMPLE) {
		for (int part = 0; part < PART_COUNT; part++)
			at = place(record, at, part, attr);
	} else {
		at = body_end(record, attr);
		if (record->type == PERF_RECORD_CALLCHAIN_DEFERRED)
			record->parts[PART_CALLCHAIN] = DEFERRED_CHAIN;
		for (size_t i = 0; i < ARRAY_SIZE(trailer) && attr->sample_id_all; i++)
			at = place(record, at, trailer[i], attr);
	}
	record->layout_size = at;
	record->well_formed = at == record->size;
}

size_t record_register(const struct record *record, enum part part, uint64_t mask, int number)
{
	if (!record->parts[part] || !record_part(record, part) || !(mask & BIT(number)))
		return 0;
	return record->parts[part] + 8 + 8 * __builtin_popcountll(mask & (BIT(number) - 1));
}

size_t sample_size_limit(const struct event_attr *attr, size_t raw_size)
{
	uint64_t type = attr->sample_type;
	size_t size = RECORD_HEADER_SIZE + 8 * __builtin_popcountll(type);

	if (type & PERF_SAMPLE_READ)
		size += 8 * read_layout(attr->read_format, MAX_EVENTS, 0).words;
	if (type & PERF_SAMPLE_CALLCHAIN)
		size += 8 * (2 + attr->defer_callchain + (attr->sample_max_stack ?: MAX_CALLCHAIN));
	if (type & PERF_SAMPLE_RAW)
		size += raw_size;
	if (type & PERF_SAMPLE_REGS_USER)
		size += 8 * __builtin_popcountll(attr->sample_regs_user);
	if (type & PERF_SAMPLE_REGS_INTR)
		size += 8 * __builtin_popcountll(attr->sample_regs_intr);
	if (type & PERF_SAMPLE_STACK_USER)
		size += 8 + attr->sample_stack_user;
	return type & (PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_AUX) ?
		       size + attr->aux_sample_size + 2048 :
		       size;
}
