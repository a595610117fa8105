/* Decodes ring records and read buffers under an event's attr. */
#ifndef PERFIDY_ORACLE_RECORD_H
#define PERFIDY_ORACLE_RECORD_H

#include "harness/base/util.h"
#include "harness/program/step.h"

/* The parts of a sample, in the order of the ring. Other records end with some of them. */
enum part {
	PART_IDENTIFIER,
	PART_IP,
	PART_TID,
	PART_TIME,
	PART_ADDR,
	PART_ID,
	PART_STREAM_ID,
	PART_CPU,
	PART_PERIOD,
	PART_READ,
	PART_CALLCHAIN,
	PART_RAW,
	PART_BRANCH_STACK,
	PART_REGS_USER,
	PART_STACK_USER,
	PART_WEIGHT,
	PART_DATA_SRC,
	PART_TRANSACTION,
	PART_REGS_INTR,
	PART_PHYS_ADDR,
	PART_CGROUP,
	PART_DATA_PAGE_SIZE,
	PART_CODE_PAGE_SIZE,
	PART_AUX,
	PART_COUNT
};

#define RECORD_HEADER_SIZE 8
#define PERF_SAMPLE_REGS_ABI_32 1
#define PERF_SAMPLE_REGS_ABI_64 2
#define PERF_SAMPLE_REGS_ABI_SIMD 4

/* In a PERF_RECORD_CALLCHAIN_DEFERRED. Its chain is a PART_CALLCHAIN, without markers. */
#define DEFERRED_COOKIE 8
#define DEFERRED_CHAIN 16

struct record {
	const uint8_t *bytes;
	uint32_t type;
	uint16_t misc, size;
	int ring; /* the event that was mapped */
	unsigned int index; /* among the block's records of this type in this ring, by position */
	unsigned int position; /* of a sample among its event's in the block, lost ones too */
	int event; /* its writer, or NONE if that cannot be told */
	bool well_formed;
	uint32_t layout_size; /* what its contents add up to */
	uint16_t parts[PART_COUNT]; /* offsets; 0 for an absent part */
};

/* Whether its type is one that a kernel may have, and abi.h has not. */
static inline bool record_is_newer(const struct record *record)
{
	return record->type >= PERF_RECORD_MAX && record->type < PERF_RECORD_USER_TYPE_START;
}

/* Finds the parts, and sets layout_size and well_formed. */
void record_decode(struct record *record, const struct event_attr *attr);

/* Up to 8 bytes at @offset; 0 past the end. */
uint64_t record_get(const struct record *record, size_t offset, size_t size);

/* The first word of a part that is present. */
static inline uint64_t record_part(const struct record *record, enum part part)
{
	return record_get(record, record->parts[part], 8);
}

/* The offset of one register in a part that holds those of @mask; 0 if it is not there. */
size_t record_register(const struct record *record, enum part part, uint64_t mask, int number);

/* The most that a sample takes, if its raw data takes at most @raw_size. */
size_t sample_size_limit(const struct event_attr *attr, size_t raw_size);

/* Word numbers within a read buffer, for one member of its group; -1 for an absent word. */
struct read_layout {
	int enabled, running, value, id, lost;
	unsigned int words; /* in all */
};

struct read_layout read_layout(uint64_t read_format, unsigned int members, unsigned int member);

/* The upper byte of misc may say that the ip is exact. */
static inline bool is_in_user_mode(const struct record *sample)
{
	return (uint8_t)sample->misc == PERF_RECORD_MISC_USER;
}

#endif
