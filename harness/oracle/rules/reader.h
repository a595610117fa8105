/* The side-band records of one event that are being judged. */
#ifndef PERFIDY_RULES_READER_H
#define PERFIDY_RULES_READER_H

#include <stdio.h>
#include <string.h>

#include "harness/oracle/rules/judge.h"
#include "harness/program/attr.h"

struct reader {
	struct judge *judge;
	const struct event *event;
	char what[80];
};

/* @format takes the name of the record's type. */
static inline struct check about(struct reader *reader, const struct promise *promise,
				 const char *format, uint32_t type)
{
	snprintf(reader->what, sizeof(reader->what), format,
		 name_of(record_names, type) + strlen("PERF_RECORD_"));
	return check_of(promise, reader->what, reader->event, NO_MEASURE);
}

static inline size_t tid_offset(const struct record *record)
{
	return record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ? 16 : 12;
}

static inline bool is_mapping(const struct record *record)
{
	return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
}

static inline size_t name_offset(const struct record *record)
{
	if (!is_mapping(record))
		return record->type == PERF_RECORD_KSYMBOL ? 24 : 16;
	return record->type == PERF_RECORD_MMAP ? 40 : 72;
}

/* sideband_fields.c: of a record that was due, and of any record. */
void check_contents(struct reader *reader, const struct record *record,
		    const struct sideband *expected);
void check_own_contents(struct reader *reader, const struct record *record);

/* switches.c: for an event all of whose records of this block were seen. */
void check_switches(struct reader *reader);

#endif
