#include "tests/support/recording.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"

#define LIMIT (1 << 20)

static void require(bool condition)
{
	if (!condition)
		abort();
}

static const struct facts *facts_in(const char *path, struct facts **facts)
{
	AUTO_FREE char *text = NULL;

	if (!*facts) {
		require(!file_read(path, LIMIT, &text, NULL));
		*facts = facts_parse(text, text);
	}
	return *facts;
}

const struct facts *recording_facts(void)
{
	static struct facts *facts;

	return facts_in(RECORDINGS "/kernel.txt", &facts);
}

struct recording *recording_load(const char *name)
{
	static struct recording recording;
	static struct facts *pmu_facts;
	AUTO_FREE char *program = xasprintf(RECORDINGS "/%s" PROGRAM_SUFFIX, name);
	AUTO_FREE char *reply = xasprintf(RECORDINGS "/%s.reply", name);

	free(recording.reply);
	require(!program_load(program, &recording.program) &&
		!file_read(reply, LIMIT, &recording.reply, &recording.size));
	recording.console = "";
	recording.end = RUN_ENDED;
	recording.facts = starts_with(name, "pmu/") ?
				  facts_in(RECORDINGS "/pmu/kernel.txt", &pmu_facts) :
				  recording_facts();
	return &recording;
}

struct evidence recording_evidence(const struct recording *recording)
{
	return (struct evidence){ .program = &recording->program,
				  .reply = recording->reply,
				  .reply_size = recording->size,
				  .console = recording->console,
				  .end = recording->end };
}

const struct verdict *recording_judge(struct recording *recording, const struct known_list *known)
{
	static struct known_list shipped;
	const struct evidence evidence = recording_evidence(recording);

	require(shipped.count || !known_load(&shipped, "corpus/known"));
	oracle_judge(&evidence, recording->facts, known ?: &shipped, &recording->verdict, NULL);
	return &recording->verdict;
}

struct wire_result *recording_result(struct recording *recording, int step)
{
	char *at = recording->reply + sizeof(struct wire_reply);

	while (--step)
		at += ((struct wire_result *)at)->size;
	require(at < recording->reply + recording->size);
	return (struct wire_result *)at;
}

void *recording_note(struct recording *recording, int step, enum wire_note_kind kind, int object)
{
	struct wire_result *result = recording_result(recording, step);
	struct wire_note *note = (void *)(result + 1);

	for (;; note = (void *)((char *)(note + 1) + note->size)) {
		require((char *)note < (char *)result + result->size);
		if (note->kind == kind && note->object == object)
			return note + 1;
	}
}

static size_t size_of(const uint8_t *record)
{
	return record[6] | record[7] << 8;
}

uint8_t *recording_record(struct recording *recording, int step, int ring, int index)
{
	uint8_t *record = (uint8_t *)recording_note(recording, step, NOTE_RING, ring) +
			  sizeof(struct wire_ring);

	while (index--)
		record += size_of(record);
	return record;
}

void recording_drop_record(struct recording *recording, int step, int ring, int index)
{
	struct wire_ring *positions = recording_note(recording, step, NOTE_RING, ring);
	uint8_t *record = recording_record(recording, step, ring, index);
	size_t size = size_of(record);

	positions->head -= size;
	((struct wire_note *)positions)[-1].size -= size;
	recording_result(recording, step)->size -= size;
	recording->size -= size;
	memmove(record, record + size, recording->reply + recording->size - (char *)record);
}
