/* sideband: what each kind of record says. */
#include <sys/mman.h>

#include "harness/oracle/rules/reader.h"

static const struct promise CONTENTS = {
	.rule = RULE_SIDEBAND,
	.text = "A side-band record describes the task, mapping or program that it is about "
		"(perf_event_open(2), MMAP layout)."
};

#define COMM_LENGTH 15
#define GUEST_PATH "/init"

/* Offsets in a PERF_RECORD_MMAP2. A build id takes the place of the first four. */
enum {
	MMAP2_MAJOR = 40,
	MMAP2_MINOR = 44,
	MMAP2_INODE = 48,
	MMAP2_GENERATION = 56,
	MMAP2_PROT = 64,
	MMAP2_FLAGS = 68,
};

static struct check field(struct reader *reader, const struct record *record, const char *format,
			  size_t offset, size_t size)
{
	struct check check = about(reader, &CONTENTS, format, record->type);

	check.measure = record_measure(reader->judge, record, offset, size);
	return check;
}

static void expect_field(struct reader *reader, const struct record *record, const char *format,
			 size_t offset, size_t size, uint64_t value)
{
	expect_value(reader->judge, field(reader, record, format, offset, size),
		     record_get(record, offset, size), value);
}

static void expect_actor(struct reader *reader, const struct record *record, size_t offset,
			 int actor, bool tgid)
{
	expect_task(reader->judge, field(reader, record, "wrong task in a %s record", offset, 4),
		    record_get(record, offset, 4), actor, tgid);
}

static void expect_name(struct reader *reader, const struct record *record, size_t offset,
			const char *name, size_t limit)
{
	uint64_t words[2] = { 0 };

	memcpy(words, name, strnlen(name, limit));
	for (size_t i = 0; i <= strnlen(name, limit) / 8; i++)
		expect_field(reader, record, "wrong name in a %s record", offset + 8 * i, 8,
			     words[i]);
}

/* Numbers that the kernel hands out differ from boot to boot, so no reproducer can test them. */
static void expect_number(struct reader *reader, const struct record *record, const char *format,
			  size_t offset, size_t size, uint64_t value)
{
	expect_value(reader->judge, about(reader, &CONTENTS, format, record->type),
		     record_get(record, offset, size), value);
}

static void check_mapping(struct reader *reader, const struct record *record,
			  const struct sideband *expected)
{
	static const char what[] = "wrong inode in a %s record";
	const struct model *model = reader->judge->model;
	const uint64_t *inode = strcmp(expected->name, OVERLAY_PATH) ? model->facts->target_inode :
								       model->facts->overlay_inode;

	expect_field(reader, record, "wrong range in a %s record", 24, 8, GUEST_PAGE);
	expect_field(reader, record, "wrong range in a %s record", 32, 8, expected->detail);
	if (record->type != PERF_RECORD_MMAP2)
		return;
	expect_field(reader, record, "wrong protection in a %s record", MMAP2_PROT, 4,
		     expected->protection);
	expect_field(reader, record, "wrong protection in a %s record", MMAP2_FLAGS, 4,
		     MAP_PRIVATE);
	if (expected->detail == expected->key) {
		for (size_t offset = MMAP2_MAJOR; offset < MMAP2_PROT; offset += 8)
			expect_field(reader, record, what, offset, 8, 0);
	} else if (inode[2] && !model->injected) {
		expect_number(reader, record, what, MMAP2_MAJOR, 4, inode[0]);
		expect_number(reader, record, what, MMAP2_MINOR, 4, inode[1]);
		expect_number(reader, record, what, MMAP2_INODE, 8, inode[2]);
	}
}

static void check_namespaces(struct reader *reader, const struct record *record, int actor)
{
	static const char what[] = "wrong namespace in a %s record";
	const struct model *model = reader->judge->model;

	expect_field(reader, record, what, 16, 8, NR_NAMESPACES);
	for (size_t i = 0; i < NR_NAMESPACES && !model->injected; i++) {
		const uint64_t *first = model->facts->namespaces[i];
		uint64_t inode = record_get(record, 32 + 16 * i, 8);

		if (!first[1])
			continue;
		expect_number(reader, record, what, 24 + 16 * i, 8, first[0]);
		if (set_has(model->tasks[actor].unshared, i))
			expect_value(reader->judge, about(reader, &CONTENTS, what, record->type),
				     inode && inode != first[1], true);
		else
			expect_number(reader, record, what, 32 + 16 * i, 8, first[1]);
	}
}

/* Its name is "bpf_prog_TAG_NAME". */
static void check_program(struct reader *reader, const struct record *record)
{
	uint64_t start;

	if (record->type == PERF_RECORD_BPF_EVENT) {
		expect_field(reader, record, "wrong flags in a %s record", 10, 2, 0);
		expect_offset(reader->judge, field(reader, record, "no tag in a %s record", 16, 8),
			      record_get(record, 16, 8), (struct offset_from){ .outside = true });
		return;
	}
	expect_field(reader, record, "wrong range in a %s record", 12, 4, UINT32_MAX);
	expect_range(reader->judge, field(reader, record, "wrong range in a %s record", 16, 4),
		     record_get(record, 16, 4), between(1, 4 * GUEST_PAGE));
	memcpy(&start, "bpf_prog", sizeof(start));
	expect_field(reader, record, "wrong name in a %s record", name_offset(record), 8, start);
}

/* The executor is every actor's parent, and lies outside an actor's PID namespace. */
static void check_tasks(struct reader *reader, const struct record *record,
			const struct sideband *expected)
{
	size_t trailer = record->parts[PART_TID];
	int current = expected->parent != NONE ? expected->parent : expected->subject;

	expect_actor(reader, record, 8, expected->subject, true);
	expect_actor(reader, record, tid_offset(record), expected->subject, false);
	if (expected->parent != NONE) {
		expect_actor(reader, record, 12, expected->parent, true);
		expect_actor(reader, record, 20, expected->parent, false);
	}
	for (size_t offset = 12; offset <= 20 && record->type == PERF_RECORD_EXIT; offset += 8)
		expect_actor(reader, record, offset, EXECUTOR, true);
	if (trailer && record->type != PERF_RECORD_NAMESPACES) {
		expect_actor(reader, record, trailer, current, true);
		expect_actor(reader, record, trailer + 4, current, false);
	}
	if (record->parts[PART_CPU] && !reader->judge->model->had_hotplug)
		expect_field(reader, record, "wrong cpu in a %s record", record->parts[PART_CPU], 8,
			     reader->judge->model->state.actors[current].cpu);
}

void check_contents(struct reader *reader, const struct record *record,
		    const struct sideband *expected)
{
	if (expected->subject != NONE)
		check_tasks(reader, record, expected);
	if (!(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID && reader->event->attr.build_id))
		expect_field(reader, record, "wrong misc bits in a %s record", 4, 2,
			     expected->misc | (is_mapping(record) ? PERF_RECORD_MISC_USER : 0));
	if (is_mapping(record))
		check_mapping(reader, record, expected);
	else if (record->type == PERF_RECORD_NAMESPACES)
		check_namespaces(reader, record, expected->subject);
	else if (record->type == PERF_RECORD_BPF_EVENT || record->type == PERF_RECORD_KSYMBOL)
		check_program(reader, record);
	else if (record->type == PERF_RECORD_CGROUP && expected->key)
		expect_number(reader, record, "wrong id in a %s record", 8, 8, expected->key);
	/* Without memory, the kernel calls a file "//enomem". */
	if (expected->name && !reader->judge->model->injected)
		expect_name(reader, record, name_offset(record), expected->name, COMM_LENGTH);
}

/* The guest's executable is the one file with a build id. */
static void check_build_id(struct reader *reader, const struct record *record)
{
	static const char what[] = "wrong build id in a %s record";
	const uint64_t *words = reader->judge->model->facts->build_id;
	uint64_t name = 0;

	memcpy(&name, GUEST_PATH, sizeof(GUEST_PATH));
	if (record_get(record, name_offset(record), 8) != name || !words[0] ||
	    reader->judge->model->injected)
		return;
	expect_number(reader, record, what, MMAP2_MAJOR, 4, 4 * BUILD_ID_WORDS);
	for (size_t i = 0; i < BUILD_ID_WORDS; i++)
		expect_number(reader, record, what, MMAP2_MINOR + 4 * i, 4, words[i]);
}

void check_own_contents(struct reader *reader, const struct record *record)
{
	const struct event *event = reader->event;

	if (record->type == PERF_RECORD_MMAP2 && event->attr.build_id)
		check_build_id(reader, record);
	if (record->type != PERF_RECORD_THROTTLE && record->type != PERF_RECORD_UNTHROTTLE)
		return;
	for (size_t offset = 16; offset <= (event->past.had_children ? 16 : 24); offset += 8)
		expect_id(reader->judge,
			  field(reader, record, "wrong id in a %s record", offset, 8),
			  record_get(record, offset, 8), event);
}
