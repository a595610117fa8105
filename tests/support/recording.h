/* What a real guest once observed, in a form that a test can damage and have judged with no VM. */
#ifndef PERFIDY_TESTS_RECORDING_H
#define PERFIDY_TESTS_RECORDING_H

#include "harness/oracle/oracle.h"
#include "harness/program/wire.h"

#define RECORDINGS "tests/data/recordings"

struct recording {
	struct program program;
	char *reply;
	size_t size;
	const char *console;
	enum run_end end;
	const struct facts *facts;
	struct verdict verdict;
};

/* Loads NAME.prog and NAME.reply. The result lasts until the next call. */
struct recording *recording_load(const char *name);

/* Of the kernel that made every recording but those in "pmu/". */
const struct facts *recording_facts(void);
struct evidence recording_evidence(const struct recording *recording);

/* With the defects in corpus/known, or with @known if it is not NULL. */
const struct verdict *recording_judge(struct recording *recording, const struct known_list *known);

/* Steps count from 1, as "perfidy run" shows them. */
struct wire_result *recording_result(struct recording *recording, int step);
uint8_t *recording_record(struct recording *recording, int step, int ring, int index);
void recording_drop_record(struct recording *recording, int step, int ring, int index);

/* The body of a step's note. */
void *recording_note(struct recording *recording, int step, enum wire_note_kind kind, int object);

#endif
